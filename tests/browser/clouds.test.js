// Tables on Azure, against Azurite, and on Google, against a stand-in.
import assert from 'node:assert/strict'
import { beforeEach, test } from 'node:test'
import { startClouds } from './support/clouds.js'
import { after, before } from './support/hooks.js'
import { is, propose, turnOn } from './support/lake.js'
import { restCatalog } from './support/rest.js'
import { becomes, figures, fillForm, goTo, launch, link, rows, shows } from './support/site.js'
import { entries, entry, exposed, read, readsTable, showsTable } from './support/tables.js'

let clouds, browser, facts, catalog, onAzure, onGoogle
before(async () => {
  [clouds, browser] = await Promise.all([startClouds(), launch()])
  facts = clouds.facts
  catalog = await restCatalog({ temporaryKeys: [] }, '')
  onAzure = { 'adls.endpoint': clouds.blobEndpoint, 'adls.sas-token': facts.sas }
  onGoogle = { 'gcs.service.host': clouds.google.url, 'gcs.oauth2.token': 'google-token' }
})
beforeEach(() => {
  catalog.reset()
  const rule = { origin: [browser.site.url], responseHeader: ['Authorization', 'Content-Range', 'x-goog-user-project'] }
  Object.assign(clouds.google, { tokens: new Set(['google-token']), rule, wantsProject: false })
})
after(() => Promise.all([browser?.close(), clouds?.stop(), catalog?.close()]))

const inCatalog = () => ({ uri: catalog.uri, warehouse: 'shop & co', token: 'fixed-token' })

/** Has the catalog's sales.orders be this table. Each load, or call for credentials, vends the next of `grants`. */
function vend(table, config, grants) {
  catalog.quirk = (_, url) => {
    if (!url.pathname.includes('/tables/orders')) return
    const credentials = [{ prefix: `${table.warehouse}/db/t`, config: grants.length > 1 ? grants.shift() : grants[0] }]
    const rest = JSON.stringify({ 'metadata-location': table.metadata, config, 'storage-credentials': credentials })
    return [200, `{"metadata":${table.text},${rest.slice(1)}`]
  }
}

test('abfss, wasbs and gs tables have the figures that PyIceberg gives', () => browser.visit('', async page => {
  await readsTable(page, `${facts.abfss.warehouse}/db/t`, onAzure, facts.abfss)
  await readsTable(page, `${facts.wasbs.warehouse}/db/t`, onAzure, facts.wasbs)
  await readsTable(page, `${facts.gs.warehouse}/db/t`, onGoogle, facts.gs)
}))

test('an Azure warehouse is browsed and listed with a typed SAS, which the page never shows', () => browser.visit('', async page => {
  await fillForm(page, { Location: facts.abfss.warehouse, 'SAS token': `?${facts.sas}`, 'Blob endpoint': clouds.blobEndpoint })
  await becomes(() => entries(page), ['db', 't guess'])
  await entry(page, 'db.t').click()
  await showsTable(page, facts.abfss)

  await goTo(page, 'Storage')
  // Nine data files, three manifests with their lists, and five metadata files. The folder's own blob is no file.
  await shows(page.locator('main'), /\b20 (files|objects)/)
  await page.locator('.traffic').click()
  await shows(page.getByRole('region', { name: 'Network' }), /comp=list/)
  assert.doesNotMatch(await exposed(page), /sig=|sp=rl/)

  await page.reload()
  await shows(page.getByRole('status'), /Enter the keys/)
}))

test('each of Azure\'s refusals says what to enter', () => browser.visit('', async page => {
  const table = `${facts.abfss.warehouse}/db/t`
  const cases = [
    [table, '', /Enter a SAS token/],
    [table, facts.expiredSas, /the SAS token has expired/],
    [table, facts.readOnlySas, /read and list permissions/],
    [facts.abfss.metadata, `${facts.sas}x`, /Check that the SAS token is complete/],
  ]
  for (const [location, token, message] of cases) assert.match(await read(page, location, { ...onAzure, 'adls.sas-token': token }), message)
}))

test('a catalog\'s SAS and Google token are used, and asked for again when they have run out', () => browser.visit('', async page => {
  const host = 'account.dfs.core.windows.net'
  vend(facts.abfss, { [`adls.connection-string.${host}`]: clouds.blobEndpoint }, [facts.expiredSas, facts.sas].map(sas => ({ [`adls.sas-token.${host}`]: sas })))
  await readsTable(page, 'sales.orders', inCatalog(), facts.abfss)
  vend(facts.gs, { 'gcs.service.host': clouds.google.url }, ['expired', 'google-token'].map(token => ({ 'gcs.oauth2.token': token })))
  await readsTable(page, 'sales.orders', inCatalog(), facts.gs)
  assert.equal(catalog.requests.filter(({ path }) => path.endsWith('/credentials')).length, 2)
}))

test('writing to Azure or Google is refused by name, before anything is sent', () => browser.visit('', async page => {
  catalog.endpoints = undefined
  await page.getByRole('button', { name: 'REST catalog' }).click()
  await fillForm(page, { 'Catalog URI': catalog.uri, Warehouse: 'shop & co', 'Bearer token': 'fixed-token', Table: 'empty' })
  await turnOn(page)
  vend(facts.abfss, { 'adls.endpoint': clouds.blobEndpoint }, [{ 'adls.sas-token.account': facts.sas }])
  is(await propose(page, 'delete', { where: 'id = 1' }, 'sales.orders'), 'refused', /can read Azure Storage, but cannot write or delete files/)
  vend(facts.gs, { 'gcs.service.host': clouds.google.url }, [{ 'gcs.oauth2.token': 'google-token' }])
  is(await propose(page, 'rewrite-manifests', {}, 'sales.orders'), 'refused', /can read Google Cloud Storage, but cannot write or delete files/)
  assert.deepEqual(catalog.requests.filter(({ method }) => method !== 'GET'), [])
}))

test('the CORS rule that the page offers opens a Google bucket, and a token that runs out is replaced', () => {
  clouds.google.rule = undefined
  return browser.visit(link({ open: `${facts.gs.warehouse}/db/t`, 'gcs.service.host': clouds.google.url, auth: 'keys' }), async page => {
    await fillForm(page, { 'Google OAuth token': 'google-token' });
    [clouds.google.rule] = JSON.parse(await page.getByRole('alert').locator('pre').innerText())
    clouds.google.wantsProject = true
    await fillForm(page, {})
    await shows(page.getByRole('alert'), /this is a requester-pays bucket/)
    await fillForm(page, { 'Billing project': 'mine' })
    await showsTable(page, facts.gs)
    assert.equal((await figures(page.locator('.tiles'))).Partitions, '3')

    clouds.google.tokens = new Set(['next-token'])
    await goTo(page, 'Preview')
    await page.getByRole('dialog').getByLabel('Google OAuth token').fill('next-token')
    await page.getByRole('button', { name: 'Continue' }).click()
    await becomes(async () => (await rows(page.locator('main'))).length > 10, true)
  })
})
