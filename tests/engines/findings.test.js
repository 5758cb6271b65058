// Each finding's statements, run on Spark and on Trino, clear it, leave no new finding, keep the rows and leave what they predict.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { report, statements } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { fixture } from '../browser/support/process.js'
import { card, figures } from '../browser/support/site.js'
import { assertHolds, counts, writeDemoOrders } from './support/advice.js'
import { folderOf, startEngines } from './support/engines.js'

let engines, spark, lake
before(async () => {
  engines = await startEngines();
  ({ spark, lake } = engines)
})
after(() => engines?.stop())

/** Every statement of a finding reaches Trino through this: the page's Run button. */
async function runOnTrino(table, finding) {
  const { label, text, counts } = await engines.inView(table, { view: 'health', engine: 'trino' },
    page => engines.runFromPage(table, page, page.locator(`[data-finding=${finding.id}]`)))
  assert.equal(label, 'finished', text)
  assert.deepEqual(Object.values(counts).filter(count => count.verdict === 'Not as predicted'), [])
}
const RUN = { spark: (table, finding) => spark.run(...finding.statements.spark.sql), trino: runOnTrino }

const findingsOf = table => engines.inView(table, { view: 'health' }, async page => (await report(page)).findings)
const checksum = table => spark.run(`SELECT count(*), CAST(sum(CAST(hash(*) AS bigint)) AS string) FROM iceberg.${table}`)

/**
 * Tries the finding's statements on each engine, from the same version of the table. `without` has a pattern for the note of each
 * engine that is to get none. `left` has counts that must be left.
 */
async function clears(t, table, id, { without = {}, left = {}, on = Object.keys(RUN) } = {}) {
  const [before, rows, restore] = [await findingsOf(table), await checksum(table), await lake.keep(folderOf(table))]
  const finding = before.find(one => one.id === id) ?? assert.fail(`${id} is not among ${before.map(one => one.id)}`)
  const others = before.filter(one => one !== finding).map(one => one.id)
  for (const engine of on) {
    const { sql, note, predictions } = finding.statements[engine]
    if (without[engine]) {
      assert.deepEqual(sql, [])
      assert.match(note, without[engine])
      continue
    }
    await t.test(engine, async t => {
      t.after(restore)
      assert.notDeepEqual(sql, [], note)
      await RUN[engine](table, finding)
      const actual = await counts(lake, table)
      t.diagnostic(`${table}, ${id}, ${engine}: ${predictions.map(one => `${one.measure} ${one.certainty} ${one.value}, found ${actual[one.measure]}`).join('; ')}`)
      assert.deepEqual((await findingsOf(table)).filter(one => !others.includes(one.id)).map(one => one.title), [])
      assert.deepEqual(await checksum(table), rows)
      assert.deepEqual(actual, { ...actual, ...left })
      if (engine === 'trino') assert.notDeepEqual(predictions, [])
      for (const prediction of predictions) assertHolds(prediction, actual)
    })
  }
  return finding
}

const create = (table, spec = '', properties = '') => `CREATE TABLE iceberg.${table} (id bigint, p int) USING iceberg ${spec}
  TBLPROPERTIES ('write.delete.mode' = 'merge-on-read' ${properties && `, ${properties}`})`
/** One file of `rows` ids from `first`, for each of `partitions`. */
const insert = (table, first, rows, partitions) => `INSERT INTO iceberg.${table} SELECT id, explode(array(${partitions})) FROM range(${first}, ${first + rows}, 1, 1)`
const times = (count, make) => Array.from({ length: count }, (_, place) => make(place))
const BY_P = 'PARTITIONED BY (p)'
const NO_DELETES = { left: { deleteFiles: 0 } }

/** Commits an equality delete of each id in partition 1, one at a time. */
async function deleteKeys(table, ids) {
  for (const id of ids) await spark.deleteByKey(table, ['id'], [{ id, p: 1 }])
}

