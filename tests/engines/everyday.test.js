// The inventory, Live rows, Columns, Timeline and Activity on a warehouse that Trino writes, against Trino's own answers.
import assert from 'node:assert/strict'
import { basename } from 'node:path'
import { test } from 'node:test'
import { diagnosed, statements } from '../browser/support/diagnosis.js'
import { WIDE } from '../browser/support/everyday.js'
import { chooseColumn, count, dayOf, inventoryOf, isHistogramOf, isSize, keyedBy, scan, sum, timeOf } from '../browser/support/figures.js'
import { after, before } from '../browser/support/hooks.js'
import { enterKeys } from '../browser/support/lake.js'
import { startMinio } from '../browser/support/minio.js'
import { fixture } from '../browser/support/process.js'
import { becomes, card, exported, figures, launch, link, rows, settled, shows } from '../browser/support/site.js'
import { CATALOG, startTrino } from './support/trino.js'

const TABLES = ['sales.orders', 'sales.customers', 'logs.hits']
const ORDERS = `${CATALOG}.sales.orders`
const COLUMNS = ['id', 'placed', 'due', 'amount', 'score', 'status']

/** Each id's order is placed on one of `days` of March, at a time that is on the next day in Trino's own zone for some. */
const insertOrders = (first, last, days) => `INSERT INTO ${ORDERS} SELECT
  i,
  date_add('minute', i * 37 % 1440, date_add('day', ARRAY[${days}][i % ${days.length} + 1] - 1, TIMESTAMP '2026-03-01 00:00:00 UTC')),
  if(i % 9 > 0, date_add('day', i * 7 % 200, DATE '2026-01-01')),
  if(i % 5 > 0, CAST(i * 7919 % 50000 - 9000 AS decimal(10, 2)) / 100),
  CASE i % 20 WHEN 0 THEN NULL WHEN 1 THEN nan() ELSE sin(i) END,
  ARRAY['new', 'paid', 'paid', 'paid', 'returned', 'returned', NULL][i % 7 + 1],
  ROW('city ' || CAST(i % 11 AS varchar), i % 90)
  FROM UNNEST(sequence(${first}, ${last})) t(i)`

let browser, minio, trino
before(async () => {
  [browser, minio] = await Promise.all([launch(), startMinio()])
  fixture('objects.py', minio.endpoint, 'bucket', 'warehouse')
  trino = await startTrino(minio.endpoint)
  await trino.run(
    ...['sales', 'logs'].map(schema => `CREATE SCHEMA ${CATALOG}.${schema} WITH (location = 's3://warehouse/daily/${schema}')`),
    `CREATE TABLE ${ORDERS} (id bigint, placed timestamp(6) with time zone, due date, amount decimal(10, 2), score double, status varchar,
      address row(city varchar, zip integer)) WITH (partitioning = ARRAY['day(placed)'])`,
    insertOrders(1, 900, [1, 2, 3]),
    insertOrders(851, 1500, [3, 6, 7, 9]),
    `DELETE FROM ${ORDERS} WHERE placed >= TIMESTAMP '2026-03-07 00:00:00 UTC' AND placed < TIMESTAMP '2026-03-08 00:00:00 UTC'`,
    `DELETE FROM ${ORDERS} WHERE id % 13 = 0`,
    `ANALYZE ${ORDERS}`,
    `CREATE TABLE ${CATALOG}.sales.customers AS SELECT i AS id, 'name ' || CAST(i % 70 AS varchar) AS name FROM UNNEST(sequence(1, 300)) t(i)`,
    `CREATE TABLE ${CATALOG}.logs.hits (id bigint)`,
    ...[0, 1, 2, 3, 4, 5].map(batch => `INSERT INTO ${CATALOG}.logs.hits SELECT i + ${batch * 50} FROM UNNEST(sequence(1, 50)) t(i)`),
    `DELETE FROM ${CATALOG}.logs.hits WHERE id % 10 = 0`,
    `DELETE FROM ${CATALOG}.logs.hits WHERE id % 4 = 0`,
  )
})
after(async () => {
  await Promise.all([browser?.close(), trino?.stop()])
  await minio?.stop()
})

/** Trino's rows, as text in the page's words. */
const ask = async sql => (answer => answer.rows ?? assert.fail(answer.error))(await trino.answer(sql))
const metadataTable = (table, name) => `${CATALOG}.${table.replace('.', '."')}$${name}"`
const folderOf = table => trino.location(...table.split('.')).replace(/\/metadata\/.*/, '')

