// The main flow in Firefox, which Playwright can drive only in a build of its own.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import puppeteer from 'puppeteer-core'
import { startMinio } from '../browser/support/minio.js'
import { fixture, KEYS } from '../browser/support/process.js'
import { serve } from '../browser/support/server.js'
import { eventually } from '../browser/support/site.js'

const QUIET = {
  'toolkit.telemetry.enabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  // Every name is this machine, so the browser's own services reach no other.
  'network.dns.forceResolve': '127.0.0.1',
}

test('in Firefox, a table on MinIO is opened, diagnosed, previewed, queried and bisected', async context => {
  const [site, minio] = await Promise.all([serve(process.env.ICESONDE_SITE), startMinio()])
  context.after(() => Promise.all([site.close(), minio.stop()]))
  fixture('host_site.py', minio.endpoint, process.env.ICESONDE_SITE)
  const browser = await puppeteer.launch({ browser: 'firefox', executablePath: process.env.FIREFOX, extraPrefsFirefox: QUIET })
  context.after(() => browser.close())
  const [page, errors] = [await browser.newPage(), []]
  page.on('pageerror', error => errors.push(error.message))
  const shows = (selector, pattern) => eventually(async () => assert.match(await page.$eval(selector, one => one.innerText), pattern), 120_000)
  const find = (selector, text) => eventually(async () => {
    const found = await page.evaluateHandle((selector, text) => [...document.querySelectorAll(selector)].find(one => one.textContent.trim().startsWith(text)), selector, text)
    return found.asElement() ?? assert.fail(`no ${selector} says ${text}`)
  })
  const click = async (selector, text) => (await find(selector, text)).click()
  async function run(sql, button) {
    await (await page.waitForSelector('textarea[aria-label=SQL]')).click()
    await page.$eval('textarea[aria-label=SQL]', editor => editor.select())
    await page.keyboard.type(sql)
    await click('main button', button)
  }

  await page.setViewport({ width: 1440, height: 900 })
  await page.goto(site.url)
  const form = { 'Location': 's3://lake/tables/sales/orders', 'Endpoint': minio.endpoint, 'Access key id': KEYS.id, 'Secret access key': KEYS.secret }
  for (const [label, text] of Object.entries(form)) {
    await click('label', label)
    await page.keyboard.type(text)
  }
  await page.keyboard.press('Enter')
  await shows('.manifests', /^(\d+) \/ \1 manifests in/)
  await shows('main', /39,675[^]*Partition skew[^]*× the median/)
  for (const [path, pattern] of [[['Health'], /small files/i], [['Maintenance', 'Snapshot expiry'], /freed/i], [['Query', 'Preview'], /1,000 rows/]]) {
    for (const name of path) await click('.navigation a', name)
    await shows('main', pattern)
  }
  await page.evaluate(() => history.go(-2))
  await shows('main', /freed/i)
  await click('.navigation a', 'Query')
  await run('SELECT count(DISTINCT region) * 111 FROM t ', 'Run')
  await shows('.grid-body', /^\s*555\s*$/)
  await click('.navigation a', 'History')
  await click('.navigation a', 'Bisect')
  await find('main button', 'Bisect')
  await run('SELECT count(*) = 0 FROM t WHERE amount < 0', 'Bisect')
  await shows('.verdict', /2026-03-21 11:55/)
  assert.deepEqual(errors, [])
})
