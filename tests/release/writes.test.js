// The writer's native tests again, in WebAssembly, where a length has 32 bits and each worker has its own features.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { after, before } from '../browser/support/hooks.js'
import { agrees, apply, is, propose, scanned, startLake, step, writing } from '../browser/support/lake.js'
import { launch } from '../browser/support/site.js'
import { keyOptions } from '../browser/support/tables.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const inCatalog = (warehouse, work) => writing(browser, lake.minio.endpoint, warehouse, work)
const sorted = rows => rows.map(row => JSON.stringify(row)).sort()
const theirs = async table => lake.peer('read', await lake.location(table))
const readByBoth = async (page, table) => agrees(page, `s3://lake/${table}.table`, keyOptions(lake.minio.endpoint), await theirs(table))
const sql = (page, statement, table) => apply(page, 'sql', { statement }, table)

test('after each action PyIceberg reads what the page reads, in every format version', () => inCatalog('tour', async page => {
  for (const version of [1, 2, 12, 3]) {
    const [table, name] = [`tour/db/v${version}`, `db.v${version}`]
    await lake.peer('make', table, version)
    const first = (await lake.metadata(table)).snapshots[0]['snapshot-id']
    for (const [place, [action, values]] of (await lake.peer('tour_actions', first)).entries()) {
      await apply(page, action, values, name)
      await lake.peer('check_tour', place, await readByBoth(page, table), first, version)
    }
    is(await step(page, 'deleteFiles', name), 'deleted')
    await readByBoth(page, table)
  }
}))

test('PyIceberg writes to a table that the page has made, which is then renamed, dropped and registered', () => inCatalog('names', async page => {
  await apply(page, 'create-namespace', { name: 'db' })
  for (const version of ['1', '2', '3']) {
    const properties = version === '1' ? 'write.metadata.compression-codec=gzip' : ''
    await apply(page, 'create-table', { name: `db.v${version}`, columns: 'id int not null, day date, note string', partitioning: 'day', 'format-version': version, properties })
    const table = `names/db/v${version}`
    assert.equal((await lake.request(`${table}.table`)).headers.get('x-amz-meta-iceberg_properties_version'), '0')
    assert.match(await lake.location(table), version === '1' ? /\/00000-.*\.gz\.metadata\.json$/ : /\/00000-[^.]*\.metadata\.json$/)
    if (version !== '3') await lake.peer('append', table, await lake.location(table), [1, 5])
    assert.equal((await readByBoth(page, table)).rows.length, version === '3' ? 0 : 2)
  }
  await apply(page, 'rename-table', { to: 'orders' }, 'db.v2')
  await apply(page, 'rename-namespace', { name: 'db', to: 'shop' })
  const [location, files] = [await lake.location('names/shop/orders'), await lake.keys('names/db/')]
  is(await apply(page, 'drop-table', { name: 'shop.orders' }), 'committed', new RegExp(`restore the table: ${location}`))
  assert.deepEqual([await lake.keys('names/shop'), await lake.keys('names/db')], [['names/shop.namespace', 'names/shop/v1.table', 'names/shop/v3.table'], files])

  is(await apply(page, 'register-table', { name: 'back', metadata: location }), 'committed', /Stop writing to this table through any other catalog/)
  const back = await readByBoth(page, 'names/back')
  assert.deepEqual([back.rows.length, back.properties], [2, { 'gc.enabled': 'false' }])
  for (const name of ['shop.v1', 'shop.v3']) await apply(page, 'drop-table', {}, name)
  await apply(page, 'drop-namespace', { name: 'shop' })
  assert.deepEqual((await lake.keys('names/')).filter(key => !key.startsWith('names/db/')), ['names/back.table'])
}))

test('PyIceberg gets back every type that it gave, and its filters prune by our partitions and bounds', () => inCatalog('types', async page => {
  const columns = await lake.peer('make_typed', 'in/typed.parquet')
  const partitioning = 'bucket(4, s), truncate(100, l), month(d), hour(tz), truncate(2, s), dec9, b, day(ts)'
  for (const version of ['1', '2', '3']) {
    await apply(page, 'import-table', { name: `v${version}`, source: 's3://lake/in/typed.parquet', columns, partitioning, 'format-version': version })
    await apply(page, 'append', { query: 'SELECT * FROM t' }, `v${version}`)
    await apply(page, 'optimize', { kind: 'sort', by: 'u desc, r.a' }, `v${version}`)
    await apply(page, 'rewrite-manifests', { target: '4 KB' }, `v${version}`)
    assert.deepEqual(await lake.peer('check_typed', await lake.location(`types/v${version}`), 2), { codecs: ['ZSTD'], faults: [] })
  }
}))

