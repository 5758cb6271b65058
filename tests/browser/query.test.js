// The Data and Query views, on the demo.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { afterEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { becomes, card, exported, goTo, heading, launch, link, rows, settled, shows } from './support/site.js'

let browser
before(async () => { browser = await launch() })
afterEach(() => browser.site.reset())
after(() => browser.close())

const demo = (parameters, table = 'sales/orders') => link({ open: `demo://${table}`, ...parameters })
const editor = page => page.getByLabel('SQL', { exact: true })
const result = page => card(page, 'Result')
const fetched = pattern => browser.site.requests.filter(request => pattern.test(request.path)).length

async function start(page, sql) {
  await editor(page).fill(sql)
  await editor(page).press('Control+Enter')
}

async function run(page, sql) {
  await start(page, sql)
  await settled(page)
  return (await rows(result(page))).map(Object.values)
}

async function saved(page, format) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: format, exact: true }).click()])
  return Buffer.concat(await (await download.createReadStream()).toArray())
}

test('the Data view gives the rows that SQL does, without the SQL worker', () => {
  const filter = "region = 'mea' AND coupon LIKE '%10' AND shipping.express"
  return browser.visit(demo({ view: 'data', filter }), async page => {
    await shows(card(page, 'Rows'), /all rows, after deletes[^]* read .* from \d+ files/)
    const previewed = await exported(page, card(page, 'Rows'))
    assert.equal(fetched(/\/sql/), 0)

    await goTo(page, 'Query')
    await run(page, `SELECT * FROM t WHERE ${filter}`)
    assert.ok(previewed.length > 1)
    assert.deepEqual(await exported(page, result(page)), previewed)
  })
})

test('sorting in the Data view gives the first of all the rows', () => browser.visit(demo({ view: 'data', filter: "region = 'eu'" }), async page => {
  const data = card(page, 'Rows')
  await shows(data, /the first 1,000 rows, after deletes/)
  await heading(data, 'amount').click()
  await shows(data, /the first 1,000 after sorting all rows/)
  await becomes(async () => (await rows(data))[0]?.amount, '533.99')
  await page.getByRole('button', { name: 'Clear the sort' }).click()
  await shows(data, /the first 1,000 rows, after deletes/)
}))

test('a heading sorts intervals by their length, and zoned times by their instant', () => browser.visit(demo({ view: 'query' }), async page => {
  await run(page, `SELECT id, hours * INTERVAL '1' HOUR AS gap, from_unixtime(1792888200 + minutes * 60, 'Europe/Paris') AS paid_at
    FROM (VALUES ('a', 240, 40), ('b', 48, 0), ('c', -1, 10)) AS v(id, hours, minutes)`)
  for (const [column, order] of Object.entries({ gap: 'c,b,a', paid_at: 'b,c,a' })) {
    await heading(result(page), column).click()
    await becomes(async () => (await rows(result(page))).map(row => row.id).join(), order)
  }
}))

test('a result is marked after Back, and only the open table’s rows can be traced', () => browser.visit(demo({ view: 'query' }), async page => {
  const traces = () => page.getByRole('button', { name: 'Trace this row', includeHidden: true }).count()
  await page.getByRole('link', { name: 'Trino SQL' }).waitFor()
  await run(page, 'SELECT * FROM iceberg.sales.orders LIMIT 1')
  assert.equal(await traces(), 1)
  await run(page, 'SELECT * FROM customers LIMIT 1')
  assert.equal(await traces(), 0)
  assert.doesNotMatch(await result(page).innerText(), /was edited/)
  await page.goBack()
  await becomes(() => editor(page).inputValue(), 'SELECT * FROM iceberg.sales.orders LIMIT 1')
  await shows(result(page), /ran before the query was edited/)
}))

