// Each statement that changes a table's metadata or its files does in its engine what the page said. Both engines are in India's zone.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { report } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { apply } from '../browser/support/lake.js'
import { makeAwkward } from './support/awkward.js'
import { adviceIn, folderOf, startEngines } from './support/engines.js'

const TABLE = 'group.order-2'
const IN_SPARK = 'iceberg.`group`.`order-2`'
const BOTH = ['spark', 'trino']

let engines, spark, restore, snapshots
before(async () => {
  engines = await startEngines()
  spark = engines.spark
  await engines.inCatalog(async page => {
    await makeAwkward(engines, page, TABLE, { partitioning: 'day(ts), "full name"', properties: "it's=old" })
    snapshots = (await engines.lake.metadata(folderOf(TABLE))).snapshots.map(one => one['snapshot-id'])
    await apply(page, 'create-branch', { name: 'back-fill', at: snapshots[0] }, TABLE)
  })
  await spark.run(`ALTER TABLE ${IN_SPARK} SET TBLPROPERTIES ('history.expire.max-ref-age-ms' = '9000000000')`)
  restore = await engines.lake.keep(folderOf(TABLE))
})
after(() => engines?.stop())

const enginesOf = given => BOTH.filter(engine => given[engine].sql.length > 0)

/** What a change of metadata can alter. */
async function shape() {
  const metadata = await engines.lake.metadata(folderOf(TABLE))
  const current = (list, id, chosen) => metadata[list].find(one => one[id] === metadata[chosen]).fields
  const columns = JSON.stringify(current('schemas', 'schema-id', 'current-schema-id'), ['name', 'required', 'type', 'doc', 'fields', 'element', 'key', 'value'])
  const spec = current('partition-specs', 'spec-id', 'default-spec-id').map(field => `${field.transform} ${field['source-id']}`)
  return { columns: columns.replaceAll(', ', ','), spec, refs: metadata.refs, properties: metadata.properties }
}

/** Runs each engine's statements from the same start, and gives what `read` finds after each. */
async function afterEach(given, expectedEngines, read) {
  assert.deepEqual(enginesOf(given), expectedEngines, JSON.stringify(given))
  const found = []
  for (const engine of expectedEngines) {
    try {
      await engines.runIn(engine, TABLE, given)
      found.push(await read())
    } finally {
      await restore()
    }
  }
  return found
}

const CHANGES = [
  ['roll-back', () => ({ to: snapshots[1] }), BOTH],
  ['roll-back', () => ({ to: snapshots[2], branch: 'back-fill' }), ['spark']],
  ['create-tag', () => ({ 'name': "it's 1", 'at': snapshots[1], 'max-ref-age': '90d' }), ['spark']],
  ['create-branch', () => ({ 'name': 'order', 'max-ref-age': 'forever' }), ['spark']],
  ['fast-forward', () => ({ branch: 'back-fill', to: 'main' }), ['spark']],
  ['drop-ref', () => ({ name: 'back-fill' }), ['spark']],
  ['add-column', () => ({ name: '"new one"', type: 'struct<`at`: timestamptz, tags: map<string, list<long>>>', doc: "it's \\ $" + '{x}' }), BOTH],
  ['add-column', () => ({ name: 'geo."from"', type: 'timestamp' }), BOTH],
  ['rename-column', () => ({ column: '"it\'s"', to: 'select' }), BOTH],
  ['widen-column', () => ({ column: 'order', type: 'long' }), BOTH],
  ['make-optional', () => ({ column: 'id' }), ['spark']],
  ['move-column', () => ({ column: '"it\'s"', after: 'id' }), ['spark']],
  ['drop-column', () => ({ column: 'order' }), BOTH],
  ['set-partitioning', () => ({ fields: '"full name", bucket(4, "order"), truncate(2, "it\'s")' }), BOTH],
  ['set-properties', () => ({ set: "a b=it's $" + '{x}', remove: "it's" }), ['spark']],
]

for (const [action, valuesOf, expectedEngines] of CHANGES) {
  test(`${action} in ${expectedEngines.join(' and ')}`, async () => {
    const [given, old] = [await engines.handedOff(TABLE, action, valuesOf()), await shape()]
    assert.equal(given.mistake, undefined)
    await engines.commit(TABLE, [action, valuesOf()])
    const ours = await shape()
    await restore()
    assert.notDeepEqual(ours, old)
    for (const theirs of await afterEach(given, expectedEngines, shape)) assert.deepEqual(theirs, ours)
  })
}

