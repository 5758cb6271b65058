// The Columns view against the metrics and the rows that PyIceberg reads.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { shareWarehouse } from './support/everyday.js'
import { chooseColumn, isHistogramOf, isSize, keyedBy, noteOf, scan, scansOf, sum, timeOf } from './support/figures.js'
import { becomes, card, exported, figures, rows, settled, shows } from './support/site.js'

let page, facts, store, show
shareWarehouse(shared => ({ page, facts, store, show } = shared))

const profile = () => card(page, 'Column profile')

async function openColumns(parameters) {
  await show('shop.events', { view: 'columns', ...parameters })
  await profile().locator('.grid-body [role=row]').first().waitFor()
}

/** The bytes of a column, or of all the fields inside it. */
const sizeOf = column => sum(Object.entries(facts.columns), ([path, { sizes }]) => `${path}.`.startsWith(`${column}.`) ? sum(sizes) : 0)
const allBytes = () => sum(Object.values(facts.columns), ({ sizes }) => sum(sizes))

test("each column's size and share are those of its files' metrics, and no data file is read", async () => {
  store.reset()
  await openColumns()
  const listed = keyedBy(await exported(page, profile()), 'Column')
  assert.deepEqual(Object.keys(listed).sort(), [...Object.keys(facts.columns), 'address', 'tags', 'counts'].sort())
  for (const [column, { Size, Share }] of Object.entries(listed)) {
    assert.equal(Size, String(sizeOf(column) || ''), column)
    assert.ok(Math.abs(Number(Share) - sizeOf(column) / allBytes()) < 1e-4, `${column} has the share ${Share}`)
  }
  const shown = await figures(profile())
  const topLevel = Object.keys(listed).filter(column => !column.includes('.'))
  assert.equal(shown['Largest column'], topLevel.toSorted((left, right) => sizeOf(right) - sizeOf(left))[0])
  isSize(shown['Size of all columns'], allBytes())
  const [, fileBytes, files] = /^of (.+) in (\d+) data files$/.exec(await noteOf(profile(), 'Size of all columns'))
  isSize(fileBytes, facts.tables['shop.events'].bytes)
  assert.equal(Number(files), facts.tables['shop.events'].files)
  assert.deepEqual(store.requests.filter(request => request.path.endsWith('.parquet')), [])
})

test('nulls and bounds are those of the metrics, and of the rows where every file records them', async () => {
  await openColumns()
  const listed = keyedBy(await exported(page, profile()), 'Column')
  for (const column of Object.keys(facts.rows[0]).filter(column => column !== 'payload')) {
    const { nulls } = facts.columns[column]
    assert.equal(listed[column].Nulls, String(sum(nulls)), column)
    if (nulls.length < facts.tables['shop.events'].files) continue
    const inRows = facts.rows.filter(row => row[column] === null).length
    assert.equal(listed[column].Nulls, String(inRows), column)
    assert.ok(Math.abs(Number(listed[column]['Null share']) - inRows / facts.rows.length) < 1e-4, column)
  }
  for (const [column, read] of Object.entries({ id: Number, at: timeOf, due: timeOf, amount: Number })) {
    const values = facts.rows.map(row => row[column]).filter(value => value !== null)
    assert.deepEqual([column, read(listed[column].Min), read(listed[column].Max)], [column, Math.min(...values), Math.max(...values)])
  }
  for (const column of ['kind', 'channel']) {
    const { lower, upper } = facts.columns[column]
    assert.deepEqual([listed[column].Min, listed[column].Max], [lower.toSorted()[0], upper.toSorted().at(-1)])
  }
})

