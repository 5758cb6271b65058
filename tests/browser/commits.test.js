// What a real store and a browser add to a commit: signed headers, CORS, racing tabs, and a tab that is closed.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { after, before, releaseTest } from './support/hooks.js'
import { apply, catalogLink, enterKeys, is, propose, scanned, startLake, step, turnOn, writing } from './support/lake.js'
import { s3Error } from './support/proxy.js'
import { launch } from './support/site.js'
import { keyOptions } from './support/tables.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
afterEach(() => { lake.front.tamper = undefined })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const inCatalog = (warehouse, work) => writing(browser, lake.front.url, warehouse, work)
const rows = (page, table, sql) => page.evaluate(async ([location, keys, sql]) =>
  (await (await window.icesonde.open(location, keys)).sql(sql)).rows.join(' '), [`s3://lake/${table}.table`, keyOptions(lake.minio.endpoint), sql])

test('a new pointer has its version header, and a commit whose reply is lost is looked for', () => inCatalog('lost', async page => {
  await apply(page, 'create-table', { name: 't', columns: 'id long' })
  assert.equal((await lake.request('lost/t.table')).headers.get('x-amz-meta-iceberg_properties_version'), '0')
  is(await propose(page, 'add-column', { name: 'x', type: 'int' }, 't'), 'previewed')
  lake.front.tamper = (request, response) => request.method === 'PUT' && request.url.includes('/t.table') && (() => {
    lake.front.tamper = (_, response) => s3Error(response, 403, 'AccessDenied')
    return Boolean(s3Error(response, 504, 'GatewayTimeout'))
  })
  is(await step(page, 'commit'), 'unknown')
  lake.front.tamper = undefined
  is(await step(page, 'lookAgain'), 'committed')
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
  assert.ok(stages.flat().some(stage => stage.text.includes('commit conflict')))

  const read = await lake.peer('read', await lake.location(table))
  const found = [...read.columns.map(one => one.split(' ')[0]), ...Object.keys(read.refs), ...Object.keys(read.properties)]
  assert.deepEqual(found.filter(name => /^c\d/.test(name)).sort(), tabs.flatMap(names))
  const log = (await lake.metadata(table))['metadata-log'].map(entry => entry['metadata-file'])
  const line = [...log.slice(log.indexOf(start)), await lake.location(table)]
  assert.equal(line.length, 21)
  for (const [place, file] of line.slice(1).entries()) assert.equal(JSON.parse(await lake.text(file))['metadata-log'].at(-1)['metadata-file'], line[place])
})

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
    [() => reply => { delete reply.headers.etag }, /does not expose the ETag header/],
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

releaseTest('a tab that is closed at any request of a first commit leaves the table before or after', async () => {
  const table = 'closed/db/t'
  await lake.peer('make', table, 2)
  const [restore, before, outcomes] = [await lake.keep('closed/'), await lake.location(table), new Set()]
  await browser.visit('', async reader => {
    for (let chosen = 0, isDone = false; !isDone; chosen++) {
      await restore()
      const page = await reader.context().newPage()
      await page.goto(`${browser.site.url}/${catalogLink(lake.front.url, 'closed')}`)
      await enterKeys(page, lake.front.url)
      await turnOn(page)
      is(await propose(page, 'drop-partitions', { before: '2026-03-02' }, 'db.t'), 'previewed')
      let seen = 0
      lake.front.tamper = (request, response) => {
        if (request.method === 'OPTIONS') return
        const place = seen++
        return place === chosen ? () => page.close().then(() => true) : place > chosen && s3Error(response, 403, 'AccessDenied')
      }
      isDone = await step(page, 'commit').then(stage => stage.state === 'committed', () => false)
      await page.close()
      lake.front.tamper = undefined
      const isAfter = await lake.location(table) !== before
      const snapshots = (await lake.metadata(table)).snapshots.map(one => one['snapshot-id'])
      const { history } = await scanned(reader, `s3://lake/${table}.table`, keyOptions(lake.minio.endpoint), snapshots)
      assert.deepEqual(Object.values(history), [6, 9, 8, ...isAfter ? [5] : []])
      outcomes.add(`${isAfter} ${isDone}`)
    }
  })
  assert.deepEqual([...outcomes], ['false false', 'true false', 'true true'])
})
