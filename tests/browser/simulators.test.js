// The funnel, clustering, and the simulators, against figures that are worked out from the rules.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, test } from 'node:test'
import { serveCases } from './support/cases.js'
import { agreesOnExpiry, cells, diagnosed, statements } from './support/diagnosis.js'
import { after, before } from './support/hooks.js'
import { becomes, card, DEMO, exported, figures, launch, link, shows } from './support/site.js'

let browser, tables
before(async () => {
  [browser, tables] = await Promise.all([launch(), serveCases('diagnosis_cases', 'history_cases', 'health_cases')])
})
beforeEach(() => tables.store.reset())
after(() => browser.close().then(tables.close))

const url = name => tables.cases.find(one => one.name === name).url
const inView = (name, view, more, work) => browser.visit(link({ open: url(name), view, ...more }), page => diagnosed(page).then(() => work(page)))
const byFile = (rows, ...titles) => Object.fromEntries(rows.map(row => [/([^/]*)\.parquet/.exec(row.File)[1], titles.map(title => row[title].replaceAll('"', '')).join(': ')]))

async function type(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text)
  await page.keyboard.press('Enter')
}

test('the funnel narrows at every stage, and each file has the bound that decided it', () => inView('funnel', 'pruning', { filter: "day = '1970-01-02' AND id BETWEEN 1260 AND 1310" }, async page => {
  const stages = await figures(page.locator('.bars'))
  assert.deepEqual(Object.entries(stages).map(([stage, text]) => `${stage}: ${text.replace(/, [\d.]+ KiB/, '')}`), [
    'Snapshot: 8,000 rows · 8 files · 4 partitions',
    'Manifests: 4,000 rows · 4 files · 1 of 2 manifests',
    'Partitions: 2,000 rows · 2 files · 1 partition',
    'File bounds: 1,000 rows · 1 file',
    'Row groups: 250 rows · 1 of 4 row groups',
    'Pages: 100 rows · 40% of those in the kept row groups',
  ])
  const reasons = byFile(await exported(page, card(page, 'Each data file')), 'Outcome', 'Reason')
  assert.equal(reasons['2-0'], 'dropped by manifest: day = 1970-01-02: its lower bound is 1970-01-03')
  assert.equal(reasons['0-1000'], 'dropped by partition: day = 1970-01-02: its only value is 1970-01-01')
  assert.equal(reasons['1-0'], 'dropped by bounds: id >= 1260: its upper bound is 999')
  assert.equal(reasons['1-1000'], 'kept: day = 1970-01-02: its only value is 1970-01-02; id >= 1260: it runs from 1000 to 1999; id <= 1310: it runs from 1000 to 1999')
  await shows(card(page, 'Where pruning fails'), /Nothing stands in its way/)
  assert.deepEqual([...new Set(tables.store.requests.map(one => one.path).filter(path => path.endsWith('.parquet')))], ['/funnel/data/1-1000.parquet'])
}))

test('each cause of poor pruning is named, with the files that it keeps', () => inView('causes', 'pruning', {}, async page => {
  const causes = {
    "note = 'x'": ['No statistics, note, 4'],
    "url = 'https://shop.example/cart'": ['Truncated bounds, url, 4'],
    'id = 9': ['Overlapping ranges, id, 3'],
    'id = 12': [],
    "day = '1970-01-01'": ['An older spec, day, 1'],
    'abs(id) = 12': ['A function on the column, or no literal, abs(id) = 12, 4'],
  }
  for (const [filter, expected] of Object.entries(causes)) {
    await type(page, 'Filter', filter)
    await becomes(async () => (await cells(card(page, 'Where pruning fails'))).map(row => row.slice(0, 3).join(', ')), expected)
  }
}))

test('a lookup opens one file of a sorted column and all of another, and sorting is estimated', () => inView('clustering', 'clustering', { 'set.by': '2', 'set.then': '3' }, async page => {
  const own = async () => Object.values(await figures(card(page, 'Clustering')))
  assert.deepEqual(await own(), ['≈ 1.6%', '≈ 1.6%', '1', '0'])
  assert.equal(await page.locator('.chart .bar').count(), 64)
  await card(page, 'A lookup on each column').getByRole('link', { name: 'y' }).click()
  await becomes(own, ['≈ 100%', '≈ 100%', '64', '0'])

  const opened = (await cells(card(page, 'What sorting would gain'))).map(row => row.slice(1).map(text => Number(/in ([\d.]+) of 64 files/.exec(text)[1])))
  const [[xNow, xSorted, xInterleaved], [yNow, ySorted, yInterleaved]] = opened
  assert.deepEqual([xNow, yNow, xSorted], [64, 64, 1])
  // A perfect grid of 64 files has 8 in each row.
  assert.ok(ySorted > 60 && [xInterleaved, yInterleaved].every(files => files >= 8 && files < 20), String(opened))
  assert.match((await statements(card(page, 'Z-order')))[0], /sort_order => 'zorder\(x, y\)'[^]*'rewrite-all', 'true'/)
}))

