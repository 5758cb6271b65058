// Comparing, bisecting, tracing and charting.
import assert from 'node:assert/strict'
import { beforeEach, test } from 'node:test'
import { answers, serveCases } from './support/cases.js'
import { cells, diagnosed, statements } from './support/diagnosis.js'
import { after, before } from './support/hooks.js'
import { becomes, card, exported, figures, goTo, launch, link, rows, settled, shows } from './support/site.js'

let browser, tables
before(async () => {
  [browser, tables] = await Promise.all([launch(), serveCases('change_cases')])
})
beforeEach(() => tables.store.reset())
after(() => browser.close().then(tables.close))

const url = name => tables.cases.find(one => one.name === name).url
const visit = (name, parameters, work) => browser.visit(link({ open: name.includes(':') ? name : url(name), ...parameters }), work)
const ORDERS = 'demo://sales/orders'
const fetched = pattern => tables.store.requests.map(request => request.path.split('/').at(-1)).filter(name => pattern.test(name))
const picked = (all, ...titles) => all.map(row => titles.map(title => row[title]).join(' '))
const parameter = (page, name) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name)

async function probe(page, sql, button) {
  await page.getByLabel('SQL', { exact: true }).fill(sql)
  await page.getByRole('button', { name: button, exact: true }).click()
  await settled(page)
}

test('changes gives a script its rows, and refuses a number for an id and a scan past the budget', () => browser.visit('', async page => {
  const { columns, rows } = await page.evaluate(async url => (await window.icesonde.open(url)).changes('4', '5'), url('keyed'))
  assert.deepEqual([columns, rows], [['id', 'name', 'score', 'tags', '_change_type'], [['1', 'uno', '1.0', '[]', 'DELETE']]])
  const errors = await page.evaluate(async url => {
    const table = await window.icesonde.open(url)
    return Promise.all([table.changes(1, 2), table.changes('1', '2', { budgetBytes: 1 })].map(call => call.catch(error => error.message)))
  }, url('keyed'))
  assert.match(errors[0], /as a string/)
  assert.match(errors[1], /budgetBytes/)
}))

test('a comparison lists the files that differ, and reads no manifest twice', () => visit('keyed', { 'view': 'compare', 'at': '4', 'set.from': "it's loaded" }, async page => {
  await diagnosed(page)
  const { 'Data files': files, 'Shared manifests': shared } = await figures(card(page, 'Difference'))
  assert.deepEqual([files, shared], ['+1  −1', '1 of 2'])
  assert.deepEqual(picked(await rows(card(page, 'Files added and removed')), 'Change', 'File'), ['added compacted.parquet', 'removed a.parquet'])
  assert.deepEqual(picked(await rows(card(page, 'Commits in between')), 'Snapshot', 'Operation'), ['4 replace', '3 overwrite'])
  const manifests = fetched(/^[0-9a-f]{32}\.avro$/)
  assert.deepEqual([manifests.length, new Set(manifests).size, fetched(/parquet/)], [3, 3, []])
  await page.getByRole('link', { name: 'Swap' }).click()
  await shows(card(page, 'Difference'), /undoes 2 commits/)
}))

test('updates are paired and their cells marked, from the files that differ alone', () => visit('keyed', { 'view': 'compare', 'tab': 'rows', 'at': '3' }, async page => {
  const changes = card(page, 'Row changes')
  await shows(changes, /1 inserted, 1 deleted, 1 updated/)
  await settled(page)
  assert.deepEqual(picked(await rows(changes), '_change_type', 'name').sort(), ['DELETE three', 'INSERT four', 'UPDATE_AFTER uno', 'UPDATE_BEFORE one'])
  assert.deepEqual(await changes.locator('mark').allInnerTexts(), ['one', 'uno'])
  assert.deepEqual([...new Set(fetched(/parquet/))].sort(), ['a.parquet', 'b.parquet', 'positions.parquet'])
  await page.getByLabel('Key columns').fill(' name ')
  await page.keyboard.press('Enter')
  await shows(changes, /2 inserted, 2 deleted ·/)
  await page.keyboard.press('Tab')
  await page.getByLabel('To', { exact: true }).fill('4')
  await page.keyboard.press('Enter')
  await shows(changes, /No rows differ/)
}))