const visit = (open, parameters, work) => browser.visit(link({ open, endpoint: minio.endpoint, auth: 'keys', ...parameters }), async page => {
  await enterKeys(page, minio.endpoint)
  return work(page)
}, { viewport: WIDE })

const inView = (table, parameters, work) => visit(folderOf(table), parameters, async page => {
  await page.getByRole('navigation', { name: 'Views' }).waitFor()
  await settled(page)
  return work(page)
})

async function exportOf(page, title) {
  await card(page, title).locator('.grid-body [role=row]').first().waitFor()
  return exported(page, card(page, title))
}

test("the inventory has each table's files and snapshots, under its name without the uuid", () => visit('s3://warehouse/daily', {}, async page => {
  const listed = await inventoryOf(page, TABLES.length)
  assert.deepEqual(Object.keys(listed).sort(), TABLES.toSorted())
  let allBytes = 0
  for (const table of TABLES) {
    // The data files come from $files, and the delete files from what each of Trino's commits added.
    const [[bytes, records, files]] = await ask(`SELECT sum(file_size_in_bytes), sum(record_count), count(*) FROM ${metadataTable(table, 'files')} WHERE content = 0`)
    const [[snapshots, committed, deleteFiles, deleteBytes]] = await ask(`SELECT count(*), max(committed_at), coalesce(sum(CAST(element_at(summary, 'added-delete-files') AS bigint)), 0),
      coalesce(sum(CAST(element_at(summary, 'added-files-size') AS bigint)) FILTER (WHERE element_at(summary, 'added-delete-files') IS NOT NULL), 0) FROM ${metadataTable(table, 'snapshots')}`)
    const size = Number(bytes) + Number(deleteBytes)
    const line = listed[table]
    assert.deepEqual(
      [table, ...['Size', '7-day growth', 'Rows', 'Files', 'Snapshots'].map(title => Number(line[title])), timeOf(line['Last commit (UTC)'])],
      [table, size, size, Number(records), Number(files) + Number(deleteFiles), Number(snapshots), timeOf(committed)],
    )
    assert.match(line.Writer, /^Trino/)
    assert.equal(/rows are before deletes/.test(Object.values(line).join()), deleteFiles !== '0', table)
    allBytes += size
  }
  isSize((await figures(page.locator('.tiles'))).Size, allBytes)
}))

test("Live rows is Trino's count, or a bound on it where two deletes may overlap, and the title has no uuid", async () => {
  for (const table of TABLES) {
    assert.match(folderOf(table), /-[0-9a-f]{32}$/)
    const [[live]] = await ask(`SELECT count(*) FROM ${CATALOG}.${table}`)
    await inView(table, {}, async page => {
      const shown = (await figures(page.locator('.tiles')))['Live rows']
      if (table === 'logs.hits') assert.ok(Number(/^≥ (\d+)$/.exec(shown)[1]) <= Number(live), shown)
      else assert.equal(shown, count(Number(live)))
      assert.equal(await page.getByRole('heading', { level: 1 }).textContent(), `daily / ${table.replace('.', ' / ')}`)
      assert.doesNotMatch(await page.title(), /[0-9a-f]{32}/)
    })
  }
})

test("each column's size, nulls, bounds and distinct estimate are Trino's", () => inView('sales.orders', { view: 'columns' }, async page => {
  const listed = keyedBy(await exportOf(page, 'Column profile'), 'Column')
  const files = `${metadataTable('sales.orders', 'files')} WHERE content = 0`
  const ids = { ...Object.fromEntries(COLUMNS.map((column, index) => [column, index + 1])), 'address.city': 8, 'address.zip': 9 }
  for (const [column, id] of Object.entries(ids)) {
    const [recorded] = await ask(`SELECT sum(element_at(column_sizes, ${id})), sum(element_at(null_value_counts, ${id})) FROM ${files}`)
    assert.deepEqual([column, listed[column].Size, listed[column].Nulls], [column, ...recorded.map(figure => figure ?? '')])
  }
  for (const [column, read] of Object.entries({ id: Number, placed: timeOf, due: timeOf, amount: Number, status: String })) {
    const [bounds] = await ask(`SELECT min(data.${column}.min), max(data.${column}.max) FROM ${metadataTable('sales.orders', 'partitions')}`)
    assert.deepEqual([column, read(listed[column].Min), read(listed[column].Max)], [column, ...bounds.map(read)])
  }
  const statistics = await trino.run(`SHOW STATS FOR ${ORDERS}`)
  assert.deepEqual(
    COLUMNS.map(column => [column, Number(listed[column]['Distinct (est.)'])]),
    COLUMNS.map(column => [column, statistics.find(([name]) => name === column)[2]]),
  )
  assert.ok(!Object.values(keyedBy(await rows(card(page, 'Column profile')), 'Column').id).some(text => text.endsWith('*')))
}))

