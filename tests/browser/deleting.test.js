// Deleting orphans on MinIO, whose clock and listing decide their age.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { is, listed, propose, startLake, step, writing } from './support/lake.js'
import { launch } from './support/site.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
afterEach(() => { lake.front.tamper = undefined })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const inCatalog = (warehouse, work) => writing(browser, lake.front.url, warehouse, work)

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
  is(await propose(page, 'remove-orphans', {}, 'db.t'), 'listed', /Orphans: 2 [^]*does not reveal its time/)
  lake.front.tamper = undefined

  assert.deepEqual(await orphans({}), names.slice(0, 2))
  await lake.put(`${table}/data/old.parquet`, 'written again')
  is(await step(page, 'deleteFiles', 'db.t'), 'listed', /has been written again/)
  const before = await lake.keys(`${table}/`)
  assert.deepEqual(await orphans({}), names.slice(0, 1))
  is(await step(page, 'deleteFiles', 'db.t'), 'deleted', /Deleted 1 file, 6 B/)
  assert.deepEqual(await lake.keys(`${table}/`), before.filter(key => key !== `${table}/${names[0]}`))
}))
