// Reading without keys: share bundles and the example signer, against MinIO.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { ENVIRONMENT, freePort, KEYS, scratch, start } from './support/process.js'
import { becomes, card, eventually, fillForm, goTo, launch, link, rows, settled, shows } from './support/site.js'
import { entries, entry, exposed, keyFields, read, readsTable, showsTable } from './support/tables.js'

const SCRIPT = join(import.meta.dirname, '../../examples/signer.py')
const env = { ...ENVIRONMENT, AWS_ACCESS_KEY_ID: KEYS.id, AWS_SECRET_ACCESS_KEY: KEYS.secret }
const folder = scratch()
let minio, browser, facts, storeArguments
before(async () => {
  minio = await startMinio('fill_catalogs.py')
  browser = await launch()
  facts = minio.facts
  storeArguments = ['--prefix', 's3://lake/wh', '--endpoint', minio.endpoint, '--region', 'us-east-1']
})
beforeEach(() => browser.site.reset())
after(() => Promise.all([browser?.close(), minio?.stop(), rmSync(folder, { recursive: true })]))

/** The text of a bundle that the page makes. */
const fromPage = (location, choices) => browser.visit('', async page => {
  await fillForm(page, { Location: location, ...keyFields(minio.endpoint) })
  await page.locator('.tiles').waitFor()
  await settled(page)
  if (choices.isEarlier) {
    await page.keyboard.press('ArrowLeft')
    await showsTable(page, { summary: { recordCount: 60, dataFiles: 6 } })
  }
  await goTo(page, 'Share')
  await shows(card(page, 'Share a bundle'), /grants access[^]*lowest and highest values/)
  await page.getByLabel('Snapshots covered').selectOption(choices.covers)
  await page.getByLabel('Contents').selectOption(choices.contents)
  await page.getByLabel('Expires after').selectOption('1 hour')
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: 'Create bundle' }).click()])
  await shows(page.locator('.made'), /The bundle expires at .* UTC, in (59 min|60 min|1 hour)/)
  await page.getByLabel('Expires after').selectOption('1 day')
  await page.locator('.made').waitFor({ state: 'detached' })
  return readFileSync(await download.path(), 'utf8')
})

function fromScript(...more) {
  const file = join(folder, 'bundle.json')
  execFileSync('python', [SCRIPT, 'bundle', facts.orders.metadata, file, ...storeArguments, ...more], { env, stdio: 'pipe' })
  return readFileSync(file, 'utf8')
}

const choose = (page, text, name = 'orders (1).json') =>
  page.getByLabel('Choose a file').setInputFiles({ name, mimeType: 'application/json', buffer: Buffer.from(text) })
function host(files) {
  browser.site.tamper = ({ path }) => path in files ? Buffer.from(files[path]) : undefined
  return `${browser.site.url}${Object.keys(files)[0]}`
}

test('a bundle of all history with data gives every view in a fresh profile', async () => {
  const text = await fromPage(facts.orders.metadata, { covers: 'all', contents: 'data' })
  assert.ok(!text.includes(KEYS.secret) && !text.includes(encodeURIComponent(KEYS.secret)))
  assert.deepEqual(Object.keys(JSON.parse(fromScript('--all-history', '--data')).urls).sort(), Object.keys(JSON.parse(text).urls).sort())
  await browser.visit('', async page => {
    await choose(page, text)
    await showsTable(page, facts.orders)
    await shows(page.locator('.bundle'), /the metadata and data of all history[^]*The bundle expires at/)
    for (const view of ['History', 'Files', 'Partitions', 'Schema', 'Preview', 'Metadata files']) {
      await goTo(page, view)
      await settled(page)
      assert.deepEqual(await page.getByRole('alert').allInnerTexts(), [], view)
    }
    await page.evaluate(() => { location.hash += '&tab=log' })
    await page.getByRole('table').getByRole('link', { name: /00002-/ }).click()
    await showsTable(page, { summary: { recordCount: 30, dataFiles: 3 } })
    assert.doesNotMatch(await exposed(page), /X-Amz/)
    await readsTable(page, host({ '/shared/orders.icesonde-bundle.json': text }), {}, facts.orders)
  })
})