for (const filter of [undefined, "status = 'paid' AND placed >= TIMESTAMP '2026-03-03 00:00:00 UTC'"]) {
  const from = `FROM ${ORDERS} WHERE ${filter ?? 'true'}`
  test(`the scans ${filter ? 'under a filter' : 'of the whole table'} are of the rows that Trino reads`, () => inView('sales.orders', { view: 'columns', ...filter && { filter } }, async page => {
    const asExported = lines => lines.map(line => line.map(value => value ?? ''))
    for (const [column, read] of Object.entries({ 'id': Number, 'placed': timeOf, 'due': timeOf, 'amount': Number, 'score': Number, 'address.zip': Number })) {
      await chooseColumn(page, column)
      const values = (await ask(`SELECT ${column} ${from} AND ${column} IS NOT NULL`)).map(([text]) => read(text))
      isHistogramOf(await scan(page, 'Histogram'), values.filter(Number.isFinite), read)
      assert.deepEqual(await scan(page, 'Exact distinct count'), await ask(`SELECT count(DISTINCT ${column}), count_if(${column} IS NULL), count(*) ${from}`))
    }
    for (const column of ['status', 'due']) {
      await chooseColumn(page, column)
      const top = (await scan(page, 'Top values')).map(line => line.slice(0, 2))
      assert.deepEqual(top, asExported(await ask(`SELECT ${column}, count(*) ${from} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20`)))
    }
    await chooseColumn(page, 'id')
    const repeated = await ask(`SELECT id, count(*) ${from} GROUP BY 1 HAVING count(*) > 1 ORDER BY 1`)
    assert.deepEqual(await scan(page, 'Duplicate keys'), repeated.map(line => [...line, String(repeated.length)]))
  }))
}

test("the timeline has Trino's partitions, and a gap for each day that Trino has no row of", () => inView('sales.orders', { view: 'timeline' }, async page => {
  const lines = await exportOf(page, 'Each day')
  assert.deepEqual(
    lines.filter(line => !line.Status).map(line => [line.placed_day, line.Rows, line['Data size'], line['Data files']]),
    await ask(`SELECT partition.placed_day, record_count, total_size, file_count FROM ${metadataTable('sales.orders', 'partitions')} ORDER BY 1 DESC`),
  )
  const missing = await ask(`SELECT day FROM UNNEST(sequence(DATE '2026-03-01', DATE '2026-03-09')) t(day) EXCEPT SELECT CAST(placed AS date) FROM ${ORDERS} ORDER BY 1`)
  assert.deepEqual(lines.filter(line => line.Status).flatMap(line => line.placed_day.split(' to ')).sort(), missing.flat())
  assert.equal((await figures(card(page, 'Partitions over time')))['Missing days'], String(missing.length))
}))

test("each commit's rows in Activity account for the change in Trino's count of its snapshot", async () => {
  for (const table of ['sales.orders', 'logs.hits']) {
    const commits = await ask(`SELECT snapshot_id, committed_at, operation FROM ${metadataTable(table, 'snapshots')} ORDER BY 2`)
    const counts = [0]
    for (const [id] of commits) counts.push(Number(await ask(`SELECT count(*) FROM ${CATALOG}.${table} FOR VERSION AS OF ${id}`)))
    await inView(table, { 'view': 'activity', 'set.by': 'commit' }, async page => {
      const title = 'Rows added and removed'
      const lines = (await exportOf(page, title)).reverse()
      const gainAndLoss = line => [Number(line['Rows added']), Number(line['Rows removed']) + Number(line['Delete records'])]
      const changes = commits.map((_, index) => counts[index + 1] - counts[index]).map(change => [Math.max(change, 0), Math.max(-change, 0)])
      assert.deepEqual(
        lines.map(line => [line.Snapshot, timeOf(line['Committed (UTC)']), line.Operation, ...gainAndLoss(line)]),
        commits.map(([id, time, operation], index) => [id, timeOf(time), operation, ...changes[index]]),
      )
      await card(page, title).getByLabel('Group by').selectOption('Day')
      await card(page, title).getByRole('columnheader', { name: 'Commits' }).waitFor()
      const days = Object.entries(Object.groupBy(changes, (_, index) => dayOf(timeOf(commits[index][1])))).reverse()
      assert.deepEqual(
        (await exportOf(page, title)).map(line => [line['Day (UTC)'], Number(line.Commits), ...gainAndLoss(line)]),
        days.map(([day, own]) => [day, own.length, sum(own, ([gain]) => gain), sum(own, ([, loss]) => loss)]),
      )
    })
  }
})

