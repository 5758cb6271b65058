// The page's SQL against real Trino's and Spark's: the recorded edge cases, and generated queries on Iceberg tables.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answers } from '../browser/support/cases.js'
import { after, before } from '../browser/support/hooks.js'
import { keyOptions } from '../browser/support/tables.js'
import { compare, show } from '../dialect/answers.js'
import { casesIn, faults, isOrdered, TRINOS_FILES } from '../dialect/cases.js'
import { generator, withTables } from '../dialect/generator.js'
import { startEngines } from './support/engines.js'

const SEED = Number(process.env.ICESONDE_SEED ?? 1)
const GENERATED = Number(process.env.ICESONDE_QUERIES ?? 5000)
/** Trino spends much of a small query's time waiting. */
const AT_ONCE = 3
/** Trino's parser keeps something of every query, which fills its heap after a few thousand. */
const BETWEEN_RESTARTS = 1250

let engines
before(async () => { engines = await startEngines() })
after(() => engines.stop())

async function inTrino(queries) {
  const all = []
  const waiting = queries.entries()
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const [place, sql] of waiting) all[place] = await engines.trino.answer(sql)
  }))
  return all
}

/** The rows as text, in an order that does not depend on the engine. */
const written = (sql, rows) => isOrdered(sql) ? show(rows) : show(rows.map(show).sort())

/** Each case with Trino's answer, as a line of its file would have it. */
const asked = async cases => (await inTrino(cases.map(one => one.sql))).map(({ rows }, place) => {
  const { sql, text, isQuery, failure, rows: recorded } = cases[place]
  const isAsRecorded = rows ? failure === 'refused' || (recorded && written(sql, recorded) === written(sql, rows)) : failure === 'error'
  return { isAsRecorded, isAnswered: Boolean(rows), line: `${text} => ${rows ? show(isQuery ? rows : rows[0][0]) : 'error'}` }
})

const lines = all => all.map(one => one.line)

test("the recorded answers are Trino's", async () => {
  assert.deepEqual(lines((await asked(TRINOS_FILES.flatMap(casesIn))).filter(one => !one.isAsRecorded)), [])
})

test('each listed difference is one, and Trino refuses each extension', async () => {
  assert.deepEqual(lines((await asked(casesIn('differences'))).filter(one => one.isAsRecorded)), [])
  assert.deepEqual(lines((await asked([...casesIn('extensions'), ...casesIn('spark')])).filter(one => one.isAnswered)), [])
})

test("the answers to Spark's forms are Spark's", async () => {
  const cases = casesIn('spark')
  const given = []
  for (const { sql } of cases) given.push({ rows: (await engines.spark.run("SET TIME ZONE 'UTC'", sql)).map(row => row.map(value => value === null ? null : String(value))) })
  assert.deepEqual(faults(cases, given), [])
})

test("each function that Trino has too is held to it, and none is left to DataFusion's meaning", () => engines.inCatalog(async page => {
  const [{ rows: ours }] = await answers(page, 'demo://sales/customers', ['SHOW FUNCTIONS'])
  const trinos = new Set((await engines.trino.run('SHOW FUNCTIONS')).map(([name]) => name))
  const shared = ours.filter(([name]) => trinos.has(name))
  const held = new Set(TRINOS_FILES.flatMap(casesIn).flatMap(({ text }) => text.toLowerCase().match(/\w+(?=\()|current_\w+/g) ?? []))
  assert.ok(shared.length > 200)
  assert.deepEqual(shared.filter(([name, , description]) => description !== '' || !held.has(name)), [])
}))

test(`${GENERATED} generated queries give Trino's rows or a refusal, with the seed ${SEED}`, async t => {
  const { tables, next } = generator(SEED)
  await engines.trino.run('CREATE SCHEMA iceberg.generated')
  // Trino answers from memory, which is quicker. The page reads partitions, and so must prune rightly too.
  const inMemory = tables.map(({ name, query }) => `CREATE TABLE memory.default.${name} AS ${query}`)
  await engines.trino.run(...inMemory, ...tables.map(({ name }) =>
    `CREATE TABLE iceberg.generated.${name} WITH (partitioning = ARRAY['flag', 'bucket(k, 2)']) AS SELECT * FROM memory.default.${name}`))
  const locations = Object.fromEntries(tables.map(({ name }) => [name, engines.trino.location('generated', name)]))
  let sinceRestart = 0
  async function theirs(queries) {
    if (sinceRestart >= BETWEEN_RESTARTS) {
      await engines.trino.restart()
      await engines.trino.run(...inMemory)
      sinceRestart = 0
    }
    sinceRestart += queries.length
    return inTrino(queries.map(sql => withTables(sql, name => `memory.default.${name}`)))
  }
  const { wrong, refused, leftOut } = await engines.inCatalog(page => compare(
    next,
    GENERATED,
    theirs,
    queries => answers(page, locations.a, queries.map(sql => withTables(sql, name => `'${locations[name]}'`)), keyOptions(engines.lake.minio.endpoint)),
  ))
  t.diagnostic(`${wrong.length} wrong and ${refused.length} refused. Trino failed on ${leftOut} more.`)
  assert.deepEqual(wrong, [])
  assert.ok(refused.length <= GENERATED * 0.05, refused.join('\n'))
})

test('DESCRIBE and SHOW CREATE TABLE say what Trino says', () => engines.inCatalog(async page => {
  await engines.trino.run('CREATE SCHEMA iceberg.shown', `CREATE TABLE iceberg.shown.t (
    order_id bigint NOT NULL COMMENT 'the key', "unit price" decimal(9, 2), paid_at timestamp(6) with time zone, u uuid, home row(zip integer, tags map(varchar, array(real)))
  ) COMMENT 'it''s mine' WITH (partitioning = ARRAY['day(paid_at)', 'bucket(order_id, 4)'], sorted_by = ARRAY['order_id DESC'])`)
  const statements = name => [`DESCRIBE ${name}`, `SHOW CREATE TABLE ${name}`]
  const [columns, definition] = await answers(page, engines.trino.location('shown', 't'), statements('t'), keyOptions(engines.lake.minio.endpoint))
  const [trinosColumns, trinosDefinition] = await inTrino(statements('iceberg.shown.t'))
  const afterName = ({ rows: [[text]] }) => text.slice(text.indexOf('\n')).replace('decimal(9, 2)', 'decimal(9,2)').replace('ROW(', 'row(')
  assert.deepEqual(columns.rows, trinosColumns.rows)
  assert.equal(afterName(definition), afterName(trinosDefinition))
}))
