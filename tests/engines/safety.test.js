// Ways in which a change could lose rows or bring them back, as only another engine shows.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { report } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { apply, is, propose, step } from '../browser/support/lake.js'
import { adviceIn, folderOf, startEngines } from './support/engines.js'

let engines, spark, lake
before(async () => {
  engines = await startEngines()
  ;({ spark, lake } = engines)
  await lake.put('wh/db.namespace', '')
})
after(() => engines?.stop())

const create = (table, columns, more = '') => spark.run(`CREATE TABLE iceberg.${table} (${columns}) USING iceberg ${more}`)
const insert = (table, ...commits) => spark.run(...commits.map(rows => `INSERT INTO iceberg.${table} VALUES ${rows}`))
const proposed = (table, action, values = {}) => engines.inCatalog(page => propose(page, action, values, table))
const ids = all => all.map(id => ({ id }))

test('no rewrite drops a stored column whose letter case differs from the name mapping', async () => {
  const table = 'db.migrated'
  await spark.run(...[1, 2].map(n => `INSERT OVERWRITE DIRECTORY 's3://lake/wh/_hive/${n}' USING parquet SELECT id + ${n}0 AS id, 'u' || id AS userId FROM range(2)`))
  await create(table, 'id bigint, userid string')
  await spark.run(...[1, 2].map(n => `CALL iceberg.system.add_files(table => '${table}', source_table => '\`parquet\`.\`s3://lake/wh/_hive/${n}\`')`))
  const users = () => engines.inTrino(table, `SELECT userid FROM iceberg.${table} ORDER BY id`)
  assert.deepEqual((await users()).flat(), ['u0', 'u1', 'u0', 'u1'])
  for (const [action, values] of [['optimize', {}], ['delete', { where: 'id = 10' }], ['update', { set: 'id = 0', where: 'id = 10' }]]) {
    is(await proposed(table, action, values), 'error', /userId/)
  }
  assert.deepEqual((await users()).flat(), ['u0', 'u1', 'u0', 'u1'])
})

test("deleted rows stay deleted when the page optimises during Spark's compaction", async () => {
  const table = 'db.raced'
  await create(table, 'id bigint', "TBLPROPERTIES ('self-optimizing.target-size' = '400')")
  await spark.run(`INSERT INTO iceberg.${table} SELECT id FROM range(10)`)
  const finish = await spark.beginCompaction(table)
  await spark.deleteByKey(table, ['id'], ids([5, 6, 7]))
  await engines.commit(table, ['optimize', {}])
  assert.deepEqual(await spark.run(`SELECT DISTINCT content FROM iceberg.${table}.delete_files`), [[1]])
  await assert.rejects(finish(), /found new position delete/)
  await engines.allRead(table, ids([0, 1, 2, 3, 4, 8, 9]))
})

test('Spark finds each uuid by its partition after the page has written the manifests', async () => {
  const rows = ['1b4e28ba-2fa1-41d2-883f-0016d3cca427', 'f47ac10b-58cc-4372-a567-0e02b2c3d479', '6fa459ea-ee8a-3ca4-094e-db77e160355e'].map((tenant, id) => ({ id, tenant }))
  await lake.put('in/tenants.jsonl', rows.map(row => JSON.stringify(row)).join('\n'))
  const findsEach = async table => {
    for (const { id, tenant } of rows) assert.deepEqual(await spark.run(`SELECT id FROM iceberg.${table} WHERE tenant = '${tenant}'`), [[id]])
  }
  for (const [name, partitioning] of [['db.by_uuid', 'tenant'], ['db.with_uuid', '']]) {
    await engines.commit(undefined, ['import-table', { name, partitioning, source: 's3://lake/in/tenants.jsonl', columns: 'tenant uuid' }])
    await findsEach(name)
  }
  await engines.commit(undefined, ['create-table', { name: 'db.tenants', columns: 'id long, tenant uuid', partitioning: 'tenant' }])
  await engines.commit('db.tenants', ...rows.map(({ id, tenant }) => ['append', { into: '*', query: `VALUES (${id}, '${tenant}')` }]), ['append', { into: '*', query: `VALUES (9, '${rows[0].tenant.replace('1b', '2b')}')` }], ['rewrite-manifests', {}])
  await findsEach('db.tenants')
})

