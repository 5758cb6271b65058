// Deleting files after expiry, and orphans.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { apply, is, listed, propose, startLake, step, writing } from './support/lake.js'
import { launch } from './support/site.js'
import { keyOptions } from './support/tables.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
afterEach(() => { lake.front.tamper = undefined })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const inCatalog = (warehouse, work) => writing(browser, lake.front.url, warehouse, work)
const size = async key => (await (await lake.request(key)).arrayBuffer()).byteLength

test('expiry deletes exactly what the simulator predicted, and only on the typed name', () => inCatalog('exact', async page => {
  const table = 'exact/db/t'
  await lake.peer('make', table, 2)
  await apply(page, 'create-tag', { name: 'kept', at: (await lake.metadata(table)).snapshots[0]['snapshot-id'] }, 'db.t')
  assert.doesNotMatch((await propose(page, 'drop-partitions', { before: '2026-03-03' }, 'db.t')).text, /empties/)
  is(await propose(page, 'drop-partitions', { before: '2026-03-04' }, 'db.t'), 'previewed', /this empties the table/)
  is(await step(page, 'commit'), 'committed')
  const predicted = await page.evaluate(async ([location, keys]) =>
    (await window.icesonde.open(location, keys)).expiry({ olderThan: new Date().toISOString(), retainLast: 1 }), [`s3://lake/${table}.table`, keyOptions(lake.minio.endpoint)])

  is(await propose(page, 'expire-snapshots', { age: '0s', count: '1' }, 'db.t'), 'previewed', /Expire: 2 /)
  is(await step(page, 'deleteFiles', 'db.t'), 'error', /only after their commit has certainly landed/)
  is(await step(page, 'commit'), 'committed')
  const before = new Map(await Promise.all((await lake.keys(`${table}/`)).map(async key => [key, await size(key)])))
  for (const name of ['t', 'db.T', '']) is(await step(page, 'deleteFiles', name), 'committed', /not the table's name/)
  assert.equal((await lake.keys(`${table}/`)).length, before.size)

  const list = await listed(page)
  is(await step(page, 'deleteFiles', ' db.t '), 'deleted', new RegExp(`Deleted ${list.length} files`))
  const left = await lake.keys(`${table}/`)
  const gone = [...before.keys()].filter(key => !left.includes(key))
  const amount = folder => gone.filter(key => key.includes(folder)).reduce(([files, bytes], key) => [files + 1, bytes + before.get(key)], [0, 0])
  assert.deepEqual(gone, list)
  assert.deepEqual([amount('/data/'), amount('/metadata/')], [[predicted.dataFiles, predicted.dataBytes], [predicted.metadataFiles, predicted.metadataBytes]])
  assert.equal(predicted.dataFiles, 2)
  const { history } = await lake.peer('read', await lake.location(table))
  assert.deepEqual([Object.values(history), predicted.snapshots.filter(id => id in history)], [[6, 0], []])
}))

/** Each is done to the table between its expiry and the deletion. */
const HAZARDS = {
  'gc.enabled is false': [/gc\.enabled=false/, table => edit(table, metadata => { metadata.properties['gc.enabled'] = 'FALSE' })],
  'a retained manifest is unreadable': [/retained snapshot cannot be read whole/, async (table, kept) => lake.put(kept.find(key => key.endsWith('-m0.avro')), 'junk')],
  'a file is outside the location': [/lies outside the table's location/, table => edit(table, metadata => { metadata.location += '/metadata' })],
  'another table lies under the prefix': [/another table lies under/, table => lake.put(`${table}/inner/metadata/v1.metadata.json`, '{}')],
  'another catalog lies under the prefix': [/another table lies under/, table => lake.put(`${table}/x.table`, 'iceberg_metadata_location=s3://lake/far/metadata/a.metadata.json')],
  'another table shares the folder': [/another table lies under/, table => lake.peer('put', `${table}/metadata/00001-a.metadata.json`, '{"format-version": 2, "table-uuid" : "other"}', 9)],
  'another pointer resolves there': [/the table loose.twin resolves to this location/, async table =>
    lake.put(table.replace('db/t', 'loose/twin.table'), `iceberg_metadata_location=${(await lake.location(table)).replace('s3:', 'ecs\\:')}`)],
  'a later version is another pointer\'s': [/the table loose.twin resolves to this location/, async table => {
    await lake.put(`${table}/metadata/00099-a.metadata.json`, await lake.text(await lake.location(table)))
    await lake.put(table.replace('db/t', 'loose/twin.table'), `iceberg_metadata_location=s3://lake/${table}/metadata/00099-a.metadata.json`)
  }],
  'the location holds newer metadata': [/newer metadata that is not in the table's log/, async table => lake.put(`${table}/metadata/00099-a.metadata.json`, await lake.text(await lake.location(table)))],
  'a reachable file is missing from the listing': [/not in the listing/, (table, kept) => lake.remove(kept.find(key => key.includes('/data/')))],
  'the pointer has gone back': [/no longer shows the table as this change left it/, async table =>
    lake.put(`${table}.table`, `iceberg_metadata_location=${(await lake.metadata(table))['metadata-log'].at(-1)['metadata-file']}`)],
}

async function edit(table, change) {
  const metadata = await lake.metadata(table)
  change(metadata)
  await lake.put(await lake.location(table), JSON.stringify(metadata).replace(/(snapshot-id":)"(\d+)"/g, '$1$2'))
}

test('nothing is deleted where', async t => {
  const table = 'hazards/db/t'
  await lake.peer('make', table, 2)
  const restore = await lake.keep('hazards/')
  await inCatalog('hazards', async page => {
    for (const [name, [reason, harm]] of Object.entries(HAZARDS)) {
      await t.test(name, async () => {
        await Promise.all((await lake.keys('hazards/')).map(lake.remove))
        await restore()
        await apply(page, 'expire-snapshots', { age: '0s' }, 'db.t')
        const list = await listed(page)
        await harm(table, (await lake.keys(`${table}/`)).filter(key => !list.includes(key)))
        const before = await lake.keys('hazards/')
        is(await step(page, 'deleteFiles', 'db.t'), 'committed', reason)
        assert.deepEqual([await lake.keys('hazards/'), await listed(page)], [before, list])
      })
    }
  })
})

test('an orphan is three days old by the store\'s clock, and never under one', () => inCatalog('orphans', async page => {
  const table = 'orphans/db/t'
  await lake.peer('make', table, 2)
  const litter = { 'data/h=10%3A00/é+.parquet': 9, 'data/old.parquet': 4, 'data/young.parquet': 2, 'data/new.parquet': 0.5, '_hidden': 9 }
  for (const [name, days] of Object.entries(litter)) await lake.peer('put', `${table}/${name}`, 'litter', days)
  const orphans = async values => {
    is(await propose(page, 'remove-orphans', values, 'db.t'), 'listed')
    return (await listed(page)).map(key => key.replace(`${table}/`, ''))
  }
  const names = Object.keys(litter)
  is(await propose(page, 'remove-orphans', { guard: '23h' }, 'db.t'), 'error', /under a day/)
  assert.deepEqual(await orphans({ guard: '1d' }), names.slice(0, 3))

  const dated = change => () => reply => { change(reply.headers) }
  lake.front.tamper = dated(headers => { headers.date = new Date(Date.now() - 2 * 86_400_000).toUTCString() })
  assert.deepEqual(await orphans({}), names.slice(0, 1))
  lake.front.tamper = dated(headers => { headers['access-control-expose-headers'] = 'ETag, Content-Range' })
  is(await propose(page, 'remove-orphans', {}, 'db.t'), 'listed', /Orphans: 2 [^]*does not reveal its time/)
  lake.front.tamper = undefined

  assert.deepEqual(await orphans({}), names.slice(0, 2))
  await lake.put(`${table}/data/old.parquet`, 'written again')
  is(await step(page, 'deleteFiles', 'db.t'), 'listed', /has been written again/)
  const before = await lake.keys(`${table}/`)
  assert.deepEqual(await orphans({}), names.slice(0, 1))
  is(await step(page, 'deleteFiles', 'db.t'), 'deleted', /Deleted 1 file, 6 B/)
  assert.deepEqual(await lake.keys(`${table}/`), before.filter(key => key !== `${table}/${names[0]}`))

  await apply(page, 'set-properties', { set: 'gc.enabled=false' }, 'db.t')
  is(await propose(page, 'remove-orphans', { guard: '1d' }, 'db.t'), 'listed', /gc\.enabled=false/)
  is(await step(page, 'deleteFiles', 'db.t'), 'listed', /gc\.enabled=false/)
  is(await propose(page, 'expire-snapshots', { age: '0s' }, 'db.t'), 'error', /gc\.enabled=false/)
}))

test('keys that Dell\'s writer has decoded are matched: the live one stays, and the expired one goes', () => inCatalog('decoded', async page => {
  const table = 'decoded/db/t'
  await lake.peer('make_with_escapes', table)
  assert.deepEqual(await lake.keys(`${table}/data/`), [`${table}/data/h=10:00/new.parquet`, `${table}/data/h=10:00/old.parquet`])
  is(await propose(page, 'remove-orphans', {}, 'db.t'), 'listed', /Orphans: 0 /)
  await apply(page, 'expire-snapshots', { age: '0s' }, 'db.t')
  is(await step(page, 'deleteFiles', 'db.t'), 'deleted', /Deleted 3 files, [^.]*(\.\d+ KiB)?\.$/)
  assert.deepEqual(await lake.keys(`${table}/data/`), [`${table}/data/h=10:00/new.parquet`])
}))
