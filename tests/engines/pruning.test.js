// What Pruning says that a filter reads is what Trino's EXPLAIN ANALYZE counts, on a table that Trino wrote.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { cells, diagnosed } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { startMinio } from '../browser/support/minio.js'
import { fixture } from '../browser/support/process.js'
import { card, eventually, goTo, launch } from '../browser/support/site.js'
import { keyOptions } from '../browser/support/tables.js'
import { CATALOG, startTrino } from './support/trino.js'

const TABLE = `${CATALOG}.shop.orders`
const DAYS = 20
const ROWS_PER_DAY = 240
/** The first days are partitioned by month, and the others by day and region. */
const OLD_DAYS = 6
const ALL_ROWS = DAYS * ROWS_PER_DAY

const DAY_MS = 86_400_000
const dayText = daysAgo => new Date(Date.now() - daysAgo * DAY_MS).toISOString().slice(0, 10)
const day = daysAgo => `DATE '${dayText(daysAgo)}'`
const year = new Date().getUTCFullYear()

/** The days end with today. `shipped` is 400 days apart from one day to the next, so that it spans years. */
const rowsOfDays = (first, last) => `
  SELECT id, cast(id % 7 AS integer) AS customer, ARRAY['apac', 'eu', 'us'][1 + id % 3] AS region, cast(id AS double) / 4 AS amount,
    ts, with_timezone(ts, 'UTC') AS tz, date(ts) AS d, cast(date(ts) AS varchar) AS dt,
    date_add('day', 400 * (id / ${ROWS_PER_DAY} - ${DAYS - 1}), ${day(0)}) AS shipped, if(id < 100, NULL, 'note ' || cast(id AS varchar)) AS note
  FROM (SELECT id, cast(${day(DAYS - 1)} AS timestamp(6)) + id * INTERVAL '6' MINUTE AS ts
    FROM UNNEST(sequence(${first * ROWS_PER_DAY}, ${(last + 1) * ROWS_PER_DAY - 1})) AS n (id))`

/** Trino prunes by these. */
const PRUNED = [
  "ts >= current_date - INTERVAL '2' DAY",
  "tz >= date_trunc('day', now()) - INTERVAL '36' HOUR",
  "d > now() - INTERVAL '3' DAY",
  "d = date_add('day', -1, current_date) AND region = 'eu'",
  "dt = date_format(current_date - INTERVAL '1' DAY, '%Y-%m-%d')",
  `date(ts) = ${day(3)}`,
  `date(tz) = ${day(3)}`,
  `cast(ts AS date) BETWEEN ${day(5)} AND ${day(4)}`,
  `NOT (date(tz) < ${day(1)})`,
  `date(ts) <> ${day(2)}`,
  `date(ts) = ${day(9)} OR date(ts) > ${day(2)}`,
  `date(dt) = ${day(3)}`,
  `date_trunc('month', shipped) = date_trunc('month', ${day(400)})`,
  `date_trunc('hour', ts) = TIMESTAMP '${dayText(4)} 05:00:00'`,
  `year(shipped) = ${year}`,
  `year(shipped) IN (${year}, ${new Date(Date.now() - 800 * DAY_MS).getUTCFullYear()})`,
  `extract(year FROM shipped) >= year(current_date) - 3`,
  '1 = 1 AND id BETWEEN 2 * 1000 AND 2000 + 500',
  'cast(customer AS bigint) = 5 AND cast(id AS double) < 1500.5',
  'amount > 1000',
  "region IN ('eu', 'us') AND note IS NOT NULL",
  'note IS NULL',
  "note LIKE 'note 47%'",
  `(id < 1600 AND region = 'eu') OR (id > 4600 AND region = 'us')`,
]

/** Trino reads every file for these, and each has the cause that Pruning names. */
const NOT_PRUNED = {
  [`date(ts) IN (${day(3)}, ${day(5)})`]: 'Function in an IN list or OR',
  [`date(tz) = ${day(3)} OR date(tz) > ${day(1)}`]: 'Function in an IN list or OR',
  [`date_trunc('week', d) = date_trunc('week', ${day(7)})`]: 'Function on the column',
  [`ts + INTERVAL '1' DAY > ${day(0)}`]: 'Function on the column',
  [`date_format(ts, '%Y-%m-%d') = '${dayText(3)}'`]: 'Function on the column',
  'month(shipped) = 3': 'Function on the column',
  'id + 1 = 2000': 'Function on the column',
  "note LIKE '%77'": 'Pattern that bounds cannot test',
  [`id = 2000 OR d = ${day(1)}`]: 'OR across columns',
  'customer = 4': 'Not a partition column',
}

