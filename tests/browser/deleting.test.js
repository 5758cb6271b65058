// Deleting files on MinIO, whose clock and listing decide an orphan's age.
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

test('a script is told the files and bytes that expiry goes on to delete', () => inCatalog('exact', async page => {
  const table = 'exact/db/t'
  await lake.peer('make', table, 2)
  await apply(page, 'drop-partitions', { before: '2026-03-03' }, 'db.t')
  const predicted = await page.evaluate(async ([location, keys]) =>
    (await window.icesonde.open(location, keys)).expiry({ olderThan: new Date().toISOString(), retainLast: 1 }), [`s3://lake/${table}.table`, keyOptions(lake.minio.endpoint)])
  await apply(page, 'expire-snapshots', { age: '0s', count: '1' }, 'db.t')
  const sizes = new Map()
  for (const key of await lake.keys(`${table}/`)) sizes.set(key, (await (await lake.request(key)).arrayBuffer()).byteLength)
  is(await step(page, 'deleteFiles', 'db.t'), 'deleted')

  const left = await lake.keys(`${table}/`)
  const gone = folder => [...sizes].filter(([key]) => key.includes(folder) && !left.includes(key))
    .reduce(([files, bytes], [, size]) => [files + 1, bytes + size], [0, 0])
  assert.deepEqual([gone('/data/'), gone('/metadata/')], [[predicted.dataFiles, predicted.dataBytes], [predicted.metadataFiles, predicted.metadataBytes]])
  assert.ok(predicted.dataFiles > 0 && predicted.metadataFiles > 0)
}))

test('an orphan is three days old by the store\'s clock, which CORS may hide', () => inCatalog('orphans', async page => {
  const table = 'orphans/db/t'
  await lake.peer('make', table, 2)
  const litter = { 'data/h=10%3A00/é+.parquet': 9, 'data/old.parquet': 4, 'data/young.parquet': 2, 'data/new.parquet': 0.5, '_hidden': 9 }
  for (const [name, days] of Object.entries(litter)) await lake.peer('put', `${table}/${name}`, 'litter', days)
  const orphans = async values => {
    is(await propose(page, 'remove-orphans', values, 'db.t'), 'listed')
    return (await listed(page)).map(key => key.replace(`${table}/`, ''))
  }
  const names = Object.keys(litter)
  assert.deepEqual(await orphans({ guard: '1d' }), names.slice(0, 3))

  const dated = change => () => reply => { change(reply.headers) }
  lake.front.tamper = dated(headers => { headers.date = new Date(Date.now() - 2 * 86_400_000).toUTCString() })
  assert.deepEqual(await orphans({}), names.slice(0, 1))
  lake.front.tamper = dated(headers => { headers['access-control-expose-headers'] = 'ETag, Content-Range' })
  is(await propose(page, 'remove-orphans', {}, 'db.t'), 'listed', /Orphan files: 2 [^]*cannot read the object store's clock/)
  lake.front.tamper = undefined

  assert.deepEqual(await orphans({}), names.slice(0, 2))
  await lake.put(`${table}/data/old.parquet`, 'written again')
  is(await step(page, 'deleteFiles', 'db.t'), 'listed', /has been written again/)
  const before = await lake.keys(`${table}/`)
  assert.deepEqual(await orphans({}), names.slice(0, 1))
  is(await step(page, 'deleteFiles', 'db.t'), 'deleted', /Deleted 1 file, 6 B/)
  assert.deepEqual(await lake.keys(`${table}/`), before.filter(key => key !== `${table}/${names[0]}`))
}))