test('a bundle of one snapshot\'s metadata opens at it by a link, and says what it lacks', async () => {
  const text = await fromPage('s3://lake/wh/sales/orders', { isEarlier: true, covers: 'one', contents: 'metadata' })
  assert.ok(!text.includes('.parquet'))
  const address = `${host({ '/shared/b': text })}?X-Amz-Signature=of-the-link`
  await browser.visit(link({ open: address }), async page => {
    await showsTable(page, { summary: { recordCount: 60, dataFiles: 6 } })
    assert.doesNotMatch(await exposed(page), /of-the-link/)
    await shows(page.locator('main'), /This metadata version is a guess/)
    await goTo(page, 'Preview')
    await shows(page.getByRole('alert'), new RegExp(`only the metadata of snapshot ${facts.orders.snapshots[1]}`))
    await goTo(page, 'Overview')
    await page.keyboard.press('ArrowRight')
    await shows(page.getByRole('alert'), /not in the bundle/)
  })
})

test('a bundle of an ECS table has the keys as Dell\'s writer spells them', async () => {
  const text = await fromPage('s3://lake/ecs/db/events.table', { covers: 'one', contents: 'data' })
  await browser.visit('', page => readsTable(page, host({ '/events.json': text }), {}, facts.released))
})

test('the script\'s bundle opens, and an expired bundle or URL says so', () => browser.visit('', async page => {
  await readsTable(page, host({ '/fresh.json': fromScript('--data') }), {}, facts.orders)
  const text = fromScript('--expires', '1')
  const url = JSON.parse(text).urls[facts.orders.metadata]
  await eventually(async () => assert.equal((await fetch(url)).status, 403))
  await choose(page, text)
  await shows(page.getByRole('alert'), /the bundle expired at \d{4}-[^]*new one/)
  await fillForm(page, { Location: url })
  await shows(page.getByRole('alert'), /the signed URL has expired[^]*Ask for a new presigned URL/)
  assert.doesNotMatch(page.url() + await page.getByRole('alert').innerText(), /X-Amz/)
  assert.throws(() => fromScript('--snapshot', '7'), /has no snapshot 7/)
  assert.throws(() => fromScript('--data', '--prefix', 's3://lake/wh/sales/orders/metadata'), /needs s3:.*\.parquet, but it is outside/)
}))

test('a site\'s signer opens its prefix with no keys, in batches, and nothing else', async t => {
  const signer = `http://127.0.0.1:${await freePort()}/`
  const command = () => ['python', SCRIPT, 'serve', ...storeArguments, '--origin', browser.site.url, '--port', new URL(signer).port]
  t.after((await start(command, { env, isReady: () => fetch(signer) })).stop)
  const sign = (requests, headers) => fetch(signer, { method: 'POST', headers, body: JSON.stringify({ version: 1, requests }) })
  const outside = ['s3://lake/private/salaries.csv', 's3://lake/wh/../private/salaries.csv', 's3://lake/wh2/x', 's3://other/wh/x']
  const { results } = await (await sign([...outside.map(get => ({ get })), { list: 's3://lake/' }, { list: 's3://lake/wh' }])).json()
  assert.deepEqual(results, Array(6).fill({ error: 'it is outside s3://lake/wh/' }))
  assert.equal((await sign([], { origin: 'http://127.0.0.1:1' })).status, 403)
  assert.equal((await sign(Array(101).fill({}))).status, 400)

  await browser.visit('', async page => assert.match(await read(page, facts.orders.metadata, { signer }), /not listed in this site's icesonde\.json/))
  host({ '/icesonde.json': JSON.stringify({ version: 1, connections: [{ name: 'Lake', location: 's3://lake/wh', settings: { signer } }] }) })
  await browser.visit('', async page => {
    const batches = []
    page.on('request', request => request.url() === signer && batches.push(request.postDataJSON().requests.length))
    await page.getByRole('button', { name: /^Lake/ }).click()
    await becomes(() => entries(page), ['sales', 'web'])
    await entry(page, 'sales').click()
    await entry(page, 'sales.orders').click()
    await showsTable(page, facts.orders)
    await goTo(page, 'Preview')
    await becomes(async () => (await rows(page.locator('main'))).length > 10, true)
    assert.ok(Math.max(...batches) > 1)
    await readsTable(page, 's3://lake/wh/web/eu/clicks', { signer }, facts.clicks)
    assert.match(await read(page, 's3://lake/ecs/db/events.table', { signer }), /the signer refused to sign the request: it is outside/)
  })
})
