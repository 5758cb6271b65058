// The welcome page, the keyboard, time zones, saved charts, links and accessibility, on the demo.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import axe from 'axe-core'
import { diagnosed } from './support/diagnosis.js'
import { after, before, releaseTest } from './support/hooks.js'
import { becomes, card, goTo, launch, link, rows, settled, shows, unfold } from './support/site.js'
import { clipped, eachView } from './support/tour.js'

let browser
before(async () => { browser = await launch() })
after(() => browser.close())

const demo = more => link({ open: 'demo://sales/orders', ...more })
const parameter = (page, name) => () => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name)

async function command(page, text) {
  await page.keyboard.press('Control+k')
  await page.getByRole('combobox', { name: 'Command' }).waitFor()
  await page.keyboard.type(text)
  await page.keyboard.press('Enter')
}

test('each suggested question leads to its answer, and Back to the welcome page', () => browser.visit('', async page => {
  const answers = [/small files/i, /region=eu/, /customer_id/, /freed/i, /Bisect finds one of those commits/, /Files added and removed/]
  const questions = await page.locator('.questions a').all()
  assert.equal(questions.length, answers.length)
  for (const [place, question] of questions.entries()) {
    await question.click()
    await page.getByRole('navigation', { name: 'Views' }).waitFor()
    await shows(page.locator('main'), answers[place])
    await settled(page)
    assert.deepEqual(await page.getByRole('alert').allInnerTexts(), [])
    await page.goBack()
  }
}))

test('the palette and the shortcuts reach views, refs, filters, tables and terms by keyboard alone', () => browser.visit('', async page => {
  await command(page, 'sales/orders')
  await page.locator('.tiles').waitFor()
  await settled(page)
  for (const [typed, name, value] of [['expire', 'view', 'retention'], ['compac', 'view', 'compaction'], ['audit-q', 'at', 'audit-q1'], ["region = 'eu'", 'filter', "region = 'eu'"]]) {
    await command(page, typed)
    await becomes(parameter(page, name), value)
  }
  await command(page, 'equality')
  await shows(page.getByRole('dialog'), /Ctrl\+K[^]*removes every older row/)
  await page.keyboard.press('Escape')
  await becomes(() => page.getByRole('dialog').count(), 0)
  await page.keyboard.press('ArrowLeft')
  await becomes(() => /^\d+$/.test(parameter(page, 'at')()), true)
  await page.keyboard.press('/')
  await page.keyboard.type('?')
  assert.match(await page.locator(':focus').inputValue(), /\?/)
  assert.equal(await page.getByRole('dialog').count(), 0)
}))

test('the palette works when it is asked for again in the frame in which it closed', () => browser.visit(demo(), async page => {
  await settled(page)
  await page.keyboard.press('Control+k')
  const field = page.getByRole('combobox', { name: 'Command' })
  await field.fill('local')
  await field.evaluate(async input => {
    const dialog = input.closest('dialog')
    const closing = new Promise(closed => new MutationObserver(closed).observe(dialog, { attributeFilter: ['open'] }))
    const closeEvent = new Promise(sent => dialog.addEventListener('close', sent))
    input.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }))
    await closing
    document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'k', ctrlKey: true, bubbles: true }))
    await closeEvent
  })
  await field.fill('compac')
  await page.keyboard.press('Enter')
  await becomes(parameter(page, 'view'), 'compaction')
}))

test('a term is explained where it appears', () => browser.visit(demo(), async page => {
  await page.locator('.tiles .term', { hasText: 'Delete files' }).hover()
  await shows(page.locator('.tooltip'), /marks rows as removed/)
}))

test('a link restores the exact view in another browser, and so does a reload', async () => {
  const text = async page => diagnosed(page).then(() => page.locator('main').innerText())
  const [url, seen] = await browser.visit(demo({ view: 'compaction' }), async page => {
    await settled(page)
    await command(page, 'audit-q1')
    await becomes(parameter(page, 'at'), 'audit-q1')
    await unfold(page, 'Options')
    const before = await text(page)
    await page.getByLabel(/^min-input-files/).fill('2')
    await page.keyboard.press('Enter')
    await becomes(async () => await text(page) === before, false)
    const seen = await text(page)
    // These gain alike, so they are in the order of their values, whichever manifest came first.
    assert.deepEqual(seen.match(/03-\d\d(?= \/ region=eu\t4\t1)/g), ['03-07', '03-08', '03-09', '03-10', '03-11'])
    await page.reload()
    await becomes(() => text(page), seen)
    return [new URL(page.url()), seen]
  })
  await browser.visit(url.hash, page => becomes(() => text(page), seen))
})

test('times are in UTC, or local with their offset on each side of a clock change', () => browser.visit(demo({ view: 'history' }), async page => {
  const grid = card(page, 'Log')
  await settled(page)
  const [{ 'Committed (UTC)': utc }] = await rows(grid)
  await page.getByRole('button', { name: 'Times: UTC' }).click()
  await page.reload()
  await page.getByRole('button', { name: 'Times: local time' }).waitFor()
  await settled(page)
  const [{ 'Committed (local)': late }] = await rows(grid)
  assert.match(late, /-04:00$/)
  assert.equal(Date.parse(late.replace(' ', 'T')), Date.parse(`${utc.replace(' ', 'T')}Z`))
  await grid.locator('.grid-scroller').evaluate(rows => { rows.scrollTop = rows.scrollHeight })
  await shows(grid, /2026-03-0[1-7] [\d:.]+-05:00/)
}, { timezoneId: 'America/New_York' }))

