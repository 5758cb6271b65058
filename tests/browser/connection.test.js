// Telling failures apart, and getting past those that can be. Faults that MinIO does not have come from a proxy.
import assert from 'node:assert/strict'
import { beforeEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { startExampleNginx } from './support/nginx.js'
import { freePort } from './support/process.js'
import { proxy, s3Error } from './support/proxy.js'
import { signedHeaders } from './support/rest.js'
import { serve } from './support/server.js'
import { restCatalog } from './support/rest.js'
import { becomes, DEMO, fillForm, goTo, launch, link, rows, shows } from './support/site.js'
import { exposed, keyFields, keyOptions, read, readsTable, showsTable } from './support/tables.js'

let minio, closed, browser, facts, store
before(async () => {
  minio = await startMinio('fill_catalogs.py', { MINIO_BROWSER: 'on', MINIO_REGION: 'us-east-1' })
  closed = await startMinio('fill_catalogs.py', { MINIO_API_CORS_ALLOW_ORIGIN: 'http://127.0.0.1:1' })
  browser = await launch()
  facts = minio.facts
  store = await proxy(minio.endpoint)
})
beforeEach(() => { store.tamper = undefined })
after(() => Promise.all([browser?.close(), minio?.stop(), closed?.stop(), store?.close()]))

async function check(page, fields) {
  await fillForm(page, { Location: facts.orders.metadata, Region: '', ...keyFields(minio.endpoint), ...fields }, 'Check connection')
  await page.locator('.findings').waitFor()
  const found = await page.locator('.findings li:not(.good)').allInnerTexts()
  assert.doesNotMatch(found.join(), /testkey|test\/secret|wrong-|X-Amz/)
  return found.join('\n')
}

async function keysWith(policy) {
  const body = new URLSearchParams({ Action: 'AssumeRole', Version: '2011-06-15', Policy: policy }).toString()
  const headers = { ...signedHeaders(minio.endpoint, { method: 'POST', service: 'sts', body }), 'content-type': 'application/x-www-form-urlencoded' }
  const reply = await (await fetch(minio.endpoint, { method: 'POST', headers, body })).text()
  const [id, secret, token] = ['AccessKeyId', 'SecretAccessKey', 'SessionToken'].map(name => new RegExp(`<${name}>(.*)</${name}>`).exec(reply)[1])
  return { id, secret, token }
}

test('the check passes a good connection, and tells real failures apart', t => browser.visit('', async page => {
  const untrusted = await proxy(minio.endpoint, { isSecure: true })
  t.after(untrusted.close)
  assert.equal(await check(page, {}), '')
  assert.deepEqual(await page.locator('.findings li > strong').allInnerTexts(), ['Storage', 'Listing', 'Ranges', 'Content-Range', 'ETag', 'Clock'])
  const cases = [
    [{ Endpoint: `127.0.0.1:${await freePort()}` }, /No response: nothing answers at/],
    [{ Endpoint: closed.endpoint }, new RegExp(`Blocked by CORS[^]*"AllowedOrigins": \\["${browser.site.url}"\\]`)],
    [{ Endpoint: `127.0.0.1:${minio.consolePort}` }, /web console, not the S3 API[^]*port 9000/],
    [{ Endpoint: `https://127.0.0.1:${minio.port}` }, /uses plain HTTP[^]*http:\/\//],
    [{ Endpoint: untrusted.url }, /certificate/],
    [{ 'Access key id': 'wrong-key' }, /Wrong key or token: the object store does not recognise this access key/],
    [{ 'Secret access key': 'wrong-secret' }, /the signature is wrong/],
    [{ Region: 'eu-west-1' }, /Wrong region[^]*Enter us-east-1/],
    [{ Location: 's3://nowhere/db/t' }, /No such bucket/],
    [{ Location: 's3://lake/wh/nope' }, /^×\s+Location\s+Not found/],
    [{ 'Access key id': facts.temporaryKeys[0].id, 'Secret access key': facts.temporaryKeys[0].secret }, /session token is missing/],
  ]
  for (const [wrong, message] of cases) assert.match(await check(page, wrong), message)
}))

test('the check names faults that only a proxy can show', () => browser.visit('', async page => {
  const hiding = (_, response) => {
    const writeHead = response.writeHead.bind(response)
    response.writeHead = (status, headers) => writeHead(status, { ...headers, 'access-control-expose-headers': 'Content-Range' })
  }
  const cases = [
    [(_, response) => s3Error(response, 403, 'InvalidObjectState'), /Archived[^]*Restore the object/],
    [(_, response) => s3Error(response, 403, 'AccessDenied', 'User is not authorized to perform: kms:Decrypt'), /KMS key[^]*kms:Decrypt/],
    [(_, response) => s3Error(response, 403, 'RequestTimeTooSkewed'), /The clock is wrong/],
    [request => void delete request.headers.range, /ignores range requests/],
    [hiding, /ETag is hidden/],
  ]
  for (const [tamper, message] of cases) {
    store.tamper = tamper
    assert.match(await check(page, { Endpoint: store.url }), message)
  }
}))

test('a page served over HTTPS names mixed content and the local-network prompt', async t => {
  const secure = await proxy(browser.site.url, { isSecure: true })
  const outside = await launch(undefined, [`--ip-address-space-overrides=127.0.0.1:${secure.port}=public`])
  t.after(() => Promise.all([outside.close(), secure.close()]))
  await outside.visit('', async page => {
    await page.goto(`https://site.store.test:${secure.port}/`)
    assert.match(await check(page, { Endpoint: `http://store.test:${minio.port}` }), /Mixed content/)
    assert.match(await check(page, {}), /Local network blocked[^]*Choose Allow/)
  }, { ignoreHTTPSErrors: true, permissions: [] })
})

test('a wrong clock is corrected by the store\'s, and reported', async () => {
  for (const [hours, way] of [[-3, 'behind'], [3, 'ahead of']]) {
    await browser.visit('', async page => {
      await page.clock.setSystemTime(Date.now() + hours * 3_600_000)
      assert.match(await check(page, {}), new RegExp(`this computer is 180 minutes ${way} the object store`))
      await readsTable(page, 's3://lake/wh/sales/orders', keyOptions(minio.endpoint), facts.orders)
    })
  }
})

test('the policy that the page offers for a missing list permission is enough, and no more', () => browser.visit('', async page => {
  const getOnly = { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: 's3:GetObject', Resource: 'arn:aws:s3:::lake/wh/*' }] }
  const keys = await keysWith(JSON.stringify(getOnly))
  await readsTable(page, facts.orders.metadata, keyOptions(minio.endpoint, keys), facts.orders)
  await fillForm(page, { Location: 's3://lake/wh/sales/orders', ...keyFields(minio.endpoint, keys) })
  await shows(page.getByRole('alert'), /No list permission/)
  const offered = keyOptions(minio.endpoint, await keysWith(await page.locator('.snippet pre').innerText()))
  await readsTable(page, 's3://lake/wh/sales/orders', offered, facts.orders)
  assert.match(await read(page, facts.clicks.metadata, offered), /Access denied/)
}))

