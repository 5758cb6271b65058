// The result grid, its charts, saved queries, a catalog's views and the script methods, on tables that PyIceberg writes.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { diagnosed, report } from './support/diagnosis.js'
import { shareWarehouse } from './support/everyday.js'
import { count, dayOf, passesAxe, sum, tooltipsOf } from './support/figures.js'
import { becomes, card, eventually, rows, settled, shows } from './support/site.js'

let page, facts, store, catalog, show
shareWarehouse(shared => ({ page, facts, store, catalog, show } = shared))

const result = () => card(page, 'Result')
const editor = () => page.getByLabel('SQL', { exact: true })
const cell = (row, column) => result().locator('.grid-body [role=row]').nth(row).getByRole('cell').nth(column)
const titles = () => result().getByRole('columnheader').allTextContents()
const clipboard = () => page.evaluate(() => navigator.clipboard.readText())

async function run(sql) {
  await editor().fill(sql)
  await page.keyboard.press('Control+Enter')
  await settled(page)
}

async function query(table, sql, expectedTitles) {
  await show(table, { view: 'query' })
  await run(sql)
  await becomes(titles, expectedTitles)
}

const queryDocuments = () => query('ops.documents', 'SELECT id, name, id * 2 AS twice FROM t ORDER BY id', ['id', 'name', 'twice'])

test('the cell viewer formats JSON without changing a digit, and copies the value as it is stored', async () => {
  await queryDocuments()
  await cell(0, 1).dblclick()
  const viewer = page.getByRole('dialog', { name: 'Cell value' })
  const text = () => viewer.locator('pre').textContent()
  await becomes(text, [
    '{',
    '  "id": 12345678901234567890123,',
    '  "ratio": 1.10,',
    '  "huge": 1e999,',
    '  "text": "a \\"b\\", {c}: é",',
    '  "list": [',
    '    1,',
    '    {',
    '      "z": null,',
    '      "a": true',
    '    }',
    '  ]',
    '}',
  ].join('\n'))
  await passesAxe(page)
  await viewer.getByRole('button', { name: 'Copy value' }).click()
  await becomes(clipboard, facts.documents[0])
  await viewer.getByLabel('Format JSON').uncheck()
  await becomes(text, facts.documents[0])
  await page.keyboard.press('Escape')
  await viewer.waitFor({ state: 'hidden' })
})

test('the viewer shows the start of a very long cell and copies all of it, and tells a null from text', async () => {
  await queryDocuments()
  const [viewer, long] = [page.getByRole('dialog', { name: 'Cell value' }), facts.documents[1]]
  await cell(1, 1).dblclick()
  const shown = await viewer.locator('pre').textContent()
  assert.ok(long.startsWith(shown))
  assert.equal(await viewer.locator('.hint').innerText(), `${count(long.length)} characters, of which the first ${count(shown.length)} are shown`)
  await viewer.getByRole('button', { name: 'Copy value' }).click()
  await becomes(async () => await clipboard() === long, true)
  await viewer.getByRole('button', { name: 'Close' }).click()

  await becomes(() => result().locator('.grid-scroller:focus').count(), 1)
  for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key)
  await shows(viewer, /row 4[^]*The value is null/)
  await viewer.getByRole('button', { name: 'Close' }).click()
})

test('a range is copied for a spreadsheet, without a column that is hidden', async () => {
  await queryDocuments()
  await cell(2, 0).click()
  await cell(3, 2).click({ modifiers: ['Shift'] })
  await page.keyboard.press('Control+c')
  await becomes(async () => (await clipboard()).trimEnd(), `2\t"${facts.documents[2].replaceAll('"', '""')}"\t4\n3\t\t6`)

  await result().getByRole('button', { name: 'Hide columns' }).click()
  await result().getByRole('checkbox', { name: 'name' }).uncheck()
  await becomes(titles, ['id', 'twice'])
  await passesAxe(page)
  await page.keyboard.press('Escape')
  await cell(1, 0).hover()
  await page.mouse.down()
  await cell(2, 1).hover()
  await page.mouse.up()
  await result().getByRole('button', { name: 'Copy cells' }).click()
  await becomes(async () => (await clipboard()).trimEnd(), '1\t2\n2\t4')

  await result().getByRole('button', { name: '1 hidden' }).click()
  await result().getByRole('checkbox', { name: 'id' }).uncheck()
  await becomes(() => result().getByRole('checkbox', { name: 'twice' }).isDisabled(), true)
  await result().getByRole('button', { name: 'Show all, and reset widths' }).click()
  await becomes(titles, ['id', 'name', 'twice'])
  await page.keyboard.press('Escape')
})

