// The built site in Chromium, and ways to read it as a user does.
import assert from 'node:assert/strict'
import { resolve } from 'node:path'
import { chromium } from 'playwright-core'
import { QUIET } from '../../../benches/chromium.js'
import { IS_RELEASE } from './hooks.js'
import { serve } from './server.js'

export const DEMO = resolve(import.meta.dirname, '../../../demo/warehouse')

/**
 * With no graphics card, Chromium would imitate one, which costs more than drawing without it. And each tab would check all
 * the code of each worker, of which a test runs a small part; a release is tested with that check.
 */
const LIGHT = ['--disable-gpu', ...IS_RELEASE ? [] : ['--js-flags=--wasm-lazy-validation']]

export async function launch(folder = process.env.ICESONDE_SITE, args = []) {
  const site = await serve(resolve(folder))
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: [...QUIET, ...LIGHT, ...args] })

  /** Runs `work(page)` in a new profile, and fails if the page throws. The service worker's fetches would blur counts of requests. */
  async function visit(fragment, work, options = {}) {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, serviceWorkers: 'block', ...options })
    const page = await context.newPage()
    const errors = []
    page.on('pageerror', error => errors.push(error.message))
    page.on('console', message => message.text().includes('panicked') && errors.push(message.text()))
    page.setDefaultTimeout(20_000)
    try {
      await page.goto(`${site.url}/${fragment}`)
      await page.locator('.shell').waitFor()
      const result = await work(page)
      assert.deepEqual(errors, [])
      return result
    } catch (error) {
      if (errors.length) error.message += `\nThe page threw: ${errors.join('\n')}`
      throw error
    } finally {
      await context.close()
    }
  }
  return { site, visit, close: () => browser.close().then(site.close) }
}

export const link = parameters => `#${new URLSearchParams(parameters)}`

/** Tries `check` until it stops throwing. */
export async function eventually(check, patienceMs = 60_000) {
  // Each try takes time from the page that it waits for, so they come less and less often.
  for (let deadline = Date.now() + patienceMs, pauseMs = 25; ; pauseMs = Math.min(2 * pauseMs, 200)) {
    try {
      return await check()
    } catch (error) {
      if (Date.now() > deadline) throw error
      await new Promise(later => setTimeout(later, pauseMs))
    }
  }
}

export const becomes = (read, expected) => eventually(async () => assert.deepEqual(await read(), expected))

/** Waits until the locator's element has such a text. Several cards may come to show one message, and then each must have it. */
export const shows = (locator, pattern) => eventually(async () => {
  const texts = await locator.allInnerTexts()
  assert.ok(texts.length, `nothing matches ${locator}`)
  for (const text of texts) assert.match(text, pattern)
})

/** Waits until nothing on the page is still being read. */
export function settled(page) {
  return eventually(async () => {
    for (let look = 0; look < 2; look++) {
      await page.evaluate(() => new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn))))
      const busy = page.locator('[aria-busy=true], .status-bar progress, .empty:text-is("Reading…"), p:text-is("Opening…")')
      assert.equal(await busy.count(), 0)
      // With no failure to explain it, a partial answer is about to be replaced.
      const partial = page.locator('.badge.warning', { hasText: /^partial|not read/ })
      assert.ok(!await partial.count() || await page.getByRole('alert').count())
    }
  })
}

export const card = (page, title) => page.locator('.card', { has: page.getByRole('heading', { name: title, exact: true }) })

/** The entry of the navigation that holds each view which is not an entry's first. */
const ENTRY_OF = Object.fromEntries(Object.entries({
  History: ['Activity', 'Compare', 'Bisect', 'Trace a row', 'Query over time', 'Writers'],
  Files: ['Storage'],
  Partitions: ['Timeline', 'Repartitioning'],
  Columns: ['Schema', 'Clustering'],
  Query: ['Preview', 'Pruning'],
  Health: ['Integrity'],
  Maintenance: ['Compaction', 'Delete files', 'Snapshot expiry', 'All tables'],
  Metadata: ['Metadata files'],
}).flatMap(([entry, tabs]) => tabs.map(tab => [tab, entry])))

/** Clicks the link of a view, after that of its entry if its tab is not in sight. */
export async function goTo(page, view) {
  const navigation = page.getByRole('navigation', { name: 'Views' })
  const linkTo = name => navigation.getByRole('link', { name, exact: true })
  await navigation.waitFor()
  if (ENTRY_OF[view] && !await linkTo(view).count()) await linkTo(ENTRY_OF[view]).click()
  await linkTo(view).click()
}

/** Opens the area's disclosure that has this title, which must be closed. */
export const unfold = (area, title) => area.locator('details:not([open]) > summary').getByText(title, { exact: true }).click()

/** Labelled figures or facts, as an object. */
export const figures = area => area.locator('.stat, .fact').evaluateAll(all =>
  Object.fromEntries(all.map(one => [one.querySelector('dt').textContent, one.querySelector('dd').textContent])))

/** The title that sorts a grid by a column. Its button's name also has the column's type. */
export const heading = (area, column) => area.getByRole('columnheader').getByRole('button').getByText(column, { exact: true })

/** The drawn rows of a grid, as objects by column title. */
export const rows = area => area.getByRole('table').evaluate(table => {
  const titles = [...table.querySelectorAll('[role=columnheader]')].map(header => header.textContent)
  return [...table.querySelectorAll('.grid-body [role=row]')].map(row =>
    Object.fromEntries([...row.children].map((cell, index) => [titles[index], cell.textContent])))
})

/** Every row of a grid, through its CSV button. Quoted values keep their quotes. */
export async function exported(page, area) {
  await settled(page)
  const [download] = await Promise.all([page.waitForEvent('download'), area.getByRole('button', { name: 'CSV' }).click()])
  const text = Buffer.concat(await (await download.createReadStream()).toArray()).toString()
  const [titles, ...lines] = text.trimEnd().split('\n').map(line => line.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/))
  return lines.map(line => Object.fromEntries(line.map((value, index) => [titles[index], value])))
}

export async function fillForm(page, fields, button = 'Open') {
  for (const [label, value] of Object.entries(fields)) {
    const field = page.getByLabel(label, { exact: true })
    await (label === 'Addressing' ? field.selectOption({ label: value }) : field.fill(value))
  }
  if (button) await page.getByRole('button', { name: button, exact: true }).click()
}

export async function drop(page, path) {
  const devTools = await page.context().newCDPSession(page)
  for (const type of ['dragEnter', 'dragOver', 'drop']) {
    await devTools.send('Input.dispatchDragEvent', { type, x: 700, y: 700, data: { items: [], files: [path], dragOperationsMask: 1 } })
  }
}
