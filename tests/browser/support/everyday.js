// The warehouse of everyday_cases.py behind a REST catalog, on a page that all the tests of a file share.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach } from 'node:test'
import { serveCases } from './cases.js'
import { after, before } from './hooks.js'
import { KEYS } from './process.js'
import { corsFor, listen } from './proxy.js'
import { failure } from './rest.js'
import { launch, link, settled } from './site.js'

/** A grid draws only the columns that are in sight. */
export const WIDE = { width: 2000, height: 1200 }

/** `catalog.tables` has each table's metadata file, and `catalog.views` each view's `{ dialect, sql, columns }`, by dotted name. */
async function startCatalog(folder, store, facts) {
  const fresh = () => ({
    tables: Object.fromEntries(Object.entries(facts.tables).map(([name, { versions }]) => [name, versions.at(-1).location])),
    views: {},
    loaded: [],
  })
  const state = fresh()
  const levelsOf = name => name.split('.').slice(0, -1)

  function loadTable(name) {
    state.loaded.push(name)
    const location = state.tables[name]
    if (!location) return failure(404, `the metadata file of ${name} is gone`)
    const config = { 's3.endpoint': store.url, 's3.path-style-access': 'true', 's3.access-key-id': KEYS.id, 's3.secret-access-key': KEYS.secret }
    // The metadata stays text, as its ids do not fit a JavaScript number.
    const metadata = readFileSync(join(folder, location.replace('s3://', '')))
    return [200, `{"metadata":${metadata},${JSON.stringify({ 'metadata-location': location, config }).slice(1)}`]
  }

  function loadView(name) {
    if (!state.views[name]) return failure(404, 'no such view')
    const { dialect, sql, columns } = state.views[name]
    const version = { 'version-id': 1, 'schema-id': 0, 'default-namespace': levelsOf(name), 'representations': [{ type: 'sql', dialect, sql }] }
    const fields = Object.entries(columns).map(([name, type], index) => ({ id: index + 1, name, type, required: false }))
    return [200, { metadata: { 'current-version-id': 1, 'versions': [version], 'schemas': [{ 'schema-id': 0, 'type': 'struct', fields }] } }]
  }

  function answer({ pathname, searchParams }) {
    if (pathname === '/v1/config') {
      const ends = ['', '/{namespace}/tables', '/{namespace}/tables/{table}', '/{namespace}/views', '/{namespace}/views/{view}']
      return [200, { defaults: {}, overrides: {}, endpoints: ends.map(end => `GET /v1/{prefix}/namespaces${end}`) }]
    }
    const dotted = text => text?.replaceAll('\x1f', '.')
    const [namespace, kind, name] = pathname.split('/').slice(3).map(decodeURIComponent).map(dotted)
    if (!namespace) {
      const all = [...new Set(Object.keys(state.tables).map(table => levelsOf(table).join('.')))]
      const children = all.filter(one => levelsOf(one).join('.') === (dotted(searchParams.get('parent')) ?? ''))
      return [200, { namespaces: children.map(one => one.split('.')) }]
    }
    if (!kind) return [200, { namespace: namespace.split('.'), properties: {} }]
    if (name) return (kind === 'views' ? loadView : loadTable)(`${namespace}.${name}`)
    const own = Object.keys(state[kind]).filter(one => levelsOf(one).join('.') === namespace)
    return [200, { identifiers: own.map(one => ({ namespace: levelsOf(one), name: one.split('.').at(-1) })) }]
  }

  const server = await listen((request, response) => {
    if (request.method === 'OPTIONS') return response.writeHead(204, corsFor(request)).end()
    const [status, json] = answer(new URL(request.url, 'http://127.0.0.1'))
    response.writeHead(status, { ...corsFor(request), 'content-type': 'application/json' }).end(typeof json === 'string' ? json : JSON.stringify(json))
  })
  return Object.assign(state, server, { reset: () => Object.assign(state, fresh()) })
}

/**
 * Calls `ready({ page, facts, store, catalog, show })` ahead of the first test. The page's clock stands at `facts.nowMs`.
 * `show(open, parameters)` takes the page to a table's link, or with no name to the catalog's.
 */
export function shareWarehouse(ready) {
  let browser, served, catalog, visit, leave
  const errors = []
  before(async () => {
    served = await serveCases('everyday_cases')
    const [{ folder, path }] = served.cases
    const facts = JSON.parse(readFileSync(join(folder, path)))
    catalog = await startCatalog(folder, served.store, facts)
    browser = await launch()
    const page = await new Promise((opened, failed) => {
      const stay = page => new Promise(left => {
        leave = left
        opened(page)
      })
      visit = browser.visit('', stay, { viewport: WIDE, permissions: ['clipboard-read', 'clipboard-write'] }).catch(error => {
        errors.push(error.message)
        failed(error)
      })
    })
    page.on('pageerror', error => errors.push(error.message))
    await page.clock.setFixedTime(facts.nowMs)
    async function show(open, parameters) {
      await page.evaluate(hash => { location.hash = hash }, link({ ...open && { open }, uri: catalog.url, ...parameters }))
      if (open in facts.tables) await page.getByRole('heading', { level: 1, name: open.replaceAll('.', ' / ') }).waitFor()
      await page.locator('main .card').first().waitFor()
      await settled(page)
    }
    ready({ page, facts, store: served.store, catalog, show })
  })
  afterEach(() => {
    catalog?.reset()
    assert.deepEqual(errors.splice(0), [])
  })
  after(async () => {
    leave?.()
    await visit
    await Promise.all([browser?.close(), catalog?.close(), served?.close()])
    assert.deepEqual(errors, [])
  })
}