test('a column without bounds gets no estimate, and that is no error', () => inView('24 of 4 mib', 'clustering', {}, async page => {
  await shows(card(page, 'What sorting would gain'), /no file has bounds for id/)
  assert.equal(await page.getByRole('alert').count(), 0)
}))

test('a sort order holds unless ranges overlap', () => inView('almost unsorted', 'clustering', {}, async page => {
  await shows(card(page, 'Declared sort order'), /does not hold across files: in 1 of 1 partition/)
  assert.deepEqual(await cells(card(page, 'Declared sort order')), [['unpartitioned', '4', '3']])
}))

test("Amoro's worked scores are reproduced, and its properties are honoured", async () => {
  const verdict = name => inView(name, 'compaction', {}, async page => {
    const { 'Health score': score, Minor, Major, Full } = await figures(card(page, "Amoro's verdict"))
    return [score, Minor, Major, Full].map(Number)
  })
  assert.deepEqual(await verdict('24 of 4 mib'), [62, 1, 0, 0])
  assert.deepEqual(await verdict('12 of 1 mib'), [96, 1, 0, 0])
  assert.deepEqual(await verdict('own amoro target'), [100, 0, 0, 0])
  assert.deepEqual(await verdict('full is due'), [100, 0, 0, 1])
})

test('each partition gets the verdict of its trigger', () => inView('verdicts', 'compaction', {}, async page => {
  const rows = (await exported(page, card(page, "Amoro's verdict"))).sort((a, b) => a.Partition.localeCompare(b.Partition))
  assert.deepEqual(rows.map(row => row.Verdict), ['none', 'minor', 'major', 'none', 'major', 'minor', 'major', 'none', 'none', 'none', 'none'])
}))

test("the planner follows Iceberg's rules and options, and says why it skips a file", () => inView('verdicts', 'compaction', {}, async page => {
  const plan = async () => Object.values(await figures(card(page, "Iceberg's bin-pack planner"))).join(' | ')
  // 11 and 12 tiny files become 1 each, the deleted one 1, 1,000 MiB 2, 760 MiB 2, and 1,128 MiB 3.
  assert.equal(await plan(), '37 | 30 | 3.23 GiB | 10 | 17')
  const reasons = byFile(await exported(page, card(page, 'Each data file')), 'Outcome', 'Reason')
  assert.equal(reasons['2-0'], 'skipped: its group has 2 candidates, 128 MiB: under 5 files, and not over the target')
  assert.equal(reasons['4-0'], 'skipped: its size is between 384 MiB and 922 MiB, and it meets no delete test')
  assert.equal(reasons['6-0'], 'rewritten: its own deletes remove 30% or more of its rows')
  assert.equal(reasons['7-0'], 'rewritten: it is over 922 MiB')

  await type(page, 'min-input-files', '2')
  await becomes(plan, '37 | 34 | 3.48 GiB | 12 | 15')
  await type(page, 'delete-file-threshold', '2')
  await becomes(plan, '37 | 35 | 3.88 GiB | 13 | 15')
  for (const size of ['128 mb', '134,217,728', '0.125GiB']) {
    await type(page, 'target-file-size-bytes', '1,5 GB')
    await shows(page.getByRole('alert'), /target-file-size-bytes cannot be "1,5 GB"/)
    await type(page, 'target-file-size-bytes', size)
    await shows(card(page, 'Run this plan'), /map\('target-file-size-bytes', '134217728', 'min-input-files', '2', 'delete-file-threshold', '2'\)/)
  }
}))

test('a partition of several groups is listed once, with their sum', () => inView('24 of 4 mib', 'compaction', { 'set.max-file-group-size-bytes': '32 MiB' }, async page => {
  const planner = card(page, "Iceberg's bin-pack planner")
  await shows(planner, /in 3 groups/)
  assert.deepEqual((await cells(planner)).map(row => row.slice(1)), [['24', '3', '96 MiB']])
}))

