// The right rows from every fixture, through the SQL worker and the engine.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { answers, serveCases } from './support/cases.js'
import { launch } from './support/site.js'

const MODULES = ['metadata', 'evolution', 'pruning', 'delete', 'sql', 'pyiceberg'].map(name => `${name}_cases`)
const { store, cases, close } = await serveCases(...MODULES)
const browser = await launch()
after(() => browser.close().then(close))

const sorted = rows => rows?.map(row => JSON.stringify(row)).sort()
const named = name => cases.find(one => one.name === name)

async function check(page, { url, checks }) {
  const all = await answers(page, url, checks.map(one => one.sql))
  const wrong = checks.flatMap(({ sql, rows, refusal }, index) => {
    const got = all[index].error ?? sorted(all[index].rows)
    const isRight = refusal ? new RegExp(refusal).test(all[index].error ?? '') : JSON.stringify(got) === JSON.stringify(sorted(rows))
    return isRight ? [] : [`${sql.slice(0, 300)}\n  gave   ${String(got).slice(0, 2000)}\n  wanted ${refusal ?? sorted(rows)}`]
  })
  assert.ok(!wrong.length, wrong.join('\n'))
  return all
}

test('fixtures', context => browser.visit('', async page => {
  for (const one of cases.filter(({ name }) => !name.startsWith('random'))) await context.test(one.name, () => check(page, one).then(() => {}))
}))

test('pruning changes no answer over random tables and filters, and does prune', () => browser.visit('', async page => {
  let [read, present] = [0, 0]
  for (const one of cases.filter(({ name }) => name.startsWith('random'))) {
    const [{ filesRead }] = await answers(page, one.url, ['SELECT id FROM t'])
    const filtered = (await check(page, one)).filter((_, index) => !one.checks[index].sql.includes('ORDER BY'))
    for (const answer of filtered) [read, present] = [read + answer.filesRead, present + filesRead]
  }
  assert.ok(read > 0 && read < 0.75 * present, `${read} of ${present} files were read`)
}))

test('ORDER BY with LIMIT skips the row groups that cannot beat what it has', () => browser.visit('', async page => {
  const [first, withNull, last] = (await check(page, named('row groups in order'))).map(answer => answer.bytesRead)
  assert.ok(Math.max(first, withNull) < last / 3, `${first} and ${withNull} of ${last} bytes`)
}))

test('each delete file is fetched once, however many data files it applies to', () => browser.visit('', async page => {
  store.reset()
  await check(page, named('a long run of upserts'))
  const paths = store.requests.map(request => request.path).filter(path => path.includes('/data/'))
  // The first commit's deletes are older than every data file.
  assert.deepEqual([paths.length, new Set(paths).size], [199, 199])
}))

test('stores that hide sizes or ignore ranges give the same rows, by GET alone', () => browser.visit('', async page => {
  for (const fault of ['hideRange', 'ignoreRange']) {
    Object.assign(store.reset(), { [fault]: true })
    for (const name of ['entries that hold the totals of the table', 'orc stripes', 'vectors that share a file and replace position deletes']) {
      await check(page, named(name))
    }
    assert.deepEqual(new Set(store.requests.map(request => request.method)), new Set(['GET']))
  }
}))
