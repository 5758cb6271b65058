// The SQL dialect, in the browser: the recorded edge cases, and generated standard SQL against DuckDB.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { compare } from '../dialect/answers.js'
import { casesIn, faults, FILES } from '../dialect/cases.js'
import { generator, withTables } from '../dialect/generator.js'
import { answers } from './support/cases.js'
import { after, before } from './support/hooks.js'
import { scratch } from './support/process.js'
import { serve } from './support/server.js'
import { launch } from './support/site.js'

const SEED = Number(process.env.ICESONDE_SEED ?? 1)
const GENERATED = 500
const TABLE = 'demo://sales/customers'

let browser
before(async () => { browser = await launch() })
after(() => browser.close())

test('every recorded case has its answer', () => browser.visit('', async page => {
  const cases = FILES.flatMap(casesIn)
  assert.deepEqual(faults(cases, await answers(page, TABLE, cases.map(one => one.sql))), [])
}))

test('each function of our own is called in a recorded case', () => browser.visit('', async page => {
  const [{ rows }] = await answers(page, TABLE, ['SHOW FUNCTIONS'])
  const called = new Set(FILES.flatMap(casesIn).flatMap(({ text }) => text.toLowerCase().match(/\w+(?=\()|current_\w+|localtimestamp/g) ?? []))
  const own = rows.filter(([, , description]) => description === '').map(([name]) => name)
  assert.ok(own.includes('date_add'))
  assert.deepEqual(own.filter(name => !called.has(name)), [])
}))

test(`${GENERATED} generated queries give DuckDB's rows, with the seed ${SEED}`, async t => {
  const folder = scratch()
  const store = await serve(folder)
  t.after(() => {
    store.close()
    rmSync(folder, { recursive: true })
  })
  const { tables, next } = generator(SEED, { isStandard: true })
  const inDuckDb = queries => JSON.parse(execFileSync('python', [join(import.meta.dirname, '../dialect/duckdb_answers.py')], {
    input: JSON.stringify({ folder, tables, queries: queries.map(sql => withTables(sql, name => name)) }),
    maxBuffer: 1 << 26,
  }))
  const { wrong, refused } = await browser.visit('', page =>
    compare(next, GENERATED, inDuckDb, queries => answers(page, TABLE, queries.map(sql => withTables(sql, name => `'${store.url}/${name}.parquet'`)))))
  assert.deepEqual(wrong, [])
  assert.ok(refused.length <= GENERATED * 0.05, refused.join('\n'))
})