test('a figure that some files lack is marked, one that all lack is left out, and a dropped column is named', async () => {
  await openColumns()
  const drawn = keyedBy(await rows(profile()), 'Column')
  const marked = column => Object.keys(drawn[column]).filter(title => drawn[column][title].endsWith('*'))
  const [{ files }, { length: recorded }] = [facts.tables['shop.events'], facts.columns.channel.sizes]
  assert.deepEqual(marked('id'), [])
  assert.deepEqual(marked('channel'), ['Size', 'Share', 'Nulls', 'Null share', 'Min', 'Max'])
  assert.equal(drawn.channel.Notes, `no metrics in ${files - recorded} files`)
  const tip = await profile().getByRole('row', { name: /^channel/ }).locator('.partial').first().getAttribute('data-tip')
  assert.equal(tip, `Recorded by only ${recorded} of the ${files} data files`)

  // With its metrics turned off, PyIceberg still records a column's size.
  const blank = column => Object.keys(drawn[column]).filter(title => drawn[column][title] === '–')
  assert.deepEqual(blank('payload'), ['Nulls', 'Null share', 'Distinct (est.)', 'Min', 'Max'])
  assert.equal(drawn.payload.Notes, `no null count or bounds in ${files} files`)
  assert.deepEqual(blank('coupon'), ['Size', 'Share', ...blank('payload')])
  assert.equal(drawn.coupon.Notes, `no metrics in ${files} files`)
  await shows(profile(), /No data file records a size for 1 column/)
  assert.equal(drawn.legacy.Notes, 'dropped, but still in some data files')
  assert.equal(drawn['tags.element'].Nulls, '–')
})

/** Each group of equal values with its size, the largest first. */
const groupsOf = (rows, key) => [...Map.groupBy(rows, key)].map(([value, group]) => [value, group.length]).sort((left, right) => right[1] - left[1])

for (const isFiltered of [false, true]) {
  const where = isFiltered ? 'under a filter' : 'of the whole table'
  const expectedRows = () => isFiltered ? facts.filteredRows : facts.rows
  const open = () => openColumns(isFiltered && { filter: facts.filter })

  test(`a histogram ${where} counts each value once, for each type`, async () => {
    await open()
    for (const [column, read] of Object.entries({ id: Number, amount: Number, score: Number, due: timeOf, at: timeOf, payload: Number })) {
      const present = expectedRows().map(row => row[column]).filter(value => value !== null)
      const values = column === 'payload' ? present.map(text => text.length) : present.map(Number).filter(Number.isFinite)
      await chooseColumn(page, column)
      const buckets = await scan(page, 'Histogram')
      isHistogramOf(buckets, values, read)
      const bars = await scansOf(page).locator('path.bar.series-0').getAttribute('d')
      assert.equal(bars.match(/Z/g).length, buckets.length, column)
    }
  })

  test(`top values and distinct counts ${where} are those of the rows`, async () => {
    await open()
    const all = expectedRows()
    for (const column of ['channel', 'address.city']) {
      await chooseColumn(page, column)
      const top = await scan(page, 'Top values')
      const expected = groupsOf(all, row => row[column] ?? '')
      assert.deepEqual(Object.fromEntries(top.map(([value, rows]) => [value, Number(rows)])), Object.fromEntries(expected))
      assert.deepEqual(top.map(([, rows]) => Number(rows)), expected.map(([, rows]) => rows))
      for (const [, rows, percent] of top) assert.ok(Math.abs(percent - 100 * rows / all.length) <= 0.005, percent)
    }
    for (const column of ['id', 'score']) {
      await chooseColumn(page, column)
      const present = all.map(row => row[column]).filter(value => value !== null)
      assert.deepEqual(await scan(page, 'Exact distinct count'), [[new Set(present).size, all.length - present.length, all.length].map(String)])
    }
  })

  test(`duplicate keys ${where} are those of the rows, for one column and for two`, async () => {
    await open()
    for (const keys of [['id'], ['id', 'channel']]) {
      await scansOf(page).getByLabel('Key columns').fill(keys.join(', '))
      await page.keyboard.press('Enter')
      await settled(page)
      const repeated = groupsOf(expectedRows(), row => keys.map(key => row[key]).join()).filter(([, rows]) => rows > 1)
      const found = await scan(page, 'Duplicate keys')
      assert.deepEqual(found.map(String).sort(), repeated.map(group => String([...group, repeated.length])).sort())
    }
  })
}

test('a unique key is said to be one, a result goes when its column does, and an unknown key is refused', async () => {
  await show('shop.customers', { view: 'columns' })
  await scansOf(page).getByRole('button', { name: 'Duplicate keys' }).click()
  await shows(scansOf(page), /No key occurs more than once/)
  await profile().getByRole('link', { name: 'name' }).click()
  await becomes(() => scansOf(page).getByText('No key occurs more than once').count(), 0)
  await scansOf(page).getByLabel('Key columns').fill('id, nmae')
  await page.keyboard.press('Enter')
  await shows(scansOf(page), /no column nmae/)
  assert.equal(await scansOf(page).getByRole('button', { name: 'Duplicate keys' }).count(), 0)
})
