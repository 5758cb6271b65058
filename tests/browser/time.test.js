// Timeline, Activity, the metadata log and the tree, against the manifests that PyIceberg reads.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { shareWarehouse } from './support/everyday.js'
import { count, dayOf, isSize, noteOf, shortId, sum, timeOf, tooltipsOf } from './support/figures.js'
import { becomes, card, exported, figures, shows } from './support/site.js'

let page, facts, show, events
shareWarehouse(shared => {
  ({ page, facts, show } = shared)
  events = facts.tables['shop.events']
})

const march = (day, hour) => Date.UTC(2026, 2, day, hour)

async function exportOf(title) {
  await card(page, title).locator('.grid-body [role=row]').first().waitFor()
  return exported(page, card(page, title))
}

test('the timeline has each day of both specs, newest first, with when it was last written and the gaps between', async () => {
  await show('shop.events', { view: 'timeline' })
  const lines = await exportOf('Each day')
  const days = Object.entries(Object.groupBy(facts.partitions, partition => partition.day)).sort().reverse()
  const written = lines.filter(line => !line.Status)
  assert.deepEqual(
    written.map(line => [line.at_day, line.Rows, line['Data size'], line['Data files'], timeOf(line['Last written (UTC)']), line.Snapshot]),
    days.map(([day, partitions]) => {
      const { writtenMs, snapshot } = partitions.toSorted((left, right) => right.writtenMs - left.writtenMs)[0]
      return [day, ...['rows', 'bytes', 'files'].map(figure => String(sum(partitions, one => one[figure]))), writtenMs, snapshot]
    }),
  )
  const gaps = lines.filter(line => line.Status).map(line => [line.at_day, line.Status])
  assert.deepEqual(gaps, [['2026-03-08', 'no data for 1 day'], ['2026-03-04 to 2026-03-05', 'no data for 2 days']])
  assert.deepEqual(lines.map(line => line.at_day), lines.map(line => line.at_day).sort().reverse())
  const chart = card(page, 'Partitions over time')
  assert.deepEqual(await figures(chart), { 'Missing days': '3', 'With data': `${days.length} days`, 'First day': days.at(-1)[0], 'Last day': days[0][0] })

  const expected = Array.from({ length: 10 }, (_, index) => {
    const day = dayOf(march(index + 1, 0))
    const { length } = facts.rows.filter(row => dayOf(row.at) === day)
    return [day, length ? `${length} rows` : 'No data']
  })
  assert.deepEqual((await tooltipsOf(page, chart, 10)).map(tip => tip.split('\n').slice(0, 2)), expected)
  assert.equal((await chart.locator('path.gap').getAttribute('d')).match(/Z/g).length, 3)
})

test('a table with no time partition says why it has no timeline', async () => {
  await show('shop.customers', { view: 'timeline' })
  await shows(card(page, 'Partitions over time'), /not partitioned by time/)
})

test('Activity has the rows of the files that each commit added and removed, by day and by commit', async () => {
  await show('shop.events', { view: 'activity' })
  const title = 'Rows added and removed'
  const changed = commits => ['added', 'removed'].map(side => sum(commits, commit => commit[side]))
  const days = Object.entries(Object.groupBy(events.snapshots, commit => dayOf(commit.timeMs))).reverse()
  assert.deepEqual(
    (await exportOf(title)).map(Object.values),
    days.map(([day, commits]) => [day, commits.length, ...changed(commits), 0].map(String)),
  )
  const [added, removed] = changed(events.snapshots)
  assert.deepEqual(await figures(card(page, title)), { 'Rows added': count(added), 'Rows removed': count(removed), 'Delete records': '0' })
  assert.equal(added - removed, events.rows)

  await card(page, title).getByLabel('Group by').selectOption('Commit')
  await card(page, title).getByRole('columnheader', { name: 'Operation' }).waitFor()
  assert.deepEqual(
    (await exportOf(title)).map(line => [line.Snapshot, timeOf(line['Committed (UTC)']), line.Operation, Number(line['Rows added']), Number(line['Rows removed'])]),
    events.snapshots.toReversed().map(({ id, timeMs, operation, added, removed }) => [id, timeMs, operation, added, removed]),
  )
})

