// The filter box, and the links and the sample of Pruning, Clustering and Repartitioning. Their figures are tested natively.
import assert from 'node:assert/strict'
import { beforeEach, test } from 'node:test'
import { serveCases } from './support/cases.js'
import { cells, diagnosed } from './support/diagnosis.js'
import { after, before } from './support/hooks.js'
import { becomes, card, figures, goTo, launch, link, shows } from './support/site.js'

let browser, tables
before(async () => {
  [browser, tables] = await Promise.all([launch(), serveCases('layout_cases')])
})
beforeEach(() => tables.store.reset())
after(() => browser.close().then(tables.close))

const url = name => tables.cases.find(one => one.name === name).url
const visit = (name, parameters, work) => browser.visit(link({ open: url(name), ...parameters }), work)
const filterBox = page => page.getByLabel('Filter', { exact: true })
const verdict = page => page.getByText(/^Trino opens/)
const row = async (area, label) => (await cells(area)).find(([first]) => first === label)?.slice(1)
const WHAT_IF = 'What if the partitioning changed?'

test('a pasted query of several lines is judged without its comments', () => visit('small days', { view: 'pruning' }, async page => {
  await diagnosed(page)
  await filterBox(page).evaluate(field => {
    const clipboardData = new window.DataTransfer()
    clipboardData.setData('text/plain', "-- one day\nSELECT count(*) -- all\nFROM t o\nWHERE date(o.ts) = DATE '2026-03-04' AND o.region <> '--'\n")
    field.dispatchEvent(new window.ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }))
  })
  assert.equal(await filterBox(page).inputValue(), "SELECT count(*) FROM t o WHERE date(o.ts) = DATE '2026-03-04' AND o.region <> '--'")
  await filterBox(page).press('Enter')
  await shows(verdict(page), /1 data file, with 100,000 rows/)
}))

test('the longest chain of operators that a query may have is judged', () => {
  const filter = `SELECT ${'1 + '.repeat(245)}1 FROM t WHERE ${'1 + '.repeat(245)}customer < 0`
  return visit('small days', { view: 'pruning', filter }, page => shows(verdict(page), /at most 10 data files/))
})

test('the clock is read once for all views, and again on Enter and for each plan', () => visit('small days', {}, async page => {
  const filter = 'ts >= current_date'
  const plan = () => page.evaluate(async ([url, filter]) => (await (window.table ??= await window.icesonde.open(url)).plan(filter)).dataFiles, [url('small days'), filter])
  await page.clock.setFixedTime('2026-03-08T23:59:50Z')
  await filterBox(page).fill(filter)
  await filterBox(page).press('Enter')
  await shows(page.getByRole('status').filter({ hasText: 'Showing the files' }), /2026-03-08 23:59:50 UTC/)
  assert.equal(await plan(), 3)

  await page.clock.setFixedTime('2026-03-09T00:00:10Z')
  await goTo(page, 'Pruning')
  await shows(verdict(page), /opens 3 data files/)
  assert.equal(await plan(), 2)
  await filterBox(page).press('Enter')
  await shows(verdict(page), /opens 2 data files/)

  await page.clock.setFixedTime('2026-03-10T09:00:00Z')
  await goTo(page, 'Clustering')
  await becomes(async () => (await row(card(page, 'Estimated gain from sorting'), 'The filter reads'))?.[0], '100,000 rows in 1 file')
}))

test('Data shows the rows of a query, and opens its condition in Query', () => {
  const filter = 'SELECT 1 FROM t o JOIN other ON o.id = other.id WHERE year(o.d) = 1969'
  return visit('times', { view: 'data', filter }, async page => {
    await shows(card(page, 'Rows'), /\b4 rows/)
    await page.getByRole('link', { name: 'Open in Query' }).click()
    await becomes(async () => new URLSearchParams(new URL(page.url()).hash.slice(1)).get('sql'),
      "SELECT *\nFROM t\nWHERE d >= DATE '1969-01-01' AND d < DATE '1970-01-01' /* Parts of the filter are left out. */\nLIMIT 1000")
  })
})

test("a remedy's link opens Clustering on its column, whatever was selected", () => {
  const selected = { 'partition': 0, 'is.ts_day': '2026-03-01' }
  return visit('large days', { view: 'pruning', filter: 'customer = 4242', ...selected }, async page => {
    await page.getByRole('link', { name: 'Sort by customer' }).waitFor()
    const [sorted] = await row(card(page, 'What would help'), 'Sort by customer')
    await page.getByRole('link', { name: 'Sort by customer' }).click()
    await becomes(async () => (await row(card(page, 'Estimated gain from sorting'), 'The filter reads'))?.[1], sorted)
    assert.equal((await figures(card(page, 'Clustering')))['Overlap depth'], '80')
  })
})

test('the palette finds Repartitioning, whose sample is read only on request and can be cancelled', () => visit('many files', {}, async page => {
  await card(page, 'History').waitFor()
  await page.keyboard.press('Control+k')
  await page.keyboard.type('what if')
  await page.keyboard.press('Enter')
  await page.getByLabel('Partition by').fill('region')
  await page.keyboard.press('Enter')
  await becomes(() => row(card(page, WHAT_IF), 'Partitions'), ['1', '≈ 2, or more'])
  await diagnosed(page)

  const held = []
  await page.route('**/*.parquet', route => held.push(route))
  assert.equal(held.length, 0)
  await page.getByRole('button', { name: 'Sample rows' }).click()
  await becomes(async () => held.length > 0, true)
  await card(page, WHAT_IF).getByRole('button', { name: 'Cancel' }).click()
  await page.unrouteAll({ behavior: 'ignoreErrors' })
  await shows(card(page, WHAT_IF), /Estimated from column bounds/)

  await page.getByRole('button', { name: 'Sample rows' }).click()
  await shows(card(page, WHAT_IF), /Estimated from a sample of 4,000 rows/)
  assert.deepEqual(await row(card(page, WHAT_IF), 'Partitions'), ['1', '≈ 3'])
}))
