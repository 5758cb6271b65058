// Checks on the tables of fill_catalogs.py.
import assert from 'node:assert/strict'
import { KEYS } from './process.js'
import { becomes, figures } from './site.js'

export const keyFields = (endpoint, keys = KEYS) =>
  ({ Endpoint: endpoint, 'Access key id': keys.id, 'Secret access key': keys.secret, 'Session token': keys.token ?? '' })

export const keyOptions = (endpoint, keys = KEYS) =>
  ({ 's3.endpoint': endpoint, 's3.access-key-id': keys.id, 's3.secret-access-key': keys.secret, 's3.session-token': keys.token ?? '' })

export const showsTable = (page, { summary }) => becomes(async () => {
  const shown = await figures(page.locator('.tiles'))
  return [shown['Live rows'], shown['Data files']]
}, [String(summary.recordCount), String(summary.dataFiles)])

/** Its summary and the sum of its ids, or the error's message. */
export const read = (page, location, options) => page.evaluate(async ([location, options]) => {
  try {
    const table = await window.icesonde.open(location, options)
    const found = { summary: await table.summary(), sum: (await table.sql('SELECT sum(id) FROM t')).rows[0][0] }
    return table.close().then(() => found)
  } catch (error) {
    return error.message
  }
}, [location, options])

export const readsTable = async (page, location, options, { summary, sum }) =>
  assert.deepEqual(await read(page, location, options), { summary, sum })

export const sidebar = page => page.getByRole('complementary', { name: 'Tables' })
export const tree = page => page.getByRole('navigation', { name: 'Catalog' }).first()
export const entries = page => tree(page).locator('.entry').evaluateAll(all => all.map(one => [...one.children].map(part => part.textContent).join(' ')))
export const entry = (page, name) => tree(page).getByTitle(name, { exact: true })

/** All that the page shows, stores or has in its address. */
export const exposed = page => page.evaluate(() =>
  decodeURIComponent(location.href) + JSON.stringify([localStorage, sessionStorage, document.cookie]) + document.body.innerHTML)
