// A catalog's inventory against what PyIceberg reads, and the ways from one table or view to another.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { shareWarehouse, WIDE } from './support/everyday.js'
import { count, inventoryOf, isSize, keyedBy, noteOf, parameter, passesAxe, sum, timeOf } from './support/figures.js'
import { becomes, card, eventually, exported, figures, link, rows, settled } from './support/site.js'
import { entry } from './support/tables.js'

let page, facts, store, catalog, show
shareWarehouse(shared => ({ page, facts, store, catalog, show } = shared))

const grid = () => card(page, 'Tables')
const tiles = () => figures(page.locator('.tiles'))
const total = figure => sum(Object.values(facts.tables), table => table[figure])
const listedNames = async () => (await rows(grid())).map(row => row.Table)
const namesBy = figure => Object.keys(facts.tables).sort((left, right) => facts.tables[right][figure] - facts.tables[left][figure])
const refresh = () => page.getByRole('button', { name: 'Refresh' }).click()

async function openInventory() {
  await show()
  return inventoryOf(page, Object.keys(facts.tables).length)
}

test("a catalog opens on each table's figures, and no manifest or data file is read for them", async () => {
  store.reset()
  const listed = await openInventory()
  assert.deepEqual(store.requests.map(request => request.path), [])
  assert.deepEqual(catalog.loaded.toSorted(), Object.keys(facts.tables).sort())
  for (const [name, { bytes, rows, files, snapshots, growth }] of Object.entries(facts.tables)) {
    const line = listed[name]
    assert.deepEqual(
      [name, ...['Size', 'Rows', 'Files', 'Snapshots', '7-day growth'].map(title => line[title])],
      [name, ...[bytes, rows, files, snapshots.length, growth].map(String)],
    )
    assert.equal(line['Last commit (UTC)'] && timeOf(line['Last commit (UTC)']), snapshots.at(-1)?.timeMs ?? '', name)
  }
  assert.deepEqual(['shop.customers', 'web.clicks', 'web.eu.visits'].map(name => Math.sign(listed[name]['7-day growth'])), [0, 1, -1])
  assert.deepEqual(['shop.customers', 'web.clicks', 'ops.empty'].map(name => listed[name].Writer), ['Trino', 'Spark', ''])
})

test("the totals and the treemap's namespaces are sums over the tables", async () => {
  await openInventory()
  const shown = await tiles()
  assert.deepEqual([shown.Rows, shown.Files], [count(total('rows')), count(total('files'))])
  isSize(shown.Size, total('bytes'))
  isSize(shown['7-day growth'], total('growth'))

  const legend = (await card(page, 'Size by namespace').locator('.legend li').allInnerTexts()).map(text => text.split(' · '))
  const namespaces = Object.groupBy(Object.keys(facts.tables), name => name.replace(/\.\w+$/, ''))
  assert.deepEqual(legend.map(([name]) => name).sort(), Object.keys(namespaces).sort())
  for (const [name, size] of legend) isSize(size, sum(namespaces[name], table => facts.tables[table].bytes))
  await passesAxe(page)
})

test('the monthly cost follows the price, which is kept over a reload, and a doubtful price is refused', async () => {
  await openInventory()
  const price = page.getByLabel('Price per GiB-month')
  const cost = async () => (await tiles())['Monthly cost']
  const at = amount => (total('bytes') / 2 ** 30 * amount).toFixed(2)
  assert.equal(await cost(), '< $0.01')
  const refused = ['1,500', '-3', 'cheap', '1 or 2'].map(typed => [typed, '–'])
  const accepted = [['$250000', `$${at(250_000)}`], ['90000.5', at(90_000.5)], ['€ 70000', `€${at(70_000)}`], ['80000,25 EUR', `${at(80_000.25)} EUR`]]
  for (const [typed, expected] of accepted.flatMap((one, index) => [refused[index], one])) {
    await price.fill(typed)
    await price.press('Enter')
    await becomes(cost, expected)
    assert.equal(await page.getByText(/not one amount of money/).count(), expected === '–' ? 1 : 0, typed)
  }
  await page.reload()
  await becomes(cost, accepted.at(-1)[1])
  await price.fill('')
  await price.press('Enter')
  await becomes(cost, '< $0.01')
})