test('dragging on the strip compares, across a schema change and a spec change, and so do branches', () => visit(ORDERS, {}, async page => {
  await settled(page)
  const { x, y, width } = await card(page, 'History').locator('.pane').boundingBox()
  await page.mouse.move(x + width * 0.7, y + 20)
  await page.mouse.down()
  await page.mouse.move(x + width * 0.1, y + 20, { steps: 4 })
  await page.mouse.up()
  await diagnosed(page)
  const changes = (await cells(card(page, 'Difference'))).map(row => row.join(' ')).join('\n')
  for (const change of [/Schema added .*coupon/, /Schema changed .*state.*status/, /Partitioning added .*region/]) assert.match(changes, change)
  assert.equal(await page.locator('.chart .band').count(), 1)
  for (const [label, text] of [['From', 'backfill'], ['To', 'main']]) {
    await page.getByLabel(label, { exact: true }).fill(text)
    await page.keyboard.press('Enter')
  }
  await shows(card(page, 'Difference'), /histories diverge at .* From has 3 commits/)
}))

test('history that is gone is named, and nothing partial looks whole', () => visit('with a gap', { view: 'compare', at: '4' }, async page => {
  const gone = /history before snapshot 4.* its parent 3 has expired/
  await shows(page.getByRole('alert'), gone)
  await page.getByLabel('From', { exact: true }).fill('1')
  await page.keyboard.press('Enter')
  await shows(card(page, 'Difference'), /list of commits is incomplete/)
  await goTo(page, 'Bisect')
  await probe(page, 'SELECT count(*) < 3 FROM t', 'Bisect')
  await shows(page.locator('main'), /false at both ends/)
  await shows(page.locator('main'), gone)
  await goTo(page, 'Trace a row')
  await page.getByLabel('Rows where').fill('id = 2')
  await page.keyboard.press('Enter')
  await shows(page.locator('main'), gone)
  assert.deepEqual(picked(await exported(page, card(page, 'Row versions')), 'Fate', 'Added by'), ['live 2 (expired)'])
}))

test("bisecting finds the demo's bad commit, with its writer, its diff and its rollback", () => visit(ORDERS, { view: 'bisect' }, async page => {
  await shows(page.locator('.probe'), /Bisect finds one of those commits/)
  await probe(page, 'SELECT count(*) = 0 FROM t WHERE amount < 0', 'Bisect')
  const verdict = await page.locator('.verdict').innerText()
  assert.match(verdict, /2026-03-21 11:55/)
  await diagnosed(page)
  const [, queries, commits] = /(\d+) of (\d+) snapshots/.exec(await card(page, 'Snapshots checked').innerText()).map(Number)
  assert.ok(commits > 100 && queries <= 2 + Math.ceil(Math.log2(commits)))
  assert.equal(await page.locator('.chart .probe').count(), queries)
  const commit = await figures(card(page, 'Commit found'))
  assert.match(commit.Writer, /Flink/)
  const id = /snapshot (\d+)/.exec(verdict)[1]
  const [{ rows: [[parent]] }] = await answers(page, ORDERS, [`SELECT parent_id FROM t.snapshots WHERE snapshot_id = ${id}`])
  assert.match((await statements(card(page, 'Roll back')))[0], new RegExp(`rollback_to_snapshot\\(\\s*table => 'iceberg.sales.orders',\\s+snapshot_id => ${parent}\\s*\\)`))

  await page.getByRole('link', { name: 'Show changed rows' }).click()
  const changed = await exported(page, card(page, 'Row changes'))
  assert.deepEqual(new Set(changed.filter(row => row.amount < 0).map(row => row.region)), new Set(['us']))
  await goTo(page, 'Bisect')
  assert.equal(await page.locator('.verdict').innerText(), verdict)
}))

