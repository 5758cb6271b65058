// Compaction's file counts against Spark's real rewrite, and against the page's own.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { statements } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { apply } from '../browser/support/lake.js'
import { card, figures } from '../browser/support/site.js'
import { assertHolds, counts, dataFilesPrediction, writeDemoOrders } from './support/advice.js'
import { folderOf, startEngines } from './support/engines.js'

let engines, spark, lake
before(async () => {
  engines = await startEngines();
  ({ spark, lake } = engines)
  await writeDemoOrders(lake)
})
after(() => engines?.stop())

/** Has Spark run the view's statement, holds the view's count to the outcome, and puts the table back. */
async function comesTrue(t, table, options = {}) {
  const parameters = Object.fromEntries(Object.entries(options).map(([name, value]) => [`set.${name}`, value]))
  const { figure, estimate, sql } = await engines.inView(table, { view: 'compaction', ...parameters }, async page => {
    const planner = card(page, 'Bin-pack compaction plan')
    const stat = await planner.locator('.stat', { hasText: 'Data files after' }).innerText()
    const figure = (await figures(planner))['Data files after']
    return { figure, estimate: /likely about (\d+)/.exec(stat)?.[1], sql: await statements(card(page, 'Run this plan')) }
  })
  const restore = await lake.keep(folderOf(table))
  const start = await counts(lake, table)
  await spark.run(...sql)
  const actual = await counts(lake, table)
  await restore()
  t.diagnostic(`${table} ${JSON.stringify(options)}: ${start.dataFiles} files, forecast ${figure} (${estimate ?? 'no other estimate'}), Spark ${actual.dataFiles}`)
  assert.notEqual(actual.snapshots, start.snapshots)
  const prediction = dataFilesPrediction(figure)
  assertHolds(prediction, actual)
  return { ...prediction, estimate: Number(estimate ?? prediction.value), actual: actual.dataFiles }
}

const isClose = ({ estimate, actual }) => assertHolds({ measure: 'dataFiles', certainty: 'about', value: estimate }, { dataFiles: actual })

for (const options of [{}, { 'min-input-files': '2' }, { 'rewrite-all': 'true' }]) {
  test(`the demo's orders, with ${JSON.stringify(options)}`, async t => isClose(await comesTrue(t, 'sales.orders', options)))
}

const COLUMNS = '(id bigint, day date, region string) USING iceberg'
/** Rows over six days from 2026-03-29, in four regions. */
const insert = (table, batch) => `INSERT INTO iceberg.${table}
  SELECT id, date_add(DATE '2026-03-29', CAST(id % 6 AS int)), concat('r', id DIV 6 % 4) FROM range(${batch * 240}, ${batch * 240 + 240}, 1, 1)`

const CHANGES = {
  'a field is added': ['PARTITIONED BY (day)', 'ADD PARTITION FIELD region', 6],
  'a table is partitioned': ['', 'ADD PARTITION FIELD day', 12],
  'a table gets buckets': ['', 'ADD PARTITION FIELD bucket(8, id)', 12],
  'days become months': ['PARTITIONED BY (day(day))', 'REPLACE PARTITION FIELD day(day) WITH month(day)', 2],
  'months become days': ['PARTITIONED BY (month(day))', 'REPLACE PARTITION FIELD month(day) WITH day(day)', 6],
  'the only field is dropped': ['PARTITIONED BY (region)', 'DROP PARTITION FIELD region', 2],
}

for (const [place, [name, [spec, change, batches]]] of Object.entries(CHANGES).entries()) {
  test(`when ${name}`, async t => {
    const table = `db.changed_${place}`
    await spark.run(
      `CREATE TABLE iceberg.${table} ${COLUMNS} ${spec}`,
      ...Array.from({ length: batches }, (_, batch) => insert(table, batch)),
      `ALTER TABLE iceberg.${table} ${change}`,
      ...[20, 21].map(batch => insert(table, batch)),
    )
    isClose(await comesTrue(t, table, { 'min-input-files': '2' }))
  })
}

test('a bound holds when the old rows are less varied than the new', async t => {
  const table = 'db.misleading'
  await spark.run(
    `CREATE TABLE iceberg.${table} ${COLUMNS}`,
    ...Array.from({ length: 12 }, (_, id) => `INSERT INTO iceberg.${table} SELECT ${id}, NULL, concat('r', id % 2 * 3) FROM range(0, 50, 1, 1)`),
    `ALTER TABLE iceberg.${table} ADD PARTITION FIELD region`,
    insert(table, 1),
  )
  const { certainty, estimate, actual } = await comesTrue(t, table)
  assert.deepEqual([certainty, estimate, actual], ['atLeast', 8, 6])
})

test('files that fill several of the target size, and one that is divided', async t => {
  const table = 'db.sized'
  const rows = (files, each) => `INSERT INTO iceberg.${table} SELECT id, sha2(CAST(id AS string), 256) FROM range(0, ${files * each}, 1, ${files})`
  await spark.run(
    `CREATE TABLE iceberg.${table} (id bigint, hash string) USING iceberg TBLPROPERTIES ('write.parquet.row-group-size-bytes' = '131072')`,
    rows(60, 3000),
  )
  isClose(await comesTrue(t, table, { 'target-file-size-bytes': '1 MB' }))
  await spark.run(`DELETE FROM iceberg.${table}`, rows(1, 200_000))
  await comesTrue(t, table, { 'target-file-size-bytes': '1 MB' })
})

test("the page's own preview gives a bound that holds when old files split", async t => {
  const restore = await lake.keep(folderOf('sales.orders'))
  const { text } = await engines.inCatalog(page => apply(page, 'optimize', { kind: 'bin-pack' }, 'sales.orders'))
  const actual = await counts(lake, 'sales.orders')
  await restore()
  const [line, figure, estimate] = /Data files \| 192 \| (≥ \d+), likely about (\d+) \| \d+/.exec(text) ?? assert.fail(text)
  t.diagnostic(line)
  assertHolds(dataFilesPrediction(figure), actual)
  isClose({ estimate: Number(estimate), actual: actual.dataFiles })
})
