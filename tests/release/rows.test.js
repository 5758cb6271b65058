// The native tests' row fixtures again, in WebAssembly, where a length has 32 bits and each worker has its own features.
import { after, test } from 'node:test'
import { check, serveCases } from '../browser/support/cases.js'
import { launch } from '../browser/support/site.js'

const MODULES = ['metadata', 'evolution', 'pruning', 'delete', 'orc', 'variant', 'sql', 'pyiceberg', 'change']
  .map(name => `${name}_cases`)
const { cases, close } = await serveCases(...MODULES)
const browser = await launch()
after(() => browser.close().then(close))

test('fixtures', context => browser.visit('', async page => {
  for (const one of cases) await context.test(one.name, () => check(page, one))
}))
