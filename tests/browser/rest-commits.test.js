// Commits through SeaweedFS's REST catalog, one writer at a time.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { after, before, releaseTest } from './support/hooks.js'
import { agrees, apply, enterKeys, is, propose, startPeer, step, turnOn } from './support/lake.js'
import { corsFor, proxy } from './support/proxy.js'
import { startSeaweed } from './support/seaweed.js'
import { launch, link } from './support/site.js'
import { keyOptions } from './support/tables.js'

let weed, browser, front, peer
before(async () => {
  [weed, browser] = await Promise.all([startSeaweed({ needsSigV4: false }), launch()]);
  [front, peer] = [await proxy(weed.uri, { addsCors: true }), startPeer(weed.endpoint)]
})
afterEach(() => { front.tamper = undefined })
after(() => Promise.all([browser?.close(), weed?.stop(), front?.close(), peer?.stop()]))

const inCatalog = work => browser.visit(link({ uri: front.url, endpoint: weed.endpoint, auth: 'keys' }), async page => {
  await enterKeys(page, weed.endpoint)
  await turnOn(page)
  return work(page)
})
const readByBoth = async (page, name) => agrees(page, name, { uri: front.url, ...keyOptions(weed.endpoint) }, await peer('rest', weed.uri, name))

/** `act` gets the next commit's response, and is a `tamper` for it. */
function onNextCommit(act) {
  front.tamper = (request, response) => {
    if (request.method !== 'POST') return
    front.tamper = undefined
    return act(request, response)
  }
}

releaseTest('after each action PyIceberg reads what the page reads', () => inCatalog(async page => {
  const [first] = Object.keys((await peer('rest', weed.uri, 'sales.t', [])).history)
  for (const [place, [action, values]] of (await peer('tour_actions', first)).entries()) {
    await apply(page, action, values, 'sales.t')
    await peer('check_tour', place, await readByBoth(page, 'sales.t'), first, 2)
  }
  is(await step(page, 'deleteFiles', 'sales.t'), 'deleted')
  await readByBoth(page, 'sales.t')
}))

test('namespaces and tables are made and dropped, and a call that the catalog lacks is named', () => inCatalog(async page => {
  await apply(page, 'create-namespace', { name: 'made' })
  await apply(page, 'create-table', { name: 'made.t', columns: 'id int not null, day date, note string', partitioning: 'day' })
  await peer('rest', weed.uri, 'made.t', [1, 5])
  assert.deepEqual((await readByBoth(page, 'made.t')).spec, ['identity(day)'])
  is(await propose(page, 'rename-table', { to: 'u' }, 'made.t'), 'previewed')
  is(await step(page, 'commit'), 'failed', /may not support this operation/)
  const deletes = []
  front.tamper = request => void (request.method === 'DELETE' && deletes.push(request.url.split('/').at(-1)))
  is(await propose(page, 'drop-table', { name: 'made.t' }), 'error', /deletes that folder when the table is dropped/)
  await apply(page, 'drop-table', { name: 'made.t', purge: 'made.t' })
  assert.deepEqual(deletes, ['t?purgeRequested=false'])
  // SeaweedFS removes a namespace by itself, some seconds after its last table has been dropped.
  await apply(page, 'create-namespace', { name: 'unused' })
  await apply(page, 'drop-namespace', { name: 'unused' })
  is(await propose(page, 'drop-namespace', { name: 'unused' }), 'error', /there is no namespace unused/)
}))

test('a table is staged and made with its rows in one commit, and then updated and optimised', () => inCatalog(async page => {
  const query = "SELECT value AS id, 'n' || value AS note FROM generate_series(1, 6)"
  await apply(page, 'import-table', { name: 'sales.filled', query, partitioning: 'bucket(2, id)' })
  await apply(page, 'update', { set: 'id = id * 10', where: 'id % 3 = 0', mode: 'merge-on-read' }, 'sales.filled')
  await apply(page, 'optimize', { kind: 'full' }, 'sales.filled')
  const table = await readByBoth(page, 'sales.filled')
  assert.deepEqual([table.rows.map(([id]) => id), table.spec, Object.values(table.history)], [['1', '2', '30', '4', '5', '60'], ['bucket[2](id)'], [6, 6, 6]])
}))

test('a stale commit is refused by the catalog, and then checked and sent again', () => inCatalog(async page => {
  const [first] = Object.keys((await peer('rest', weed.uri, 'sales.stale', [])).history)
  const statuses = []
  const behind = ids => onNextCommit(async () => {
    await peer('rest', weed.uri, 'sales.stale', ids)
    return reply => { statuses.push(reply.statusCode) }
  })
  is(await propose(page, 'drop-partitions', { before: '2026-03-02' }, 'sales.stale'), 'previewed')
  behind([9])
  is(await step(page, 'commit'), 'committed', /1 commit conflict/)
  is(await propose(page, 'roll-back', { to: first }, 'sales.stale'), 'previewed', /loses 4 commits/)
  behind([10])
  is(await step(page, 'commit'), 'changed', /loses 5 commits/)
  assert.deepEqual(statuses, [409, 409])
  assert.deepEqual((await readByBoth(page, 'sales.stale')).rows.map(([id]) => id), ['10', '3', '4', '5', '6', '8', '9'])
}))

test('a damaged table is rolled back, and then repaired past a racing commit', () => inCatalog(async page => {
  const name = 'sales.damaged'
  await peer('rest', weed.uri, name, [])
  await peer('rest_lose_file', weed.uri, name, 'id = 8')
  is(await propose(page, 'roll-back-to-whole', {}, name), 'previewed', /Rows after: 9 /)
  is(await step(page, 'commit', name), 'committed')

  await peer('rest_lose_file', weed.uri, name, 'id = 0')
  is(await propose(page, 'repair', {}, name), 'previewed', /Rows lost: 3 [^]*Rows after: 6 /)
  onNextCommit(async () => { await peer('rest_append', weed.uri, name, [9]) })
  is(await step(page, 'commit', name), 'committed', /1 commit conflict[^]*Rows after: 7 /)
  assert.deepEqual(await peer('rest_current_ids', weed.uri, name), [3, 4, 5, 6, 7, 8, 9])
}))

test('a commit whose reply is lost is sent once, and looked for', () => inCatalog(async page => {
  await peer('rest', weed.uri, 'sales.lost', [])
  const fail = (request, response) => Boolean(response.writeHead(503, corsFor(request)).end())
  is(await propose(page, 'drop-partitions', { before: '2026-03-02' }, 'sales.lost'), 'previewed')
  onNextCommit(fail)
  is(await step(page, 'commit'), 'unknown')
  assert.equal((await readByBoth(page, 'sales.lost')).rows.length, 8)
  is(await propose(page, 'drop-partitions', { before: '2026-03-02' }, 'sales.lost'), 'previewed')
  onNextCommit((request, response) => () => fail(request, response))
  is(await step(page, 'commit'), 'committed', /The response to the commit was lost/)
  assert.deepEqual(Object.values((await readByBoth(page, 'sales.lost')).history), [6, 9, 8, 5])
}))