const HIVE_TABLE = `${CATALOG}.shop.by_identity`
/** Trino works these out for the values of each partition of a table that goes by `dt`, `d` and `region`. */
const ON_IDENTITIES = [
  "lower(region) = 'us'",
  "coalesce(region, 'none') = 'none'",
  `substr(dt, 9, 2) = '${dayText(3).slice(8)}'`,
  `dt LIKE '%-${dayText(3).slice(8)}'`,
  "region NOT LIKE 'a%' AND length(region) = 2",
  "date(dt) >= current_date - INTERVAL '2' DAY",
  "date_parse(dt, '%Y-%m-%d') > now() - INTERVAL '3' DAY",
  `cast(replace(dt, '-', '') AS integer) > ${dayText(4).replaceAll('-', '')}`,
  'day_of_week(d) IN (6, 7)',
  'NOT (day(d) % 2 = 0)',
  `date_trunc('week', d) = date_trunc('week', ${day(7)})`,
  `date_format(d, '%m%d') = '${dayText(2).slice(5).replace('-', '')}' AND id > 0`,
  `region = 'us' OR d = ${day(1)}`,
  `dt || region = '${dayText(1)}us'`,
]

const QUERIES = [
  `SELECT o.region, sum(o.amount) FROM ${TABLE} o WHERE date(o.ts) >= current_date - INTERVAL '1' DAY GROUP BY 1 ORDER BY 2 DESC`,
  `WITH daily AS (SELECT date(ts) AS day, region, sum(amount) AS total FROM ${TABLE} GROUP BY 1, 2) SELECT * FROM daily WHERE day = ${day(2)} AND region = 'us'`,
  `SELECT sum(o.amount) FROM ${TABLE} o LEFT JOIN (VALUES (1, 'a')) c (key, name) ON o.customer = c.key AND o.id < 10 WHERE o.d >= ${day(4)}`,
  `SELECT region, sum(amount) FROM ${TABLE} GROUP BY region HAVING region = 'eu' AND count(*) > 1`,
]

let browser, minio, trino
before(async () => {
  [browser, minio] = await Promise.all([launch(), startMinio()])
  fixture('objects.py', minio.endpoint, 'bucket', 'warehouse')
  trino = await startTrino(minio.endpoint)
  await trino.run(
    `CREATE SCHEMA ${CATALOG}.shop`,
    `CREATE TABLE ${TABLE} WITH (partitioning = ARRAY['month(ts)']) AS ${rowsOfDays(0, OLD_DAYS - 1)}`,
    `ALTER TABLE ${TABLE} SET PROPERTIES partitioning = ARRAY['day(ts)', 'region']`,
    `INSERT INTO ${TABLE} ${rowsOfDays(OLD_DAYS, DAYS - 1)}`,
    `CREATE TABLE ${HIVE_TABLE} WITH (partitioning = ARRAY['dt', 'd', 'region']) AS SELECT id, dt, d, nullif(region, 'eu') AS region FROM ${TABLE}`,
  )
})
after(async () => {
  await Promise.all([browser?.close(), trino?.stop()])
  await minio?.stop()
})

const asQuery = filter => /^(SELECT|WITH) /.test(filter) ? filter : `SELECT sum(id) FROM ${TABLE} WHERE ${filter}`

/** The page takes the session's zone to be UTC. */
const inUtc = sql => trino.run("SET TIME ZONE 'UTC'", sql)

/** The rows that Trino's scan reads. Each file is one row group, and none that its bounds keep lacks the filter's values. */
async function rowsInTrino(filter) {
  const [[plan]] = await inUtc(`EXPLAIN ANALYZE ${asQuery(filter)}`)
  const scans = [...plan.matchAll(/Input: (\d+) rows?.*Physical input/g)]
  assert.equal(scans.length, 1, plan)
  return Number(scans[0][1])
}

const inPruning = (work, table = 'orders') => browser.visit('', async page => {
  const place = [trino.location('shop', table), keyOptions(minio.endpoint)]
  await page.evaluate(async ([location, keys]) => (window.table = await window.icesonde.open(location, keys)).show(), place)
  await goTo(page, 'Pruning')
  return work(page)
})