/** The changes that write_events makes to the table's definition, newest first. */
const DEFINITION_CHANGES = [
  [march(14, 11), 'Schema', /added coupon/],
  [march(14, 10), 'Property', /owner removed/],
  [march(12, 11), 'Partition spec', /added .*kind/],
  [march(12, 10), 'Property', /owner changed from ana to bo/],
  [march(9, 10), 'Schema', /dropped legacy/],
  [march(5, 10), 'Schema', /added channel/],
  [march(4, 10), 'Property', /owner set to ana/],
  [march(1, 9), 'Partition spec', /added .*day\(at\)/],
]

test('each change of the schema, the spec and a property is dated', async () => {
  await show('shop.events', { view: 'activity' })
  const lines = await exportOf('Schema, partitioning and property changes')
  assert.deepEqual(lines.map(line => [timeOf(line['Changed (UTC)']), line.What]), DEFINITION_CHANGES.map(change => change.slice(0, 2)))
  for (const [index, [, , pattern]] of DEFINITION_CHANGES.entries()) assert.match(lines[index].Change, pattern)
})

test('the metadata log says what each version changed', async () => {
  await show('shop.events', { view: 'metadata' })
  await page.getByRole('link', { name: /^Metadata log/ }).click()
  await shows(card(page, 'Metadata log'), /owner removed/)
  const lines = (await exportOf('Metadata log')).reverse()
  assert.deepEqual(lines.map(line => timeOf(line['Written (UTC)'])), events.versions.map(version => version.timeMs))
  assert.deepEqual(lines.slice(0, -1).map(line => line['Metadata file']), events.versions.slice(0, -1).map(version => version.location))
  for (const [index, { timeMs }] of events.versions.entries()) {
    const { 'What it changed': text, 'Current snapshot': current } = lines[index]
    assert.equal(current, events.snapshots.findLast(commit => commit.timeMs <= timeMs)?.id ?? '')
    const commits = events.snapshots.filter(commit => commit.timeMs === timeMs)
    if (commits.length) assert.equal(text, commits.map(({ id, operation }) => `Snapshot: added ${shortId(id)} (${operation})`).join('; '))
    else assert.match(text, DEFINITION_CHANGES.find(change => change[0] === timeMs)?.[2] ?? /^This is the earliest version/)
  }
})

test('the tree counts the files and the manifests that two snapshots share, and those that each has alone', async () => {
  const tree = card(page, 'Snapshots, manifests and files')
  const rewrite = events.snapshots.findIndex(commit => commit.added && commit.removed)
  for (const [selected, other, parameters] of [
    [events.snapshots.at(-1), events.snapshots.at(-2), {}],
    [events.snapshots[rewrite], events.snapshots[rewrite - 1], { at: events.snapshots[rewrite].id }],
    [events.snapshots.at(-1), events.snapshots[1], { 'set.from': events.snapshots[1].id }],
  ]) {
    await show('shop.events', { view: 'tree', ...parameters })
    const groups = [[`Only in ${shortId(selected.id)}`, selected, other, false], ['In both snapshots', selected, other, true], [`Only in ${shortId(other.id)}`, other, selected, false]]
    await becomes(async () => Object.keys(await figures(tree)), groups.map(([label]) => label))
    for (const [label, own, opposite, isShared] of groups) {
      const files = Object.keys(own.files).filter(path => path in opposite.files === isShared)
      const manifests = own.manifests.filter(path => opposite.manifests.includes(path) === isShared)
      const note = await noteOf(tree, label)
      assert.deepEqual([label, parseInt((await figures(tree))[label]), parseInt(note.split(' · ')[1])], [label, files.length, manifests.length])
      isSize(note, sum(files, path => own.files[path]))
    }
  }
})

test("a click on a manifest in the tree draws that manifest's files", async () => {
  await show('web.clicks', { view: 'tree' })
  const [first, second] = facts.tables['web.clicks'].snapshots
  const nameOf = path => path.split('/').at(-1)
  const drawn = async () => (await page.locator('main svg [data-tip*=".parquet"]').evaluateAll(all => all.map(one => one.dataset.tip.split('\n')))).map(tip => [tip[0], tip[2]])
  const added = Object.keys(second.files).filter(path => !(path in first.files))
  await becomes(drawn, added.map(path => [nameOf(path), `Only in ${shortId(second.id)}`]))
  await page.locator(`main svg [data-tip^="${nameOf(first.manifests[0])}"]`).click()
  await becomes(drawn, Object.keys(first.files).map(path => [nameOf(path), 'In both snapshots']))
})
