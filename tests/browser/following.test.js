// PyIceberg commits to MinIO while the page follows.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { after, before, releaseTest } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { ENVIRONMENT, fixture, freePort, KEYS } from './support/process.js'
import { proxy, s3Error } from './support/proxy.js'
import { restCatalog } from './support/rest.js'
import { becomes, card, eventually, figures, goTo, launch, link, rows, settled, shows } from './support/site.js'
import { entry, keyOptions } from './support/tables.js'

let minio, browser, store, requests
before(async () => {
  [minio, browser] = await Promise.all([startMinio(), launch()])
  fixture('objects.py', minio.endpoint, 'bucket', 'lake')
  store = await proxy(minio.endpoint)
})
after(() => Promise.all([browser?.close(), minio?.stop(), store?.close()]))

/** Gives `work` a function that sends a script a line, and returns its next. */
async function withScript(path, args, work) {
  const script = spawn('python', [join(import.meta.dirname, path), ...args], { env: ENVIRONMENT, stdio: ['pipe', 'pipe', 'inherit'] })
  const [lines, exited] = [createInterface(script.stdout)[Symbol.asyncIterator](), once(script, 'exit')]
  try {
    return await work(async line => script.stdin.write(`${line}\n`) && (await lines.next()).value)
  } finally {
    script.kill()
    await exited
  }
}

const withWriter = (name, work) => withScript('../fixtures/writer.py', [minio.endpoint, KEYS.id, KEYS.secret, name], send => browser.visit('', page => {
  requests = []
  store.tamper = request => void (request.method === 'GET' && requests.push(request.url.split('?')[0]))
  return work(page, async line => JSON.parse(await send(line)))
}))

async function follow(page, location, options = keyOptions(store.url)) {
  await page.evaluate(async ([location, options]) => (await window.icesonde.open(location, options)).show(), [location, options])
  await page.getByRole('button', { name: 'Follow' }).click()
}

const rowCount = page => async () => (await figures(page.locator('.tiles')))['Live rows']
const polls = () => requests.filter(path => path.endsWith('version-hint.text')).length
const afterPolls = (number, from = polls()) => eventually(() => assert.ok(polls() >= from + number))
const pinned = page => page.locator('.pin summary .code').getAttribute('title')

async function pin(page, at) {
  await page.locator('.pin summary').click()
  await page.getByLabel('Snapshot id, branch, tag or time (UTC)').fill(at)
  await page.keyboard.press('Enter')
}

test('commits arrive in the views and in a live query, and a quiet poll is one request', () => withWriter('views', async (page, commit) => {
  await commit('append 10')
  await follow(page, 's3://lake/wh/db/views')
  await becomes(rowCount(page), '10')
  await settled(page)
  requests.length = 0
  await afterPolls(2)
  assert.equal(requests.length, polls())

  await commit('append 5')
  await becomes(rowCount(page), '15')
  await becomes(async () => (await rows(card(page, 'Commits'))).length, 2)
  assert.equal(requests.filter(path => /-m\d\.avro/.test(path)).length, 1)
  await shows(page.locator('.pace'), /a commit every/)

  await goTo(page, 'Query')
  await page.getByLabel('SQL', { exact: true }).fill('SELECT count(*) AS n FROM t')
  await page.getByRole('button', { name: 'Run', exact: true }).click()
  await becomes(() => rows(card(page, 'Result')), [{ n: '15' }])
  await commit('delete id < 3')
  await shows(card(page, 'Result'), /ran before the last commit/)
  await page.getByLabel('Run again on each commit').check()
  await becomes(() => rows(card(page, 'Result')), [{ n: '12' }])
  await commit('append 100')
  await becomes(() => rows(card(page, 'Result')), [{ n: '112' }])

  await goTo(page, 'Query over time')
  await page.getByRole('button', { name: 'Chart', exact: true }).click()
  await shows(card(page, 'Value over time'), /all 4 snapshots/)
  await commit('append 1')
  await shows(card(page, 'Values'), /113/)

  await goTo(page, 'Preview')
  await shows(card(page, 'Rows'), /113 rows/)
  for (const line of ['column note', 'partition side', 'append 2']) await commit(line)
  await shows(card(page, 'Rows'), /115 rows[^]*note/)
  await goTo(page, 'Overview')
  await becomes(async () => (await figures(page.locator('.tiles'))).Partitions, '3')
  await shows(card(page, 'Table'), /side/)
}))

