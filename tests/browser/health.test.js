// The views of findings and of the storage account, the reports and the ranking, on MinIO.
import assert from 'node:assert/strict'
import { after, afterEach, test } from 'node:test'
import { serveCases, uploadCases } from './support/cases.js'
import { cells, diagnosed, saved, statements } from './support/diagnosis.js'
import { before } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { card, exported, figures, fillForm, goTo, launch, link, settled, shows, unfold } from './support/site.js'
import { keyFields, keyOptions } from './support/tables.js'

const tables = await serveCases('health_cases', 'diagnosis_cases')
let browser, minio
before(async () => {
  [browser, minio] = await Promise.all([launch(), startMinio()])
  uploadCases(minio.endpoint, tables.cases)
})
after(() => Promise.all([browser?.close(), minio?.stop()]).then(tables.close))

afterEach(() => tables.store.reset())

const inView = (name, view, work) => browser.visit('', async page => {
  const location = `s3://fixtures/${tables.cases.find(one => one.name === name).path}`
  await page.evaluate(async ([location, keys]) => (await window.icesonde.open(location, keys)).show(), [location, keyOptions(minio.endpoint)])
  await goTo(page, view)
  await diagnosed(page)
  return work(page)
})

test('the storage account warns of another table, withholds its statements, and follows its slider', () => inView('littered', 'Storage', async page => {
  const objects = await exported(page, card(page, 'Files in storage'))
  assert.deepEqual(objects.filter(one => one.Category.endsWith('orphan candidates')).map(one => one.Size), ['4000'])
  assert.deepEqual((await page.locator('.diagnosis .notice').allInnerTexts()).map(text => text.slice(0, 18)), ['Another table is s'])
  await shows(card(page, 'Storage breakdown').locator('.statements'), /would delete the other table's files/)
  assert.equal(await page.locator('.statements pre').count(), 0)
  await page.getByRole('slider').press('End')
  await shows(card(page, 'Storage breakdown'), /Orphan candidates\s+0 B/)
  await page.evaluate(() => { location.hash = location.hash.replace('365d', '1h') })
  await shows(page.getByRole('alert'), /orphan file age is less than a day/)
}))

test('the storage account says when its metadata version is a guess', () =>
  inView('littered and guessed', 'Storage', page => shows(card(page, 'Storage breakdown'), /The current metadata version was guessed/)))

test('statements follow the typed names and the chosen engine', () => inView('odd names', 'Health', async page => {
  const finding = page.locator('[data-finding=small-files]')
  await finding.getByRole('button', { name: 'Catalog and table name' }).click()
  await fillForm(finding, { 'Catalog name': 'my-lake', 'Table': "a.b.`it's`" }, null)
  await page.keyboard.press('Enter')
  await shows(finding, /table => '`my-lake`\.a\.b\.`it\\'s`',/)

  await finding.getByRole('link', { name: 'Trino' }).click()
  await shows(finding, /SET SESSION/)
  const [setting, optimize] = await statements(finding)
  assert.equal(setting, 'SET SESSION "my-lake".target_max_file_size = \'512MB\'')
  assert.ok(optimize.endsWith(`"a \`b\` ""c""" = 'it''s \\ \${x} <b>'`), optimize)
  await finding.getByRole('link', { name: 'Athena' }).click()
  await shows(finding, /BIN_PACK/)

  await fillForm(finding, { 'Catalog name': '${env:HOME}' }, null)
  await page.keyboard.press('Enter')
  await finding.getByRole('link', { name: 'Spark' }).click()
  await shows(finding, /Spark would replace/)
}))

test('the HTML report stands alone and keeps text as text, and both reports can leave out paths and values', () => inView('odd names', 'Health', async page => {
  const [html, json] = [await saved(page, 'HTML report'), await saved(page, 'JSON')]
  await page.getByLabel('Redact paths and values').check()
  for (const [whole, redacted] of [[html, await saved(page, 'HTML report')], [json, await saved(page, 'JSON')]]) {
    assert.match(redacted, /12 small files in 1 partition/)
    for (const secret of ['s3://', 'fixtures', '{x}', '2024-01']) assert.deepEqual([secret, whole.includes(secret), redacted.includes(secret)], [secret, true, false])
  }
  const [other, requests] = [await page.context().newPage(), []]
  await other.on('request', request => requests.push(request.url())).setContent(html)
  assert.match(await other.locator('td').first().innerText(), /\{x\} <b>/)
  assert.deepEqual(requests, [])
}))

test('the Overview has the top findings, and reads nothing more for them', () => browser.visit(link({ open: tables.cases.find(one => one.name === 'small files').url }), async page => {
  const top = page.getByRole('region', { name: 'Top findings' })
  await shows(top, /11 small files/)
  await settled(page)
  assert.equal(tables.store.requests.length, 3)
  await top.getByRole('link').click()
  await diagnosed(page)
  await unfold(page.locator('.finding'), 'Why this was flagged')
  assert.equal((await figures(page.locator('.finding')))['Files to merge'], '11')
}))

test('a warehouse ranks its tables by need, and gives their routine statements as one script', () => browser.visit('', async page => {
  await fillForm(page, { Location: 's3://fixtures', ...keyFields(minio.endpoint) })
  await page.getByRole('button', { name: 'Rank the tables' }).click()
  await shows(card(page, 'Tables that need maintenance'), /Download maintenance SQL/)
  const names = (await cells(card(page, 'Tables that need maintenance'))).map(([name]) => name.trim())
  assert.equal(names.length, tables.cases.length)
  const order = ['unreadable_manifests', 'too_many_manifests', 'small_files', 'dangling_deletes', 'almost_small_files']
  assert.deepEqual(names.filter(name => order.includes(name)), order)

  await page.getByRole('link', { name: 'Trino' }).click()
  const script = await saved(page, 'Download maintenance SQL')
  assert.match(script, /^ALTER TABLE iceberg\.fixtures\.small_files EXECUTE optimize\(.*\);$/m)
  assert.match(script, /^-- tiny_partitions\n-- .*: skipped, because the fix needs your decision\.$/m)
  assert.doesNotMatch(script, /almost_small_files|SET PROPERTIES/)
  const restarted = page.getByRole('button', { name: 'Download maintenance SQL' }).waitFor({ state: 'hidden' })
  await fillForm(page, { 'Catalog name': 'lake' }, null)
  await page.getByLabel('Catalog name').blur()
  await restarted
  await shows(card(page, 'Tables that need maintenance'), /Download maintenance SQL/)
  assert.match(await saved(page, 'Download maintenance SQL'), /^ALTER TABLE lake\.fixtures\.small_files EXECUTE optimize/m)
  await card(page, 'Tables that need maintenance').getByRole('link', { name: 'small_files', exact: true }).click()
  await shows(page.locator('.finding'), /11 small files[^]*SET SESSION/)

  await page.goBack()
  await shows(card(page, 'Tables that need maintenance'), /Download maintenance SQL/)
  assert.equal((await cells(card(page, 'Tables that need maintenance'))).length, tables.cases.length)
}))

test("a finding's link opens the planner with its options, and with its worst partition first", () => browser.visit(link({ open: 'demo://sales/orders', view: 'health' }), async page => {
  const finding = page.locator('[data-finding=small-files]')
  const worst = await finding.locator('td a').first().innerText()
  await finding.getByRole('link', { name: 'See Compaction' }).click()
  await finding.waitFor({ state: 'detached' })
  assert.match(await page.locator('.statements pre').first().innerText(), /'min-input-files', '2'/)
  assert.equal(await page.locator('.plain td a').first().innerText(), worst)
}))