test('bisecting finds a turn to true, and a result says when its inputs have changed', () => visit('keyed', { view: 'bisect' }, async page => {
  const main = page.locator('main')
  await probe(page, "SELECT count(*) > 0 FROM t WHERE name = 'four'", 'Bisect')
  await shows(page.locator('.verdict'), /turned true at snapshot 3.* false at its parent/)
  assert.doesNotMatch(await main.innerText(), /out of date/)
  await page.getByLabel('To', { exact: true }).fill('2')
  await page.keyboard.press('Enter')
  await shows(main, /out of date\. Since the last run, To has changed/)

  await goTo(page, 'Query over time')
  await probe(page, 'SELECT count(*) FROM t', 'Chart')
  await shows(card(page, 'Value over time'), /all 2 snapshots/)
  assert.doesNotMatch(await main.innerText(), /out of date/)
  await page.getByRole('link', { name: '100', exact: true }).click()
  await page.getByLabel('SQL', { exact: true }).fill('SELECT 1')
  await shows(main, /the query and the number of snapshots have changed/)
}))

test('row changes open in Query with their pairing', () => visit('keyed', { view: 'compare', tab: 'rows', at: '3' }, async page => {
  await page.getByRole('link', { name: 'Open in Query' }).click()
  await becomes(() => page.getByLabel('SQL', { exact: true }).inputValue(), "SELECT *\nFROM changes(t, '2', '3', 'id')")
  await page.getByRole('button', { name: 'Run', exact: true }).click()
  await shows(card(page, 'Result'), /UPDATE_BEFORE/)
}))

test('a check that is no check, or that never turns, says so', () => visit('keyed', { view: 'bisect' }, async page => {
  for (const [sql, message] of [
    ['SELECT count(*) FROM t', /returned "3", not true or false/],
    ['SELECT id > 0 FROM t', /3 rows with 1 column/],
    ['SELECT nothing FROM t', /Line 1, column 8/],
    ['SELECT count(*) > 0 FROM t', /true at both ends/],
  ]) {
    await probe(page, sql, 'Bisect')
    await shows(page.locator('main'), message)
  }
}))

test('a result row is traced to its file, and through its versions to the delete file that removed it', () => visit('keyed', { view: 'data', at: '4' }, async page => {
  const row = card(page, 'Rows').getByRole('row').filter({ hasText: 'uno' })
  await row.hover()
  await row.getByRole('button', { name: 'Trace this row' }).click()
  await becomes(() => parameter(page, 'set.where'), '"id" = 1')
  await page.getByRole('link', { name: 'Back to current' }).click()
  const versions = async () => picked(await rows(card(page, 'Row versions')), 'Fate', 'Added by', 'File', 'Position', 'Removed by', 'Delete file', 'name')
  await becomes(versions, [
    'updated 2 a.parquet 1 3 positions.parquet one',
    'rewritten 3 b.parquet 0 4 null uno',
    'deleted 4 compacted.parquet 2 5 keys.parquet uno',
  ])
  assert.deepEqual(await page.locator('mark').allInnerTexts(), ['uno'])
  await page.getByLabel('Rows where').fill('id % 2 = 0')
  await page.keyboard.press('Enter')
  await shows(page.getByRole('alert'), /cannot apply/)
}))

test('a chart has each snapshot’s own number, and says when it is a sample', async () => {
  await visit('keyed', { view: 'chart' }, async page => {
    await probe(page, 'SELECT sum(id) - 15 FROM t', 'Chart')
    assert.deepEqual((await cells(card(page, 'Values'))).map(row => `${row[0]}: ${row[3]}`), ['5: 0', '4: 1', '3: 1', '2: 0', '1: -6'])
    await shows(card(page, 'Value over time'), /all 5 snapshots/)
  })
  await visit(ORDERS, { view: 'chart' }, async page => {
    await probe(page, 'SELECT count(*) FROM t.manifests', 'Chart')
    await shows(card(page, 'Value over time'), /a sample of 40 of 1\d\d snapshots/)
    assert.equal(await card(page, 'Value over time').locator('circle').count(), 40)
  })
})

test('a mistyped To can be corrected in place, and a filter that is not applied says so', () => visit('keyed', { view: 'compare', at: 'mian', filter: 'id = 1' }, async page => {
  await shows(page.getByRole('alert'), /mian/)
  await page.getByLabel('To', { exact: true }).fill('4')
  await page.keyboard.press('Enter')
  await diagnosed(page)
  await shows(page.locator('main'), /The filter does not apply here/)
}))