const allRows = () => engines.inCatalog(page => engines.rowsOf(page, TABLE))
const count = async (part, where = 'true') => (await spark.run(`SELECT count(*) FROM ${IN_SPARK}.${part} WHERE ${where}`))[0][0]
const dataFiles = async () => (await spark.run(`SELECT file_path FROM ${IN_SPARK}.data_files`)).flat()

test('dropping partitions takes those that were counted, and not that of the nulls', async () => {
  const given = await engines.handedOff(TABLE, 'drop-partitions', { 'date-column': '6', 'before': '2026-03-01' })
  assert.match(given.text, /Partitions\s+2\s/)
  for (const rows of await afterEach(given, BOTH, allRows)) assert.deepEqual(rows.map(row => JSON.parse(row)[0]).join(), '3,4,5,6')
})

const REWRITES = [
  [{ kind: 'bin-pack', options: 'rewrite-all=true', where: `ts < '2026-03-01' AND "full name" = 'O''Brien'` }, BOTH, 1],
  [{ kind: 'sort', by: '"order" desc, "it\'s"', where: "ts >= '2026-03-01'" }, ['spark'], 3],
  [{ kind: 'z-order', by: '"order", id' }, ['spark'], 6],
]

for (const [values, expectedEngines, files] of REWRITES) {
  test(`${values.kind} rewrites ${files} of the files, and changes no row`, async () => {
    // Trino leaves a partition's only file alone, unless it has deletes.
    const prepare = () => spark.run(`INSERT INTO ${IN_SPARK} SELECT * FROM ${IN_SPARK}`)
    for (const engine of expectedEngines) {
      await prepare()
      const [given, rows, old] = [await engines.handedOff(TABLE, 'optimize', values), await allRows(), await dataFiles()]
      assert.deepEqual(enginesOf(given), expectedEngines, JSON.stringify(given))
      try {
        await engines.runIn(engine, TABLE, given)
        const now = await dataFiles()
        assert.deepEqual([old.filter(file => !now.includes(file)).length, await allRows()], [2 * files, rows], given[engine].sql.join())
      } finally {
        await restore()
      }
    }
  })
}

test('a descending sort is descending in Spark', async () => {
  await spark.run('CREATE TABLE iceberg.db.sorted USING iceberg AS SELECT id FROM range(5)', 'INSERT INTO iceberg.db.sorted VALUES 7')
  await spark.run(...(await engines.handedOff('db.sorted', 'optimize', { kind: 'sort', by: 'id desc' })).spark.sql)
  assert.deepEqual((await spark.run('SELECT id FROM iceberg.db.sorted ORDER BY _pos')).flat(), [7, 4, 3, 2, 1, 0])
})

test('Spark rewrites the manifests', async () => {
  const given = await engines.handedOff(TABLE, 'rewrite-manifests', {})
  // Trino 434 lacks optimize_manifests, as the note with it says.
  assert.deepEqual(await afterEach({ ...given, trino: { sql: [] } }, ['spark'], () => count('manifests')), [1])
})

test('expiry takes the snapshots that were counted', async () => {
  const given = await engines.handedOff(TABLE, 'expire-snapshots', { age: '0s' })
  assert.match(given.text, /Snapshots to expire\s+1\s/)
  const left = async () => (await engines.lake.metadata(folderOf(TABLE))).snapshots.map(one => one['snapshot-id'])
  for (const found of await afterEach(given, BOTH, left)) assert.deepEqual(found, [snapshots[0], snapshots[2]])
})

test('the removal of orphans takes the old one, and leaves one that is two hours within the guard', async () => {
  const [old, young] = ['old', 'young'].map(name => `${folderOf(TABLE)}/data/${name}.parquet`)
  for (const engine of BOTH) {
    await engines.lake.peer('put', old, 'x', 8 + 1 / 12)
    await engines.lake.peer('put', young, 'x', 8 - 1 / 12)
    const [given, keys] = [await engines.handedOff(TABLE, 'remove-orphans', { guard: '8d' }), await engines.lake.keys(folderOf(TABLE))]
    await engines.runIn(engine, TABLE, given)
    assert.deepEqual(await engines.lake.keys(folderOf(TABLE)), keys.filter(key => key !== old))
  }
  await restore()
})

