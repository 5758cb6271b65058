// A store that keeps failing or stalls, and workers that will not stop.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { serveCases } from './support/cases.js'
import { after, before } from './support/hooks.js'
import { becomes, eventually, figures, goTo, launch, link, settled, shows } from './support/site.js'

let browser
before(async () => { browser = await launch() })
after(() => browser.close())

const isManifest = ({ path }) => /\/[0-9a-f]{32}\.avro$/.test(path)
const isData = ({ path }) => path.endsWith('.parquet')
const dataFiles = page => async () => (await figures(page.locator('.tiles')))['Data files']
const notice = page => page.getByRole('status', { name: 'Requests keep failing' })
const mostTries = requests => Math.max(0, ...Object.values(Object.groupBy(requests, ({ path }) => path)).map(tries => tries.length))

/** Sixty manifests of one file each, on a server of its own, as these tests mostly wait and so run together. */
async function withTable(parameters, prepare, work) {
  const { store, cases, close } = await serveCases('scale_cases')
  const { url } = cases.find(one => one.name === 'files out of order')
  prepare(store)
  await browser.visit(parameters ? link({ open: url, ...parameters }) : '', page => work(page, store, url)).finally(close)
}

/** Answers 503 to the requests that `fails` picks. Returns the paths that were served. */
function failWhen(store, fails) {
  const served = []
  store.tamper = (request, _, response) => {
    if (!fails(request, served)) return void served.push(request)
    response.writeHead(503).end()
    return false
  }
  return served
}

describe('a failing store', { concurrency: true }, () => {
  test('is reported, and the load goes on from where it was when the store is back', () => {
    let served
    let isDown = true
    const prepare = store => { served = failWhen(store, (_, served) => isDown && served.filter(isManifest).length >= 10) }
    return withTable({}, prepare, async (page, store) => {
      await shows(notice(page), /127\.0\.0\.1:\d+ answers with HTTP 503/)
      await eventually(() => assert.ok(mostTries(store.requests) > 8))
      assert.equal(new Set(store.requests.filter(isManifest).map(({ path }) => path)).size, 10 + 24)
      assert.equal(await page.getByRole('alert').count(), 0)

      isDown = false
      await becomes(dataFiles(page), '60')
      await notice(page).waitFor({ state: 'detached' })
      assert.equal(served.filter(isManifest).length, 60)
    })
  })

  test('pauses a query, which then gives its whole answer', () => withTable({ view: 'query' }, () => {}, async (page, store) => {
    await page.locator('.manifests:not(.running)').waitFor()
    let isDown = true
    failWhen(store, (_, served) => isDown && served.filter(isData).length >= 20)
    await page.getByLabel('SQL', { exact: true }).fill('SELECT sum(id) FROM t')
    await page.keyboard.press('Control+Enter')
    await notice(page).waitFor()
    await eventually(() => assert.ok(mostTries(store.requests.filter(isData)) > 8))
    isDown = false
    await shows(page.locator('.grid-body'), /179700/)
  }))

  test('is let go by Cancel', () => withTable({}, store => failWhen(store, isManifest), async page => {
    await notice(page).waitFor()
    await page.getByRole('button', { name: 'Cancel' }).click()
    await notice(page).waitFor({ state: 'detached' })
    await page.getByRole('button', { name: 'Read remaining manifests' }).waitFor()
  }))

  test('fails a script, which has no user to wait for it', () => withTable(null, store => failWhen(store, isManifest), async (page, store, url) => {
    const message = await page.evaluate(async url => (await window.icesonde.open(url)).summary().catch(error => error.message), url)
    assert.match(message, /503/)
    assert.equal(mostTries(store.requests), 8)
  }))

  test('that leaves one request unanswered is asked again', () => {
    let stalled
    const prepare = store => { store.tamper = request => isManifest(request) && (stalled ??= request) === request ? false : undefined }
    return withTable({}, prepare, async (page, store) => {
      await becomes(dataFiles(page), '60')
      assert.equal(store.requests.filter(({ path }) => path === stalled.path).length, 2)
    })
  })
})

/** Has a worker spin, as it would in a long computation that never yields. */
async function block(page, name) {
  for (const worker of page.workers()) {
    if (await worker.evaluate(() => self.name) === name) return worker.evaluate(() => { setTimeout(() => { for (;;); }) })
  }
  assert.fail(`no ${name} is running`)
}

test('Cancel frees a scanner that is busy, and the next rows come from a new one', () => {
  const prepare = store => { store.tamper = request => isData(request) ? false : undefined }
  return withTable({ view: 'data' }, prepare, async (page, store) => {
    await eventually(() => assert.ok(store.requests.some(isData)))
    await page.locator('.manifests:not(.running)').waitFor()
    await block(page, 'scanner')
    store.tamper = undefined
    await page.getByRole('button', { name: 'Cancel' }).click()
    await goTo(page, 'Overview')
    await goTo(page, 'Preview')
    await shows(page.locator('.grid .total'), /^600 rows/)
    assert.equal(store.requests.filter(isManifest).length, 60)
  })
})

test('Cancel frees an engine that is busy, and a new one reads the table', () => {
  const prepare = store => { store.tamper = request => isManifest(request) ? false : undefined }
  return withTable({ view: 'schema' }, prepare, async (page, store) => {
    await eventually(() => assert.ok(store.requests.some(isManifest)))
    await shows(page.locator('.grid .total').first(), /^1 field/)
    await block(page, 'engine')
    store.tamper = undefined
    await page.getByRole('button', { name: 'Cancel' }).click()
    await goTo(page, 'Overview')
    await shows(page.locator('.grid .total'), /^60 commits/)
    await page.getByRole('button', { name: 'Read remaining manifests' }).click()
    await becomes(dataFiles(page), '60')
    await settled(page)
  })
})

test('a search and an export that take long have a Cancel button', () => withTable({ view: 'data' }, () => {}, async page => {
  await shows(page.locator('.grid .total'), /^600 rows/)
  await settled(page)
  await page.evaluate(() => {
    const post = Worker.prototype.postMessage
    const held = []
    Worker.prototype.postMessage = function (...message) { held.push(() => post.apply(this, message)) }
    window.release = () => {
      Worker.prototype.postMessage = post
      for (const send of held) send()
    }
  })
  const tools = page.locator('.grid-tools')
  const downloads = []
  page.on('download', download => downloads.push(download.suggestedFilename()))

  await tools.getByRole('searchbox').fill('599')
  await shows(tools, /Searching…/)
  await tools.getByRole('button', { name: 'Cancel' }).click()
  await becomes(() => tools.getByRole('searchbox').inputValue(), '')
  await tools.getByRole('button', { name: 'CSV' }).click()
  await shows(tools, /Preparing…/)
  await tools.getByRole('button', { name: 'Cancel' }).click()

  await page.evaluate(() => window.release())
  await tools.getByRole('button', { name: 'JSON Lines' }).click()
  await becomes(() => downloads, ['rows.jsonl'])
}))
