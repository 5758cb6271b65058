// Each action is stopped at each of its requests in turn.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { after, before } from './support/hooks.js'
import { apply, catalogLink, enterKeys, is, propose, scanned, startLake, step, tour, turnOn, writing } from './support/lake.js'
import { s3Error } from './support/proxy.js'
import { launch } from './support/site.js'
import { keyOptions } from './support/tables.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const refuse = response => s3Error(response, 403, 'AccessDenied')
/** What befalls the chosen request, and whether any later one gets through. */
const FAULTS = {
  'refused': [refuse, true],
  'not delivered': [response => response.writeHead(502).end(), true],
  'reply lost': [response => () => Boolean(s3Error(response, 504, 'GatewayTimeout')), true],
  'cut off after it': [response => () => Boolean(s3Error(response, 504, 'GatewayTimeout')), false],
}

/** Without what differs between two runs of one change. */
async function state(warehouse) {
  const all = {}
  for (const key of (await lake.keys(`${warehouse}/`)).filter(key => /\.(table|namespace)$/.test(key))) {
    if (key.endsWith('.namespace')) all[key] = true
    else {
      const { snapshots, schemas, refs, properties, 'default-spec-id': spec } = await lake.metadata(key.slice(0, -6))
      const place = id => snapshots.findIndex(one => one['snapshot-id'] === id)
      all[key] = { summaries: snapshots.map(one => one.summary), schemas, refs: Object.entries(refs).map(([name, ref]) => [name, place(ref['snapshot-id'])]), properties, spec }
    }
  }
  return JSON.stringify(all)
}

/** Each retained snapshot's number of rows, under each name. */
async function scans(page, warehouse) {
  const all = []
  for (const key of (await lake.keys(`${warehouse}/`)).filter(key => key.endsWith('.table'))) {
    const snapshots = (await lake.metadata(key.slice(0, -6))).snapshots.map(one => one['snapshot-id'])
    all.push(Object.values((await scanned(page, `s3://lake/${key}`, keyOptions(lake.minio.endpoint), snapshots)).history))
  }
  return all
}

/** Runs `work` with a fault at its request number `chosen`, and gives its result and how many requests came. */
async function withFault(chosen, [befall, goesOn], work) {
  let seen = 0
  lake.front.tamper = (request, response) => {
    if (request.method === 'OPTIONS') return
    const place = seen++
    return place === chosen ? befall(response) : place > chosen && !goesOn && refuse(response)
  }
  try {
    return await work(() => seen)
  } finally {
    lake.front.tamper = undefined
  }
}

/** The change is left committed. A rename takes several requests, so `between` may accept a state that is neither end. */
async function interrupt(page, warehouse, change, between) {
  const [restore, ends, requests] = [await lake.keep(`${warehouse}/`), new Map(), []]
  const before = await state(warehouse)
  ends.set(before, await scans(page, warehouse))
  is(await propose(page, ...change), 'previewed')
  lake.front.tamper = request => { if (request.method !== 'OPTIONS') requests.push(request.method) }
  is(await step(page, 'commit'), 'committed')
  const after = await state(warehouse)
  ends.set(after, await scans(page, warehouse))
  assert.equal(ends.size, 2)

  const outcomes = new Set()
  for (const chosen of requests.keys()) {
    for (const [name, fault] of Object.entries(FAULTS)) {
      await restore()
      is(await propose(page, ...change), 'previewed')
      const stage = await withFault(chosen, fault, () => step(page, 'commit'))
      const [now, context] = [await state(warehouse), `${change[0]}, ${name} at ${chosen}: ${stage.text}`]
      outcomes.add(stage.state)
      if (!ends.has(now)) {
        assert.notEqual(stage.state, 'committed', context)
        assert.ok(between?.(JSON.parse(now), JSON.parse(before)), context)
        assert.match(stage.text, /again/, context)
        await apply(page, ...change)
        assert.equal(await state(warehouse), after, context)
        continue
      }
      if (stage.state !== 'unknown') assert.equal(now, stage.state === 'committed' ? after : before, context)
      else assert.equal((await step(page, 'lookAgain')).state, now === after ? 'committed' : 'unknown', context)
      // Until the first write, nothing can have changed.
      if (chosen >= requests.findIndex(method => method !== 'GET')) assert.deepEqual(await scans(page, warehouse), ends.get(now), context)
    }
  }
  assert.deepEqual(['committed', 'failed', 'unknown'].filter(one => !outcomes.has(one)), [])
  await restore()
  await apply(page, ...change)
}

