// Damaged tables, poor servers and failing workers, on a copy of the demo that is served from another origin.
import assert from 'node:assert/strict'
import { basename } from 'node:path'
import { beforeEach, test } from 'node:test'
import { gzipSync } from 'node:zlib'
import { after, before } from './support/hooks.js'
import { serve } from './support/server.js'
import { becomes, card, DEMO, eventually, figures, goTo, launch, link, settled, shows } from './support/site.js'

let browser, store
before(async () => { [browser, store] = await Promise.all([launch(), serve(DEMO)]) })
beforeEach(() => [store, browser.site].forEach(server => server.reset()))
after(() => browser.close().then(store.close))

// Six appends of four files each, so six manifests.
const clicks = more => link({ open: `${store.url}/logs/clicks`, ...more })
const dataFiles = page => async () => (await figures(page.locator('.tiles')))['Data files']
const isManifest = ({ path }) => /-m\d+\.avro$/.test(path)
const isMetadata = ({ path }) => path.endsWith('.metadata.json')

test('a missing, cut or corrupt manifest is named, and the rest shows as partial', async () => {
  const damages = [[() => null, /Not found/], [body => body.subarray(0, -20), /Truncated/], [body => Buffer.alloc(body.length), /Corrupt/]]
  for (const [damage, cause] of damages) {
    let victim
    store.tamper = (request, body) => isManifest(request) && (victim ??= request.path) === request.path ? damage(body) : undefined
    await browser.visit(clicks(), async page => {
      await shows(page.locator('.unreadable'), /1 of 6 manifests could not be read/)
      await shows(page.getByRole('alert'), cause)
      await shows(page.getByRole('alert'), new RegExp(basename(victim)))
      await becomes(dataFiles(page), '≥ 20')
      await shows(card(page, 'File sizes'), /partial: 5 of 6 manifests/)

      store.tamper = undefined
      await page.getByRole('button', { name: 'Try again' }).click()
      await becomes(dataFiles(page), '24')
      assert.equal(await page.getByRole('alert').count(), 0)
    })
  }
})

test('without its manifest list, a table still shows its history and schema', async () => {
  store.tamper = ({ path }) => path.includes('/snap-') ? null : undefined
  await browser.visit(clicks(), async page => {
    await shows(page.getByRole('alert'), /Not found[^]*snap-/)
    await becomes(dataFiles(page), '≈ 24')
    await shows(card(page, 'History'), /6 snapshots/)
    await goTo(page, 'Schema')
    await shows(card(page, 'Fields'), /customer_id/)
  })
})

test('a current snapshot that is not there leaves the history, schema and raw metadata', async () => {
  store.tamper = (request, body) => isMetadata(request) && !request.range
    ? Buffer.from(String(body).replace(/"current-snapshot-id": ?\d+/, '"current-snapshot-id":77'))
    : undefined
  await browser.visit(clicks(), async page => {
    await shows(page.getByRole('alert'), /no snapshot 77/)
    await shows(card(page, 'History'), /data files on main, 0 to 24/)
    for (const [view, text] of [['Schema', /customer_id/], ['Metadata files', /"location"/], ['History', /6 commits/]]) {
      await goTo(page, view)
      await shows(page.locator('main'), text)
      await settled(page)
    }
  })
})