test('each way of deleting, updating and upserting reads the same in PyIceberg, in each version', () => inCatalog('ways', async page => {
  for (const [version, mode] of [[1, 'copy-on-write'], [12, 'merge-on-read'], [3, 'merge-on-read'], [3, 'copy-on-write']]) {
    const name = `v${version}${mode[0]}`
    await lake.peer('make', `ways/db/${name}`, version)
    const changes = [
      ['delete', { where: 'id = 0' }, '1:n1 2:n2 3:n3 4:n4 5:n5 6:n6 8:n8'],
      ['delete', { where: "length(note) + id = 3 OR day = '2026-03-03'" }, '2:n2 3:n3 4:n4 5:n5'],
      ['update', { set: "note = upper(note) || '!', day = day + INTERVAL '1' DAY", where: 'id BETWEEN 2 AND 3' }, '2:N2! 3:N3! 4:n4 5:n5'],
      ['upsert', { key: 'id', query: "SELECT id + 1 AS id, 'was ' || note AS note, day FROM t WHERE id > 3" }, '2:N2! 3:N3! 4:n4 5:was n4 6:was n5'],
    ]
    for (const [action, values, expected] of changes) {
      await apply(page, action, { ...values, mode }, `db.${name}`)
      assert.equal((await readByBoth(page, `ways/db/${name}`)).rows.map(([id, , note]) => `${id}:${note}`).join(' '), expected)
    }
    const deletes = (await lake.keys(`ways/db/${name}/data/`)).filter(key => key.includes('-delete')).map(key => key.split('.').at(-1))
    assert.deepEqual([...new Set(deletes)], mode === 'copy-on-write' ? [] : [version === 3 ? 'puffin' : 'parquet'])
    if (version !== 3) assert.equal((await lake.peer('read', await lake.peer('append', `ways/db/${name}`, await lake.location(`ways/db/${name}`), [9]))).rows.length, 6)
  }
}))

test('PyIceberg, which reads no equality delete, reads a table once minor optimising has turned them into positions, and after the other kinds', () => inCatalog('minor', async page => {
  const live = await lake.peer('make_upserted', 'minor/db/t')
  const ours = () => scanned(page, 's3://lake/minor/db/t.table', keyOptions(lake.minio.endpoint), [])
  const before = await ours()
  await assert.rejects(theirs('minor/db/t'), /equality deletes/)
  is(await apply(page, 'drop-dangling-deletes', {}, 'db.t'), 'committed', /4 of 79 delete files/)
  is(await apply(page, 'optimize', { kind: 'minor', target: '4 KB' }, 'db.t'), 'committed', /Data files \| 40 \| ≈ 40 \| 40/)
  await apply(page, 'expire-snapshots', { age: '0s', checkpoints: 'expire' }, 'db.t')
  const ids = rows => rows.map(([id]) => id).sort()
  assert.deepEqual([(await ours()).rows, ids((await theirs('minor/db/t')).rows), before.rows.length], [before.rows, ids(before.rows), live])
  for (const values of [{ kind: 'major' }, { kind: 'bin-pack', options: 'rewrite-all=true' }]) {
    is(await apply(page, 'optimize', values, 'db.t'), 'committed', /Data files \| \d+ \| ≈ 4 \| 4\b/)
    assert.deepEqual([sorted((await ours()).rows), ids((await theirs('minor/db/t')).rows)], [sorted(before.rows), ids(before.rows)])
  }
}))

test('Hive folders of Parquet and of ORC are adopted where they lie', () => inCatalog('adopted', async page => {
  for (const format of ['parquet', 'orc']) {
    const expected = await lake.peer('make_hive', `hive/${format}`, format)
    const before = await lake.keys(`hive/${format}/`)
    is(await propose(page, 'adopt-folder', { name: format, source: `s3://lake/hive/${format}`, limit: '1 KB' }), 'refused', new RegExp(`add_files.*${format}\\.`))
    is(await apply(page, 'adopt-folder', { name: format, source: `s3://lake/hive/${format}` }), 'committed', /12 rows and the checksums of 5 columns/)
    const table = await readByBoth(page, `adopted/${format}`)
    assert.deepEqual([sorted(table.rows), table.spec, table.properties['gc.enabled']], [sorted(expected), ['identity(day)', 'identity(city)'], 'false'])
    assert.deepEqual(await lake.peer('planned', await lake.location(`adopted/${format}`), ['id = 11', 'city IS NULL', "day = '2026-03-02'", "note > 'z'"]), [1, 2, 3, 0])
    await sql(page, `DELETE FROM ${format} WHERE id = 3`)
    assert.deepEqual([(await readByBoth(page, `adopted/${format}`)).rows.length, await lake.keys(`hive/${format}/`)], [11, before])
  }
}))
