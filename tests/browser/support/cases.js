// The tables and checks of tests/fixtures/make_tables.py.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { serve } from './server.js'

export async function serveCases(...modules) {
  const folder = mkdtempSync(join(tmpdir(), 'icesonde-cases-'))
  const script = join(import.meta.dirname, '../../fixtures/make_tables.py')
  const cases = JSON.parse(execFileSync('python', [script, folder, ...modules], { maxBuffer: 1 << 26 }))
  const store = await serve(folder)
  return {
    store,
    folder,
    cases: cases.map(one => ({ ...one, url: `${store.url}/${one.path}` })),
    close() {
      store.close()
      rmSync(folder, { recursive: true })
    },
  }
}

/** For each query, what `sql` gives, or `{ error }`. */
export const answers = (page, url, queries, options) => page.evaluate(async ([url, queries, options]) => {
  const [table, all] = [await window.icesonde.open(url, options), []]
  for (const sql of queries) all.push(await table.sql(sql).catch(error => ({ error: error.message })))
  await table.close()
  return all
}, [url, queries, options])