test('the grid is sorted, searched and exported, and Back finds it as it was without reading it again', async () => {
  await openInventory()
  assert.deepEqual(await listedNames(), namesBy('bytes'))
  await grid().getByRole('button', { name: 'Rows', exact: true }).click()
  await becomes(listedNames, namesBy('rows'))
  await grid().getByRole('searchbox').fill('shop.')
  const found = namesBy('rows').filter(name => name.startsWith('shop.'))
  await becomes(listedNames, found)
  assert.deepEqual((await exported(page, grid())).map(line => line.Table), found)

  await grid().getByRole('link', { name: 'shop.events' }).click()
  await becomes(async () => (await tiles())['Live rows'], count(facts.tables['shop.events'].rows))
  await settled(page)
  catalog.loaded = []
  await page.goBack()
  await becomes(listedNames, found)
  assert.equal(await grid().getByRole('searchbox').inputValue(), 'shop.')
  assert.deepEqual(catalog.loaded, [])
  await grid().getByRole('searchbox').fill('')
})

test('a table that does not open is listed with the reason, and each total says that it lacks a table', async () => {
  const { length } = Object.keys(await openInventory())
  catalog.tables['ops.lost'] = null
  await refresh()
  const { 'ops.lost': lost } = await inventoryOf(page, length + 1)
  assert.deepEqual([lost.Size, lost.Rows, lost.Files], ['', '', ''])
  assert.match(lost.Notes, /the metadata file of ops\.lost is gone/)
  assert.equal((await tiles()).Rows, `≥ ${count(total('rows'))}`)
  assert.equal(await noteOf(page.locator('.tiles'), 'Tables'), '1 could not be read')
  for (const label of ['Size', 'Rows', 'Files', '7-day growth', 'Monthly cost']) assert.equal(await noteOf(page.locator('.tiles'), label), 'without 1 table')
  catalog.reset()
  await refresh()
  await inventoryOf(page, length)
})

test('ranking the tables reads their manifests, and completes the count of findings', async () => {
  await openInventory()
  const findings = async () => keyedBy(await rows(grid()), 'Table')['ops.fragments'].Findings
  assert.match(await findings(), /^\d+\*$/)
  store.reset()
  await page.getByRole('button', { name: 'Rank the tables' }).click()
  await eventually(async () => assert.match(await findings(), /^[1-9]$/))
  assert.match(keyedBy(await rows(grid()), 'Table')['ops.fragments'].Notes, /small/i)
  assert.ok(store.requests.some(request => request.path.endsWith('-m0.avro')))
})

test("Refresh shows another writer's commit", async () => {
  const { versions, snapshots } = facts.tables['web.clicks']
  catalog.tables['web.clicks'] = versions.at(-2).location
  await show('web.clicks')
  const liveRows = async () => (await tiles())['Live rows']
  await becomes(liveRows, count(snapshots.at(-2).rows))
  catalog.tables['web.clicks'] = versions.at(-1).location
  await refresh()
  await becomes(liveRows, count(snapshots.at(-1).rows))
})

test('switching table keeps the view, and drops the column that was chosen in the other table', async () => {
  await show('shop.events', { 'view': 'columns', 'set.column': 'amount' })
  await entry(page, 'shop.customers').click()
  await becomes(async () => (await rows(card(page, 'Column profile'))).map(row => row.Column), ['id', 'name'])
  assert.deepEqual([parameter(page, 'view'), parameter(page, 'set.column')], ['columns', null])
})

