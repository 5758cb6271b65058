// Large work in bounded memory.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { install } from '../../benches/in-page.js'
import { optimizeInFull } from '../../benches/optimizing.js'
import { launch as launchMeasured, memoryBytes, workerMemories } from '../../benches/tab.js'
import { after, before } from '../browser/support/hooks.js'
import { apply, startLake, writing } from '../browser/support/lake.js'
import { scratch } from '../browser/support/process.js'
import { serve } from '../browser/support/server.js'
import { becomes, DEMO, goTo, launch, link, settled, shows } from '../browser/support/site.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
after(() => Promise.all([browser?.close(), lake?.stop()]))

test('more CSV than a query can hold is imported, in under 1 GB', () => writing(browser, lake.front.url, 'long', async page => {
  const total = await lake.peer('make_long_csv', 'in/long.csv')
  await apply(page, 'import-table', { name: 't', source: 's3://lake/in/long.csv' })
  const memories = await workerMemories(page)
  assert.ok(memories.reduce((sum, bytes) => sum + bytes) < 1e9, `${memories} bytes`)
  assert.deepEqual(await lake.peer('sum_noise', await lake.location('long/t')), total)
}))

test('optimising scan-mor in full keeps its five answers, and leaves no delete file, in under 1 GB', async t => {
  const [folder, measured] = [scratch(), await launchMeasured(browser.site.url)]
  t.after(() => measured.close().then(() => rmSync(folder, { recursive: true })))
  execFileSync('python', [join(import.meta.dirname, '../../benches/workloads/generate.py'), 'scan-mor', join(folder, 'scan-mor')])
  const { memoryBytes } = await measured.inTab(page => optimizeInFull(page, join(folder, 'scan-mor')))
  assert.ok(memoryBytes < 1e9, `${memoryBytes} bytes`)
})

test('opening 50 tables in turn holds no more than opening 15', async context => {
  const store = await serve(DEMO)
  context.after(store.close)
  // Each table is 2 MB larger than the demo's, so that keeping any part of it would show.
  store.rewrite = path => path.replace(/^\/copy-\d+/, '')
  store.tamper = (request, body) => request.path.endsWith('.json') && body
    ? Buffer.from(String(body).replace(/"properties": ?\{/, `$&"padding":"${'x'.repeat(2e6)}",`))
    : undefined
  await browser.visit('', async page => {
    await page.addInitScript(install)
    await page.reload()
    const [devTools, held] = [await page.context().newCDPSession(page), []]
    for (let copy = 1; copy <= 50; copy++) {
      await page.goto(`${browser.site.url}/${link({ open: `${store.url}/copy-${copy}/sales/customers` })}`)
      await becomes(() => store.requests.some(one => one.path.startsWith(`/copy-${copy}/`) && one.path.endsWith('.avro')), true)
      await settled(page)
      await goTo(page, 'Preview')
      await shows(page.locator('.total'), /1,000 rows/)
      if (copy === 15 || copy === 50) held.push({ bytes: await memoryBytes(page), ...await devTools.send('Memory.getDOMCounters') })
    }
    const [early, late] = held
    assert.ok(late.bytes < early.bytes + 15e6 && late.nodes < early.nodes * 1.2 && late.jsEventListeners < early.jsEventListeners * 1.2, JSON.stringify(held))
  })
})
