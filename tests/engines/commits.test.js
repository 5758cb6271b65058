// Java reads what the page commits: Trino the tables, and the JDK the pointers.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { after, before } from '../browser/support/hooks.js'
import { journey } from '../browser/support/journey.js'
import { apply, is, propose, scanned, startLake, step, writing } from '../browser/support/lake.js'
import { fixture, scratch } from '../browser/support/process.js'
import { launch } from '../browser/support/site.js'
import { keyOptions } from '../browser/support/tables.js'
import { CATALOG, startTrino } from './support/trino.js'

let browser, lake, trino, registered = 0
before(async () => {
  [browser, lake] = await Promise.all([launch(), startLake()])
  fixture('objects.py', lake.minio.endpoint, 'bucket', 'warehouse')
  trino = await startTrino(lake.minio.endpoint)
  await trino.run(`CREATE SCHEMA ${CATALOG}.db`)
})
after(async () => {
  await Promise.all([browser?.close(), trino?.stop()])
  await lake?.stop()
})

const inCatalog = (warehouse, work) => writing(browser, lake.minio.endpoint, warehouse, work)
const sorted = rows => rows.map(row => row.map(String).join()).sort()

/** The table's current version, under a new name. */
async function register(table) {
  const [name, [folder, file]] = [`step_${++registered}`, (await lake.location(table)).split('/metadata/')]
  await trino.run(`CALL ${CATALOG}.system.register_table('db', '${name}', '${folder}', '${file}')`)
  return name
}

/** Makes Trino's version of a table the ECS catalog's. */
const adopt = (table, name) => lake.put(`${table}.table`, `iceberg_metadata_location=${trino.location('db', name)}`)

async function readByBoth(page, table) {
  const [name, snapshots] = [await register(table), (await lake.metadata(table)).snapshots.map(one => one['snapshot-id'])]
  const ours = await scanned(page, `s3://lake/${table}.table`, keyOptions(lake.minio.endpoint), snapshots)
  assert.deepEqual(sorted(await trino.run(`SELECT * FROM ${CATALOG}.db.${name}`)), sorted(ours.rows))
  assert.deepEqual((await trino.run(`DESCRIBE ${CATALOG}.db.${name}`)).map(([column]) => column), ours.columns)
  for (const id of snapshots) assert.equal((await trino.run(`SELECT id FROM ${CATALOG}.db.${name} FOR VERSION AS OF ${id}`)).length, ours.history[id])
  return name
}

test('Trino reads what the page reads after each action, and can go on writing', () => inCatalog('tour', async page => {
  for (const version of [1, 2]) {
    const table = `tour/db/v${version}`
    await lake.peer('make', table, version)
    for (const [action, values] of await lake.peer('tour_actions', (await lake.metadata(table)).snapshots[0]['snapshot-id'])) {
      await apply(page, action, values, `db.v${version}`)
      await readByBoth(page, table)
    }
    is(await step(page, 'deleteFiles', `db.v${version}`), 'deleted')
    const name = await readByBoth(page, table)
    await trino.run(`INSERT INTO ${CATALOG}.db.${name} VALUES (20, 1.5, DATE '2026-04-01')`, `SELECT * FROM ${CATALOG}.db."${name}$manifests"`)
    await adopt(table, name)
    await readByBoth(page, table)
  }
}))

test('Trino fills a table that the page has made, and its deletes outlast the dropping of other partitions', () => inCatalog('made', async page => {
  await apply(page, 'create-namespace', { name: 'db' })
  for (const version of ['1', '2']) {
    const table = `made/db/v${version}`
    await apply(page, 'create-table', { name: `db.v${version}`, columns: 'id long, day date, kind string', partitioning: 'month(day), kind', 'format-version': version })
    const name = await readByBoth(page, table)
    await trino.run(`INSERT INTO ${CATALOG}.db.${name} SELECT i, DATE '2026-01-01' + i * INTERVAL '1' DAY, IF(i % 2 = 0, 'a b/é+%') FROM UNNEST(sequence(0, 89)) t(i)`)
    if (version === '2') await trino.run(`DELETE FROM ${CATALOG}.db.${name} WHERE id % 10 = 5`)
    await adopt(table, name)
    await apply(page, 'drop-partitions', { before: '2026-02-10' }, `db.v${version}`)
    await apply(page, 'expire-snapshots', { age: '0s' }, `db.v${version}`)
    is(await step(page, 'deleteFiles', `db.v${version}`), 'deleted')
    assert.deepEqual(await trino.run(`SELECT min(id), count(*) FROM ${CATALOG}.db.${await readByBoth(page, table)}`), [[31, version === '2' ? 53 : 59]])
  }
}))

