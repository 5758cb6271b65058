// Clustering's and Repartitioning's estimates, against the tables that their own statements leave.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { cells, diagnosed, statements } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { card } from '../browser/support/site.js'
import { startEngines } from './support/engines.js'

let engines
before(async () => engines = await startEngines())
after(() => engines?.stop())

const TARGET = 'write.target-file-size-bytes'
const numbers = text => text.match(/\d[\d,]*(\.\d+)?/g).map(number => Number(number.replaceAll(',', '')))
const byLabel = async area => Object.fromEntries((await cells(area)).map(([label, ...values]) => [label, values]))
const one = async sql => Number((await engines.spark.run(sql))[0][0])

function assertNear(estimate, actual, tolerance, what) {
  assert.ok(Math.abs(estimate - actual) <= tolerance * actual, `${what}: the page said ${estimate}, and it is ${actual}`)
}

/** `x` and `y` are spread evenly in every file. The text, of `width` times 64 characters, gives the files their size. */
const rows = ({ first = 0, count, days, width }) => `
  SELECT id, pmod(xxhash64(id), 65536) AS x, pmod(xxhash64(id, 1), 65536) AS y, element_at(array('apac', 'eu', 'us'), cast(1 + pmod(hash(id), 3) AS int)) AS region,
    timestamp_seconds(1772323200 + pmod(xxhash64(id, 2), ${days} * 86400)) AS ts,
    array_join(transform(sequence(1, ${width}), n -> sha2(concat(id, '-', n), 256)), '') AS body
  FROM range(${first}, ${first + count})`

/** Makes a table of `commits` appends. With `added`, that field joins the spec after half of them. */
async function create(name, { spec, added, target, commits, codec = 'zstd', ...shape }) {
  const table = `iceberg.db.${name}`
  const insert = commit => `INSERT INTO ${table} ${rows({ ...shape, first: commit * shape.count })}`
  const inserts = Array.from({ length: commits }, (_, commit) => insert(commit))
  if (added) inserts.splice(commits / 2, 0, `ALTER TABLE ${table} ADD PARTITION FIELD ${added}`)
  await engines.spark.run(
    `CREATE TABLE ${table} (id bigint, x bigint, y bigint, region string, ts timestamp, body string) USING iceberg ${spec ? `PARTITIONED BY (${spec})` : ''}
      TBLPROPERTIES ('write.parquet.compression-codec' = '${codec}')`,
    ...inserts,
    `ALTER TABLE ${table} SET TBLPROPERTIES ('${TARGET}' = '${target}')`,
  )
  return table
}

/** The rows and the number of the files whose bounds hold a value of `x`. */
const holding = async (table, x, condition = 'true') => (await engines.spark.run(`SELECT sum(record_count), count(*) FROM ${table}.data_files
  WHERE ${x} BETWEEN readable_metrics.x.lower_bound AND readable_metrics.x.upper_bound AND ${condition}`))[0].map(Number)

const SMALL = { commits: 6, count: 600, width: 8, days: 3, target: 64_000 }
const X = { 'set.by': '2' }
const X_AND_Y = { 'set.by': '2', 'set.then': '3' }
const REGION = { 'set.by': '4' }

for (const [name, shape, keys, claim] of [
  ['flat', SMALL, X, 'about'],
  ['flat_z', SMALL, X_AND_Y, 'about'],
  ['daily', { ...SMALL, spec: 'day(ts)' }, X, 'about'],
  ['daily_z', { ...SMALL, spec: 'day(ts)' }, X_AND_Y, 'about'],
  ['labels', SMALL, REGION, 'at '],
  ['by_region_later', { ...SMALL, spec: 'day(ts)', added: 'region', target: 32_000 }, X, ''],
  ['bucketed_later_z', { ...SMALL, spec: 'day(ts)', added: 'bucket(2, id)', target: 32_000 }, X_AND_Y, ''],
  ['daily_later', { ...SMALL, added: 'day(ts)' }, X, ''],
  ['large', { commits: 4, count: 20_000, width: 32, days: 1, target: 16 << 20 }, X, 'about'],
]) {
  test(`Clustering's number of files holds for Spark's rewrite of ${name}`, async t => {
    const table = await create(name, shape)
    const column = keys === X_AND_Y ? 2 : 1
    const parameters = { view: 'clustering', ...keys, ...keys !== REGION && { filter: 'x = 30000' } }
    const { figures, sql } = await engines.inView(`db.${name}`, parameters, async page => ({
      figures: await byLabel(card(page, 'Estimated gain from sorting')),
      sql: await statements(card(page, keys === X_AND_Y ? 'Z-order' : 'Sort')),
    }))
    await engines.spark.run(...sql)

    const forecast = figures['Data files'][column]
    const [promised] = numbers(forecast)
    const files = await one(`SELECT count(*) FROM ${table}.data_files`)
    t.diagnostic(`${forecast}; Spark left ${files}`)
    assert.ok(forecast.startsWith(claim), forecast)
    if (forecast.startsWith('at least')) assert.ok(files >= promised, `${forecast}: ${files}`)
    else if (forecast.startsWith('at most')) assert.ok(files <= promised, `${forecast}: ${files}`)
    else assertNear(promised, files, 0.1, 'files')
    if (keys === REGION) return

    const [estimate] = numbers(figures['The filter reads'][column])
    const [read] = await holding(table, 30000)
    t.diagnostic(`the filter was to read ${estimate} rows, and reads ${read}`)
    assertNear(estimate, read, 0.4, 'rows read')
  })
}

