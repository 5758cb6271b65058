// Usage: node run.js SITE FOLDER [--runs N] [--verbose] [PATTERN]
// Prints the targets whose names match, as a Markdown table. FOLDER holds the floor, and keeps the workloads.
import { execFileSync } from 'node:child_process'
import { existsSync, rmSync } from 'node:fs'
import { availableParallelism, cpus } from 'node:os'
import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { Measures } from './measures.js'
import { serve } from './server.js'
import { launch } from './tab.js'
import { TARGETS } from './targets.js'

/** @typedef {import('./measures.js').Sample} Sample */

const { values, positionals } = parseArgs({ options: { runs: { type: 'string', default: '5' }, verbose: { type: 'boolean' } }, allowPositionals: true })
const [site, folder] = positionals.slice(0, 2).map(path => resolve(path))
const targets = TARGETS.filter(target => new RegExp(positionals[2] ?? '').test(target.name.replaceAll('`', '')))
const runs = Number(values.runs)
if (!targets.length || !Number.isInteger(runs) || runs < 1) {
  console.error('Give --runs a whole number, and a pattern that matches a line of docs/performance.md, such as files-1m.')
  process.exit(2)
}

const works = new Map(targets.flatMap(target => target.needs).map(work => [work.join(' '), work]))
for (const name of new Set([...works.values()].flatMap(work => work.slice(1, 2)))) {
  const table = join(folder, 'workloads', name)
  if (existsSync(join(table, 'expected.json'))) continue
  console.error(`making ${name}`)
  rmSync(table, { recursive: true, force: true })
  execFileSync('python', [join(import.meta.dirname, 'workloads/generate.py'), name, table], { stdio: 'inherit' })
}

const browser = await launch((await serve(site)).url)
const measures = new Measures(site, folder, await serve(folder), browser)
const samples = new Map([...works.keys()].map(key => [key, /** @type {Sample[]} */ ([])]))
try {
  // Round by round, so that a busy spell on the machine falls on all alike.
  for (let round = 1; round <= runs; round++) {
    for (const [key, [method, name, detail]] of works) {
      const sample = await measures[method](name, detail)
      console.error(`${round}/${runs} ${key}: ${values.verbose ? JSON.stringify(sample) : sample.seconds?.toFixed(2) ?? 'done'}`)
      samples.get(key)?.push(sample)
    }
  }
} finally {
  await browser.close()
}

/** Of each figure. @param {Sample[]} all @returns {Sample} */
const median = all => Object.fromEntries(Object.keys(all[0]).map(figure => [figure, all.map(one => one[figure]).sort((a, b) => a - b)[all.length >> 1]]))

console.log(`Medians of ${runs}, in Chromium ${browser.version} on ${availableParallelism()} cores of ${cpus()[0].model}.\n`)
console.log('| Work | Target | Measured | |\n|---|---|---|---|')
for (const { name, target, needs, judge } of targets) {
  const [measured, isMet] = judge(...needs.map(work => median(samples.get(work.join(' ')) ?? [])))
  console.log(`| ${name} | ${target} | ${measured} | ${isMet === undefined ? '' : isMet ? 'met' : '**missed**'} |`)
}