test('when temporary keys run out, new ones go on in the same view', () => browser.visit('', async page => {
  const [first, second] = facts.temporaryKeys
  await fillForm(page, { Location: facts.orders.metadata, ...keyFields(store.url, first) })
  await showsTable(page, facts.orders)
  store.tamper = (request, response) => request.url.includes(first.id) && s3Error(response, 400, 'ExpiredToken')
  await goTo(page, 'Preview')
  const [dialog, address] = [page.getByRole('dialog', { name: 'New keys are needed' }), page.url()]
  await dialog.getByRole('button', { name: 'Not now' }).click()
  await page.getByRole('button', { name: /reading is paused/ }).click()
  await fillForm(page, { 'Access key id': 'mistyped', 'Secret access key': 'mistyped' }, 'Continue')
  await shows(dialog, /does not recognise this access key/)
  const lines = `export AWS_ACCESS_KEY_ID=${second.id}\nexport AWS_SECRET_ACCESS_KEY=${second.secret}\nexport AWS_SESSION_TOKEN=${second.token}`
  await fillForm(page, { 'Or paste the keys': lines }, 'Continue')
  await shows(page.locator('.grid .total'), /^90 rows/)
  assert.equal(page.url(), address)
  assert.equal(await dialog.count(), 0)
}))

