// Java writes a table, the page changes it or gives Spark a statement, and every reader then finds the same rows.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { report, statements } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { card, figures } from '../browser/support/site.js'
import { folderOf, startEngines } from './support/engines.js'

let engines, spark
before(async () => {
  engines = await startEngines()
  spark = engines.spark
})
after(() => engines?.stop())

const FILTERS = {
  "day = DATE '2026-03-02'": row => row.day === '2026-03-02',
  'id BETWEEN 10 AND 20': row => row.id >= 10 && row.id <= 20,
  'note IS NULL': row => row.note === null,
}

const rowOf = id => ({ id, day: `2026-03-0${1 + id % 2}`, note: id % 7 ? `né ${id}` : null })
const literal = ({ id, day, note }) => `(${id}, DATE '${day}', ${note === null ? 'NULL' : `'${note}'`})`

/** Six commits of a file for each of two days. From version 2 on, deletes by position and by key follow. Gives the live rows. */
async function written(table, version) {
  const mode = version > 1 ? 'merge-on-read' : 'copy-on-write'
  const rows = Array.from({ length: 60 }, (_, id) => rowOf(id))
  await spark.run(
    `CREATE TABLE iceberg.${table} (id bigint, day date, note string) USING iceberg PARTITIONED BY (day)
     TBLPROPERTIES ('format-version' = '${version}', 'write.delete.mode' = '${mode}')`,
    ...[0, 10, 20, 30, 40, 50].map(first => `INSERT INTO iceberg.${table} VALUES ${rows.slice(first, first + 10).map(literal)}`),
    `DELETE FROM iceberg.${table} WHERE id IN (3, 14)`,
  )
  const byKey = version > 1 ? [15, 42] : []
  if (byKey.length) await spark.deleteByKey(table, ['id'], byKey.map(rowOf))
  return rows.filter(row => ![3, 14, ...byKey].includes(row.id))
}

const count = async (table, part, where = 'true') => (await spark.run(`SELECT count(*) FROM iceberg.${table}.${part} WHERE ${where}`))[0][0]
const deleteFiles = table => spark.run(`SELECT content, file_format, count(*) FROM iceberg.${table}.delete_files GROUP BY 1, 2 ORDER BY 1`)

test('the engine is Spark 3.5 with Iceberg 1.10', async () => {
  assert.match((await spark.run('SELECT version()'))[0][0], /^3\.5\./)
  assert.match(spark.icebergVersion, /^1\.10\./)
})

const DELETE_FILES = { 1: [], 2: [[1, 'PARQUET', 2], [2, 'PARQUET', 2]], 3: [[1, 'PUFFIN', 2], [2, 'PARQUET', 2]] }

for (const version of [1, 2, 3]) {
  test(`in version ${version}, Spark runs the page's rewrite_data_files and expire_snapshots, and the rows are unchanged`, async () => {
    const table = `db.upkeep_${version}`
    const rows = await written(table, version)
    assert.deepEqual(await deleteFiles(table), DELETE_FILES[version])
    await engines.allRead(table, rows, FILTERS)

    const findings = () => engines.inView(table, { view: 'health' }, async page => (await report(page)).findings)
    const { sql: compaction } = (await findings()).find(finding => finding.id === 'small-files').statements.spark
    assert.match(compaction[0], /^CALL iceberg\.system\.rewrite_data_files\(/)
    await spark.run(...compaction)
    assert.equal(await count(table, 'data_files'), 2)
    assert.deepEqual((await findings()).filter(finding => finding.id === 'small-files'), [])
    await engines.allRead(table, rows, FILTERS)

    const [predicted, expiry] = await engines.inView(table, { 'view': 'retention', 'set.age': '0s' }, async page =>
      [await figures(card(page, 'Expire snapshots')), await statements(card(page, 'Expire snapshots'))])
    assert.match(expiry[0], /^CALL iceberg\.system\.expire_snapshots\(/)
    const [snapshots, before] = [await count(table, 'snapshots'), await engines.lake.keys(`${folderOf(table)}/`)]
    await spark.run(...expiry)
    const left = await engines.lake.keys(`${folderOf(table)}/`)
    assert.deepEqual(
      [await count(table, 'snapshots'), predicted.Expire, predicted['Files freed']],
      [1, String(snapshots - 1), String(before.filter(key => !left.includes(key)).length)],
    )
    await engines.allRead(table, rows, FILTERS)
  })
}

for (const version of [2, 3]) {
  test(`in version ${version}, the page changes and optimises rows under Java's deletes, and Spark goes on writing`, async () => {
    const table = `db.changed_${version}`
    let rows = await written(table, version)
    await engines.commit(table,
      ['delete', { where: 'id IN (5, 16)', mode: 'merge-on-read' }],
      ['update', { set: "note = 'changed'", where: 'id = 17', mode: 'merge-on-read' }],
    )
    rows = rows.filter(row => ![5, 16].includes(row.id)).map(row => row.id === 17 ? { ...row, note: 'changed' } : row)
    await engines.allRead(table, rows, FILTERS)

    await engines.commit(table, ['optimize', { kind: 'full' }])
    assert.deepEqual([await count(table, 'data_files'), await deleteFiles(table)], [2, []])
    await engines.allRead(table, rows, FILTERS)

    await spark.run(`INSERT INTO iceberg.${table} VALUES ${literal(rowOf(15))}`, `DELETE FROM iceberg.${table} WHERE id = 11`)
    await engines.allRead(table, [...rows.filter(row => row.id !== 11), rowOf(15)], FILTERS)
  })
}

test("Trino runs the page's statement on a table that Spark wrote, and Spark reads the outcome", async () => {
  const table = 'db.for_trino'
  const rows = await written(table, 2)
  const findings = await engines.inView(table, { view: 'health' }, async page => (await report(page)).findings)
  await engines.inTrino(table, ...findings.find(finding => finding.id === 'small-files').statements.trino.sql)
  assert.equal(await count(table, 'data_files'), 2)
  await engines.allRead(table, rows, FILTERS)
})

test('a reader that finds other rows than those expected fails the comparison', async () => {
  const table = 'db.compared'
  await spark.run(`CREATE TABLE iceberg.${table} USING iceberg AS SELECT id FROM range(3)`)
  await assert.rejects(engines.allRead(table, [{ id: 0 }, { id: 1 }]), assert.AssertionError)
  await assert.rejects(engines.allRead(table, []), assert.AssertionError)
  await assert.rejects(engines.allRead(table, [{ id: 0 }, { id: 1 }, { id: 2 }], { 'id > 0': row => row.id > 1 }), assert.AssertionError)
})

test('the readers are compared on numbers and times however they print them, and on an empty table', async () => {
  const table = 'db.printed'
  await spark.run(`CREATE TABLE iceberg.${table} USING iceberg AS
    SELECT 1.0D AS price, TIMESTAMP '2026-01-01 10:00:00Z' AS instant, TIMESTAMP_NTZ '2026-01-01 10:00:00.5' AS wall`)
  const row = { price: 1, instant: new Date('2026-01-01T10:00:00Z'), wall: new Date('2026-01-01T10:00:00.5Z') }
  await engines.allRead(table, [row])
  await assert.rejects(engines.allRead(table, [{ ...row, instant: row.wall }]), assert.AssertionError)
  await spark.run(`DELETE FROM iceberg.${table}`)
  await engines.allRead(table, [])
})