/** The store has passed its test, so a commit's requests are the same each time. */
const proven = (warehouse, work) => writing(browser, lake.front.url, warehouse, async page => {
  await apply(page, 'create-namespace', { name: 'proof' })
  return work(page)
})

test('a table is wholly before or wholly after each action, wherever that is stopped', async () => {
  await lake.peer('make', 'tables/db/t', 2)
  await proven('tables', async page => {
    for (const [action, values] of tour((await lake.metadata('tables/db/t')).snapshots[0]['snapshot-id'], 2)) await interrupt(page, 'tables', [action, values, 'db.t'])
  })
})

test('so is one that gets new files, and no file that it needs is deleted', async () => {
  await lake.put('in/two.csv', 'id\n1\n2')
  await proven('filled', async page => {
    await interrupt(page, 'filled', ['import-table', { name: 't', source: 's3://lake/in/two.csv' }])
    await interrupt(page, 'filled', ['update', { set: 'id = 3', where: 'id = 2' }, 't'])
  })
})

test('so is a catalog, but that a rename may leave both names, and can then be finished', async () => {
  const file = await lake.peer('make', 'names/db/t', 2)
  const isWhole = (now, before) => {
    const tables = all => new Set(Object.values(all).filter(one => one !== true).map(one => JSON.stringify(one)))
    assert.deepEqual(tables(now), tables(before))
    return true
  }
  await proven('names', async page => {
    await interrupt(page, 'names', ['rename-table', { to: 'u' }, 'db.t'], isWhole)
    await interrupt(page, 'names', ['rename-namespace', { name: 'db', to: 'shop' }], isWhole)
    await interrupt(page, 'names', ['drop-table', {}, 'shop.u'])
    await interrupt(page, 'names', ['drop-namespace', { name: 'shop' }])
    await interrupt(page, 'names', ['create-namespace', { name: 'new' }])
    await interrupt(page, 'names', ['create-table', { name: 'new.a', columns: 'id long' }])
    await interrupt(page, 'names', ['register-table', { name: 'new.b', metadata: file }])
  })
})

test('deleting files harms no snapshot wherever it is stopped, and can be finished', async () => {
  await lake.peer('make', 'deleting/db/t', 2)
  await proven('deleting', async page => {
    const restore = await lake.keep('deleting/')
    for (let chosen = 0, seen = 1; chosen < seen; chosen++) {
      await restore()
      await apply(page, 'expire-snapshots', { age: '0s' }, 'db.t')
      seen = await withFault(chosen, [refuse, false], count => step(page, 'deleteFiles', 'db.t').then(count))
      assert.deepEqual(await scans(page, 'deleting'), [[8]])
      await step(page, 'deleteFiles', 'db.t')
      assert.equal((await lake.keys('deleting/db/t/data/')).length, 3)
    }
  })
})

test('a tab that is closed at any request of a first commit leaves the table before or after', async () => {
  await lake.peer('make', 'closed/db/t', 2)
  const [restore, before, counts] = [await lake.keep('closed/'), await lake.location('closed/db/t'), new Set()]
  await browser.visit('', async reader => {
    for (let chosen = 0, isDone = false; !isDone; chosen++) {
      await restore()
      const page = await reader.context().newPage()
      await page.goto(`${browser.site.url}/${catalogLink(lake.front.url, 'closed')}`)
      await enterKeys(page, lake.front.url)
      await turnOn(page)
      is(await propose(page, 'drop-partitions', { before: '2026-03-02' }, 'db.t'), 'previewed')
      const closing = () => () => page.close().then(() => true)
      isDone = await withFault(chosen, [closing, false], () => step(page, 'commit').then(stage => stage.state === 'committed', () => false))
      await page.close()
      const isAfter = await lake.location('closed/db/t') !== before
      assert.deepEqual(await scans(reader, 'closed'), [[6, 9, 8, ...isAfter ? [5] : []]])
      counts.add(`${isAfter} ${isDone}`)
    }
  })
  assert.deepEqual([...counts], ['false false', 'true false', 'true true'])
})