/** Gives Repartitioning's figures from bounds and then from the rows, and its statements. */
const whatIf = (name, fields, engine) => engines.inView(`db.${name}`, { 'view': 'repartitioning', 'set.fields': fields, 'filter': 'x = 30000', engine }, async page => {
  const estimate = card(page, 'What if the partitioning changed?')
  await estimate.getByText('Estimated from column bounds').waitFor()
  const fromBounds = await byLabel(estimate)
  await page.getByRole('button', { name: 'Sample rows' }).click()
  await estimate.getByText('Counted from every row').waitFor()
  await diagnosed(page)
  const sql = await statements(card(page, 'Change the spec and rewrite existing data'))
  return { fromBounds, fromRows: await byLabel(estimate), sql }
})

for (const [engine, fields] of [['spark', 'day(ts), bucket(16, x)'], ['trino', 'day(ts), bucket(x, 16)']]) {
  test(`Repartitioning's estimates hold for the table that ${engine} rewrites`, async t => {
    const name = `moved_by_${engine}`
    // The estimate leaves out a change in compression, and the two engines compress differently.
    const codec = engine === 'spark' ? 'zstd' : 'uncompressed'
    const table = await create(name, { commits: 4, count: 5000, width: 8, days: 3, spec: 'month(ts)', added: 'region', target: 128 << 20, codec })
    const { fromBounds, fromRows, sql } = await whatIf(name, fields, engine)
    await (engine === 'spark' ? engines.spark.run(...sql) : engines.inTrino(`db.${name}`, "SET SESSION iceberg.compression_codec = 'NONE'", ...sql))

    const [[partitions, files, median, largest]] = (await engines.spark.run(`
      SELECT count(*), sum(files), median(bytes) / 1024, max(bytes) / 1024
      FROM (SELECT count(*) AS files, sum(file_size_in_bytes) AS bytes FROM ${table}.data_files GROUP BY spec_id, partition)`)).map(row => row.map(Number))
    const bucket = await one('SELECT iceberg.system.bucket(16, 30000L)')
    const [[fieldName]] = await engines.spark.run(`SELECT filter(json_object_keys(to_json(partition)), key -> key LIKE 'x_bucket%')[0] FROM ${table}.data_files LIMIT 1`)
    const [rowsRead, filesRead] = await holding(table, 30000, `partition.${fieldName} = ${bucket}`)
    t.diagnostic(JSON.stringify({ fromBounds, fromRows, partitions, files, median, largest, rowsRead, filesRead }))

    for (const [figures, tolerance] of [[fromBounds, 0.2], [fromRows, 0.1]]) {
      const proposed = label => numbers(figures[label][1])
      assert.deepEqual([proposed('Partitions'), proposed('Data files')], [[partitions], [files]])
      assertNear(proposed('Median partition')[0], median, tolerance, 'the median')
      assertNear(proposed('Largest partition')[0], largest, tolerance, 'the largest')
      assertNear(proposed('Skew (largest / median)')[0], largest / median, tolerance, 'the skew')
      assertNear(proposed('The filter reads')[0], rowsRead, figures === fromRows ? 0 : tolerance, 'rows read')
      assert.equal(proposed('The filter reads')[1], filesRead)
    }
  })
}

test("Trino's statement leaves the spec that was asked for, with the time fields that stay", async () => {
  for (const [place, [from, to]] of [
    [['month(d)'], ['month(d)', 'region']],
    [['day(d)'], ['day(d)', 'bucket(id, 4)']],
    [['year(d)', 'month(ts)'], ['year(d)', 'month(ts)', 'region']],
    [['month(ts)', 'region'], ['month(ts)']],
    [['region', 'month(d)'], ['month(d)']],
    [['day(ts)', 'region'], ['month(ts)', 'region']],
  ].entries()) {
    const name = `db.respecified_${place}`
    await engines.inTrino(name, 'CREATE SCHEMA IF NOT EXISTS iceberg.db', `CREATE TABLE iceberg.${name} WITH (partitioning = ARRAY[${from.map(field => `'${field}'`)}])
      AS SELECT 1 AS id, 'eu' AS region, DATE '2026-03-01' AS d, TIMESTAMP '2026-03-01 05:00:00.000000' AS ts`)
    const sql = await engines.inView(name, { 'view': 'repartitioning', 'set.fields': to.join(', '), 'engine': 'trino' }, page => statements(card(page, 'Change the partition spec')))
    const [[definition]] = await engines.inTrino(name, ...sql, `SHOW CREATE TABLE iceberg.${name}`)
    const fields = [.../partitioning = ARRAY\[(.*)\]/.exec(definition)[1].matchAll(/'([^']*)'/g)].map(([, field]) => field)
    assert.deepEqual(fields.toSorted(), to.toSorted(), sql.join('; '))
  }
})
