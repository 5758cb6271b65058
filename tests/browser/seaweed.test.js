// A second store, which hides headers, and its real REST catalog, which has no CORS.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { after, before, releaseTest } from './support/hooks.js'
import { KEYS } from './support/process.js'
import { proxy } from './support/proxy.js'
import { startSeaweed } from './support/seaweed.js'
import { becomes, fillForm, launch, shows } from './support/site.js'
import { entries, entry, keyFields, keyOptions, read, readsTable, showsTable } from './support/tables.js'

let weed, browser, cors
before(async () => {
  weed = await startSeaweed({ needsSigV4: false })
  cors = await proxy(weed.uri, { addsCors: true })
  browser = await launch()
})
after(() => Promise.all([browser?.close(), weed?.stop(), cors?.close()]))

test('a pasted .pyiceberg.yaml opens the catalog that PyIceberg filled', () => browser.visit('', async page => {
  const yaml = `catalog:\n  default:\n    uri: ${cors.url}/\n    s3.endpoint: ${weed.endpoint}\n    s3.access-key-id: ${KEYS.id}\n    s3.secret-access-key: "${KEYS.secret}"\n`
  await page.getByText('Paste settings').click()
  await fillForm(page, { Settings: yaml }, 'Fill the form')
  await fillForm(page, {})
  await becomes(() => entries(page), ['sales', 'eu', 'orders', 'refunds'])
  await entry(page, 'sales.refunds').click()
  await showsTable(page, weed.facts.refunds)
  await readsTable(page, 'sales.orders', { uri: cors.url, ...keyOptions(weed.endpoint) }, weed.facts.orders)
}))

test('without the proxy, the catalog is said to lack CORS', () => browser.visit('', async page => {
  assert.match(await read(page, 'sales.orders', { uri: weed.uri }), /^Blocked by CORS[^]*Turn on CORS in the catalog/)
}))

test('the check names the hidden header, and the table reads all the same', () => browser.visit('', async page => {
  await fillForm(page, { Location: weed.facts.orders.metadata, ...keyFields(weed.endpoint) }, 'Check connection')
  await shows(page.locator('.findings .doubtful'), new RegExp(`Content-Range cannot be read[^]*"AllowedOrigins": \\["${browser.site.url}"\\]`))
  assert.equal(await page.locator('.findings .bad').count(), 0)
  await readsTable(page, 's3://warehouse/sales/orders', keyOptions(weed.endpoint), weed.facts.orders)
}))

releaseTest('a catalog that checks SigV4 takes the page\'s signatures', async t => {
  const strict = await startSeaweed({ needsSigV4: true })
  const front = await proxy(strict.uri, { addsCors: true })
  t.after(() => Promise.all([strict.stop(), front.close()]))
  const options = { uri: front.url, 'rest.sigv4-enabled': 'true', 'rest.signing-name': 's3tables', ...keyOptions(strict.endpoint) }
  await browser.visit('', async page => {
    await readsTable(page, 'sales.orders', options, strict.facts.orders)
    assert.match(await read(page, 'sales', options), /the location is a catalog, a namespace or a view/)
    assert.match(await read(page, 'sales.orders', { ...options, 's3.secret-access-key': 'other' }), /HTTP 403[^]*SigV4 service/)
  })
})