test('statements are for Trino unless the link asks for Spark, and Trino runs them as they are shown', async () => {
  const parameters = { 'view': 'compaction', 'sql-catalog': CATALOG }
  const plan = page => card(page, 'Run this plan').locator('.statements')
  await inView('logs.hits', { ...parameters, engine: 'spark' }, page => becomes(() => plan(page).locator('[aria-current]').innerText(), 'Spark'))
  const sql = await inView('logs.hits', parameters, async page => {
    await diagnosed(page)
    assert.equal(await plan(page).locator('[aria-current]').innerText(), 'Trino')
    return statements(card(page, 'Run this plan'))
  })
  await trino.run(...sql)
  assert.deepEqual(await ask(`SELECT count(*) FROM ${metadataTable('logs.hits', 'files')} WHERE content = 0`), [['1']])
})

test('a day that delete files have emptied is marked, and a dropped column is called dropped', async () => {
  await trino.run(
    `DELETE FROM ${ORDERS} WHERE id > 0 AND placed >= TIMESTAMP '2026-03-02 00:00:00 UTC' AND placed < TIMESTAMP '2026-03-03 00:00:00 UTC'`,
    `ALTER TABLE ${CATALOG}.sales.customers ADD COLUMN note varchar`,
    `UPDATE ${CATALOG}.sales.customers SET note = to_hex(sha512(to_utf8(CAST(id AS varchar))))`,
    `ALTER TABLE ${CATALOG}.sales.customers DROP COLUMN note`,
  )
  const missing = await ask(`SELECT day FROM UNNEST(sequence(DATE '2026-03-01', DATE '2026-03-09')) t(day) EXCEPT SELECT CAST(placed AS date) FROM ${ORDERS} ORDER BY 1`)
  await inView('sales.orders', { view: 'timeline' }, async page => {
    const marked = (await exportOf(page, 'Each day')).filter(line => line.Status)
    assert.deepEqual(marked.flatMap(line => line.placed_day.split(' to ')).sort(), missing.flat())
    assert.equal(keyedBy(marked, 'placed_day')['2026-03-02'].Status, 'all rows may be deleted')
  })
  await inView('sales.customers', { view: 'columns' }, page => shows(card(page, 'Column profile'), /note\s+dropped, but still/))
})

test('a table that Trino replaces is counted once, and Refresh in its old folder points to the new one', async () => {
  const oldFolder = folderOf('sales.customers')
  await visit('s3://warehouse/daily', {}, async page => {
    await inventoryOf(page, TABLES.length)
    await card(page, 'Tables').getByText('sales.customers').click()
    await page.getByRole('navigation', { name: 'Views' }).waitFor()
    await settled(page)
    await trino.run(`CREATE OR REPLACE TABLE ${CATALOG}.sales.customers AS SELECT i AS id FROM UNNEST(sequence(1, 77)) t(i)`)
    assert.notEqual(folderOf('sales.customers'), oldFolder)
    await page.getByRole('button', { name: 'Refresh' }).click()
    await shows(page.locator('main'), new RegExp(`it may now be in ${basename(folderOf('sales.customers'))}`))
  })
  let records = 0
  for (const table of TABLES) records += Number(await ask(`SELECT sum(record_count) FROM ${metadataTable(table, 'files')} WHERE content = 0`))
  await visit('s3://warehouse/daily', {}, async page => {
    await shows(card(page, 'Tables'), new RegExp(`${basename(oldFolder).slice(0, 18)}… \\(replaced\\)`))
    await becomes(async () => (await figures(page.locator('.tiles'))).Rows, count(records))
    assert.equal((await figures(page.locator('.tiles'))).Tables, String(TABLES.length))
  })
})
