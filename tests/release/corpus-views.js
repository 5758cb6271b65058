// Usage: node corpus-views.js DIST CORPUS
// Opens every view of each corpus table, and the footer and rows of each corpus Parquet file. None may show an error.
// It also holds `expiry` to a plain computation.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { after, test } from 'node:test'
import { agreesOnExpiry, diagnosed } from '../browser/support/diagnosis.js'
import { serve } from '../browser/support/server.js'
import { card, eventually, figures, goTo, launch, link, settled, shows } from '../browser/support/site.js'

const [dist, corpus] = process.argv.slice(2).map(path => resolve(path))
const [browser, store] = await Promise.all([launch(dist), serve(corpus)])
after(() => browser.close().then(store.close))

const urlOf = path => `${store.url}/${path.split('/').map(encodeURIComponent).join('/')}`
const opening = path => link({ open: urlOf(path) })

async function isClean(page) {
  await settled(page)
  assert.deepEqual(await page.getByRole('alert').allInnerTexts(), [])
}

async function showsFooter(page) {
  await page.locator('.file .fact').first().waitFor()
  await isClean(page)
  for (const tab of await card(page, 'Footer').locator('.choices a').all()) {
    await tab.click()
    await isClean(page)
  }
}

const cases = JSON.parse(readFileSync(join(corpus, 'cases.json'), 'utf8'))
for (const { name, metadata, snapshots: [current] } of cases) {
  test(name, () => browser.visit(opening(metadata), async page => {
    await page.locator('.tiles').waitFor()
    for (const view of ['Health', 'Pruning', 'Clustering', 'Compaction', 'Delete files', 'Snapshot expiry', 'Storage', 'Integrity', 'Compare', 'Writers']) {
      await goTo(page, view)
      await diagnosed(page)
      await isClean(page)
    }
    for (const view of ['Overview', 'History', 'Partitions', 'Schema', 'Metadata files', 'Files']) {
      await goTo(page, view)
      await isClean(page)
    }
    await shows(page.locator('.grid .total'), new RegExp(`^${current.data_files + current.delete_files} file`))
    if (!current.data_files) return
    await page.locator('.grid-body [role=row]', { has: page.getByText('data', { exact: true }) }).first().getByRole('link').last().click()
    await card(page, 'Entry').locator('.file-name').waitFor()
    await isClean(page)
    await card(page, 'Entry').locator('.file-name').click()
    await showsFooter(page)
    if (!('rows' in current)) return
    await goTo(page, 'Preview')
    await shows(card(page, 'Rows'), new RegExp(`\\s${Math.min(current.rows, 1000).toLocaleString('en-US')} rows?\\s`))
  }))
}

test('expiry', () => browser.visit('', async page => {
  const expected = await agreesOnExpiry(page, Date.now(), cases.map(({ metadata }) => ({ url: urlOf(metadata), file: join(corpus, metadata) })))
  assert.ok(expected.some(one => one?.dataFiles > 0))
}))

for (const name of readdirSync(join(corpus, 'parquet'))) {
  test(name, () => browser.visit(opening(`parquet/${name}`), async page => {
    await eventually(async () => assert.ok(await card(page, 'Bytes per column').locator('.bar').count() > 0))
    await showsFooter(page)
    const rows = Number((await figures(page.locator('.file'))).Rows.replaceAll(',', ''))
    await goTo(page, 'Preview')
    // This one's few rows unpack to gigabytes.
    if (name.startsWith('large_string_map')) return shows(page.getByRole('alert'), /^Too large/)
    await shows(card(page, 'Rows'), new RegExp(`\\s${Math.min(rows, 1000).toLocaleString('en-US')} rows?\\s`))
  }))
}