test('small files with position deletes, beside an older partition that needs nothing', async t => {
  const table = 'db.small'
  await spark.run(
    create(table, BY_P), insert(table, 0, 100, [0]),
    ...times(7, batch => insert(table, batch * 100, 100, [1, 2])),
    `DELETE FROM iceberg.${table} WHERE id % 100 = 7 AND p > 0`,
  )
  await clears(t, table, 'small-files', { left: { deleteFiles: 0, dataFiles: 3 } })
})

test('small files in more partitions than a writer of Trino may have open', async t => {
  const table = 'db.wide'
  await spark.run(create(table, BY_P), ...times(2, batch => `INSERT INTO iceberg.${table} SELECT ${batch}, CAST(id AS int) FROM range(230)`))
  await clears(t, table, 'small-files', { left: { dataFiles: 230 }, on: ['trino'] })
})

for (const [name, spec] of [['partitioned', BY_P], ['unpartitioned', '']]) {
  test(`position deletes, ${name}`, async t => {
    const table = `db.positions_${name}`
    await spark.run(
      create(table, spec), insert(table, 1000, 100, [0]), ...times(6, batch => insert(table, batch * 100, 100, [1])),
      `DELETE FROM iceberg.${table} WHERE id % 4 = 0 AND p = 1`,
    )
    await clears(t, table, 'delete-load', NO_DELETES)
  })

  test(`equality deletes, most of which match no file's bounds, ${name}`, async t => {
    const table = `db.keys_${name}`
    await spark.run(create(table, spec), insert(table, 1000, 100, [0]), insert(table, 0, 100, [1]))
    await deleteKeys(table, [5, 501, 502, 503, 504, 505, 506])
    await clears(t, table, 'delete-load', NO_DELETES)
  })
}

test('dangling deletes of both kinds, which an older partition keeps in the table', async t => {
  const table = 'db.dangling'
  await spark.run(create(table, BY_P), insert(table, 1000, 100, [0]), insert(table, 0, 100, [1]))
  await deleteKeys(table, [1, 2, 3])
  await spark.run(
    ...[4, 5].map(id => `DELETE FROM iceberg.${table} WHERE id = ${id}`),
    insert(table, 100, 100, [1]), `DELETE FROM iceberg.${table} WHERE id = 104`,
    `CALL iceberg.system.rewrite_data_files(table => '${table}', where => 'p = 1', options => map('rewrite-all', 'true'))`,
  )
  await clears(t, table, 'dangling-deletes', NO_DELETES)
})

test('dangling equality deletes, unpartitioned', async t => {
  const table = 'db.dangling_unpartitioned'
  await spark.run(create(table))
  await deleteKeys(table, [1, 2, 3, 4, 5])
  await spark.run(insert(table, 0, 100, [1]))
  await clears(t, table, 'dangling-deletes', NO_DELETES)
})

test("the demo's orders, which have two specs", async t => {
  await writeDemoOrders(lake)
  await clears(t, 'sales.orders', 'small-files')
  await clears(t, 'sales.orders', 'delete-load')
  await clears(t, 'sales.orders', 'unsorted', { without: { trino: /sorts only within each file/ } })
  await clears(t, 'sales.orders', 'stale-snapshots', { left: { snapshots: 3 } })
})

test('an oversized file', async t => {
  const table = 'db.oversized'
  await spark.run(
    `CREATE TABLE iceberg.${table} USING iceberg AS SELECT id, sha2(CAST(id AS string), 256) AS hash FROM range(0, 500000, 1, 1)`,
    `ALTER TABLE iceberg.${table} SET TBLPROPERTIES ('write.target-file-size-bytes' = '${4 << 20}')`,
  )
  await clears(t, table, 'oversized-files')
})

