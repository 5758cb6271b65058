// Which keys sign, and what the form and the page say before anything is saved, shared or sent.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { after, before } from './support/hooks.js'
import { catalogLink, enterKeys, startLake } from './support/lake.js'
import { KEYS } from './support/process.js'
import { s3Error } from './support/proxy.js'
import { becomes, card, eventually, figures, fillForm, launch, link, shows } from './support/site.js'
import { keyFields } from './support/tables.js'

const [FIRST, SECOND] = ['first', 'second'].map(name => `s3://lake/wh/db/${name}.table`)
const OTHER = { id: 'someone-else', secret: 'not-known-here' }

let browser, lake
before(async () => {
  [browser, lake] = await Promise.all([launch(), startLake()])
  for (const name of ['first', 'second']) await lake.peer('make', `wh/db/${name}`, 2)
})
afterEach(() => { lake.front.tamper = undefined })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const isOpen = (page, name) => shows(page.locator('.top-bar h1'), new RegExp(name))
const goHome = page => page.evaluate(() => { window.location.hash = '' })

/** The key ids that sign while `work` runs. */
async function signers(work) {
  const ids = new Set()
  lake.front.tamper = request => void ids.add(/X-Amz-Credential=([^%]*)/.exec(request.url)?.[1])
  await work()
  return [...ids].filter(Boolean)
}

async function fillToSave(page, name, keys) {
  await fillForm(page, { Location: FIRST, ...keyFields(lake.front.url, keys) }, 'Check connection')
  await page.getByLabel('Name', { exact: true }).fill(name)
  await page.getByLabel('Name', { exact: true }).press('Enter')
}

test('saved connections to one store keep their own keys, and one is replaced only when asked', () => browser.visit('', async page => {
  await page.getByText('Save this connection').click()
  await page.getByLabel(/Also save keys/).check()
  for (const [name, keys] of [['Reader', KEYS], ['Admin', OTHER]]) {
    await fillToSave(page, name, keys)
    await page.getByText(`Saved as ${name}.`).waitFor()
  }
  await fillToSave(page, 'Reader', OTHER)
  await page.getByRole('button', { name: 'Replace connection' }).waitFor()

  assert.deepEqual(await signers(async () => {
    await card(page, 'Connections').getByRole('button', { name: /^Reader/ }).click()
    await isOpen(page, 'first')
    // A busy page is reloaded before it hears of the link that was followed.
    await page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: 'Files', exact: true }).evaluate(link => setTimeout(() => {
      link.click()
      for (const end = Date.now() + 1000; Date.now() < end;);
    }))
    await page.waitForURL(/view=files/, { waitUntil: 'commit' })
    await page.reload()
    await isOpen(page, 'first')
  }), [KEYS.id])
}))

test('Back returns to a table with the keys that it was opened with', () => browser.visit('', async page => {
  await fillForm(page, { Location: FIRST, ...keyFields(lake.front.url) })
  await isOpen(page, 'first')
  await goHome(page)
  await fillForm(page, { Location: SECOND, ...keyFields(lake.front.url, OTHER) })
  await page.getByRole('alert').waitFor()
  assert.deepEqual(await signers(async () => {
    await page.evaluate(() => window.history.go(-2))
    await isOpen(page, 'first')
  }), [KEYS.id])
}))

test('a check that has passed goes when the endpoint changes, and one line of exports fills the form', () => browser.visit('', async page => {
  await fillForm(page, { Location: FIRST, ...keyFields(lake.front.url) }, 'Check connection')
  await page.getByRole('list', { name: 'Connection check' }).waitFor()
  await page.getByLabel('Endpoint').fill(lake.minio.endpoint)
  await page.getByRole('list', { name: 'Connection check' }).waitFor({ state: 'detached' })

  await page.getByLabel('Access key id').evaluate(field => {
    const clipboardData = new window.DataTransfer()
    clipboardData.setData('text/plain', 'export AWS_ACCESS_KEY_ID=pasted AWS_SECRET_ACCESS_KEY=too')
    field.dispatchEvent(new window.ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }))
  })
  await becomes(() => Promise.all(['Location', 'Access key id'].map(label => page.getByLabel(label).inputValue())), [FIRST, 'pasted'])
}))

test("a link's token server is named if it is not the catalog's", () => {
  const fragment = link({ 'uri': `${lake.front.url}/api`, 'oauth2-server-uri': `${lake.minio.endpoint}/token`, 'auth': 'token' })
  return browser.visit(fragment, page => shows(page.locator('main'), new RegExp(`would send a client credential to ${lake.minio.endpoint},`)))
})

test('under a filter, the form for a bundle says that it opens the whole table', () =>
  browser.visit(catalogLink(lake.front.url, 'wh', { open: FIRST, view: 'share', filter: 'id = 1' }), async page => {
    await enterKeys(page, lake.front.url)
    await shows(card(page, 'Share a bundle'), /The bundle opens the whole table\. The filter id = 1 does not limit the bundle/)
  }))

test('following goes on at once when keys are renewed, and says meanwhile that it waits', () =>
  browser.visit(catalogLink(lake.front.url, 'wh', { open: SECOND }), async page => {
    await page.clock.install()
    await enterKeys(page, lake.front.url)
    await page.getByRole('button', { name: 'Follow' }).click()
    const rowCount = async () => (await figures(page.locator('.tiles')))['Live rows']
    await becomes(rowCount, '8')
    lake.front.tamper = (request, response) => request.method === 'GET' && s3Error(response, 400, 'ExpiredToken')
    await page.getByText('Later commits may be missing.').waitFor()
    await page.clock.fastForward(5 * 60_000)

    let polls = 0
    lake.front.tamper = request => void (polls += Number(request.method === 'GET' && request.url.includes('second.table')))
    const temporary = await lake.peer('temporary_keys')
    const prompt = page.locator('form', { has: page.getByLabel('Session token') })
    for (const [label, value] of Object.entries({ 'Access key id': temporary.id, 'Secret access key': temporary.secret, 'Session token': temporary.token })) {
      await prompt.getByLabel(label).fill(value)
    }
    await prompt.getByLabel('Session token').press('Enter')
    await eventually(() => assert.ok(polls > 0))
    await lake.peer('append', 'wh/db/second', await lake.location('wh/db/second'), [20])
    await becomes(rowCount, '9')
  }))