test('a header has its type, and is resized by pointer and by keyboard', async () => {
  const types = { id: 'bigint', at: 'timestamp(6) with time zone', due: 'date', amount: 'decimal(10,2)', score: 'double', tags: 'array(varchar)' }
  await query('shop.events', `SELECT ${Object.keys(types).map(name => `"${name}"`)} FROM t LIMIT 3`, Object.keys(types))
  const drawn = await result().locator('[role=columnheader] [data-type]').evaluateAll(all => all.map(one => getComputedStyle(one, '::after').content))
  assert.deepEqual(drawn.map(text => JSON.parse(text).replace(', ', ',')), Object.values(types))

  const header = result().getByRole('columnheader').first()
  const widths = () => Promise.all([header, cell(0, 0)].map(async one => Math.round((await one.boundingBox()).width)))
  const [{ x, y }, fitted] = [await header.boundingBox(), await widths()]
  await header.locator('.resizer').hover()
  await page.mouse.down()
  await page.mouse.move(x + 333, y + 5)
  await page.mouse.up()
  await becomes(widths, [333, 333])
  await header.getByRole('button').press('Shift+ArrowLeft')
  await eventually(async () => assert.ok((await widths()).every(width => width < 333)))
  await header.locator('.resizer').dblclick()
  await becomes(widths, fitted)
})

test('a result is drawn as bars, as a line and as dots, in proportion to its values', async () => {
  await query('shop.events', 'SELECT CAST("at" AS date) AS day, count(*) AS events FROM t GROUP BY 1 ORDER BY 1', ['day', 'events'])
  const days = Object.entries(Object.groupBy(facts.rows, row => dayOf(row.at))).map(([day, { length }]) => [day, length]).sort()
  const chart = result().locator('.chart')
  /** Each mark's place along an axis, from 0 for the least to 1 for the greatest, is that of its value. */
  function inProportion(places, values) {
    const scaled = all => all.map(one => (one - Math.min(...all)) / (Math.max(...all) - Math.min(...all)))
    assert.equal(places.length, values.length)
    assert.ok(scaled(places).every((place, index) => Math.abs(place - scaled(values)[index]) < 0.005), `${places} do not follow ${values}`)
  }
  for (const [kind, mark, pattern] of [['Bar', 'bar', /M([\d.]+) [\d.]+V([\d.]+)/g], ['Line', 'line', /[ML]([\d.]+) ([\d.]+)/g], ['Scatter', 'bar', /M([\d.]+) ([\d.]+)a/g]]) {
    await result().getByRole('link', { name: kind, exact: true }).click()
    await eventually(async () => {
      const marks = [...(await chart.locator(`path.${mark}.series-0`).getAttribute('d')).matchAll(pattern)]
      inProportion(marks.map(([, , y]) => -y), days.map(([, events]) => events))
      inProportion(marks.map(([, x]) => Number(x)), days.map(([day], index) => kind === 'Bar' ? index : Date.parse(day)))
      assert.equal(Boolean(await chart.locator('path.line.series-0').getAttribute('d')), kind === 'Line')
    })
    if (kind === 'Bar') assert.deepEqual(await tooltipsOf(page, chart, days.length), days.map(([day, events]) => `${day}\nevents: ${events}`))
  }
  await passesAxe(page)
  await run('SELECT kind, channel FROM t LIMIT 5')
  await shows(result(), /a chart needs a column of numbers/i)
})

