// ECS catalogs on MinIO, PyIceberg as their other user, and a page that writes to them.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { startMinio } from './minio.js'
import { KEYS, startScript } from './process.js'
import { proxy } from './proxy.js'
import { fillForm, link } from './site.js'
import { keyFields } from './tables.js'

/** `peer(name, ...arguments)` calls a function of peer.py. */
export function startPeer(endpoint) {
  const { call, child } = startScript(join(import.meta.dirname, '../../fixtures/peer.py'), [endpoint, KEYS.id, KEYS.secret])
  return Object.assign(call, { stop: () => child.kill() })
}

/** Keys are below the bucket `lake`. The page goes through `front`. */
export async function startLake() {
  const minio = await startMinio()
  const [peer, front] = [startPeer(minio.endpoint), await proxy(minio.endpoint)]
  await peer('start')
  const request = (key, options) => fetch(`${minio.endpoint}/lake/${key.replace(/^.*?lake\//, '').split('/').map(encodeURIComponent).join('/')}`, options)
  const lake = {
    minio,
    peer,
    front,
    request,
    put: async (key, body) => assert.ok((await request(key, { method: 'PUT', body })).ok),
    remove: key => request(key, { method: 'DELETE' }),
    text: key => request(key).then(reply => reply.ok ? reply.text() : undefined),
    async keys(prefix) {
      const listing = await (await fetch(`${minio.endpoint}/lake?list-type=2&prefix=${prefix}`)).text()
      assert.match(listing, /<IsTruncated>false/)
      return [...listing.matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => key)
    },
    location: async table => /^iceberg\w+=(.*)$/m.exec(await lake.text(`${table}.table`) ?? '')?.[1].replaceAll('\\', ''),
    /** Long ids become strings. */
    metadata: async table => JSON.parse((await lake.text(await lake.location(table))).replace(/(snapshot-id" ?: ?)(\d+)/g, '$1"$2"')),
    /** Gives a function that puts all under `prefix` back as it is now. */
    async keep(prefix) {
      const kept = new Map()
      for (const key of await lake.keys(prefix)) kept.set(key, Buffer.from(await (await request(key)).arrayBuffer()))
      return async () => {
        const now = await lake.keys(prefix)
        await Promise.all(now.filter(key => !kept.has(key)).map(lake.remove))
        await Promise.all([...kept].filter(([key]) => !now.includes(key) || key.endsWith('.table')).map(([key, body]) => lake.put(key, body)))
      }
    },
    stop: () => Promise.all([peer.stop(), front.close(), minio.stop()]),
  }
  return lake
}

export const catalogLink = (endpoint, warehouse, more) => link({ open: `s3://lake/${warehouse}`, warehouse: `s3://lake/${warehouse}`, endpoint, auth: 'keys', ...more })

/** On a page that a link has brought to the form. */
export async function enterKeys(page, endpoint) {
  await page.getByText('Enter the keys to continue.').waitFor()
  await fillForm(page, keyFields(endpoint))
}

export async function turnOn(page) {
  await page.getByRole('button', { name: 'Turn writing on' }).click()
  await page.getByRole('navigation', { name: 'Actions' }).waitFor()
}

export const writing = (browser, endpoint, warehouse, work) => browser.visit(catalogLink(endpoint, warehouse), async page => {
  await enterKeys(page, endpoint)
  await turnOn(page)
  return work(page)
})

/** The change stays in the page as `window.change`. A rejection has the state `error`. */
export const propose = (page, action, values, table) => page.evaluate(async given => {
  const { state, text } = await window.icesonde.propose(...given).then(change => window.change = change, error => ({ state: 'error', text: error.message }))
  return { state, text }
}, [action, values, table])

export const step = (page, name, argument) => page.evaluate(async ([name, argument]) => {
  const { state, text } = await window.change[name](argument).catch(error => ({ state: 'error', text: error.message }))
  return { state, text }
}, [name, argument])

export function is(stage, state, pattern = /^/) {
  assert.equal(stage.state, state, stage.text)
  assert.match(stage.text, pattern)
  return stage
}

export async function apply(page, action, values, table) {
  is(await propose(page, action, values, table), 'previewed')
  return is(await step(page, 'commit'), 'committed')
}

export const listed = async page => (await page.evaluate(() => window.change.files())).trim().split('\n').slice(1).map(line => line.split(',')[0].replace('s3://lake/', '')).sort()

/** The current rows, and how many each of `snapshots` has when every column is read. */
export const scanned = (page, location, options, snapshots) => page.evaluate(async ([location, options, snapshots]) => {
  const [table, history] = [await window.icesonde.open(location, options), {}]
  const { columns, rows } = await table.sql('SELECT * FROM t')
  for (const snapshot of snapshots) history[snapshot] = (await table.sql('SELECT * FROM t', { snapshot })).rows.length
  await table.close()
  return { columns, rows, history }
}, [location, options, snapshots])

/** Holds the page's reading to what peer.py describes. */
export async function agrees(page, location, options, theirs) {
  const ours = await scanned(page, location, options, Object.keys(theirs.history))
  const sorted = rows => rows.map(row => JSON.stringify(row)).sort()
  assert.deepEqual([ours.columns, sorted(ours.rows), ours.history], [theirs.columns.map(one => one.split(' ')[0]), sorted(theirs.rows), theirs.history])
  return theirs
}
