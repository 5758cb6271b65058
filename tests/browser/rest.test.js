// What a REST catalog may offer, against a server written from its description. The files are on MinIO.
import assert from 'node:assert/strict'
import { beforeEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { oneInFive, proxy, s3Error } from './support/proxy.js'
import { restCatalog, VIEW_SQL } from './support/rest.js'
import { becomes, card, fillForm, goTo, launch, link, shows } from './support/site.js'
import { entries, entry, exposed, keyOptions, read, readsTable, showsTable } from './support/tables.js'

let minio, browser, facts, catalog, store, options
before(async () => {
  minio = await startMinio('fill_catalogs.py')
  browser = await launch()
  facts = minio.facts
  store = await proxy(minio.endpoint)
  catalog = await restCatalog(facts, store.url)
  options = { uri: catalog.uri, warehouse: 'shop & co', token: 'fixed-token' }
})
beforeEach(() => {
  catalog.reset()
  store.tamper = undefined
})
after(() => Promise.all([browser?.close(), minio?.stop(), catalog?.close(), store?.close()]))

async function connect(page, fields) {
  await page.getByRole('button', { name: 'REST catalog' }).click()
  await fillForm(page, { 'Catalog URI': `${catalog.uri}/v1/ `, Warehouse: 'shop & co', ...fields })
}
/** A namespace's page leaves it to the tree to ask the catalog, where the catalog's own page reads every table. */
const AT_EMPTY_NAMESPACE = { Table: 'empty' }
const asked = end => catalog.requests.filter(({ path }) => path.endsWith(end))

test('paged and nested namespaces are browsed, with views, and the token goes only to the catalog', () => browser.visit('', async page => {
  const atStore = []
  store.tamper = request => void atStore.push(request.url + JSON.stringify(request.headers))
  await connect(page, { 'Bearer token': ' "Bearer fixed-token" ', ...AT_EMPTY_NAMESPACE })
  await becomes(() => entries(page), ['<b>x</b>', 'empty', 'sales', 'web'])
  await shows(card(page, 'empty'), /No tables/)
  assert.deepEqual(asked('/tables').filter(({ path }) => !path.endsWith('/empty/tables')), [])
  await entry(page, 'sales').click()
  await entry(page, 'sales.early').click()
  await becomes(() => card(page, 'sales.early').locator('pre').innerText(), VIEW_SQL)

  await entry(page, 'web').click()
  await entry(page, 'web.e.u é.clicks').click()
  await showsTable(page, facts.clicks)
  await page.locator('.traffic').click()
  await shows(page.getByRole('region', { name: 'Network' }), /snap-/)
  assert.doesNotMatch(await exposed(page), new RegExp(`fixed-token|X-Amz|${facts.temporaryKeys[0].id}|guess`))
  assert.ok(atStore.length > 3 && atStore.every(request => !request.includes('fixed-token')))

  await page.reload()
  await shows(page.getByRole('status'), /Enter the token/)
  await fillForm(page, { 'Bearer token': 'fixed-token' })
  await showsTable(page, facts.clicks)
}))

test('an earlier version of a table keeps the catalog\'s keys', () => browser.visit('', async page => {
  await connect(page, { 'Bearer token': 'fixed-token', Table: 'sales.orders' })
  await goTo(page, 'Metadata files')
  await page.evaluate(() => { location.hash += '&tab=log' })
  await page.getByRole('table').getByRole('link', { name: /00002-/ }).click()
  await showsTable(page, { summary: { recordCount: 30, dataFiles: 3 } })
  await page.getByRole('link', { name: 'Back to the later version' }).click()
  await showsTable(page, facts.orders)
}))

test('a query joins tables by their names in the catalog', () => browser.visit('', async page => {
  const sql = 'SELECT (SELECT sum(id) FROM web."e.u é".clicks), (SELECT count(*) FROM web."e.u é".clicks.snapshots), (SELECT sum(id) FROM sales.orders)'
  const { rows } = await page.evaluate(async ([options, sql]) => (await window.icesonde.open('sales.orders', options)).sql(sql), [options, sql])
  assert.deepEqual(rows, [[facts.clicks.sum, '3', facts.orders.sum]])
}))

test('OAuth2 gets a token, and another when it is refused or about to expire', () => browser.visit('', async page => {
  await page.clock.install()
  await connect(page, { 'Client credential': 'reader:p&ss:word', ...AT_EMPTY_NAMESPACE })
  await shows(card(page, 'empty'), /No tables/)
  await entry(page, 'sales').waitFor()
  assert.equal(catalog.issued, 1)
  catalog.tokens.clear()
  await entry(page, 'sales').click()
  await entry(page, 'sales.orders').waitFor()
  assert.equal(catalog.issued, 2)

  await page.clock.fastForward('55:00')
  await entry(page, 'web').click()
  await entry(page, 'web.e.u é.clicks').waitFor()
  assert.equal(catalog.issued, 3)
}))

test('a token that runs out is replaced without losing the tree', () => browser.visit('', async page => {
  await connect(page, { 'Bearer token': 'fixed-token', ...AT_EMPTY_NAMESPACE })
  await shows(card(page, 'empty'), /No tables/)
  await entry(page, 'sales').waitFor()
  catalog.tokens = new Set(['next-token'])
  await entry(page, 'sales').click()
  await page.getByRole('dialog').getByLabel('Bearer token').fill('next-token')
  await page.getByRole('button', { name: 'Continue' }).click()
  await entry(page, 'sales.orders').click()
  await showsTable(page, facts.orders)
}))

test('vended keys are asked for again when the store refuses them', () => browser.visit('', async page => {
  const [first] = catalog.vended = [...facts.temporaryKeys]
  store.tamper = (request, response) => request.url.includes('.parquet') && request.url.includes(first.id) && s3Error(response, 400, 'ExpiredToken')
  await readsTable(page, 'sales.orders', options, facts.orders)
  assert.equal(asked('/credentials').length, 1)
}))

test('remote signing reads a table, and the token is not sent to a signer on another host', () => browser.visit('', async page => {
  catalog.vended = []
  await readsTable(page, 'sales.orders', options, facts.orders)
  assert.ok(asked('/sign').length >= facts.orders.summary.dataFiles)

  browser.site.reset()
  catalog.config = { 'signer.uri': browser.site.url }
  assert.match(await read(page, 'sales.orders', options), /the catalog's token is sent only to the catalog/)
  assert.deepEqual(browser.site.requests.filter(({ path }) => path.includes('sign')), [])
}))

test('the user\'s own keys go only to the endpoint that they were entered for', () => browser.visit('', async page => {
  let reached = 0
  store.tamper = () => void reached++
  await readsTable(page, 'sales.orders', { ...options, ...keyOptions(minio.endpoint) }, facts.orders)
  assert.match(await read(page, 'sales.orders', { ...options, ...keyOptions('') }), /your keys were entered for Amazon S3/)
  assert.equal(reached, 0)
}))

test('a link cannot send the token, or what the catalog vends, elsewhere', () => browser.visit('', async page => {
  await connect(page, { 'Bearer token': 'fixed-token', Table: 'sales.orders' })
  await showsTable(page, facts.orders)
  browser.site.reset()
  const place = { open: 'sales.orders', uri: catalog.uri, warehouse: 'shop & co', auth: 'token' }
  const changes = [
    [{ uri: `${browser.site.url}/stolen` }, /Enter the token/],
    [{ endpoint: `${browser.site.url}/stolen`, auth: '' }, /if you trust this object store/],
    [{ 'oauth2-server-uri': `${browser.site.url}/stolen` }, /Enter the token/],
    [{ endpoint: `${browser.site.url}/stolen` }, /Enter the token/],
  ]
  for (const [change, question] of changes) {
    await page.evaluate(hash => { location.hash = hash }, link({ ...place, ...change }))
    await becomes(() => page.locator('input').evaluateAll(all => all.filter(one => one.value.includes('stolen')).map(one => one.id)),
      [{ uri: 'catalog-uri', endpoint: 'endpoint', 'oauth2-server-uri': 'token-server' }[Object.keys(change)[0]]])
    await shows(page.getByRole('status'), question)
    assert.equal(await page.getByLabel('Bearer token').inputValue(), '')
  }
  assert.deepEqual(browser.site.requests.filter(({ path }) => path.includes('stolen')), [])
}))

test('each refusal is named, and repeats no secret', () => browser.visit('', async page => {
  const cases = [
    ['sales.orders', { token: '' }, /requires authentication/],
    ['sales.orders', { token: 'wrong-token' }, /did not accept the credentials/],
    ['sales.orders', { token: '', credential: 'reader:wrong-secret' }, /Check the credential/],
    ['sales.orders', { warehouse: 'other' }, /no such warehouse[^]*Check the warehouse/],
    ['sales.Orders', {}, /sales\.Orders[^]*letter case/],
    ['sales.early', {}, /not a table/],
    ['sales.orders', { uri: minio.endpoint, token: '' }, /v1\/config/],
  ]
  for (const [name, wrong, message] of cases) {
    const said = await read(page, name, { ...options, ...wrong })
    assert.match(said, message)
    assert.doesNotMatch(said, /wrong-/)
  }
}))

test('with one request in five failing or cut short, the results are unchanged', t => browser.visit('', async page => {
  const [flaky, counts] = [await proxy(catalog.url), { failed: 0 }]
  t.after(flaky.close)
  flaky.tamper = oneInFive(counts)
  store.tamper = oneInFive(counts)
  for (const vended of [catalog.vended, []]) {
    catalog.vended = vended
    await readsTable(page, 'sales.orders', { uri: `${flaky.url}/api`, warehouse: 'shop & co', credential: 'reader:p&ss:word' }, facts.orders)
  }
  for (const [location, table] of [['s3://lake/wh/web/eu/clicks', facts.clicks], ['s3://lake/ecs/db/events.table', facts.released]]) {
    await readsTable(page, location, keyOptions(store.url), table)
  }
  assert.ok(counts.failed >= 20, `only ${counts.failed} failed`)
}))