test('a pinned snapshot stays, though its tag is moved or its time is overtaken, and says so when it expires', () => withWriter('pins', async (page, commit) => {
  await commit('append 10')
  let { snapshot } = await commit('tag checked')
  await follow(page, 's3://lake/wh/db/pins')
  for (const [at, count] of [['checked', 10], ['2999-01-01', 11]]) {
    await pin(page, at)
    await becomes(rowCount(page), String(count))
    await commit('append 1')
    const later = await commit('tag checked')
    await becomes(async () => (await rows(card(page, 'Commits'))).length, count - 8)
    await afterPolls(2)
    assert.deepEqual([await pinned(page), await rowCount(page)()], [snapshot, String(count)])
    snapshot = later.snapshot
  }
  await commit('expire')
  await shows(page.getByRole('alert'), /has no snapshot/)
  await page.getByRole('link', { name: 'Go to the current snapshot' }).click()
  await becomes(rowCount(page), '12')
}))

test('a hidden tab does not poll, and a failed poll is shown and tried again', () => withWriter('pauses', async (page, commit) => {
  await commit('append 10')
  await page.clock.install()
  await follow(page, 's3://lake/wh/db/pauses')
  await afterPolls(2)
  const hide = isHidden => page.evaluate(value => Object.defineProperty(document, 'hidden', { value, configurable: true }), isHidden)
  await hide(true)
  await commit('append 1')
  requests.length = 0
  await page.clock.runFor(60_000)
  await commit('append 1')
  assert.deepEqual(requests, [])

  const counting = store.tamper
  store.tamper = (_, response) => s3Error(response, 403, 'AccessDenied')
  await hide(false)
  await shows(page.locator('main'), /Later commits may be missing/)
  store.tamper = counting
  await page.clock.runFor(10_000)
  await becomes(rowCount(page), '12')
  assert.equal(await page.getByRole('alert').count(), 0)
}))

test("an ECS pointer and a REST catalog are followed, and one metadata file cannot be", () => withWriter('pointed', async (page, commit) => {
  const facts = { orders: {}, texts: {}, temporaryKeys: [{ ...KEYS, token: '' }] }
  const publish = ({ metadata, text }) => ([facts.orders.metadata, facts.texts.orders] = [metadata, text])
  publish(await commit('append 10'))
  const catalog = await restCatalog(facts, store.url)
  try {
    let count = 10
    for (const [location, options] of [['s3://lake/wh/db/pointed.table'], ['sales.orders', { uri: catalog.uri, warehouse: 'shop & co', token: 'fixed-token' }]]) {
      await follow(page, location, options)
      await becomes(rowCount(page), String(count))
      publish(await commit('append 1'))
      await becomes(rowCount(page), String(++count))
    }
    await follow(page, facts.orders.metadata)
    await shows(page.locator('main'), /cannot be followed/)
  } finally {
    await catalog.close()
  }
}))

releaseTest('the live demo opens on its stream, with the demo catalog beside it', async () => {
  const port = await freePort()
  await withScript('../../demo/scripts/live.py', ['--site', process.env.ICESONDE_SITE, '--no-browser', String(port)], send => browser.visit(link({}), async page => {
    await page.goto(/http\S+/.exec(await send(''))[0])
    await page.locator('.tiles').waitFor()
    await settled(page)
    const first = await pinned(page)
    await eventually(async () => assert.notEqual(await pinned(page), first))
    await entry(page, 'sales').click()
    await entry(page, 'sales.customers').click()
    await becomes(async () => (await figures(page.locator('.tiles'))).Partitions, '1')
    await shows(page.locator('h1'), /customers/)
  }))
})
