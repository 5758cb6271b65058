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

test('a data file that is too deep, or lies about its lengths, is refused by name, and no worker dies of it', () => browser.visit('', async page => {
  // Every worker has the same URL, and only its name tells what it runs.
  const started = []
  page.on('worker', worker => started.push(worker))
  for (const one of tables.cases) await check(page, one)
  const names = await Promise.all(started.map(worker => worker.evaluate(() => self.name).catch(() => 'a worker that has ended')))
  assert.deepEqual(names.filter(name => name !== 'engine').sort(), ['scanner', 'sql'])
}))

test('markup stays text, and Chinese, Arabic and long names fit, in every view', () => browser.visit(names(), async page => {
  const showing = []
  await eachView(page, async view => {
    assert.equal(await page.locator('img[src=x], body script:not([src])').count(), 0, view)
    assert.deepEqual(await clipped(page), [], view)
    if ((await page.locator('main').textContent()).includes('<img')) showing.push(view)
  })
  for (const view of ['Overview', 'History', 'Files', 'Partitions', 'Schema', 'Data', 'Clustering', 'Compaction', 'Writers', 'File']) {
    assert.ok(showing.includes(view), `${view} does not show the markup`)
  }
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
    for (const worker of page.workers()) {
      await worker.evaluate(program => {
        if (self.name === program) setTimeout(() => { throw new WebAssembly.RuntimeError('killed') })
      }, program)
    }
    await shows(page.getByRole('alert').first(), /A worker stopped/)
    browser.site.reset()
    await run('SELECT count(DISTINCT region) AS n FROM t')
    await becomes(() => rows(card(page, 'Result')), [{ n: '5' }])
  }))
}