test('a chart is saved as SVG and as PNG, with its marks and labels', () => browser.visit(demo(), async page => {
  await settled(page)
  const chart = card(page, 'File sizes').locator('.chart')
  const save = async format => {
    await chart.hover()
    const [download] = await Promise.all([page.waitForEvent('download'), chart.getByRole('button', { name: `Save as ${format}` }).click()])
    return Buffer.concat(await (await download.createReadStream()).toArray())
  }
  const [svg, png] = [String(await save('SVG')), await save('PNG')]
  for (const label of await chart.locator('text').allTextContents()) assert.ok(svg.includes(`>${label}<`), label)
  assert.match(svg, /<rect [^>]*fill="rgb/)
  assert.deepEqual([String(png.subarray(1, 4)), png.readUInt32BE(16)], ['PNG', 2 * Number(/<svg [^>]* width="(\d+)"/.exec(svg)[1])])
}))

test("a saved heat map's legend has its ramp between its two ends", () => browser.visit(demo({ view: 'partitions' }), async page => {
  await settled(page)
  const chart = page.locator('.chart:has(.heat)')
  const [, high] = /^0(.+)$/.exec(await page.locator('.legend li:has(.ramp)').innerText())
  await chart.hover()
  const [download] = await Promise.all([page.waitForEvent('download'), chart.getByRole('button', { name: 'Save as SVG' }).click()])
  const svg = String(Buffer.concat(await (await download.createReadStream()).toArray()))
  const [, ...places] = new RegExp(`<text x="([\\d.]+)"[^>]*>0</text><linearGradient .*?<rect x="([\\d.]+)"[^>]*fill="url\\(#ramp\\)"[^>]* width="(\\d+)".*?<text x="([\\d.]+)"[^>]*>${high}<`).exec(svg)
  const [low, ramp, width, end] = places.map(Number)
  assert.ok(low < ramp && width > 50 && ramp + width < end, String(places))
}))

test('all of the rollback marker names the rollback, and so do the commits that it undid', () => browser.visit(demo({ view: 'history' }), async page => {
  await settled(page)
  const tooltip = page.getByRole('tooltip')
  const { x, y, width, height } = await page.locator('.chart path.rollback').first().boundingBox()
  for (const across of [0.1, 0.9]) {
    await page.mouse.move(0, 0)
    await tooltip.waitFor({ state: 'detached' })
    await page.mouse.move(x + width * across, y + height / 2)
    await shows(tooltip, /^Rolled back · 2026-03-17.*\sFrom snapshot \d+\sTo snapshot \d+$/)
  }
  const [, from, to] = /From snapshot (\d+)\sTo snapshot (\d+)/.exec(await tooltip.innerText())
  await page.mouse.click(x + width * 0.9, y + height / 2)
  await becomes(parameter(page, 'at'), to)

  const undone = await page.locator('.chart .off-main').first().boundingBox()
  await page.mouse.move(undone.x + undone.width / 2, undone.y + undone.height / 2)
  await shows(tooltip, new RegExp(`Snapshot ${from}, not on main\\sRolled back on 2026-03-17`))
}))

test('no view is wider than a 1024 px window, and no figure is clipped', () => browser.visit(demo(), async page => {
  const found = []
  await eachView(page, async view => found.push(...(await clipped(page)).map(text => `${view}: ${text}`)))
  assert.deepEqual(found, [])
}, { viewport: { width: 1024, height: 768 } }))

for (const [colorScheme, declare] of [['light', test], ['dark', releaseTest]]) {
  declare(`axe finds no serious violation in the ${colorScheme} theme`, () => browser.visit('', async page => {
    const found = []
    async function look(view) {
      const { violations, passes } = await page.evaluate(() => window.axe.run())
      assert.ok(passes.some(rule => rule.id === 'color-contrast'), view)
      const serious = violations.filter(one => ['serious', 'critical'].includes(one.impact))
      found.push(...serious.map(({ id, nodes: [{ html, any }] }) => `${view}: ${id}: ${html.slice(0, 150)} ${any[0]?.message ?? ''}`))
    }
    await page.evaluate(axe.source)
    await look('Welcome')
    for (const key of ['Control+k', '?']) {
      await page.keyboard.press(key)
      await page.getByRole('dialog').waitFor()
      await look(key)
      await page.keyboard.press('Escape')
      await becomes(() => page.evaluate(() => !document.querySelector('dialog[open], dialog :focus')), true)
    }
    await page.getByRole('link', { name: 'Open the demo table' }).click()
    await eachView(page, look)
    await goTo(page, 'Query')
    for (const sql of ['SELECT * FROM t LIMIT 5', 'SELECT nothing']) {
      await page.getByLabel('SQL', { exact: true }).fill(sql)
      await page.keyboard.press('Control+Enter')
      await settled(page)
      await look(sql)
    }
    await page.locator('.traffic').click()
    await look('Network')
    assert.deepEqual(found, [])
  }, { colorScheme }))
}
