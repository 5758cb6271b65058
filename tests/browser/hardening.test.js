// Hostile files and names, and killed workers.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { check, serveCases } from './support/cases.js'
import { diagnosed, saved } from './support/diagnosis.js'
import { after, before } from './support/hooks.js'
import { becomes, card, goTo, launch, link, rows, settled, shows } from './support/site.js'
import { clipped, eachView } from './support/tour.js'

let browser, tables
before(async () => {
  [browser, tables] = await Promise.all([launch(), serveCases('hostile_cases')])
})
afterEach(() => browser.site.reset())
after(() => browser.close().then(tables.close))

const names = more => link({ open: tables.cases.find(one => one.name === 'names').url, ...more })

/** Every worker has the same URL, and only its name tells what it runs. */
async function workersNamed(page, name) {
  const workers = page.workers()
  const names = await Promise.all(workers.map(worker => worker.evaluate(() => self.name).catch(() => 'ended')))
  return workers.filter((_, place) => names[place] === name)
}

test('a data file that is too deep, or lies about its lengths, is refused by name, and the scanner lives on', () => browser.visit('', async page => {
  await check(page, tables.cases.find(one => one.name === 'nested within the limit'))
  const scanners = await workersNamed(page, 'scanner')
  assert.equal(scanners.length, 1)
  for (const one of tables.cases) await check(page, one)
  assert.ok((await workersNamed(page, 'scanner')).includes(scanners[0]), 'the scanner has been replaced')
}))

test('markup stays text, and Chinese, Arabic and long names fit, in every view', () => browser.visit(names(), async page => {
  const [showing, tooWide] = [[], []]
  await eachView(page, async view => {
    assert.equal(await page.locator('img[src=x], body script:not([src])').count(), 0, view)
    tooWide.push(...(await clipped(page)).map(text => `${view}: ${text}`))
    if ((await page.locator('main').textContent()).includes('<img')) showing.push(view)
  })
  for (const view of ['Overview', 'History', 'Files', 'Partitions', 'Schema', 'Preview', 'Clustering', 'Maintenance', 'Writers', 'File']) {
    assert.ok(showing.includes(view), `${view} does not show the markup`)
  }
  assert.deepEqual(tooWide, [])
}, { viewport: { width: 1024, height: 768 } }))

test('markup stays text in the HTML report and in a saved chart', () => browser.visit(names({ view: 'health' }), async page => {
  await diagnosed(page)
  const report = await saved(page, 'HTML report')
  await goTo(page, 'Partitions')
  await settled(page)
  const chart = await saved(page, 'Save as SVG')
  for (const [text, type] of [[report, 'text/html'], [chart, 'image/svg+xml']]) {
    const found = await page.evaluate(([text, type]) => {
      const file = new DOMParser().parseFromString(text, type)
      return [file.querySelectorAll('img, script, parsererror, [onerror], [href^="#"]').length, file.documentElement.textContent.includes('<img')]
    }, [text, type])
    assert.deepEqual(found, [0, true], type)
  }
}))

for (const program of ['sql', 'scanner', 'engine']) {
  test(`when the ${program} worker is killed during a query, the page says so and the next query runs`, () => browser.visit(link({ open: 'demo://sales/orders', view: 'query' }), async page => {
    const run = async sql => {
      await page.getByLabel('SQL', { exact: true }).fill(sql)
      await page.keyboard.press('Control+Enter')
    }
    await settled(page)
    let held = 0
    browser.site.tamper = request => request.path.endsWith('.parquet') && ++held ? false : undefined
    await run('SELECT sum(amount) FROM t')
    await becomes(() => held > 0, true)
    const killed = await workersNamed(page, program)
    await Promise.all(killed.map(worker => worker.evaluate(() => { setTimeout(() => { throw new WebAssembly.RuntimeError('killed') }) })))
    await shows(page.getByRole('alert').first(), /A worker stopped/)
    browser.site.reset()
    await run('SELECT count(DISTINCT region) AS n FROM t')
    await becomes(() => rows(card(page, 'Result')), [{ n: '5' }])
    assert.ok((await workersNamed(page, program)).some(worker => !killed.includes(worker)), 'the worker has not been replaced')
  }))
}