/** Applies a filter, and gives what Pruning says of it. */
async function explain(page, filter) {
  await page.getByLabel('Filter', { exact: true }).fill('')
  await page.keyboard.press('Enter')
  await page.getByText('or a whole SELECT').waitFor()
  await page.getByLabel('Filter', { exact: true }).fill(filter)
  await page.keyboard.press('Enter')
  const verdict = await page.getByText(/^Trino opens/).innerText()
  await diagnosed(page)
  const [rows, files] = [/([\d,]+) rows?/, /([\d,]+) data files?/].map(count => Number(count.exec(verdict)[1].replaceAll(',', '')))
  const causes = await eventually(() => cells(card(page, 'Why files are not pruned')))
  return { verdict, rows, files, causes: causes.map(([cause]) => cause) }
}

test('Pruning and plan give the rows that Trino reads, and blame no function that it sees through', () => inPruning(async page => {
  for (const filter of [...PRUNED, ...QUERIES]) {
    const { rows, files, causes } = await explain(page, filter)
    assert.deepEqual({ filter, rows }, { filter, rows: await rowsInTrino(filter) })
    assert.ok(rows > 0 && rows < ALL_ROWS, filter)
    assert.deepEqual(causes.filter(cause => /function|pattern/i.test(cause)), [], filter)

    // The page's own scans also keep the files that may hold NaN, and prune by an OR across columns.
    if (/amount >|\) OR \(/.test(filter)) continue
    const planned = await page.evaluate(filter => window.table.plan(filter), filter)
    assert.deepEqual({ filter, files: planned.dataFiles }, { filter, files })
  }
}))

test('any function of identity partition columns prunes as in Trino, or is not judged', () => inPruning(async page => {
  const query = filter => `SELECT sum(id) FROM ${HIVE_TABLE} WHERE ${filter}`
  for (const filter of ON_IDENTITIES) {
    const { verdict, rows, causes } = await explain(page, filter)
    assert.deepEqual({ filter, rows, causes }, { filter, rows: await rowsInTrino(query(filter)), causes: [] })
    assert.ok(rows > 0 && rows < ALL_ROWS && !verdict.includes('at most'), filter)
  }
  const { verdict, causes } = await explain(page, "regexp_like(region, 's')")
  assert.match(verdict, /at most/)
  assert.deepEqual(causes, [])
}, 'by_identity'))

test('where Trino reads everything, Pruning says so and names the cause', () => inPruning(async page => {
  for (const [filter, cause] of Object.entries(NOT_PRUNED)) {
    const { rows, causes } = await explain(page, filter)
    assert.deepEqual({ filter, rows, theirs: await rowsInTrino(filter) }, { filter, rows: ALL_ROWS, theirs: ALL_ROWS })
    assert.ok(causes.includes(cause), `${filter}: ${causes}`)
  }
}))

test('the condition that Pruning suggests gives the same rows in Trino, and reads what it says', () => inPruning(async page => {
  for (const filter of Object.keys(NOT_PRUNED).filter(filter => /^date\(ts\) IN|week|INTERVAL|date_format/.test(filter))) {
    await explain(page, filter)
    const [, [, reads, note]] = await cells(card(page, 'What would help'))
    const [, suggested] = /^Replace .* with (\(.*\))\.$/.exec(note)
    assert.deepEqual({ filter, rows: parseInt(reads.replace(',', '')) }, { filter, rows: await rowsInTrino(suggested) })
    assert.deepEqual(await inUtc(asQuery(suggested)), await inUtc(asQuery(filter)))
  }
}))

test('what depends on another table is not judged, and the figure is a bound that holds', () => inPruning(async page => {
  for (const filter of [
    `SELECT sum(o.amount) FROM ${TABLE} o JOIN (VALUES 4500, 4501) c (key) ON o.id = c.key WHERE o.d >= ${day(5)}`,
    `d >= ${day(5)} AND id IN (SELECT 4500)`,
  ]) {
    const { verdict, rows, causes } = await explain(page, filter)
    assert.match(verdict, /at most/)
    assert.equal(rows, 6 * ROWS_PER_DAY)
    assert.ok(await rowsInTrino(filter) <= rows)
    assert.equal((await cells(card(page, 'Conditions not analysed'))).length, 1)
    assert.deepEqual(causes.filter(cause => cause !== 'No page index'), [])
  }
}))