test('a cut metadata file or data file is named', async () => {
  store.tamper = (request, body) => isMetadata(request) ? body.subarray(0, 500) : undefined
  await browser.visit(clicks(), page => shows(page.getByRole('alert'), /Truncated: the file's JSON stops after 500 bytes[^]*\.metadata\.json/))
  store.tamper = ({ path }, body) => path.endsWith('.parquet') ? body.subarray(0, 500) : undefined
  await browser.visit(clicks({ view: 'files' }), async page => {
    await page.locator('.file-name').first().click()
    await shows(page.getByRole('alert'), /Truncated: the file has 500 of its \d+ recorded bytes[^]*\.parquet/)
  })
})

test('a wrong recorded size is recovered from, even where ranges are hidden or ignored', async () => {
  for (const server of [{}, { hideRange: true }, { ignoreRange: true }]) {
    for (const resize of [body => Buffer.concat([body.subarray(0, 4), Buffer.alloc(99), body.subarray(4)]), body => body.subarray(99)]) {
      Object.assign(store.reset(), server).tamper = ({ path }, body) => path.endsWith('.parquet') ? resize(body) : undefined
      await browser.visit(clicks({ view: 'files' }), async page => {
        await page.locator('.file-name').first().click()
        await shows(page.locator('main'), /The table records \d+ bytes for this file[^]*Bytes per column/)
      })
    }
  }
})

test('gzip metadata, throttling and a broken download change nothing', async () => {
  const failures = new Map()
  store.tamper = (request, body, response) => {
    const tries = failures.set(request.path, (failures.get(request.path) ?? 0) + 1).get(request.path)
    if (request.range || tries > 2) return isMetadata(request) ? gzipSync(body) : undefined
    if (tries === 1) response.writeHead(503).end()
    else response.writeHead(200, { 'content-length': body.length }).write(body.subarray(0, 9), () => response.destroy())
    return false
  }
  await browser.visit(clicks(), page => becomes(dataFiles(page), '24'))
  assert.ok(store.requests.every(({ method, headers }) => method === 'GET' && headers['cache-control'] === 'no-cache' && !headers.referer))
})

test('figures come before the manifests do, over six connections, and reading can be cancelled and resumed', async () => {
  const held = new Set()
  store.tamper = (request, _, response) => {
    if (!isManifest(request)) return undefined
    held.add(response.on('close', () => held.delete(response)))
    return false
  }
  await browser.visit(link({ open: `${store.url}/sales/orders` }), async page => {
    await eventually(async () => assert.match(await dataFiles(page)(), /^≈ \d+$/))
    await becomes(() => held.size, 6)
    await page.getByRole('button', { name: 'Cancel' }).click()
    await becomes(() => held.size, 0)
    // The browser may send one that it had queued before it hears that this too is cancelled.
    assert.ok(store.requests.filter(isManifest).length <= 24)

    store.tamper = undefined
    await page.getByRole('button', { name: 'Read remaining manifests' }).click()
    await eventually(async () => assert.match(await dataFiles(page)(), /^\d+$/))
  })
})

test('markup in a table stays text', async () => {
  const markup = '<img src=x onerror=alert(1)>'
  store.tamper = (request, body) => isMetadata(request) && !request.range
    ? Buffer.from(String(body).replaceAll(/"(page|at_hour|append|write\.target-file-size-bytes)"/g, `"${markup}$1"`))
    : undefined
  await browser.visit(clicks(), async page => {
    for (const view of ['Overview', 'Files', 'Partitions', 'Schema', 'Metadata files']) {
      await goTo(page, view)
      if (view === 'Metadata files') await card(page, 'Manifest list').locator('.file-name').first().click()
      await shows(page.locator('main'), /<img src=x/)
      assert.equal(await page.locator('img[src=x]').count(), 0)
    }
  })
})

test('a crashed engine is replaced', () => browser.visit(clicks(), async page => {
  await becomes(dataFiles(page), '24')
  // A card that is still waiting for the engine would show the failure too.
  await settled(page)
  await Promise.all(page.workers().map(worker => worker.evaluate(() => { setTimeout(() => { throw new Error('crash') }) })))
  await shows(page.getByRole('alert'), /A worker stopped/)
  await page.getByRole('button', { name: 'Read again' }).click()
  await goTo(page, 'Files')
  await shows(page.locator('.grid .total'), /^24 files/)
  await settled(page)
}))

test('an engine that is missing or from another release gives a message', async () => {
  const tampers = [
    ({ path }) => path === '/engine_bg.wasm' ? null : undefined,
    ({ path }) => path === '/worker.js' ? null : undefined,
    ({ path }) => path === '/worker.js' ? Buffer.from('postMessage("0123456789abcdef")') : undefined,
  ]
  for (const tamper of tampers) {
    browser.site.tamper = tamper
    await browser.visit(clicks(), page => shows(page.getByRole('alert'), /Reload the page/))
  }
})