test('Spark drops dangling deletes of both kinds', async () => {
  const table = 'db.dangling'
  await spark.run(
    `CREATE TABLE iceberg.${table} (id bigint, p int) USING iceberg PARTITIONED BY (p) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')`,
    ...[1, 2].flatMap(p => [0, 10].map(first => `INSERT INTO iceberg.${table} SELECT id + ${first}, ${p} FROM range(3)`)),
    `DELETE FROM iceberg.${table} WHERE id = 1 AND p = 1`,
  )
  await spark.deleteByKey(table, ['id'], [{ id: 2, p: 1 }])
  await spark.run(`CALL iceberg.system.rewrite_data_files(table => '${table}', where => 'p = 1', options => map('rewrite-all', 'true'))`)
  await spark.run(...(await engines.handedOff(table, 'drop-dangling-deletes', {})).spark.sql)
  assert.deepEqual(await spark.run(`SELECT count(*) FROM iceberg.${table}.delete_files`), [[0]])
  await engines.allRead(table, [[0, 10, 11, 12], [0, 1, 2, 10, 11, 12]].flatMap((ids, place) => ids.map(id => ({ id, p: place + 1 }))))
})

const findingsOf = table => engines.inView(table, { view: 'health' }, async page => Object.fromEntries((await report(page)).findings.map(one => [one.id, one])))

test('Spark coarsens tiny partitions, and collects missing statistics', async () => {
  const hours = first => `SELECT id, TIMESTAMP_NTZ '2024-01-01 00:00' + make_dt_interval(0, CAST(id AS int)) FROM range(${first}, ${first + 60})`
  await spark.run(
    'CREATE TABLE iceberg.db.hourly (id bigint, `at` timestamp_ntz) USING iceberg PARTITIONED BY (hour(`at`))',
    ...[0, 60].map(first => `INSERT INTO iceberg.db.hourly ${hours(first)}`),
    "CREATE TABLE iceberg.db.blind USING iceberg TBLPROPERTIES ('write.metadata.metrics.default' = 'none') AS SELECT id FROM range(3)",
    ...Array.from({ length: 10 }, (_, id) => `INSERT INTO iceberg.db.blind VALUES ${id}`),
  )
  for (const [table, id] of [['db.hourly', 'tiny-partitions'], ['db.blind', 'no-statistics']]) {
    const rows = await spark.run(`SELECT * FROM iceberg.${table} ORDER BY id`)
    await spark.run(...(await findingsOf(table))[id].statements.spark.sql)
    assert.deepEqual([(await findingsOf(table))[id], await spark.run(`SELECT * FROM iceberg.${table} ORDER BY id`)], [undefined, rows])
  }
})

test('Spark sets the write modes', async () => {
  await spark.run(`DELETE FROM ${IN_SPARK} WHERE id = 1`, ...[2, 3, 4].map(id => `UPDATE ${IN_SPARK} SET price = 0 WHERE id = ${id}`))
  const given = await engines.inView(TABLE, { view: 'deletes' }, page => adviceIn(page.locator('.card', { hasText: 'is recommended' })))
  const [{ properties }] = await afterEach(given, ['spark'], shape)
  assert.deepEqual(new Set(['delete', 'update', 'merge'].map(verb => `'${properties[`write.${verb}.mode`]}'`)), new Set(given.spark.sql[0].match(/'[a-z]+-on-[a-z]+'/g)))
})

test('a rename gives the table its new name', async () => {
  const given = await engines.handedOff(TABLE, 'rename-table', { to: 'select-3' }, 'renaming')
  await spark.run('CREATE NAMESPACE renaming.`group`', 'CREATE TABLE renaming.`group`.`order-2` (id int) USING iceberg', ...given.spark.sql)
  assert.deepEqual(await spark.run('SHOW TABLES IN renaming.`group`'), [['group', 'select-3', false]])
  await engines.trino.run('CREATE SCHEMA renaming."group"', 'CREATE TABLE renaming."group"."order-2" (id int)', ...given.trino.sql)
  assert.deepEqual(await engines.trino.run('SHOW TABLES FROM renaming."group"'), [['select-3']])
})

test('a drop keeps the files', async () => {
  const [given, files] = [await engines.handedOff(TABLE, 'drop-table', {}), await engines.lake.keys(`${folderOf(TABLE)}/`)]
  assert.match(given.spark.note, /deletes the table's files/)
  await engines.register(TABLE)
  await engines.trino.run(...given.trino.sql)
  assert.deepEqual([await engines.trino.run('SHOW TABLES FROM iceberg."group"'), await engines.lake.keys(`${folderOf(TABLE)}/`)], [[], files])
})
