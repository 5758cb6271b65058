// The work that only the shapes of growth need. Each checks its answer, and returns its seconds.
import assert from 'node:assert/strict'

/** @typedef {import('./tab.js').Page} Page */

const PATIENCE_MS = 600_000

/** Plans a scan of every row, and reads none. @param {Page} page @param {string} url @param {number} files Data and delete files. */
export async function planScan(page, url, files) {
  const { seconds, rows } = await page.evaluate(async url => {
    await (await icesonde.open('demo://sales/customers')).sql('SELECT 1')
    const started = performance.now()
    const { rows } = await (await icesonde.open(url)).sql('EXPLAIN SELECT id FROM t')
    return { seconds: (performance.now() - started) / 1000, rows }
  }, url)
  assert.match(rows.join('\n'), new RegExp(`Scan: files=${files},`))
  return seconds
}

/** Opens the Preview. @param {Page} page @param {string} url @param {number} rows */
export async function showLongCells(page, url, rows) {
  const started = performance.now()
  await page.evaluate(url => { location.hash = `#${new URLSearchParams({ open: url, view: 'data' })}` }, url)
  await page.locator('.grid .total', { hasText: new RegExp(`^${rows} rows`) }).waitFor({ timeout: PATIENCE_MS })
  await page.locator('[aria-busy=true], .badge.warning').first().waitFor({ state: 'detached', timeout: PATIENCE_MS })
  const seconds = (performance.now() - started) / 1000
  assert.match(await page.locator('.grid-body [role=row]').first().textContent() ?? '', /first-0000\w+…\w+last--0000/)
  return seconds
}

/** Every row of a grid, as objects by column title. @param {Page} page @param {string} card */
export async function exportedRows(page, card) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.locator(card).getByRole('button', { name: 'CSV' }).first().click()])
  const text = Buffer.concat(await (await download.createReadStream()).toArray()).toString()
  const [titles, ...lines] = text.trimEnd().split('\n').map(line => line.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/))
  return lines.map(line => Object.fromEntries(line.map((value, index) => [titles[index], value])))
}

/**
 * Opens a warehouse, and waits for the last row of its inventory.
 * @param {Page} page @param {string} endpoint @param {string} location @param {{ tables: number }} truth
 */
export async function takeInventory(page, endpoint, location, truth) {
  const settings = { 's3.endpoint': endpoint, 's3.region': 'us-east-1', 's3.access-key-id': 'bench', 's3.secret-access-key': 'bench' }
  await page.evaluate(saved => localStorage.setItem('icesonde.connections', saved), JSON.stringify({ version: 1, connections: [{ location, settings }] }))
  await page.reload({ waitUntil: 'networkidle' })
  const link = `#${new URLSearchParams({ open: location, endpoint, region: 'us-east-1', auth: 'keys' })}`
  const times = await page.evaluate(link => bench.show(link, '.inventory .grid-body [role=row]'), link)

  const rows = await exportedRows(page, '.inventory')
  assert.equal(rows.filter(row => Number(row.Size) > 0 && Number(row.Rows) > 0 && Number(row.Files) > 0).length, truth.tables)
  return times
}

/**
 * Ranks a warehouse once its inventory is complete, from the click to the last table.
 * @param {Page} page @param {string} endpoint @param {string} location @param {{ tables: number, tables_with_small_files: number }} truth
 */
export async function rankTables(page, endpoint, location, truth) {
  await takeInventory(page, endpoint, location, truth)
  await page.getByRole('button', { name: 'Rank the tables' }).click()
  const started = performance.now()
  // A locator would search the page over and over, on the cores that do the work.
  await page.waitForFunction(() => document.querySelector('.ranking table') && !document.querySelector('.ranking progress'), null, { polling: 100, timeout: PATIENCE_MS })
  const seconds = (performance.now() - started) / 1000

  assert.match(await page.locator('.ranking').innerText(), new RegExp(`The first 100 of ${truth.tables.toLocaleString('en')} are shown`))
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: 'Download maintenance SQL' }).click()])
  const script = Buffer.concat(await (await download.createReadStream()).toArray()).toString()
  assert.equal(script.match(/rewrite_data_files/g)?.length, truth.tables_with_small_files)
  assert.doesNotMatch(script, /Not checked|may be missing/)
  return seconds
}
