// The site in Chromium, with a new profile for each run, so that nothing is cached or already compiled.
import { chromium } from 'playwright-core'
import { QUIET } from './chromium.js'
import { install } from './in-page.js'

/** @typedef {import('playwright-core').Page} Page */

/** @param {string} site */
export async function launch(site) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: QUIET })

  /** @template T @param {(page: Page) => Promise<T>} work */
  async function inTab(work, url = site) {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 } })
    try {
      const page = await context.newPage()
      await page.addInitScript(install)
      await page.goto(url, { waitUntil: 'networkidle' })
      return await work(page)
    } finally {
      await context.close()
    }
  }
  return { inTab, version: browser.version(), close: () => browser.close() }
}

/** In bytes. @param {Page} page */
export const workerMemories = page => Promise.all(page.workers().map(worker => worker.evaluate(async () => (await wasm_bindgen()).memory.buffer.byteLength)))

/** Every WebAssembly memory, which never shrinks, and the buffers that the page still holds. @param {Page} page */
export async function memoryBytes(page) {
  const own = await page.evaluate(() => bench.memories.map(memory => memory.buffer.byteLength))
  const workers = await workerMemories(page)
  const devTools = await page.context().newCDPSession(page)
  await devTools.send('HeapProfiler.collectGarbage')
  const { backingStorageSize } = await devTools.send('Runtime.getHeapUsage')
  return [...own, ...workers, backingStorageSize].reduce((sum, bytes) => sum + bytes)
}