test('rewriting the manifests mends uuid ranges that are in the order of their bytes', async () => {
  const [table, tenants] = ['db.mended', ['1b4e28ba-2fa1-41d2-883f-0016d3cca427', 'f47ac10b-58cc-4372-a567-0e02b2c3d479']]
  // A fixed column has such ranges by right, and is then called a uuid.
  await lake.put('in/fixed.csv', `id,tenant\n${tenants.map((tenant, id) => `${id},0x${tenant.replaceAll('-', '')}`).join('\n')}`)
  await engines.commit(undefined, ['import-table', { name: table, source: 's3://lake/in/fixed.csv', columns: 'tenant fixed[16]', partitioning: 'tenant' }])
  const location = await lake.location(folderOf(table))
  await lake.put(location, (await lake.text(location)).replaceAll('fixed[16]', 'uuid'))
  const found = async () => (await spark.run(tenants.map(tenant => `SELECT id FROM iceberg.${table} WHERE tenant = '${tenant}'`).join(' UNION ALL '))).flat()
  assert.deepEqual(await found(), [])
  await engines.commit(table, ['rewrite-manifests', {}])
  assert.deepEqual(await found(), [0, 1])
})

test('a column that equality deletes use is dropped only once they are gone', async () => {
  const table = 'db.keyed'
  await create(table, 'id bigint, k bigint')
  await insert(table, '(1, 10), (2, 20)')
  await spark.deleteByKey(table, ['k'], [{ k: 10 }])
  is(await proposed(table, 'drop-column', { column: 'k' }), 'error', /equality delete/)
  await engines.commit(table, ['optimize', { kind: 'full' }], ['drop-column', { column: 'k' }])
  await engines.allRead(table, ids([2]))
})

test('files of types that engines misread are not adopted, and their rows can be imported', async () => {
  const values = { uint8: 200, uint16: 60_000, uint32: 3_232_235_777, uint64: 9_000_000_000, nanos: new Date('2026-03-01T00:00:00Z') }
  for (const [kind, value] of Object.entries(values)) {
    await lake.peer('make_off_spec', `hive/${kind}/0.parquet`, kind, Number(value))
    const form = { name: `db.${kind}`, source: `s3://lake/hive/${kind}`, columns: kind === 'nanos' ? 'v timestamp' : '' }
    is(await proposed(undefined, 'adopt-folder', form), 'error', /which Iceberg does not allow/)
    await engines.commit(undefined, ['import-table', form])
    await engines.allRead(form.name, [{ v: value }])
  }
})

const withholds = (table, view, reason) => engines.inView(table, view, async page => {
  const { spark, trino } = await adviceIn(page.locator('.card', { has: page.locator('.statements') }))
  assert.deepEqual([spark.sql, trino.sql], [[], []])
  assert.match(spark.note, reason)
})

test('no orphan statement is given while another table writes under the location', async () => {
  await create('db.host', 'id bigint')
  await create('db.guest', 'id bigint', "TBLPROPERTIES ('write.data.path' = 's3://lake/wh/db/host/guest')")
  for (const table of ['db.host', 'db.guest']) await insert(table, '1')
  await lake.peer('make_old', 'wh/db/host/', 10)
  await withholds('db.host', { view: 'storage' }, /db\.guest writes its files/)
})

test("a folder inside a table's own is not adopted, and files that another table lists are not deleted", async () => {
  await create('db.src', 'id bigint')
  await insert('db.src', '1', '2')
  await lake.peer('make_hive', 'wh/db/src/legacy', 'parquet')
  is(await proposed(undefined, 'adopt-folder', { name: 'db.legacy', source: 's3://lake/wh/db/src/legacy' }), 'error', /orphan file removal would delete/)

  await create('db.clone', 'id bigint', "TBLPROPERTIES ('gc.enabled' = 'false')")
  await spark.run("CALL iceberg.system.add_files(table => 'db.clone', source_table => '`parquet`.`s3://lake/wh/db/src/data`')")
  await engines.inCatalog(async page => {
    await apply(page, 'optimize', { kind: 'full' }, 'db.src')
    await apply(page, 'expire-snapshots', { age: '0s' }, 'db.src')
    assert.match((await step(page, 'deleteFiles', 'db.src')).text, /db\.clone/)
  })
  await insert('db.src', '3')
  await withholds('db.src', { 'view': 'retention', 'set.age': '0s' }, /db\.clone references files/)
  await engines.allRead('db.clone', ids([1, 2]))
})

