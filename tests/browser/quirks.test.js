// What real stores and catalogs do differently, imitated before MinIO, which checks each signature.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { apply, is, propose, turnOn, writing } from './support/lake.js'
import { startMinio } from './support/minio.js'
import { corsFor, listen, proxy, s3Error } from './support/proxy.js'
import { ENDPOINTS, failure, restCatalog, signedHeaders } from './support/rest.js'
import { becomes, fillForm, goTo, launch, link, rows, shows } from './support/site.js'
import { entries, entry, keyFields, keyOptions, read, readsTable, showsTable } from './support/tables.js'

const ORDERS = 's3://lake/wh/sales/orders'
const DELEGATION = 'x-iceberg-access-delegation'

let minio, browser, facts, catalog, store, options
before(async () => {
  [minio, browser] = await Promise.all([startMinio('fill_catalogs.py'), launch()])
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
  await fillForm(page, { 'Catalog URI': catalog.uri, Warehouse: 'shop & co', 'Bearer token': 'fixed-token', ...fields })
}
const isPresigned = request => request.method !== 'OPTIONS' && request.url.includes('X-Amz-Signature')
const refusePresigned = (request, response) => isPresigned(request) && s3Error(response, 403, 'AccessDenied')
const loads = () => catalog.requests.filter(({ path }) => /tables\/\w+$/.test(path)).map(({ headers }) => headers[DELEGATION])
const actions = page => page.getByRole('navigation', { name: 'Actions' }).getByRole('link').allInnerTexts()

/** The store's CORS is then exactly this rule, with no wildcard, as on R2. */
const underRule = ({ AllowedOrigins, AllowedMethods, AllowedHeaders, ExposeHeaders }) => (request, response) => {
  const cors = { 'access-control-allow-origin': AllowedOrigins[0], 'access-control-expose-headers': ExposeHeaders.join() }
  if (request.method !== 'OPTIONS') return refusePresigned(request, response) || (reply => void Object.assign(reply.headers, cors))
  const headers = AllowedHeaders.filter(name => !name.includes('*')).join()
  return response.writeHead(200, { ...cors, 'access-control-allow-methods': AllowedMethods.join(), 'access-control-allow-headers': headers }).end()
}
const documentedRules = () => [...readFileSync(join(import.meta.dirname, '../../docs/connecting.md'), 'utf8').matchAll(/```json\n(\[\{\n {2}"AllowedOrigins.*?)```/gs)]
  .map(([, text]) => JSON.parse(text.replace('http://127.0.0.1:8080', browser.site.url))[0])

test('a policy that limits a signature\'s age to a minute lets presigned URLs through', () => browser.visit('', async page => {
  store.tamper = (request, response) => {
    const signed = new URL(request.url, store.url).searchParams.get('X-Amz-Date')?.replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:')
    return !(Date.now() - Date.parse(signed) < 60_000) && s3Error(response, 403, 'AccessDenied')
  }
  await readsTable(page, ORDERS, keyOptions(store.url), facts.orders)
}))

test('a bucket that refuses presigned URLs is signed for in headers, under the CORS rule that the page offers', () => browser.visit('', async page => {
  store.tamper = () => reply => void delete reply.headers['access-control-allow-origin']
  await fillForm(page, { Location: ORDERS, ...keyFields(store.url, facts.temporaryKeys[0]) })
  const [rule] = JSON.parse(await page.getByRole('alert').locator('pre').innerText())
  assert.deepEqual(rule, documentedRules()[0])

  let presigned = 0
  store.tamper = (request, response) => {
    presigned += isPresigned(request)
    return underRule(rule)(request, response)
  }
  await fillForm(page, {})
  await showsTable(page, facts.orders)
  await goTo(page, 'Preview')
  await becomes(async () => (await rows(page.locator('main'))).length > 10, true)
  assert.ok(presigned <= 2, `${presigned} presigned URLs were sent`)

  await goTo(page, 'Share')
  await page.getByRole('button', { name: 'Create bundle' }).click()
  await shows(page.getByRole('alert'), /refuses presigned URLs/)
}))

test('vended keys sign in headers too', () => browser.visit('', async page => {
  store.tamper = refusePresigned
  await readsTable(page, 'sales.orders', options, facts.orders)
}))

test('a commit is signed in headers under the documented CORS rule for writing', () => {
  store.tamper = underRule(documentedRules()[1])
  return writing(browser, store.url, 'made', async page => {
    await apply(page, 'import-table', { name: 't', query: "SELECT value AS id, 'é+' AS note FROM generate_series(1, 6)", partitioning: 'note' })
    await apply(page, 'delete', { where: 'id = 6' }, 't')
    assert.equal((await read(page, 's3://lake/made/t.table', keyOptions(minio.endpoint))).sum, '15')
  })
})

test('a requester-pays bucket opens once the user agrees to pay, and no link agrees for them', () => browser.visit('', async page => {
  const pays = request => request.url.includes('x-amz-request-payer=requester') || /SignedHeaders=\S*x-amz-request-payer/.test(request.headers.authorization)
  store.tamper = (request, response) => request.method !== 'OPTIONS' && !pays(request) && s3Error(response, 403, 'AccessDenied')
  await fillForm(page, { Location: facts.orders.metadata, ...keyFields(store.url) })
  await shows(page.getByRole('alert'), /Access denied/)
  await page.evaluate(() => { location.hash += '&s3.requester-pays=true' })
  await shows(page.getByRole('status'), /Enter the keys/)
  await becomes(() => page.getByLabel('S3 request billing').inputValue(), 'true')
  await fillForm(page, keyFields(store.url))
  await showsTable(page, facts.orders)

  const wantsPayment = store.tamper
  store.tamper = (request, response) => wantsPayment(request, response) || refusePresigned(request, response)
  await readsTable(page, ORDERS, { ...keyOptions(store.url), 'fs.s3a.requester.pays.enabled': 'true' }, facts.orders)
}))

test('vended keys are renewed when the store hides their expiry from the page, as R2 does', () => browser.visit('', async page => {
  const [first] = catalog.vended = [...facts.temporaryKeys]
  store.tamper = (request, response) => request.url.includes('-m0.avro') && request.url.includes(first.id) && response.writeHead(403).end()
  await readsTable(page, 'sales.orders', options, facts.orders)
}))

test('a catalog that takes one kind of delegation, as Gravitino does, is asked for that from then on', () => browser.visit('', async page => {
  catalog.quirk = request => request.headers[DELEGATION]?.includes(',') && failure(400, 'X-Iceberg-Access-Delegation is illegal')
  await connect(page, { Table: 'sales.orders' })
  await showsTable(page, facts.orders)
  await entry(page, 'web').click()
  await entry(page, 'web.e.u é.clicks').click()
  await showsTable(page, facts.clicks)
  assert.deepEqual(loads(), ['vended-credentials,remote-signing', 'vended-credentials', 'vended-credentials'])
}))

test('a catalog that refuses any delegation still gives the metadata, and the page says to bring keys', async () => {
  for (const status of [400, 403, 406]) {
    catalog.quirk = request => request.headers[DELEGATION] && failure(status, 'Unsupported access delegation mode')
    await browser.visit('', async page => {
      await connect(page, { Table: 'sales.orders' })
      await shows(page.getByRole('alert').first(), /no access to its files.*Unsupported access delegation mode[^]*Enter your own keys/)
      await goTo(page, 'History')
      await becomes(async () => (await rows(page.locator('main'))).length, facts.orders.snapshots.length)
    })
  }
})

test('a CORS rule that lacks the delegation header costs only the delegation, and one that lacks Authorization is named', () => browser.visit('', async page => {
  const allowing = headers => request => ({ ...corsFor(request), 'access-control-allow-headers': headers })
  catalog.cors = allowing('Authorization,Content-Type')
  await page.evaluate(options => window.icesonde.open('sales.orders', options), options)
  assert.deepEqual(loads(), [undefined])

  // These are Gravitino's defaults.
  catalog.cors = allowing('X-Requested-With,Content-Type,Accept,Origin')
  assert.match(await read(page, 'sales.orders', { ...options, warehouse: 'another' }), /allow the headers Authorization/)
}))

test('a role that may list tables, but neither views nor deeper namespaces, sees its tables', () => browser.visit('', async page => {
  catalog.quirk = (_, url) => (url.pathname.endsWith('/views') || url.searchParams.has('parent')) && failure(403, 'Principal is not authorized')
  await connect(page, {})
  await entry(page, 'sales').click()
  await becomes(() => entries(page), ['<b>x</b>', 'empty', 'sales', 'orders', 'web'])
}))

test('a token server that takes no credential from a page, as Okta does, is named as the cause', async t => {
  let cors = corsFor
  const description = 'Browser requests to the token endpoint must use Proof Key for Code Exchange.'
  const okta = await listen((request, response) => response.writeHead(401, cors(request)).end(JSON.stringify({ error: 'invalid_client', error_description: description })))
  t.after(okta.close)
  await browser.visit('', async page => {
    const settings = { ...options, token: '', credential: 'reader:secret', 'oauth2-server-uri': okta.url }
    assert.match(await read(page, 'sales.orders', settings), /accepts no client credential from a web page.*launcher/)
    cors = () => ({})
    assert.match(await read(page, 'sales.orders', settings), /accept no client credential from a web page.*launcher/)
  })
})

test('a signer\'s address that has expired is replaced, and its refusal to sign a listing is named', () => browser.visit('', async page => {
  const useSigner = number => Object.assign(catalog, { vended: [], config: { 's3.signer.endpoint': `sign/${number}` } })
  catalog.quirk = (_, url, body) => {
    if (!url.pathname.startsWith('/api/sign/')) return
    const { uri } = JSON.parse(body)
    if (!url.pathname.endsWith(catalog.config['s3.signer.endpoint']) || uri.includes('list-type')) return failure(400, 'Invalid signature')
    return [200, { uri, headers: signedHeaders(uri) }]
  }
  useSigner(1)
  await connect(page, { Table: 'sales.orders' })
  await showsTable(page, facts.orders)
  useSigner(2)
  await goTo(page, 'Preview')
  await becomes(async () => (await rows(page.locator('main'))).length > 10, true)

  await goTo(page, 'Storage')
  await shows(page.locator('main'), /but not for a listing[^]*credentials that allow listing/)
}))

test('Nessie\'s one snapshot is explained, and changes to history are not offered', () => browser.visit('', async page => {
  Object.assign(catalog, { overrides: { 'nessie.is-nessie-catalog': 'true' }, endpoints: undefined })
  await connect(page, { Table: 'sales.orders' })
  await page.getByText('Nessie exposes only one snapshot of a table.').waitFor()
  await goTo(page, 'Change')
  await turnOn(page)
  assert.deepEqual((await actions(page)).filter(title => /roll back|tag|branch|expire|orphan|add a column/i.test(title)), ['Add a column'])
  is(await propose(page, 'create-tag', { name: 'audit' }, 'sales.orders'), 'refused', /Nessie keeps history/)
}))

test('a catalog is offered only the changes that its endpoints announce', async () => {
  await browser.visit('', async page => {
    await connect(page, { Table: 'sales.orders' })
    await goTo(page, 'Change')
    await shows(page.locator('main'), /advertises no endpoints for writing[^]*Get the SQL/)
  })

  catalog.endpoints = [...ENDPOINTS, 'POST /v1/{prefix}/namespaces', 'DELETE /v1/{prefix}/namespaces/{namespace}']
  await browser.visit('', async page => {
    await connect(page, {})
    await turnOn(page)
    assert.deepEqual(await actions(page), ['Create a namespace', 'Drop a namespace'])
    catalog.quirk = (_, url) => {
      if (url.pathname.endsWith('/namespaces/sales')) return [200, { properties: {} }]
      if (url.pathname.includes('/moved')) return failure(404, 'no such namespace')
      return url.pathname.endsWith('/views') && [200, { identifiers: [] }]
    }
    is(await propose(page, 'rename-namespace', { name: 'sales', to: 'moved' }), 'refused', /cannot rename a table/)
    assert.deepEqual(catalog.requests.filter(({ method }) => method !== 'GET'), [])
  })
})

test('a table of format version 4 shows its history and schemas, and only its manifests are refused', async () => {
  const text = facts.texts.orders.replace('"format-version":2', '"format-version":4').replace(/"location":"[^"]*",/, '').replaceAll(`${ORDERS}/`, '')
  browser.site.tamper = ({ path }) => path.endsWith('/t/metadata/v9.metadata.json') ? Buffer.from(text) : undefined
  await browser.visit(link({ open: `${browser.site.url}/t/metadata/v9.metadata.json`, view: 'history' }), async page => {
    await becomes(async () => (await rows(page.locator('main'))).length, facts.orders.snapshots.length)
    await shows(page.locator('.notice.warning').first(), /format version 4[^]*\/t\/metadata\/snap-[^]*History, schemas/)
    await goTo(page, 'Storage')
    await shows(page.locator('main'), /format version 4/)
    assert.doesNotMatch(await page.locator('main').innerText(), /Try again|Retry reading snapshots|Read all of the snapshot's manifests|Live files\s+0 B/)
    await goTo(page, 'Schema')
    await shows(page.locator('main'), /hour/)
    assert.match(await read(page, `${browser.site.url}/t/metadata/v9.metadata.json`), /format version 4/)
  })
  assert.deepEqual(browser.site.requests.filter(({ path }) => path.endsWith('.avro')), [])
  browser.site.reset()
})
