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

/** Opens the Data view. @param {Page} page @param {string} url @param {number} rows */
export async function showLongCells(page, url, rows) {
  const started = performance.now()
  await page.evaluate(url => { location.hash = `#${new URLSearchParams({ open: url, view: 'data' })}` }, url)
  await page.locator('.grid .total', { hasText: new RegExp(`^${rows} rows`) }).waitFor({ timeout: PATIENCE_MS })
  await page.locator('[aria-busy=true], .badge.warning').first().waitFor({ state: 'detached', timeout: PATIENCE_MS })
  const seconds = (performance.now() - started) / 1000
  assert.match(await page.locator('.grid-body [role=row]').first().textContent() ?? '', /first-0000\w+…\w+last--0000/)
  return seconds
}

/**
 * Ranks a warehouse, from the click to the last table.
 * @param {Page} page @param {string} endpoint @param {string} location @param {{ tables: number, tables_with_small_files: number }} truth
 */
export async function rankTables(page, endpoint, location, truth) {
  const settings = { 's3.endpoint': endpoint, 's3.region': 'us-east-1', 's3.access-key-id': 'bench', 's3.secret-access-key': 'bench' }
  await page.evaluate(saved => localStorage.setItem('icesonde.connections', saved), JSON.stringify({ version: 1, connections: [{ location, settings }] }))
  await page.reload({ waitUntil: 'networkidle' })
  await page.evaluate(link => { window.location.hash = link }, `#${new URLSearchParams({ open: location, endpoint, region: 'us-east-1', auth: 'keys' })}`)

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
