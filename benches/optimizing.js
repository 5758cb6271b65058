// Optimises a workload in full on MinIO, and holds the result to its ground truth.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { onMinio } from './minio.js'
import { memoryBytes } from './tab.js'

/** @typedef {import('./tab.js').Page} Page */

const CATALOG = 's3://bench/catalog'

/** @param {Page} page @param {Record<string, string>} settings */
async function turnWritingOn(page, settings) {
  const link = { open: CATALOG, warehouse: CATALOG, endpoint: settings['s3.endpoint'], auth: 'keys' }
  await page.evaluate(fragment => { location.hash = fragment }, `#${new URLSearchParams(link)}`)
  await page.getByText('Enter the keys to continue.').waitFor()
  await page.getByLabel('Access key id').fill(settings['s3.access-key-id'])
  await page.getByLabel('Secret access key').fill(settings['s3.secret-access-key'])
  await page.getByRole('button', { name: 'Open', exact: true }).click()
  await page.getByRole('button', { name: 'Turn writing on' }).click()
  await page.getByRole('navigation', { name: 'Actions' }).waitFor()
}

/** From the preview to the commit, with the writer loaded. @param {Page} page @param {string} folder */
export async function optimizeInFull(page, folder) {
  /** @type {import('./measures.js').Truth & { rows_after_deletes: number }} */
  const truth = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'))
  return onMinio([folder], async settings => {
    await turnWritingOn(page, settings)
    const { seconds, state, text } = await page.evaluate(async () => {
      const started = performance.now()
      const { state, text } = await (await icesonde.propose('optimize', { kind: 'full' }, 't')).commit()
      return { seconds: (performance.now() - started) / 1000, state, text }
    })
    assert.equal(state, 'committed', text)
    const sample = { seconds, memoryBytes: await memoryBytes(page) }
    const after = await page.evaluate(async ({ location, settings, queries }) => {
      const [table, answers] = [await icesonde.open(location, settings), /** @type {string[][][]} */ ([])]
      for (const { sql } of queries) answers.push((await table.sql(sql)).rows)
      const { deleteFiles, recordCount } = await table.summary()
      return { answers, deleteFiles, recordCount }
    }, { location: `${CATALOG}/t.table`, settings, queries: truth.queries })
    const answers = truth.queries.map(query => query.answer.map(row => row.map(String)))
    assert.deepEqual(after, { answers, deleteFiles: 0, recordCount: truth.rows_after_deletes })
    return sample
  })
}
