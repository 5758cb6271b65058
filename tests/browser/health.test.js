// Findings, the storage account, reports and the ranking, on MinIO.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { after, afterEach, test } from 'node:test'
import { serveCases } from './support/cases.js'
import { cells, diagnosed, report, saved, statements } from './support/diagnosis.js'
import { before } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { fixture } from './support/process.js'
import { card, exported, figures, fillForm, goTo, launch, link, settled, shows } from './support/site.js'
import { keyFields, keyOptions } from './support/tables.js'

const tables = await serveCases('health_cases', 'diagnosis_cases')
let browser, minio
before(async () => {
  [browser, minio] = await Promise.all([launch(), startMinio()])
  fixture('objects.py', minio.endpoint, 'upload', 'fixtures', tables.folder)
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

const triggers = tables.cases.filter(one => one.name.startsWith('almost ')).map(one => one.name.slice('almost '.length))
for (const name of triggers) {
  test(`${name} is found, and its near miss is healthy`, async () => {
    const { findings } = await inView(name, 'Health', report)
    assert.deepEqual(findings.map(({ id }) => name.startsWith(id.replaceAll('-', ' ')) || id), [true])
    assert.ok(['cause', 'threshold', 'gain'].every(part => findings[0][part]) && Object.keys(findings[0].inputs).length)
    assert.ok(Object.values(findings[0].statements).every(({ sql, note }) => sql.length || note))
    const healthy = await inView(`almost ${name}`, 'Health', report)
    assert.deepEqual([healthy.findings, healthy.unchecked], [[], []])
  })
}

test('every check has such a pair of tables', async () => {
  const { passed } = await inView('almost orphans', 'Health', report)
  assert.equal(triggers.filter(name => !triggers.some(other => name.startsWith(`${other} `))).length, passed.length)
})

test('the audit lists each flaw with both figures', () => inView('bad bounds', 'Audit', async page => {
  const results = Object.fromEntries(await cells(card(page, 'Audit')))
  assert.deepEqual(Object.keys(results).filter(check => results[check] !== 'passed'), ['Bounds against footers'])
  const [{ What, Recorded, Found }] = await exported(page, card(page, 'Flaws'))
  assert.deepEqual([What, Recorded, Found], ['A value of id lies beyond its upper bound', '4', '5'])
}))

async function account(page) {
  const sums = {}
  for (const { Use, Size } of await exported(page, card(page, 'Each object'))) sums[Use] = (sums[Use] ?? 0) + Number(Size)
  const { Metadata, ...rest } = sums
  assert.ok(Metadata > 0)
  return rest
}

test('every object has one use, and only an old, plain, unreferenced one is a candidate', () => inView('littered', 'Storage', async page => {
  assert.deepEqual(await account(page), {
    'History only': 1000,
    'Live': 2000,
    'Unreferenced: orphan candidates': 4000,
    'Unreferenced: within the age guard': 8000,
    'Unreferenced: hidden names': 16000,
    'Unreferenced: inside another table': 96000,
  })
  assert.deepEqual((await page.locator('.diagnosis .notice').allInnerTexts()).map(text => text.slice(0, 18)), ['Another table lies'])
  await shows(card(page, 'Storage account').locator('.statements'), /would delete the other table's files/)
  assert.equal(await page.locator('.statements pre').count(), 0)
  await page.getByRole('slider').press('End')
  await shows(card(page, 'Storage account'), /Orphan candidates\s+0 B/)
  await page.evaluate(() => { location.hash = location.hash.replace('365d', '1h') })
  await shows(page.getByRole('alert'), /age guard is under a day/)
}))

test('no orphan is reported beside an unreadable list, or from a later version, and a guess is flagged', async () => {
  await inView('littered and unreadable', 'Storage', async page => {
    assert.deepEqual(Object.keys(await account(page)).sort(), ['Live', 'Not known'])
    await shows(card(page, 'Storage account'), /No orphans are reported/)
    await goTo(page, 'Health')
    await diagnosed(page)
    assert.deepEqual((await report(page)).findings.map(one => one.id).filter(id => id === 'orphans'), [])
  })
  await inView('littered and outdated', 'Storage', async page => assert.equal((await account(page))['Unreferenced: within the age guard'], 12002))
  await inView('littered and guessed', 'Storage', page => shows(card(page, 'Storage account'), /The metadata version is a guess/))
})

test('statements quote names and values as each engine does, and select just the partition at fault', () => inView('odd names', 'Health', async page => {
  await fillForm(page, { 'Catalog in statements': 'my-lake', 'Table': "a.b.`it's`" }, null)
  await page.keyboard.press('Enter')
  const finding = page.locator('[data-finding=small-files]')
  await shows(finding, /it\\'s`',/)
  assert.deepEqual(await statements(finding), [String.raw`CALL §my-lake§.system.rewrite_data_files(
  table => '§my-lake§.a.b.§it\'s§',
  strategy => 'binpack',
  where => '§select§ >= TIMESTAMP \'2024-01-01 00:00:00+00:00\' AND §select§ < TIMESTAMP \'2024-02-01 00:00:00+00:00\' AND §a §§b§§ "c"§ = \'it\\\'s \\\\ \\u0024{x} <b>\'',
  options => map('target-file-size-bytes', '536870912', 'min-input-files', '2'))`.replaceAll('§', '`')])

  const where = `\n  WHERE "select" >= TIMESTAMP '2024-01-01 00:00:00 UTC' AND "select" < TIMESTAMP '2024-02-01 00:00:00 UTC' AND "a \`b\` ""c""" = 'it''s \\ \${x} <b>'`
  await finding.getByRole('link', { name: 'Trino' }).click()
  await shows(finding, /SET SESSION/)
  assert.deepEqual(await statements(finding), [
    'SET SESSION "my-lake".target_max_file_size = \'512MB\'',
    `ALTER TABLE "my-lake"."a.b"."it's" EXECUTE optimize(file_size_threshold => '384MB')${where}`,
  ])
  await finding.getByRole('link', { name: 'Athena' }).click()
  await shows(finding, /BIN_PACK/)
  assert.deepEqual((await statements(finding)).slice(1), [`OPTIMIZE \`a.b\`.\`it's\` REWRITE DATA USING BIN_PACK${where}`])

  await fillForm(page, { 'Catalog in statements': '${env:HOME}' }, null)
  await page.keyboard.press('Enter')
  await finding.getByRole('link', { name: 'Spark' }).click()
  await shows(finding, /Spark would replace/)
}))

test('the HTML report stands alone and keeps text as text, and both reports can leave out paths and values', () => inView('odd names', 'Health', async page => {
  const [html, json] = [await saved(page, 'HTML report'), await saved(page, 'JSON')]
  await page.getByLabel('Leave out paths and values').check()
  for (const [whole, redacted] of [[html, await saved(page, 'HTML report')], [json, await saved(page, 'JSON')]]) {
    assert.match(redacted, /12 small files in 1 partition/)
    for (const secret of ['s3://', 'fixtures', '{x}', '2024-01']) assert.deepEqual([secret, whole.includes(secret), redacted.includes(secret)], [secret, true, false])
  }
  const [other, requests] = [await page.context().newPage(), []]
  await other.on('request', request => requests.push(request.url())).setContent(html)
  assert.match(await other.locator('td').first().innerText(), /\{x\} <b>/)
  assert.deepEqual(requests, [])
}))

// A web server cannot be listed, so this report has checks that were not made, as the sample does.
test('a JSON report keeps every member of version 1', () => browser.visit(link({ open: tables.cases.find(one => one.name === 'small files').url, view: 'health' }), async page => {
  await diagnosed(page)
  const shape = value => value === null || typeof value !== 'object'
    ? [typeof value]
    : Object.entries(value).flatMap(([key, inner]) => shape(inner).map(path => `${Array.isArray(value) ? '[]' : key}.${path}`))
  const frozen = JSON.parse(readFileSync(new URL('frozen/health-v1.json', import.meta.url)))
  const now = new Set(shape(await report(page)))
  assert.deepEqual(shape(frozen).filter(path => !now.has(path)), [])
}))

test('the Overview has the top findings, and reads nothing more for them', () => browser.visit(link({ open: tables.cases.find(one => one.name === 'small files').url }), async page => {
  const top = page.getByRole('region', { name: 'Top findings' })
  await shows(top, /11 small files/)
  await settled(page)
  assert.equal(tables.store.requests.length, 3)
  await top.getByRole('link').click()
  await diagnosed(page)
  assert.equal((await figures(page.locator('.finding')))['Files to merge'], '11')
}))

test('a warehouse ranks its tables by need, and gives their routine statements as one script', () => browser.visit('', async page => {
  await fillForm(page, { Location: 's3://fixtures', ...keyFields(minio.endpoint) })
  await page.getByRole('button', { name: 'Rank the tables' }).click()
  await page.getByRole('button', { name: 'Save the due statements' }).waitFor()
  const names = (await cells(card(page, 'Tables by need'))).map(([name]) => name.trim())
  assert.equal(names.length, tables.cases.length)
  const order = ['unreadable_manifests', 'too_many_manifests', 'small_files', 'dangling_deletes', 'almost_small_files']
  assert.deepEqual(names.filter(name => order.includes(name)), order)

  await page.getByRole('link', { name: 'Trino' }).click()
  const script = await saved(page, 'Save the due statements')
  assert.match(script, /^ALTER TABLE iceberg\.fixtures\.small_files EXECUTE optimize\(.*\);$/m)
  assert.match(script, /^-- tiny_partitions\n-- .*: left out, as it needs a decision\.$/m)
  assert.doesNotMatch(script, /almost_small_files|SET PROPERTIES/)
  await card(page, 'Tables by need').getByRole('link', { name: 'small_files', exact: true }).click()
  await shows(page.locator('.finding'), /11 small files[^]*SET SESSION/)
}))

test("a finding's link opens the planner with its options, and with its worst partition first", () => browser.visit(link({ open: 'demo://sales/orders', view: 'health' }), async page => {
  const finding = page.locator('[data-finding=small-files]')
  const worst = await finding.locator('td a').first().innerText()
  await finding.getByRole('link', { name: 'See Compaction' }).click()
  await finding.waitFor({ state: 'detached' })
  assert.match(await page.locator('.statements pre').first().innerText(), /'min-input-files', '2'/)
  assert.equal(await page.locator('.plain td a').first().innerText(), worst)
}))