test('no orphan statement is given for a folder that two tables share', async () => {
  await create('db.tw_old', 'id bigint', "LOCATION 's3://lake/wh/db/tw'")
  await insert('db.tw_old', '1')
  await create('db.tw', 'id bigint')
  await insert('db.tw', '2', '3', '4')
  await lake.peer('make_old', 'wh/db/tw/', 10)
  await engines.inView('db.tw', { view: 'storage' }, async page => {
    await page.getByText(/another table/i).first().waitFor()
    assert.doesNotMatch(await page.locator('.diagnosis').innerText(), /remove_orphan_files/)
  })
  const findings = await engines.inView('db.tw', { view: 'health' }, async page => (await report(page)).findings)
  assert.doesNotMatch(JSON.stringify(findings), /remove_orphan_files/)
})

test('a position delete under another spec is applied as Spark applies it, and is not dropped as dangling', async () => {
  const table = 'db.misfiled'
  await create(table, 'id bigint, p string')
  await spark.run(`INSERT INTO iceberg.${table} SELECT id, 'a' FROM range(1, 4)`, `ALTER TABLE iceberg.${table} ADD PARTITION FIELD p`)
  await spark.deleteByPosition(table, (await spark.run(`SELECT file_path FROM iceberg.${table}.data_files`))[0][0], 0)
  assert.deepEqual((await spark.run(`SELECT id FROM iceberg.${table}`)).flat(), [2, 3])
  is(await proposed(table, 'drop-dangling-deletes'), 'listed')
  await engines.commit(table, ['optimize', { kind: 'full' }])
  await engines.allRead(table, ids([2, 3]))
})

test("Spark's compaction of one partition leaves the equality deletes that reach the others", async () => {
  const table = 'db.global'
  await create(table, 'id bigint, p string')
  await spark.run(`ALTER TABLE iceberg.${table} ADD PARTITION FIELD p`)
  await insert(table, "(1, 'a'), (2, 'a'), (10, 'b'), (11, 'b')", "(3, 'a')")
  await spark.deleteByKey(table, ['id'], ids([1, 10]), 0)
  await spark.run(...(await engines.handedOff(table, 'optimize', { kind: 'full', where: "p = 'a'" })).spark.sql)
  assert.deepEqual((await spark.run(`SELECT id FROM iceberg.${table} ORDER BY id`)).flat(), [2, 3, 11])
})

test("expiry keeps a streaming job's last checkpoint, in the page and in Spark's statement", async () => {
  const table = 'db.streamed'
  await create(table, 'id bigint')
  await insert(table, '1')
  for (const id of ['1', '2']) await spark.commitWithSummary(table, { 'flink.job-id': 'a1', 'flink.operator-id': 'b', 'flink.max-committed-checkpoint-id': id })
  await insert(table, '2', '3')
  const checkpoints = async () => (await lake.metadata(folderOf(table))).snapshots.map(one => one.summary['flink.max-committed-checkpoint-id'])
  const restore = await lake.keep(folderOf(table))
  await spark.run(...(await engines.handedOff(table, 'expire-snapshots', { age: '0s' })).spark.sql)
  assert.deepEqual(await checkpoints(), ['2', undefined, undefined])
  await restore()
  await engines.commit(table, ['expire-snapshots', { age: '0s' }])
  assert.deepEqual(await checkpoints(), ['2', undefined, undefined])
})

test("a running job's deletes still reach their rows after a change of spec and an optimisation", async () => {
  const table = 'db.respecced'
  await create(table, 'id bigint, p string', 'PARTITIONED BY (p)')
  await insert(table, "(1, 'a'), (2, 'a')", "(3, 'a')")
  await spark.deleteByKey(table, ['id'], [{ id: 3, p: 'a' }])
  is(await proposed(table, 'set-partitioning', { fields: 'bucket(4, id)' }), 'error', /Stop that job/)
  await spark.run(`ALTER TABLE iceberg.${table} REPLACE PARTITION FIELD p WITH bucket(4, id)`)
  await engines.commit(table, ['optimize', {}])
  await spark.deleteByKey(table, ['id'], [{ id: 1, p: 'a' }], 0)
  await engines.allRead(table, ids([2]))
})

