// The tables and checks of tests/fixtures/make_tables.py.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { join, relative } from 'node:path'
import { fixture } from './process.js'
import { serve } from './server.js'

const CACHE = process.env.ICESONDE_FIXTURES
const tableOf = path => path.replace(/^\//, '').split('/')[0]

/** One server has the tables of all the modules, each under its name. */
export async function serveCases(...modules) {
  const script = join(import.meta.dirname, '../../fixtures/make_tables.py')
  const cases = JSON.parse(execFileSync('python', [script, CACHE, ...modules], { maxBuffer: 1 << 26 }))
  const folders = new Map(cases.map(one => [tableOf(one.path), relative(CACHE, one.folder)]))
  const store = Object.assign(await serve(CACHE), { rewrite: path => join(folders.get(tableOf(path)) ?? 'nowhere', path) })
  return { store, cases: cases.map(one => ({ ...one, url: `${store.url}/${one.path}` })), close: store.close }
}

/** Into the bucket `fixtures`, with each file as old as it was when its table was written. */
export function uploadCases(endpoint, cases) {
  fixture('objects.py', endpoint, 'bucket', 'fixtures')
  for (const [folder, madeMs] of new Map(cases.map(one => [one.folder, one.made_ms]))) {
    fixture('objects.py', endpoint, 'upload', 'fixtures', folder, String(madeMs))
  }
}

/** For each query, what `sql` gives, or `{ error }`. */
export const answers = (page, url, queries, options) => page.evaluate(async ([url, queries, options]) => {
  const [table, all] = [await window.icesonde.open(url, options), []]
  for (const sql of queries) all.push(await table.sql(sql).catch(error => ({ error: error.message })))
  await table.close()
  return all
}, [url, queries, options])

const sorted = rows => rows?.map(row => JSON.stringify(row)).sort()

/** Fails with every check of the case that does not hold. */
export async function check(page, { url, checks }) {
  const all = await answers(page, url, checks.map(one => one.sql))
  const wrong = checks.flatMap(({ sql, rows, refusal }, index) => {
    const got = all[index].error ?? sorted(all[index].rows)
    const isRight = refusal ? new RegExp(refusal).test(all[index].error ?? '') : JSON.stringify(got) === JSON.stringify(sorted(rows))
    return isRight ? [] : [`${sql.slice(0, 300)}\n  gave   ${String(got).slice(0, 2000)}\n  wanted ${refusal ?? sorted(rows)}`]
  })
  assert.ok(!wrong.length, wrong.join('\n'))
}
