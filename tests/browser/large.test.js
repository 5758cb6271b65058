// What is fetched, when, and how often; and tables past the limits.
import assert from 'node:assert/strict'
import { beforeEach, test } from 'node:test'
import { answers, serveCases } from './support/cases.js'
import { after, before } from './support/hooks.js'
import { becomes, card, figures, goTo, launch, link, settled, shows } from './support/site.js'

let browser, tables, within, past, crowded
before(async () => {
  [browser, tables] = await Promise.all([launch(), serveCases('large_cases')]);
  [within, past, crowded] = tables.cases.map(one => one.url)
})
beforeEach(() => [tables.store, browser.site].forEach(server => server.reset()))
after(() => browser.close().then(tables.close))

const isManifest = ({ path }) => /\/[0-9a-f]{32}\.avro$/.test(path)
const manifests = () => tables.store.requests.filter(isManifest).length
const dataFiles = page => async () => (await figures(page.locator('.tiles')))['Data files']
const downloads = () => new Set(browser.site.requests.flatMap(({ path }) => /^\/(\w+)_bg\.wasm/.exec(path)?.[1] ?? []))

async function filter(page, sql) {
  await page.getByLabel('Filter', { exact: true }).fill(sql)
  await page.keyboard.press('Enter')
}

test('the history is drawn before any manifest comes, and six are asked for at once', () => {
  const { promise, resolve } = Promise.withResolvers()
  tables.store.tamper = request => isManifest(request) ? promise : undefined
  return browser.visit(link({ open: within }), async page => {
    await shows(card(page, 'History'), /40 snapshots/)
    await becomes(manifests, 6)
    resolve()
    await becomes(dataFiles(page), '40')
  })
})

test('filters, steps and scans fetch no metadata again, and only rows need the scanner', () => browser.visit(link({ open: within }), async page => {
  await becomes(dataFiles(page), '40')
  await page.keyboard.press('ArrowLeft')
  await becomes(dataFiles(page), '39')
  await filter(page, 'amount >= 300')
  await becomes(dataFiles(page), '9')
  assert.deepEqual([...downloads()].sort(), ['decoder', 'engine'])

  await goTo(page, 'Preview')
  await shows(page.locator('.grid .total'), /^9 rows/)
  await settled(page)
  assert.deepEqual([...downloads()].sort(), ['decoder', 'engine', 'scanner'])
  const metadata = tables.store.requests.filter(({ path, range }) => path.includes('/metadata/') && !range).map(({ path }) => path)
  assert.deepEqual([metadata.length, new Set(metadata).size], [43, 43])
}))

test('a plan fetches only the manifests that can match', () => browser.visit('', async page => {
  const plan = await page.evaluate(async url => (await window.icesonde.open(url)).plan('day BETWEEN 3 AND 5 AND amount > 30'), within)
  assert.deepEqual([plan.dataFiles, manifests()], [2, 3])
}))

test('past the limit no manifest is fetched, and a sample or a filter is offered and marked', () => browser.visit(link({ open: past }), async page => {
  const main = page.locator('main')
  await shows(main, /too large to read in full[^]*5,000,040 files[^]*limit is 5,000,000 files/)
  assert.equal(manifests(), 0)
  assert.equal(await dataFiles(page)(), '–')

  await page.getByRole('link', { name: 'Read a sample of 7 manifests' }).click()
  await shows(main, /This is a sample[^]*7 of 40 manifests/)
  await becomes(dataFiles(page), '≥ 7')
  await shows(card(page, 'File sizes'), /partial: 7 of 40 manifests/)
  assert.equal(manifests(), 7)

  await page.getByRole('button', { name: 'Filter', exact: true }).click()
  await page.keyboard.type('day < 2\n')
  await shows(main, /Only the 2 of 40 manifests that can match/)
  await becomes(dataFiles(page), '2')
  assert.doesNotMatch(await main.innerText(), /partial|selected, of/)
  assert.equal(manifests(), 9)

  await page.getByRole('link', { name: 'Clear the filter' }).click()
  await becomes(dataFiles(page), '≥ 7')
  await filter(page, 'amount = 10')
  await page.getByRole('link', { name: 'Stop sampling' }).click()
  await shows(main, /The manifests that can match the filter list 5,000,040 files/)
}))

test('past the limit a diagnosis reads nothing unasked, and does not look clean', () => browser.visit(link({ open: past }), async page => {
  await shows(page.locator('.top-findings'), /files were not checked/)
  await goTo(page, 'Health')
  await shows(card(page, 'Health'), /Broken\s+≥ 0[^]*the checks on the table's files were not run/i)
  await page.getByRole('button', { name: 'Read all snapshots' }).click()
  await shows(page.getByRole('alert'), /history has more than 5 million files/)
  await goTo(page, 'Compaction')
  await shows(page.locator('.diagnosis'), /too large to read in full/)
  assert.deepEqual([manifests(), await page.getByRole('link', { name: /Read a sample/ }).count()], [0, 0])
}))

test('under a filter, the manifests that can match are read first', () => {
  let answered = 0
  tables.store.tamper = request => isManifest(request) && answered++ >= 6 ? new Promise(() => {}) : undefined
  return browser.visit(link({ open: within, filter: 'day >= 37' }), page => becomes(dataFiles(page), '≥ 3'))
})

test('past the limit a script gets the whole answer or a refusal', () => browser.visit('', async page => {
  const summary = await page.evaluate(async url => (await window.icesonde.open(url)).summary().catch(error => error.message), past)
  assert.match(summary, /5,000,040 files[^]*Filter by a partition column/)
  const [all, one] = await answers(page, past, ['SELECT count(*) FROM t', 'SELECT amount FROM t WHERE day = 7'])
  assert.match(all.error, /limit is 5,000,000 files/)
  assert.deepEqual([one.rows, manifests()], [[['70']], 1])
}))

test('too many snapshots are refused by name', () => browser.visit(link({ open: crowded }), page =>
  shows(page.getByRole('alert'), /limit of 200 thousand snapshots[^]*Expire old snapshots/)))

test('a scanner that is missing or crashes leaves the figures, and is replaced', () => {
  browser.site.tamper = ({ path }) => path === '/scanner_bg.wasm' ? null : undefined
  return browser.visit(link({ open: within, view: 'data' }), async page => {
    await shows(page.getByRole('alert'), /data file reader could not be loaded/)
    browser.site.tamper = undefined
    for (let round = 0; round < 2; round++) {
      await goTo(page, 'Overview')
      await becomes(dataFiles(page), '40')
      await goTo(page, 'Preview')
      await shows(page.locator('.grid .total'), /^40 rows/)
      await settled(page)
      for (const worker of page.workers()) {
        await worker.evaluate(() => { setTimeout(() => { if (self.name === 'scanner') throw new Error('crash') }) }).catch(() => {})
      }
    }
    assert.equal(manifests(), 40)
  })
})

for (const [method, ...given] of [['summary'], ['plan', 'amount >= 0']]) {
  test(`${method} goes on when the script keeps no hold of its table`, () => {
    const { promise, resolve } = Promise.withResolvers()
    tables.store.tamper = request => isManifest(request) ? promise : undefined
    return browser.visit('', async page => {
      const answer = page.evaluate(([url, method, given]) => window.icesonde.open(url).then(table => table[method](...given)), [within, method, given])
      await becomes(manifests, 6)
      for (let round = 0; round < 3; round++) await page.requestGC()
      resolve()
      assert.equal((await answer).dataFiles, 40)
    })
  })
}