test('each view that a released link names shows its card, under its entry and its tab', async () => {
  const released = {
    history: ['Log', 'History', 'Snapshots'],
    files: ['Live files', 'Files', 'Live files'],
    partitions: ['Skew', 'Partitions', 'Skew'],
    schema: ['Fields', 'Columns', 'Schema'],
    metadata: ['Manifest list', 'Metadata', 'Metadata files'],
    file: ['Footer', 'Files', 'Live files'],
    data: ['Rows', 'Query', 'Preview'],
    query: ['Result', 'Query', 'SQL'],
    share: ['Share a bundle', 'Share'],
    change: ['Change this table', 'Change'],
    health: ['Health', 'Health', 'Findings'],
    pruning: ['Why does this filter read so much?', 'Query', 'Pruning'],
    clustering: ['Clustering', 'Columns', 'Clustering'],
    compaction: ['Bin-pack compaction plan', 'Maintenance', 'Compaction'],
    deletes: ['Delete file overhead', 'Maintenance', 'Delete files'],
    retention: ['Expire snapshots', 'Maintenance', 'Snapshot expiry'],
    storage: ['Storage breakdown', 'Files', 'Storage'],
    audit: ['Integrity checks', 'Health', 'Integrity'],
    ranking: ['Tables that need maintenance', 'Maintenance', 'All tables'],
    compare: ['Difference', 'History', 'Compare'],
    bisect: ['History', 'History', 'Bisect'],
    trace: ['Row versions', 'History', 'Trace a row'],
    chart: ['Value over time', 'History', 'Query over time'],
    writers: ['Writers', 'History', 'Writers'],
  }
  const [path] = Object.keys(facts.tables['shop.customers'].snapshots[0].files)
  for (const [view, [heading, ...place]] of Object.entries(released)) {
    await show('shop.customers', { view, ...view === 'file' && { file: path } })
    await becomes(() => page.getByRole('navigation', { name: 'Views' }).locator('[aria-current]').allInnerTexts(), place)
    await card(page, heading).waitFor()
    assert.deepEqual(await page.getByRole('alert').allInnerTexts(), [], view)
  }
})

test('the palette finds a task by its usual name', async () => {
  await show('shop.customers')
  for (const [typed, task, expected] of [
    ['rollback', 'Roll back to a snapshot', { 'view': 'change', 'set.action': 'roll-back' }],
    ['vacuum', 'Expire snapshots', { view: 'retention' }],
    ['z-order', 'Sort or z-order the data', { view: 'clustering' }],
    ['properties', 'Show the table properties', { view: 'schema' }],
    ['report', 'Download a health report', { view: 'health' }],
  ]) {
    await page.keyboard.press('Control+k')
    await page.getByRole('combobox', { name: 'Command' }).fill(typed)
    await page.getByRole('option', { name: task }).click()
    await becomes(() => Object.fromEntries(Object.keys(expected).map(name => [name, parameter(page, name)])), expected)
  }
})

test('at 1,366 by 768 the tables and every entry are in sight', async t => {
  t.after(() => page.setViewportSize(WIDE))
  await page.setViewportSize({ width: 1366, height: 768 })
  await page.evaluate(hash => { location.hash = hash }, link({ open: 'demo://sales/orders', view: 'health' }))
  await page.getByRole('heading', { level: 1, name: 'sales / orders' }).waitFor()
  await settled(page)
  const hidden = links => links.evaluateAll(all => all.filter(one => {
    const { x, y, width, height } = one.getBoundingClientRect()
    return !one.contains(document.elementFromPoint(x + width / 2, y + height / 2))
  }).map(one => one.textContent))
  const tables = page.getByRole('complementary', { name: 'Tables' }).getByRole('link')
  const entries = page.getByRole('navigation', { name: 'Views' }).locator('.entries a')
  assert.deepEqual(await tables.allInnerTexts(), ['Inventory', 'orders', 'customers', 'clicks'])
  assert.deepEqual(await entries.allInnerTexts(), ['Overview', 'History', 'Files', 'Partitions', 'Columns', 'Query', 'Health', 'Maintenance', 'Metadata', 'Share', 'Change'])
  assert.deepEqual(await hidden(tables.or(entries)), [])
})