test('a path on another host is fetched only once the user agrees, and with no signature', async t => {
  const other = await serve(DEMO)
  t.after(other.close)
  const list = /"manifest-list":"(s3:[^"]*)"(?!.*"manifest-list")/.exec(facts.texts.orders)[1]
  const listUrl = `${minio.endpoint}/${list.slice(5)}`
  const bytes = Buffer.from(await (await fetch(listUrl, { headers: signedHeaders(listUrl) })).arrayBuffer())
  other.tamper = () => bytes
  const [name, body] = ['lake/wh/sales/orders/metadata/elsewhere.metadata.json', facts.texts.orders.replace(list, `${other.url}/list.avro`)]
  await fetch(`${minio.endpoint}/${name}`, { method: 'PUT', body, headers: signedHeaders(`${minio.endpoint}/${name}`, { method: 'PUT', body }) })

  await browser.visit('', async page => {
    assert.match(await read(page, `s3://${name}`, keyOptions(minio.endpoint)), /On another host/)
    await fillForm(page, { Location: `s3://${name}`, ...keyFields(minio.endpoint) })
    await page.getByRole('button', { name: 'Deny' }).click()
    await shows(page.getByRole('alert'), /not allowed Icesonde to read/)
    assert.deepEqual(other.requests, [])

    const urls = []
    page.on('request', request => request.url().startsWith(other.url) && urls.push(request.url()))
    await page.getByRole('link', { name: 'Open…' }).click()
    await fillForm(page, {})
    await page.getByRole('button', { name: 'Allow for this table' }).click()
    await showsTable(page, facts.orders)
    assert.deepEqual(urls, [`${other.url}/list.avro`])
    await readsTable(page, `s3://${name}`, { ...keyOptions(minio.endpoint), 'allowed-origins': other.url }, facts.orders)
  })
})

test('the network panel lists each request, with no signature', () => browser.visit('', async page => {
  let sent = 0
  store.tamper = (_, response) => sent++ === 1 && s3Error(response, 503, 'SlowDown')
  await fillForm(page, { Location: facts.orders.metadata, ...keyFields(store.url, facts.temporaryKeys[0]) })
  await showsTable(page, facts.orders)
  await page.locator('.traffic').click()
  const panel = page.getByRole('region', { name: 'Network' })
  await becomes(() => panel.locator('tbody tr').count(), sent)
  await panel.getByLabel('Only failures').check()
  await shows(panel.locator('tbody'), /^\S+\sGET\s\S+snap-\S+\.avro\s+503\s[^\n]*$/)
  await panel.getByRole('button', { name: 'Copy' }).click()
  await shows(panel, /Copied/)
  const copied = await page.evaluate(() => navigator.clipboard.readText())
  assert.equal(copied.trimEnd().split('\n').length, sent + 1)
  assert.doesNotMatch(copied + await exposed(page), new RegExp(`X-Amz|${facts.temporaryKeys[0].id}`))
}, { permissions: ['clipboard-read', 'clipboard-write'] }))

test('the example nginx set-up reads a store and a catalog that have no CORS', async t => {
  const catalog = Object.assign(await restCatalog(closed.facts, closed.endpoint), { cors: () => ({}), vended: [] })
  t.after(catalog.close)
  const { site, stop } = await startExampleNginx({ store: closed.port, catalog: catalog.port })
  t.after(stop)
  assert.equal((await fetch(`http://${site}/store/lake/x`, { method: 'PUT' })).status, 403)
  await browser.visit('', async page => {
    await page.goto(`http://${site}/${link({ open: 's3://lake/wh/sales/orders', endpoint: closed.endpoint, 'proxy-path': '/store', auth: 'keys', view: 'data' })}`)
    await fillForm(page, keyFields(closed.endpoint))
    await becomes(async () => (await rows(page.locator('main'))).length > 10, true)
    await readsTable(page, 's3://lake/wh/sales/orders', { ...keyOptions(closed.endpoint), 'proxy-path': '/store' }, closed.facts.orders)
    const options = { uri: catalog.uri, warehouse: 'shop & co', token: 'fixed-token', 'proxy-path': '/store', 'catalog-proxy-path': '/catalog' }
    await readsTable(page, 'sales.orders', options, closed.facts.orders)
  })
})
