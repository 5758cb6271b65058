// How the work is spread over connections and workers, what is downloaded for it, and what is kept.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { createSecureServer } from 'node:http2'
import { dirname } from 'node:path'
import { beforeEach, test } from 'node:test'
import { serve as serveBuckets } from '../../benches/server.js'
import { answers, check, serveCases } from './support/cases.js'
import { diagnosed, saved } from './support/diagnosis.js'
import { after, before, releaseTest } from './support/hooks.js'
import { becomes, card, figures, fillForm, goTo, launch, link, settled, shows } from './support/site.js'

let browser, tables
before(async () => { [browser, tables] = await Promise.all([launch(), serveCases('scale_cases')]) })
beforeEach(() => [tables.store, browser.site].forEach(server => server.reset()))
after(() => browser.close().then(tables.close))

const named = name => tables.cases.find(one => one.name === name)
const dataFiles = page => async () => (await figures(page.locator('.tiles')))['Data files']
const workerNames = page => Promise.all(page.workers().map(worker => worker.evaluate(() => self.name)))
const isRareCode = ({ path }) => /^\/(engine|decoder)-\w+\.wasm$/.test(path)

/** Starts the page again as on four cores, and has it count the bytes that its workers send it. */
async function withFourCores(page) {
  await page.addInitScript(() => {
    Object.defineProperty(navigator, 'hardwareConcurrency', { value: 4 })
    window.received = {}
    window.Worker = class extends Worker {
      constructor(url, options) {
        super(url, options)
        this.addEventListener('message', ({ data }) => {
          for (const part of Array.isArray(data) ? data : []) window.received[options.name] = (window.received[options.name] ?? 0) + part.length
        })
      }
    }
  })
  browser.site.reset()
  await page.reload()
  await page.locator('.shell').waitFor()
}

test('over HTTP/2, more than six manifests are asked for at once', async context => {
  const pem = execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=127.0.0.1', '-keyout', '-', '-out', '-'], { stdio: 'pipe' })
  const { promise: released, resolve: release } = Promise.withResolvers()
  let held = 0
  const server = createSecureServer({ key: pem, cert: pem }, async (request, response) => {
    if (/\/[0-9a-f]{32}\.avro$/.test(request.url)) {
      held++
      await released
    }
    const stored = await fetch(tables.store.url + request.url)
    response.writeHead(stored.status, { 'access-control-allow-origin': '*' }).end(Buffer.from(await stored.arrayBuffer()))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  context.after(() => { server.close() })
  await browser.visit(link({ open: `https://127.0.0.1:${server.address().port}/${named('files out of order').path}` }), async page => {
    await becomes(() => held, 24)
    release()
    await becomes(dataFiles(page), '60')
  }, { ignoreHTTPSErrors: true })
})

test('the decoders share one download, three scanners share a scan, and no batch passes through the page', () => browser.visit('', async page => {
  await withFourCores(page)
  for (const name of ['one large file', 'several files']) await check(page, named(name))
  assert.deepEqual((await workerNames(page)).sort().join(' '), 'decoder decoder decoder decoder engine scanner scanner scanner sql')
  assert.equal(browser.site.requests.filter(({ path }) => path === '/decoder_bg.wasm').length, 1)

  const [{ rows }] = await answers(page, named('several files').url, ['SELECT sum(length(pad)) FROM t'])
  assert.deepEqual(rows, [[String(7992 * 10_000)]])
  const { scanner, sql } = await page.evaluate(() => window.received)
  assert.ok(scanner + sql < 100_000, `${scanner} and ${sql} bytes`)
}))

releaseTest("the Overview needs none of the engine's rare code, and a filter downloads it once", () => browser.visit(link({ open: 'demo://sales/orders' }), async page => {
  await shows(page.locator('.top-findings'), /small files/)
  await settled(page)
  assert.equal(browser.site.requests.filter(isRareCode).length, 0)

  await page.getByLabel('Filter', { exact: true }).fill('quantity < 0')
  await page.keyboard.press('Enter')
  await becomes(dataFiles(page), '0')
  await goTo(page, 'Health')
  await diagnosed(page)
  assert.equal(browser.site.requests.filter(isRareCode).length, 1)
}))

test('rare code or a decoder that cannot be downloaded gives a message', async () => {
  for (const isMissing of [isRareCode, ({ path }) => path === '/decoder_bg.wasm']) {
    browser.site.tamper = request => isMissing(request) ? null : undefined
    await browser.visit(link({ open: 'demo://sales/customers', view: 'health' }), page => shows(page.getByRole('alert').first(), /could not be loaded[^]*Reload the page/))
  }
})

test('a view that is opened again asks the same questions, whose answers the engine has kept', () => browser.visit('', async page => {
  await page.evaluate(() => {
    const post = Worker.prototype.postMessage
    window.asked = new Set()
    Worker.prototype.postMessage = function (parts, ...rest) {
      if (parts[1]) window.asked.add(String(parts[1]))
      post.call(this, parts, ...rest)
    }
  })
  await page.evaluate(fragment => { location.hash = fragment }, link({ open: 'demo://sales/customers' }))
  const tour = async () => {
    for (const view of ['Health', 'Overview']) {
      await goTo(page, view)
      await (view === 'Health' ? diagnosed(page) : page.locator('.top-findings').waitFor())
      await settled(page)
    }
    return page.evaluate(() => window.asked.size)
  }
  await tour()
  assert.equal(await tour(), await tour())
}))

test('a long list of schemas is drawn a hundred at a time', () => browser.visit(link({ open: named('many schemas').url, view: 'schema' }), async page => {
  const changes = card(page, 'Evolution')
  const drawn = () => changes.getByRole('link', { name: /^Schema \d+$/ }).count()
  await shows(changes, /The first 100 of 250 are shown/)
  assert.equal(await drawn(), 100)
  for (const count of [200, 250]) {
    await changes.getByRole('button', { name: 'Show more' }).click()
    await becomes(drawn, count)
  }
  assert.equal(await changes.getByRole('button').count(), 0)
}))

test("a ranking opens each table once, but again one that lends its files, whose snapshots it then does not expire", () => browser.visit('', async page => {
  const store = await serveBuckets(dirname(tables.cases[0].folder))
  await fillForm(page, { Location: 's3://fixtures', Endpoint: store.url })
  const reads = () => ['stale_and_alone', 'stale_and_lending'].map(name =>
    store.served.filter(({ path }) => path.endsWith(`/${name}/metadata/v1.metadata.json`)).length)
  // The inventory reads each table once.
  await becomes(reads, [1, 1])
  await page.getByRole('button', { name: 'Rank the tables' }).click()
  await shows(card(page, 'Tables that need maintenance'), /Download maintenance SQL/)
  await shows(card(page, 'Tables that need maintenance'), /The ranking began on \d+ \w+ \d\d:\d\d UTC\. /)
  const script = await saved(page, 'Download maintenance SQL')
  assert.match(script, /expire_snapshots\(\s+table => 'iceberg.fixtures.stale_and_alone'/)
  assert.match(script, /^-- stale_and_lending\n-- /m)
  assert.doesNotMatch(script, /table => 'iceberg.fixtures.stale_and_lending'/)
  assert.deepEqual(reads(), [2, 3])
}))