test('Trino reads the same rows at each step from JSON Lines to expiry, and can go on writing', () => inCatalog('life', async page => {
  let name
  await journey(page, async expected => {
    name = await readByBoth(page, 'life/db/people')
    assert.deepEqual(sorted(await trino.run(`SELECT * FROM ${CATALOG}.db.${name}`)), sorted(expected))
  })
  await trino.run(`DELETE FROM ${CATALOG}.db.${name} WHERE id % 7 = 0`, `INSERT INTO ${CATALOG}.db.${name} VALUES (200, 'late', 0, 0)`)
  await adopt('life/db/people', name)
  for (const [action, values] of [['delete', { where: 'id < 20', mode: 'merge-on-read' }], ['rewrite-manifests', {}], ['optimize', { kind: 'z-order', by: 'score, name' }]]) {
    await apply(page, action, values, 'db.people')
    assert.deepEqual(await trino.run(`SELECT count(*) FROM ${CATALOG}.db.${await readByBoth(page, 'life/db/people')}`), [[112]])
  }
}))

test('Trino reads adopted folders, and every type that the page writes', () => inCatalog('adopted', async page => {
  for (const format of ['parquet', 'orc']) {
    await lake.peer('make_hive', `hive/${format}`, format)
    await apply(page, 'adopt-folder', { name: format, source: `s3://lake/hive/${format}` })
    assert.deepEqual(await trino.run(`SELECT count(*) FROM ${CATALOG}.db.${await readByBoth(page, `adopted/${format}`)} WHERE city IS NULL AND id > 2`), [[3]])
  }
  const columns = await lake.peer('make_typed', 'in/typed.parquet')
  await apply(page, 'import-table', { name: 'typed', source: 's3://lake/in/typed.parquet', columns, partitioning: 'bucket(4, s), dec9, hour(tz), d' })
  const second = [
    'NOT b', 'l = 9007199254740993', 'f > 1e38', 'x = -1e300', 'dec9 = 9999999.99', 'dec18 = -1', 'dec38 = 0.0000000001', "d = DATE '2026-03-01'",
    "t = TIME '23:59:59.999999'", "ts = TIMESTAMP '2026-03-01 10:00:00'", "tz = TIMESTAMP '2026-03-01 10:00:00 UTC'", "s = '日本 a/b=%3A'",
    "u = UUID '80000000-0000-0000-0000-000000000005'", "fx = X'6162'", "bin = X'00'", 'r.a = 2', 'cardinality(ls) = 0', 'cardinality(m) = 0',
  ]
  const name = await register('adopted/typed')
  for (const condition of second) assert.deepEqual(await trino.run(`SELECT id FROM ${CATALOG}.db.${name} WHERE ${condition}`), [[2]], condition)
}))

test('the statements for a table that takes no commit do in Trino what the page would have done', () => inCatalog('moved', async page => {
  await lake.peer('make', 'moved/db/t', 2)
  await lake.put('moved/copy/metadata/v1.metadata.json', await lake.text(await lake.location('moved/db/t')))
  await lake.put('moved/db/copy.table', 'iceberg_metadata_location=s3://lake/moved/copy/metadata/v1.metadata.json')
  const changes = [
    ['add-column', { name: 'place', type: 'struct<`at`: timestamptz, tags: map<string, list<long>>>', doc: 'it\'s' }],
    ['rename-column', { column: 'note', to: 'order' }],
    ['widen-column', { column: 'id', type: 'long' }],
    ['drop-column', { column: 'note' }],
    ['set-partitioning', { fields: 'year(day), truncate(2, note)' }],
  ]
  const restore = await lake.keep('moved/')
  const shape = async name => (await trino.run(`SHOW CREATE TABLE ${CATALOG}.db.${name}`))[0][0].replace(name, '')
  for (const [action, values] of changes) {
    await restore()
    const [theirs, { text }] = [await register('moved/db/t'), is(await propose(page, action, values, 'db.copy'), 'refused')]
    await trino.run(/^Trino: (.*);$/m.exec(text)[1].replace(/iceberg\.db\."?copy"?/, `${CATALOG}.db.${theirs}`))
    await apply(page, action, values, 'db.t')
    assert.equal(await shape(await register('moved/db/t')), await shape(theirs))
  }
}))

test('a pointer loads with Java\'s own Properties', async t => {
  const folder = scratch()
  t.after(() => rmSync(folder, { recursive: true }))
  await inCatalog('java', page => apply(page, 'create-table', { name: 't', columns: 'id long', location: 's3://lake/java/a b=c:d#é日本!' }))
  writeFileSync(join(folder, 'pointer'), await lake.text('java/t.table'))
  writeFileSync(join(folder, 'Load.java'), `class Load { public static void main(String[] files) throws Exception {
    var all = new java.util.Properties();
    all.load(java.nio.file.Files.newBufferedReader(java.nio.file.Path.of(files[0])));
    System.out.write(all.toString().getBytes("UTF-8"));
    System.out.flush();
  } }`)
  const loaded = execFileSync(join(process.env.ICESONDE_ENGINES, 'bin/java'), ['Load.java', 'pointer'], { cwd: folder }).toString()
  assert.equal(loaded, `{iceberg_metadata_location=s3://lake/${(await lake.keys('java/a'))[0]}}`)
})