test('a query is saved under a name, outlives a reload, and can be replaced, deleted and brought back', async () => {
  await show('shop.events', { view: 'query', tab: 'saved' })
  const names = () => page.locator('.saved-query span').allInnerTexts()
  async function save(name, sql, button) {
    await editor().fill(sql)
    await page.getByLabel('Query name').fill(name)
    await page.getByRole('button', { name: button, exact: true }).click()
  }
  const sql = '-- "all" of them\nSELECT count(*) AS events FROM t'
  await save('<b>events</b>', 'SELECT 1', 'Save')
  await save('other', 'SELECT 2', 'Save')
  await save('<b>events</b>', sql, 'Replace')
  await editor().fill('')
  await page.reload()
  await becomes(names, ['<b>events</b>', 'other'])
  await page.getByRole('button', { name: '<b>events</b>', exact: true }).click()
  assert.equal(await editor().inputValue(), sql)

  await page.getByRole('button', { name: 'Delete other' }).click()
  await becomes(names, ['<b>events</b>'])
  await page.getByRole('button', { name: 'Undo delete' }).click()
  await becomes(names, ['<b>events</b>', 'other'])
  const stored = new URLSearchParams(await page.evaluate(() => localStorage['icesonde.saved-queries']))
  assert.deepEqual([...stored], [['version', '1'], ['name', '<b>events</b>'], ['query', sql], ['name', 'other'], ['query', 'SELECT 2']])
})

test("a catalog's view is queried in Trino's dialect, in Spark's where that means the same, and through another view", async () => {
  catalog.views = {
    'shop.viewed': { dialect: 'trino', sql: `SELECT id, format('%s!', kind) FROM events WHERE ${facts.filter}`, columns: { id: 'long', shout: 'string' } },
    'shop.by_channel': { dialect: 'spark', sql: 'SELECT `channel`, count(*) AS events FROM shop.events GROUP BY `channel`', columns: { channel: 'string', events: 'long' } },
    'shop.halves': { dialect: 'spark', sql: 'SELECT id / 2 AS half FROM events', columns: { half: 'double' } },
    'web.viewed_total': { dialect: 'trino', sql: 'SELECT sum(id) AS total, max(shout) AS shout FROM shop.viewed', columns: { total: 'long', shout: 'string' } },
  }
  await show()
  await page.getByRole('button', { name: 'Refresh' }).click()
  await show('web.viewed_total')
  await shows(card(page, 'web.viewed_total'), /View, in the trino dialect/)
  await page.getByRole('button', { name: 'Run', exact: true }).click()
  await becomes(() => rows(result()), [{ total: String(sum(facts.filteredRows, row => row.id)), shout: 'view!' }])

  await run('SELECT * FROM shop.by_channel WHERE channel IS NOT NULL ORDER BY 1')
  await becomes(() => rows(result()), ['app', 'web'].map(channel => ({ channel, events: String(facts.rows.filter(row => row.channel === channel).length) })))
  await run('SELECT * FROM shop.halves')
  await shows(page.getByRole('alert'), /in the view shop\.halves, the SQL is in Spark's dialect, where \/ may not mean/i)
})

test('a script opens a Parquet file and queries it, and is told that it has no health', async () => {
  const found = await page.evaluate(async url => {
    const file = await window.icesonde.open(url)
    const { columns, rows } = await file.sql('SELECT * FROM t ORDER BY id')
    const refusal = await file.health().catch(error => error.message)
    await file.close()
    return { columns, rows, refusal }
  }, `${store.url}/lake/people.parquet`)
  assert.deepEqual([found.columns, found.rows], [['id', 'name'], facts.people.map(({ id, name }) => [String(id), name])])
  assert.match(found.refusal, /only an Iceberg table has this method/i)
})

test('health() gives a script the report that Health downloads', async () => {
  await show('ops.fragments', { view: 'health' })
  await diagnosed(page)
  const downloaded = await report(page)
  const given = await page.evaluate(async uri => {
    const table = await window.icesonde.open('ops.fragments', { uri })
    return table.health().finally(() => table.close())
  }, catalog.url)
  assert.ok(given.findings.length)
  assert.deepEqual(given, downloaded)
})
