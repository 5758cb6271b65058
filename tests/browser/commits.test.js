// Commits to ECS catalogs on MinIO, held to PyIceberg.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { agrees, apply, is, propose, scanned, startLake, step, tour, writing } from './support/lake.js'
import { launch } from './support/site.js'
import { keyOptions } from './support/tables.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
afterEach(() => { lake.front.tamper = undefined })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const inCatalog = (warehouse, work) => writing(browser, lake.front.url, warehouse, work)
const readByBoth = async (page, table) => agrees(page, `s3://lake/${table}.table`, keyOptions(lake.minio.endpoint), await lake.peer('read', await lake.location(table)))
const rows = (page, table, sql) => page.evaluate(async ([location, keys, sql]) =>
  (await (await window.icesonde.open(location, keys)).sql(sql)).rows.join(' '), [`s3://lake/${table}.table`, keyOptions(lake.minio.endpoint), sql])

test('after each action PyIceberg reads what the page reads, in every format version', () => inCatalog('tour', async page => {
  for (const version of [1, 2, 12, 3]) {
    const [table, name] = [`tour/db/v${version}`, `db.v${version}`]
    await lake.peer('make', table, version)
    for (const [action, values, check] of tour((await lake.metadata(table)).snapshots[0]['snapshot-id'], version)) {
      await apply(page, action, values, name)
      check(await readByBoth(page, table))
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
  is(await apply(page, 'drop-table', { name: 'shop.orders' }), 'committed', new RegExp(`get the table back: ${location}`))
  assert.deepEqual([await lake.keys('names/shop'), await lake.keys('names/db')], [['names/shop.namespace', 'names/shop/v1.table', 'names/shop/v3.table'], files])

  is(await apply(page, 'register-table', { name: 'back', metadata: location }), 'committed', /No other catalog may go on writing/)
  const back = await readByBoth(page, 'names/back')
  assert.deepEqual([back.rows.length, back.properties], [2, { 'gc.enabled': 'false' }])
  for (const name of ['shop.v1', 'shop.v3']) await apply(page, 'drop-table', {}, name)
  await apply(page, 'drop-namespace', { name: 'shop' })
  assert.deepEqual((await lake.keys('names/')).filter(key => !key.startsWith('names/db/')), ['names/back.table'])
}))

test('the draft dialect is kept, in old tables and in new', async () => {
  await lake.put('draft/db/old.table', `icebergMetadataLocation=${(await lake.peer('make', 'draft/db/old', 2)).replace('s3://', '')}`)
  await inCatalog('draft', async page => {
    await apply(page, 'drop-partitions', { before: '2026-03-02' }, 'db.old')
    await apply(page, 'create-table', { name: 'db.new', columns: 'id long' })
    await apply(page, 'add-column', { name: 'x', type: 'int' }, 'db.new')
    for (const table of ['draft/db/old', 'draft/db/new']) {
      const reply = await lake.request(`${table}.table`)
      assert.deepEqual([...reply.headers].filter(([name]) => name.startsWith('x-amz-meta')), [['x-amz-meta-ecs-object-property-version', '0']])
      assert.match(await reply.text(), new RegExp(`^#.*\nicebergMetadataLocation=lake/${table}/metadata/[^/]+\n$`))
    }
    assert.equal(await rows(page, 'draft/db/old', 'SELECT count(*) FROM t'), '5')
  })
})

test('dropped partitions take their deletes along, and the rest keep theirs and their row ids', () => inCatalog('deletes', async page => {
  await lake.peer('make_with_deletes', 'deletes/db/t')
  const all = () => rows(page, 'deletes/db/t', 'SELECT id, _row_id, _last_updated_sequence_number FROM t ORDER BY id')
  assert.equal(await all(), '1,1,1 2,2,1 5,5,1 6,6,1')
  is(await apply(page, 'drop-partitions', { before: '2026-03-02' }, 'db.t'), 'committed', /Deletes dropped with it: .*\(2 files\)/)
  await apply(page, 'expire-snapshots', { age: '0s' }, 'db.t')
  is(await step(page, 'deleteFiles', 'db.t'), 'deleted')
  assert.equal(await all(), '5,5,1 6,6,1')
  assert.deepEqual((await lake.keys('deletes/db/t/data')).map(key => key.split('.')[1]).sort(), ['parquet', 'parquet', 'puffin'])
}))

test('20 racing committers lose no commit, and leave one line of versions', async () => {
  const [table, tabs, names] = ['race/db/t', [0, 1, 2, 3], tab => [0, 1, 2, 3, 4].map(n => `c${tab}${n}`)]
  const start = await lake.peer('make', table, 2)
  const arrived = Promise.withResolvers()
  let waiting = tabs.length
  const stages = await Promise.all(tabs.map(tab => writing(browser, lake.minio.endpoint, 'race', async page => {
    await page.evaluate(async names => {
      const kinds = [name => ['add-column', { name, type: 'int' }], name => ['create-tag', { name }], name => ['set-properties', { set: `${name}=1` }]]
      window.changes = await Promise.all(names.map((name, n) => window.icesonde.propose(...kinds[n % 3](name), 'db.t')))
    }, names(tab))
    if (!--waiting) arrived.resolve()
    await arrived.promise
    return page.evaluate(() => Promise.all(window.changes.map(change => change.commit().then(({ state, text }) => ({ state, text })))))
  }).finally(arrived.resolve)))
  stages.flat().forEach(stage => is(stage, 'committed'))
  assert.ok(stages.flat().some(stage => stage.text.includes('lost race')))

  const read = await lake.peer('read', await lake.location(table))
  const found = [...read.columns.map(one => one.split(' ')[0]), ...Object.keys(read.refs), ...Object.keys(read.properties)]
  assert.deepEqual(found.filter(name => /^c\d/.test(name)).sort(), tabs.flatMap(names))
  const log = (await lake.metadata(table))['metadata-log'].map(entry => entry['metadata-file'])
  const line = [...log.slice(log.indexOf(start)), await lake.location(table)]
  assert.equal(line.length, 21)
  for (const [place, file] of line.slice(1).entries()) assert.equal(JSON.parse(await lake.text(file))['metadata-log'].at(-1)['metadata-file'], line[place])
})

test('dropping partitions outlasts an append to another day, and fails on one to its own', () => inCatalog('rival', async page => {
  const table = 'rival/db/t'
  await lake.peer('make', table, 2)
  const race = async (before, ids) => {
    is(await propose(page, 'drop-partitions', { before }, 'db.t'), 'previewed')
    lake.front.tamper = async request => {
      if (request.method !== 'PUT' || !request.url.includes('/t.table')) return
      lake.front.tamper = undefined
      await lake.peer('append', table, await lake.location(table), ids)
    }
    return step(page, 'commit')
  }
  is(await race('2026-03-02', [9]), 'committed', /1 lost race/)
  is(await race('2026-03-03', [104]), 'failed', /changed these partitions/)
  assert.equal(await rows(page, table, 'SELECT id FROM t ORDER BY id'), '3 4 5 6 8 9 104')
  await readByBoth(page, table)
  is(await propose(page, 'remove-orphans', {}, 'db.t'), 'listed')
  assert.equal((await lake.keys(`${table}/metadata/snap-`)).length, (await lake.metadata(table)).snapshots.length)
}))

test('a store that ignores a condition, or hides the ETag, is refused before anything is written', () => inCatalog('lax', async page => {
  await lake.peer('make', 'lax/db/t', 2)
  const before = await lake.keys('lax/')
  // The header is signed, so the request goes on unsigned.
  const ignoring = header => request => {
    if (request.headers[header]) request.url = request.url.split('?')[0]
    delete request.headers[header]
  }
  const stores = [
    [ignoring('if-none-match'), /ignores If-None-Match/],
    [ignoring('if-match'), /ignores If-Match/],
    [() => reply => { delete reply.headers.etag }, /does not reveal ETag/],
    [(request, response) => request.method === 'OPTIONS' && response.writeHead(403).end(), /Blocked by CORS.*allow PUT and DELETE/],
  ]
  for (const [tamper, reason] of stores) {
    lake.front.tamper = tamper
    is(await propose(page, 'create-tag', { name: 'x' }, 'db.t'), 'previewed')
    is(await step(page, 'commit'), 'failed', reason)
    assert.deepEqual(await lake.keys('lax/'), before)
  }
  assert.equal((await scanned(page, 's3://lake/lax/db/t.table', keyOptions(lake.minio.endpoint), [])).rows.length, 8)
}))
