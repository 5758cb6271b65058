// The site as it is hosted: from its archive, offline, across releases, and under its own policy.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { after, before, releaseTest } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { fixture } from './support/process.js'
import { serve } from './support/server.js'
import { becomes, card, DEMO, figures, goTo, launch, link, rows, settled, shows } from './support/site.js'
import { keyOptions } from './support/tables.js'
import { eachView } from './support/tour.js'

const folder = mkdtempSync(join(tmpdir(), 'icesonde-hosting-'))
const WITH_WORKER = { serviceWorkers: 'allow' }
let browser
before(async () => {
  execFileSync(join(import.meta.dirname, '../../hosting/pack.sh'), [process.env.ICESONDE_SITE, join(folder, 'icesonde-0.tar.gz')])
  execFileSync('tar', ['-xzf', 'icesonde-0.tar.gz'], { cwd: folder })
  browser = await launch()
})
after(() => browser.close().then(() => rmSync(folder, { recursive: true })))

const rowCount = page => async () => (await figures(page.locator('.tiles')))['Live rows']

async function countsCustomers(page) {
  await becomes(rowCount(page), '2,000')
  await goTo(page, 'Query')
  await page.getByLabel('SQL', { exact: true }).fill('SELECT count(DISTINCT customer_id) AS n FROM t')
  await page.keyboard.press('Control+Enter')
  await becomes(async () => (await rows(card(page, 'Result')))[0].n.replace(',', ''), '2000')
}

test('the archive works under a sub-path over plain HTTP, from a server that knows no ranges', async context => {
  const host = Object.assign(await serve(folder), { ignoreRange: true })
  context.after(host.close)
  await browser.visit('', async page => {
    await page.goto(`${host.url.replace('127.0.0.1', 'store.test')}/icesonde-0/`)
    assert.equal(await page.evaluate(() => isSecureContext), false)
    await shows(card(page, 'Offline'), /requires HTTPS or localhost/)
    await page.getByRole('link', { name: 'Open the demo table' }).click()
    await page.getByRole('link', { name: 'customers' }).click()
    await countsCustomers(page)
  }, WITH_WORKER)
})

releaseTest('the archive works from the bucket that holds the tables, with no CORS rule', async context => {
  const minio = await startMinio(null, { MINIO_API_CORS_ALLOW_ORIGIN: 'http://nowhere.test' })
  context.after(minio.stop)
  fixture('host_site.py', minio.endpoint, join(folder, 'icesonde-0'))
  await browser.visit('', async page => {
    await page.goto(`${minio.endpoint}/lake/icesonde/index.html`)
    await page.locator('.shell').waitFor()
    await page.evaluate(async options => (await window.icesonde.open('s3://lake/tables/sales/customers', options)).show(), keyOptions(minio.endpoint))
    await countsCustomers(page)
  }, WITH_WORKER)
})

test('once loaded, the demo, a local folder and SQL work with the server gone', async () => {
  const host = await serve(folder)
  await browser.visit('', async page => {
    await page.goto(`${host.url}/icesonde-0/`)
    await shows(card(page, 'Offline'), /SQL will too, after your first query/)
    assert.deepEqual(host.requests.filter(one => /\/sql/.test(one.path)), [])
    await page.getByRole('button', { name: 'Download the SQL engine' }).click()
    await shows(card(page, 'Offline'), /all work offline/)
    host.close()
    await (await page.context().newCDPSession(page)).send('Network.clearBrowserCache')

    await page.reload()
    await page.getByRole('link', { name: 'Open the demo table' }).click()
    await page.getByRole('link', { name: 'customers' }).click()
    await countsCustomers(page)
    await page.getByRole('link', { name: 'Open…' }).click()
    await page.getByLabel('Choose a folder').setInputFiles(`${DEMO}/sales/customers`)
    await countsCustomers(page)
  }, WITH_WORKER).finally(host.close)
})

releaseTest('SQL is kept once used, and a new release runs, and keeps, none of the old workers', async () => {
  const host = await serve(folder)
  const [old] = readFileSync(join(folder, 'icesonde-0/release.txt'), 'utf8').split('\n')
  const keptVersions = page => () => page.evaluate(async () => {
    const files = await Promise.all((await caches.keys()).map(async name => (await caches.open(name)).keys()))
    return files.flat().map(one => one.url.split('/').at(-1)).filter(name => /_bg\.wasm\?/.test(name)).sort()
  })
  const all = version => ['decoder', 'engine', 'scanner', 'sql'].map(name => `${name}_bg.wasm?v=${version}`)
  await browser.visit('', async page => {
    await page.goto(`${host.url}/icesonde-0/${link({ open: 'demo://sales/customers' })}`)
    await countsCustomers(page)
    await becomes(keptVersions(page), all(old))

    host.tamper = (request, body) => /\/(index\.html|release\.txt)?$/.test(request.path) ? Buffer.from(String(body).replaceAll(old, '2')) : undefined
    host.requests = []
    await goTo(page, 'Overview')
    await page.reload()
    await countsCustomers(page)
    assert.deepEqual([...new Set(page.workers().map(worker => new URL(worker.url()).search))], ['?v=2'])
    assert.ok(['engine', 'scanner', 'sql'].every(name => host.requests.some(one => one.path.endsWith(`/${name}_bg.wasm`))))
    await becomes(keptVersions(page), all(2))
  }, WITH_WORKER).finally(host.close)
})

test('no view breaks the policy or asks anything of a third host, and the policy stops an inline script', async context => {
  const store = await serve(DEMO)
  context.after(store.close)
  await browser.visit('', async page => {
    const origins = new Set()
    page.context().on('request', request => origins.add(new URL(request.url()).origin))
    await page.addInitScript(() => {
      window.violations = []
      document.addEventListener('securitypolicyviolation', event => window.violations.push(`${event.effectiveDirective} ${event.blockedURI}`))
    })
    await page.reload()
    await shows(card(page, 'Offline'), /work offline/)
    await page.goto(`${browser.site.url}/${link({ open: `${store.url}/sales/customers` })}`)
    await countsCustomers(page)
    await goTo(page, 'Overview')
    await eachView(page, () => settled(page))
    assert.deepEqual([...origins].sort(), [browser.site.url, store.url].sort())
    assert.deepEqual(await page.evaluate(() => window.violations), [])
    assert.equal(await page.locator('script:not([src])').count(), 0)

    await page.evaluate(() => document.body.append(Object.assign(document.createElement('script'), { text: 'window.hasRun = true' })))
    await becomes(() => page.evaluate(() => [window.hasRun, window.violations]), [undefined, ['script-src-elem inline']])
  }, WITH_WORKER)
})