test("a web server's host is not taken for the table's namespace", () => inView('24 of 4 mib', 'compaction', {}, async page => {
  assert.match((await statements(card(page, 'Run this plan')))[0], /table => 'iceberg\.`?fixtures`?\./)
}))

test('a footer that cannot be read is named, and no row groups are counted', () => inView('24 of 4 mib', 'pruning', { filter: 'id = 1' }, async page => {
  await shows(page.locator('.diagnosis'), /no footer read[^]*count 24 files whole, as footers could not be read\. Not found: .*\.parquet/)
}))

test('deletes count for each data file that they apply to', async () => {
  await inView('verdicts', 'deletes', {}, async page => {
    const rows = await exported(page, card(page, 'Read amplification by partition'))
    assert.deepEqual(rows.map(row => [row.Partition, row['Bytes read'], row['Files opened']]), [['day=1970-01-06', '1.005', '3'], ['day=1970-01-05', '1.0025', '2'], ['day=1970-01-07', '1.0025', '2']])
  })
  await inView('dangling deletes', 'deletes', {}, async page => {
    const { 'Delete files': all, 'Per data file': each, Dangling } = await figures(card(page, 'Deletes'))
    assert.deepEqual([all, each, Dangling], ['6', '1.0', '5'])
  })
})

test('the write mode follows how often rows change', async () => {
  await inView('frequent copies', 'deletes', {}, page => shows(page.locator('.diagnosis'), /Merge-on-read suits it[^]*'write.delete.mode' = 'merge-on-read'/))
  await inView('nightly deletes', 'deletes', {}, page => shows(page.locator('.diagnosis'), /Copy-on-write suits it/))
  await inView('almost orphans', 'deletes', {}, page => shows(page.locator('.diagnosis'), /Either suits/))
})

test('the sliders move the expiry, and each survivor names what keeps it', () => inView('tagged days', 'retention', {}, async page => {
  const keepers = async () => (await exported(page, card(page, 'Each snapshot'))).map(row => row['Kept by'].replaceAll('"', ''))
  assert.deepEqual(await keepers(), ['head of main', 'tag audit', '', ''])
  await page.getByRole('slider', { name: /at least/ }).press('ArrowRight')
  await becomes(keepers, ['head of main', 'last 2 of main, by the count', 'tag audit', ''])
  assert.deepEqual((await exported(page, card(page, 'Files freed'))).map(row => row.File), ['s3://fixtures/tagged_days/metadata/snap-2.avro'])
  await page.getByRole('slider', { name: /younger/ }).press('End')
  await becomes(async () => (await keepers()).slice(2), ['on main, by the age', 'on main, by the age; tag audit'])
}))

test('dropped partitions are freed only when no snapshot holds them', () => inView('tagged days', 'retention', { 'set.before': '1970-01-04', 'sql-table': 'db.t' }, async page => {
  const outcome = async () => Object.values(await figures(card(page, 'Dropping old partitions')))
  assert.deepEqual(await outcome(), ['3', '7 MiB', '6 MiB', '0 B', '1 MiB'])
  assert.deepEqual(await statements(card(page, 'Drop them')), ["DELETE FROM iceberg.db.t WHERE `day` < DATE '1970-01-04'"])
  await page.getByRole('slider', { name: /at least/ }).press('ArrowRight')
  await becomes(outcome, ['3', '7 MiB', '0 B', '6 MiB', '1 MiB'])
}))

test('expiry agrees with a plain computation on random histories, and reads each file once', () => browser.visit('', async page => {
  const histories = tables.cases.filter(one => one.name.startsWith('history')).map(one => ({ url: one.url, file: join(tables.folder, one.path) }))
  const expected = await agreesOnExpiry(page, Date.UTC(2026, 0, 5), histories)
  assert.ok(expected.filter(one => one.dataFiles > 0).length > 30)
  const paths = tables.store.requests.map(one => one.path).filter(path => path.endsWith('.avro'))
  assert.equal(new Set(paths).size, paths.length)
}))

test('expiry agrees with it on the demo, and refuses what it cannot know', () => browser.visit('', async page => {
  const demo = ['sales/orders', 'sales/customers', 'logs/clicks'].map(name => {
    const version = readFileSync(join(DEMO, name, 'metadata/version-hint.text'), 'utf8').trim()
    return { url: `demo://${name}`, file: join(DEMO, name, 'metadata', version) }
  })
  assert.ok((await agreesOnExpiry(page, Date.UTC(2026, 3, 1), demo)).some(one => one.dataFiles > 0))
  const refusal = (name, policy) => page.evaluate(async ([url, policy]) => (await window.icesonde.open(url)).expiry(policy).catch(error => error.message), [url(name), policy])
  assert.match(await refusal('broken history', { olderThan: '2030-01-01T00:00:00Z', retainLast: 1 }), /^Not found: .*snap-1\.avro/)
  assert.match(await refusal('orphans', { olderThan: 'last week', retainLast: 1 }), /not an ISO 8601 instant/)
  assert.match(await refusal('orphans', { olderThan: '2030-01-01', retainLast: 0 }), /retainLast is not a whole number of at least 1/)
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
  await shows(card(page, 'Audit'), /Bounds against footers\s+not checked/)
  resolve()
  await offer.getByRole('button', { name: 'Read footers' }).click()
  await shows(card(page, 'Audit'), /301 live files missing/)
}))