test('tiny partitions, where the next coarser spec would still have too many', async t => {
  const table = 'db.hourly'
  await spark.run(
    `CREATE TABLE iceberg.${table} (id bigint, ts timestamp_ntz) USING iceberg PARTITIONED BY (hour(ts))`,
    `INSERT INTO iceberg.${table} SELECT id, TIMESTAMP_NTZ '2024-01-01 00:00' + make_dt_interval(CAST(id AS int)) FROM range(110)`,
  )
  await clears(t, table, 'tiny-partitions', { left: { dataFiles: 4 } })
})

test('files without statistics, because metrics are off or the files are Avro', async t => {
  const cases = [
    ['db.blind', "'write.metadata.metrics.default' = 'none'", { trino: /metrics.default must be changed first/ }],
    ['db.avro', "'write.format.default' = 'avro'", {}],
  ]
  for (const [table, property, without] of cases) {
    await spark.run(create(table, '', property), `INSERT INTO iceberg.${table} SELECT id, 1 FROM range(0, 100, 1, 10)`)
    await clears(t, table, 'no-statistics', { without })
  }
})

test('too many manifests, for which Trino 434 lacks the command', async t => {
  const table = 'db.manifests'
  await spark.run(create(table, '', "'commit.manifest-merge.enabled' = 'false'"), ...times(101, id => insert(table, id, 1, [1])))
  const finding = await clears(t, table, 'too-many-manifests', { on: ['spark'] })
  assert.match(finding.statements.trino.note, /434/)
  await assert.rejects(engines.inTrino(table, ...finding.statements.trino.sql), /OPTIMIZE_MANIFESTS/)
})

test('a metadata file that old snapshots have bloated', async t => {
  const table = 'db.bloated'
  await spark.run(create(table, '', "'history.expire.max-snapshot-age-ms' = '1000'"))
  for (let commit = 0; commit < 5; commit++) await spark.commitWithSummary(table, { padding: 'x'.repeat(900_000) })
  await spark.run(insert(table, 0, 10, [1]))
  await clears(t, table, 'bloated-metadata', { left: { snapshots: 1 } })
})

test('orphans', async t => {
  const table = 'db.littered'
  await spark.run(create(table), insert(table, 0, 10, [1]))
  // Putting the table back would make the file young, so each engine gets one of its own.
  for (const engine of Object.keys(RUN)) {
    fixture('objects.py', lake.minio.endpoint, 'put', `lake/${folderOf(table)}/data/old.parquet`, '8')
    await clears(t, table, 'orphans', { on: [engine] })
  }
})

test('Deletes clears every delete file, and dropping partitions leaves what Retention counts', async () => {
  const table = 'db.views'
  await spark.run(
    `CREATE TABLE iceberg.${table} (id bigint, day date) USING iceberg PARTITIONED BY (day) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')`,
    `INSERT INTO iceberg.${table} SELECT id, date_add(DATE '2026-03-01', CAST(id % 4 AS int)) FROM range(0, 400, 1, 1)`,
    `DELETE FROM iceberg.${table} WHERE id IN (0, 3)`,
  )
  const restore = await lake.keep(folderOf(table))
  for (const engine of Object.keys(RUN)) {
    const run = async (parameters, title) => {
      const sql = await engines.inView(table, { engine, ...parameters }, page => statements(card(page, title)))
      await engines.runIn(engine, table, { [engine]: { sql } })
      const { dataFiles, deleteFiles, records } = await counts(lake, table)
      await restore()
      return { dataFiles, deleteFiles, records }
    }
    assert.deepEqual(await run({ view: 'deletes' }, 'Compact files with deletes'), { dataFiles: 4, deleteFiles: 0, records: 398 })
    assert.deepEqual(await run({ 'view': 'retention', 'set.before': '2026-03-03' }, 'Drop these partitions'), { dataFiles: 2, deleteFiles: 1, records: 200 })
  }
  assert.equal(await engines.inView(table, { view: 'deletes' }, async page => (await figures(card(page, 'Compact files with deletes')))['Data files after']), '4')
})