test('a file leads to its rows, and a filter that needs SQL says so', () => browser.visit(demo({ view: 'files' }, 'sales/customers'), async page => {
  await page.locator('.file-name').first().click()
  await page.getByRole('link', { name: 'Preview rows' }).click()
  await shows(page.locator('.total'), /^500 rows$/)

  await page.getByLabel('Filter').fill('customer_id % 2 = 0')
  await page.getByLabel('Filter').press('Enter')
  await shows(page.locator('main'), /These rows may not match.*customer_id % 2 = 0/)
  await page.getByRole('link', { name: 'Open in Query' }).click()
  assert.match(await editor(page).inputValue(), /WHERE customer_id % 2 = 0/)
}))

test('the editor completes, marks an error at its place, and remembers', () => browser.visit(demo({ view: 'query' }), async page => {
  await settled(page)
  await editor(page).fill('')
  await editor(page).pressSequentially('SELECT shipping.ci')
  await shows(page.getByRole('listbox'), /^city\s+string$/)
  await editor(page).press('Tab')
  await editor(page).pressSequentially(', oops FROM t')
  await editor(page).press('Control+Enter')
  await shows(page.getByRole('alert'), /no column oops/)
  assert.deepEqual([await page.locator('.editor .wrong').innerText(), await page.locator('.editor .keyword').allInnerTexts()], ['oops', ['SELECT', 'FROM']])

  assert.deepEqual(await run(page, 'SELECT count(*) FROM customers'), [['2000']])
  await shows(result(page), /no data file read/)
  await page.reload()
  await becomes(() => editor(page).inputValue(), 'SELECT count(*) FROM customers')
  await shows(result(page), /Run a query/)
  await page.locator('.names').getByRole('link', { name: 'History' }).click()
  await page.getByRole('button', { name: /oops/ }).click()
  assert.equal(await editor(page).inputValue(), 'SELECT shipping.city, oops FROM t')
}))

test('the editor offers names that arrive after they were begun', async () => {
  const { promise: typed, resolve } = Promise.withResolvers()
  browser.site.tamper = ({ path }) => /scanner.*wasm/.test(path) ? typed : undefined
  await browser.visit(demo({ view: 'query' }), async page => {
    await editor(page).fill('SELECT shipping.ci')
    assert.equal(await page.getByRole('listbox').count(), 0)
    resolve()
    await shows(page.getByRole('listbox'), /^city\s+string$/)
  })
})

test('a query follows the pin, and its result stays while another view is shown', () => browser.visit(demo({ view: 'query', at: 'audit-q1' }), async page => {
  const [[pinned, tagged, current]] = await run(page, `SELECT (SELECT count(*) FROM t) a,
    (SELECT count(*) FROM t VERSION AS OF 'audit-q1') b, (SELECT count(*) FROM t VERSION AS OF 'main') c`)
  assert.ok(pinned === tagged && Number(current) > Number(pinned))
  await goTo(page, 'Schema')
  await page.keyboard.press('ArrowRight')
  await goTo(page, 'Query')
  await shows(result(page), new RegExp(`ran on another snapshot[^]*${current}`))
}))

test('each export holds the exact rows, and the CSV no formula', () => browser.visit(demo({ view: 'query' }), async page => {
  await run(page, `SELECT '=1+1' AS "@a", -9007199254740993 AS n, 1.50 AS d, [1, NULL] AS l, NULL AS z`)
  assert.equal(String(await saved(page, 'CSV')), `'@a,n,d,l,z\n'=1+1,-9007199254740993,1.50,"[1,null]",\n`)
  assert.equal(String(await saved(page, 'JSON Lines')), '{"@a":"=1+1","n":-9007199254740993,"d":1.50,"l":[1,null],"z":null}\n')
  const read = code => async () => String(execFileSync('python', ['-c', `import sys, pyarrow as pa, pyarrow.parquet as pq
t = pq.read_table(pa.BufferReader(sys.stdin.buffer.read()), use_threads=False); print(${code})`], { input: await saved(page, 'Parquet') })).trim()
  assert.equal(await read('t.to_pylist()')(), "[{'@a': '=1+1', 'n': -9007199254740993, 'd': Decimal('1.50'), 'l': [1, None], 'z': None}]")

  await run(page, 'SELECT -value AS m, value AS n FROM generate_series(1, 20000)')
  await heading(result(page), 'n').click()
  assert.equal(await read('t.num_rows, t[1][0], t[1][-1]')(), '20000 20000 1')
}))