test('dropping the partitions before a date leaves text that is no date', async () => {
  const table = 'db.dated'
  await create(table, 'id bigint, day string', 'PARTITIONED BY (day)')
  await insert(table, "(1, '2026-01-01'), (2, '2026-06-01'), (3, '12/24/2026'), (4, '0000-00-00')")
  const given = await engines.handedOff(table, 'drop-partitions', { 'date-column': '2', 'before': '2026-03-01' })
  const restore = await lake.keep(folderOf(table))
  for (const engine of ['spark', 'trino']) {
    await restore()
    await engines.runIn(engine, table, given)
    await engines.allRead(table, ids([2, 3, 4]))
  }
})

const BEFORE_MARCH = "< '2026-03-01'"
/** A type, a partition field, the values of the rows 1 and 2, and conditions that hold for row 1. Row 3 is null. */
const NULL_PARTITIONS = [
  ['date', 'v', ["DATE '2026-01-01'", "DATE '2026-06-01'"], [`v ${BEFORE_MARCH}`, 'year(v) <= 2026 AND month(v) < 3']],
  ['timestamp', 'day(v)', ["TIMESTAMP '2026-01-01 00:00:00Z'", "TIMESTAMP '2026-06-01 00:00:00Z'"], [`v ${BEFORE_MARCH}`, `CAST(v AS DATE) ${BEFORE_MARCH}`]],
  ['string', 'v', ["'a'", "'m'"], ["v <> 'm'", "v NOT IN ('m', 'z')", "v NOT LIKE 'm%'"]],
  ['int', 'v', [1, 20], ['v NOT BETWEEN 10 AND 30', 'CAST(v AS bigint) < 5', '2 + 3 > v']],
  ['boolean', 'v', [false, true], ['NOT v', 'v = false', 'v <> true']],
]

for (const [type, field, values, conditions] of NULL_PARTITIONS) {
  test(`no statement deletes the null partition of a ${type}`, async () => {
    const table = `db.nulls_${type}`
    await create(table, `id bigint, v ${type}`, `PARTITIONED BY (${field})`)
    await insert(table, `(1, ${values[0]}), (2, ${values[1]}), (3, NULL)`)
    const restore = await lake.keep(folderOf(table))
    const dropping = ['date', 'timestamp'].includes(type) ? [['drop-partitions', { before: '2026-03-01' }]] : []
    for (const [action, form] of [...conditions.map(where => ['delete', { where }]), ...dropping]) {
      const given = await engines.handedOff(table, action, form)
      for (const engine of ['spark', 'trino']) {
        await engines.runIn(engine, table, given)
        const left = await spark.run(`SELECT id FROM iceberg.${table} ORDER BY id`)
        await restore()
        assert.deepEqual([given[engine].sql, left.flat()], [given[engine].sql, [2, 3]])
      }
    }
  })
}

test("the page's manifests hold as much of each value as Spark's do", async () => {
  const settings = ["'a' = 'b'", "'write.metadata.metrics.max-inferred-column-defaults' = '1'", "'write.metadata.metrics.default' = 'none'"]
  for (const [place, setting] of settings.entries()) {
    const [table, row] = [`db.metrics_${place}`, "(1, 'alice.anderson.the.third@example.com', '078-05-1120')"]
    await create(table, 'id bigint, email string, ssn string', `TBLPROPERTIES (${setting})`)
    await insert(table, row)
    await engines.commit(table, ['append', { into: '*', query: `VALUES ${row}` }])
    const [ours, theirs] = await spark.run(`SELECT lower_bounds, upper_bounds, value_counts, null_value_counts FROM iceberg.${table}.data_files`)
    assert.deepEqual(ours.map(map => map ?? {}), theirs.map(map => map ?? {}))
  }
})

test('no table gets a column whose name Iceberg reserves', async () => {
  await create('db.lineage', 'id bigint', "TBLPROPERTIES ('format-version' = '3')")
  await insert('db.lineage', '1')
  const form = { 'name': 'db.copied', 'format-version': '3' }
  is(await proposed(undefined, 'import-table', { ...form, query: 'SELECT _row_id, id FROM db.lineage' }), 'error', /_row_id/)
  await engines.commit(undefined, ['import-table', { ...form, query: 'SELECT _row_id AS row_id, id FROM db.lineage' }])
  await engines.allRead('db.copied', [{ row_id: 0, id: 1 }])
})
