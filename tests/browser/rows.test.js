// Rows from stores whose faults only a browser's fetch shows.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { check, serveCases } from './support/cases.js'
import { after, before } from './support/hooks.js'
import { launch } from './support/site.js'

let browser, tables
before(async () => {
  [browser, tables] = await Promise.all([launch(), serveCases('metadata_cases', 'pruning_cases', 'delete_cases')])
})
after(() => browser.close().then(tables.close))

test('stores that hide sizes or ignore ranges give the same rows, by GET alone', () => browser.visit('', async page => {
  for (const fault of ['hideRange', 'ignoreRange']) {
    Object.assign(tables.store.reset(), { [fault]: true })
    for (const name of ['entries that hold the totals of the table', 'orc stripes', 'vectors that share a file and replace position deletes']) {
      await check(page, tables.cases.find(one => one.name === name))
    }
    assert.deepEqual(new Set(tables.store.requests.map(request => request.method)), new Set(['GET']))
  }
}))