test('a scan past the budget reads nothing until it is agreed to', () => browser.visit(demo({ view: 'query' }), async page => {
  await page.getByLabel('Confirm scans larger than').selectOption('1 MiB')
  await start(page, 'SELECT max(a.amount) FROM t a JOIN t b USING (order_id)')
  await shows(page.getByRole('alert'), /may read up to 1\.\d+ MiB .* scan limit of 1 MiB/)
  await shows(card(page, 'For Trino'), /FROM sales\.orders a JOIN sales\.orders b/)
  assert.equal(fetched(/\.parquet$/), 0)
  await page.getByRole('button', { name: 'Run the scan' }).click()
  await shows(page.locator('.total'), /^1 row$/)

  const refusal = await page.evaluate(() => window.icesonde.open('demo://sales/orders')
    .then(table => table.sql('SELECT * FROM t', { budgetBytes: 1000 })).catch(error => error.message))
  assert.match(refusal, /exceeds the scan limit of 1,?000 B/)
}))

test('rows stream in, and Cancel takes them away and stops the reading', () => browser.visit(demo({ view: 'query' }), async page => {
  let aborted = 0
  browser.site.tamper = (request, _, response) => {
    if (fetched(/\.parquet$/) <= 30 || !request.path.endsWith('.parquet')) return undefined
    response.on('close', () => aborted++)
    return false
  }
  await start(page, 'SELECT * FROM t')
  await shows(result(page), /of at most[^]*\d rows\s+so far/)
  await page.getByRole('button', { name: 'CSV' }).click()
  await shows(result(page), /still loading/)
  await becomes(() => fetched(/\.parquet$/) > 30, true)
  await page.getByRole('button', { name: 'Cancel' }).click()
  await shows(page.getByRole('alert'), /^Cancelled/)
  assert.equal(await result(page).getByRole('table').count(), 0)
  await becomes(() => aborted === fetched(/\.parquet$/) - 30, true)

  browser.site.reset()
  assert.deepEqual(await run(page, 'SELECT 1 + 1'), [['2']])
}))

test('past the memory limit a query is refused, with its text for other engines, and the page goes on', () => browser.visit(demo({ view: 'query' }), async page => {
  await start(page, "SELECT lpad('x', 10000, 'x') || value AS s FROM generate_series(1, 400000) ORDER BY s")
  await shows(page.getByRole('alert'), /memory limit of 1 GiB/)
  await shows(card(page, 'For Spark'), /ORDER BY s/)
  assert.deepEqual(await run(page, 'SELECT count(*) FROM t.refs'), [['3']])
}))

test('a missing SQL worker is named, and the Data view does without it', async () => {
  browser.site.tamper = request => request.path.startsWith('/sql') ? null : undefined
  await browser.visit(demo({ view: 'query' }), async page => {
    await start(page, 'SELECT 1')
    await shows(page.getByRole('alert'), /SQL engine could not be loaded/)
    await goTo(page, 'Preview')
    await shows(page.locator('.total'), /1,000 rows/)
  })
})

test('a wide result draws only the columns in sight', () => browser.visit(demo({ view: 'query' }), async page => {
  await run(page, `SELECT ${Array.from({ length: 500 }, (_, n) => `${n} AS c${n}`)}`)
  await page.locator('.grid-scroller').evaluate(scroller => scroller.scrollTo(1e6, 0))
  await becomes(async () => (await rows(result(page)))[0].c499, '499')
  assert.ok(await page.getByRole('cell').count() < 80)
  const [header, cell] = await Promise.all([page.getByRole('columnheader'), page.getByRole('cell')].map(all => all.last().boundingBox()))
  assert.ok(header.x === cell.x && cell.x < 1440 && cell.x > 800)
}))
