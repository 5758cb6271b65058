// The simulators' charts and controls. Their figures are tested natively.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, test } from 'node:test'
import { serveCases } from './support/cases.js'
import { agreesOnExpiry, diagnosed } from './support/diagnosis.js'
import { after, before } from './support/hooks.js'
import { becomes, card, DEMO, exported, figures, launch, link, shows, unfold } from './support/site.js'

let browser, tables
before(async () => {
  [browser, tables] = await Promise.all([launch(), serveCases('diagnosis_cases')])
})
beforeEach(() => tables.store.reset())
after(() => browser.close().then(tables.close))

const url = name => tables.cases.find(one => one.name === name).url
const inView = (name, view, more, work) => browser.visit(link({ open: url(name), view, ...more }), page => diagnosed(page).then(() => work(page)))

async function type(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text)
  await page.keyboard.press('Enter')
}

test('the funnel follows the filter, with a bar for each stage', () => inView('funnel', 'pruning', {}, async page => {
  await type(page, 'Filter', "day = '1970-01-02' AND id BETWEEN 1260 AND 1310")
  await becomes(async () => Object.entries(await figures(page.locator('.bars'))).map(([stage, text]) => `${stage}: ${text.split(' ')[0]}`),
    ['Snapshot: 8,000', 'Manifests: 4,000', 'Partitions: 2,000', 'File bounds: 1,000', 'Row groups: 250', 'Pages: 100'])
  assert.equal((await exported(page, card(page, 'Pruning by data file'))).length, 8)
}))

test("clustering draws each file's range, and a column's link shows that column", () => inView('clustering', 'clustering', {}, async page => {
  const own = async () => Object.values(await figures(card(page, 'Clustering')))
  assert.deepEqual(await own(), ['≈ 1.6%', '≈ 1.6%', '1', '0'])
  assert.equal(await page.locator('.chart .bar').count(), 64)
  await card(page, 'Point lookup cost by column').getByRole('link', { name: 'y' }).click()
  await becomes(own, ['≈ 100%', '≈ 100%', '64', '0'])
}))

test('a column without bounds is no error', () => inView('24 of 4 mib', 'clustering', {}, async page => {
  await shows(card(page, 'Estimated gain from sorting'), /no file has bounds for id/)
  assert.equal(await page.getByRole('alert').count(), 0)
}))

test("the planner follows its typed options, and a wrong one can be corrected", () => inView('verdicts', 'compaction', {}, async page => {
  const plan = async () => Object.values(await figures(card(page, 'Bin-pack compaction plan'))).join(' | ')
  await unfold(page, 'Options')
  await type(page, 'min-input-files', '2')
  await becomes(plan, '37 | 29 | 1.64 GiB | ≥ 6 | ≥ 14')
  await type(page, 'target-file-size-bytes', '1,5 GB')
  await shows(page.getByRole('alert'), /target-file-size-bytes cannot be "1,5 GB"/)
  await type(page, 'target-file-size-bytes', '128 mb')
  await shows(card(page, 'Run this plan'), /map\('target-file-size-bytes', '134217728', 'min-input-files', '2', 'remove-dangling-deletes', 'true'\)/)
}))

test('Before and After share their axes', () => browser.visit(link({ 'open': 'demo://sales/orders', 'view': 'compaction', 'set.min-input-files': '2' }), async page => {
  await diagnosed(page)
  const labels = title => card(page, title).locator('svg text').allTextContents()
  assert.ok((await labels('File sizes before')).includes('60'))
  assert.deepEqual(await labels('File sizes after'), await labels('File sizes before'))
}))

test('the sliders move the expiry, and each survivor names what keeps it', () => inView('tagged days', 'retention', {}, async page => {
  const keepers = async () => (await exported(page, card(page, 'Expiry by snapshot'))).map(row => row['Kept by'].replaceAll('"', ''))
  assert.deepEqual(await keepers(), ['head of main', 'tag audit', '', ''])
  await page.getByRole('slider', { name: /Min snapshots/ }).press('ArrowRight')
  await becomes(keepers, ['head of main', 'last 2 of main, by the minimum to keep', 'tag audit', ''])
  await page.getByRole('slider', { name: /Max snapshot age/ }).press('End')
  await becomes(async () => (await keepers()).slice(2), ['on main, within the max age', 'on main, within the max age; tag audit'])
}))

test('a script gets the expiry that a plain computation gives, and a refusal for a wrong count', () => browser.visit('', async page => {
  const demo = ['sales/orders', 'sales/customers', 'logs/clicks'].map(name => {
    const version = readFileSync(join(DEMO, name, 'metadata/version-hint.text'), 'utf8').trim()
    return { url: `demo://${name}`, file: join(DEMO, name, 'metadata', version) }
  })
  assert.ok((await agreesOnExpiry(page, Date.UTC(2026, 3, 1), demo)).some(one => one.dataFiles > 0))
  const refusal = await page.evaluate(async () =>
    (await window.icesonde.open('demo://logs/clicks')).expiry({ olderThan: '2030-01-01', retainLast: 0 }).catch(error => error.message))
  assert.match(refusal, /retainLast is not a whole number of at least 1/)
}))

test('long reading states its cost and waits, shows progress, and can be cancelled', () => inView('301 lost files', 'audit', {}, async page => {
  const { promise, resolve } = Promise.withResolvers()
  const [offer, footers] = [page.locator('.offer'), () => tables.store.requests.filter(one => one.path.endsWith('.parquet')).length]
  await shows(offer, /footers of 301 files/)
  assert.equal(footers(), 0)

  tables.store.tamper = request => Number(/(\d+)\.parquet/.exec(request.path)?.[1]) >= 40 ? promise : undefined
  await offer.getByRole('button', { name: 'Read footers' }).click()
  await shows(offer, /40 of 301/)
  await offer.getByRole('button', { name: 'Cancel' }).click()
  await shows(offer, /footers of 261 files[^]*Read footers/)
  await shows(card(page, 'Integrity checks'), /Recorded column bounds\s+not checked/)
  resolve()
  await offer.getByRole('button', { name: 'Read footers' }).click()
  await shows(card(page, 'Integrity checks'), /301 live files missing/)
}))
