// Follows docs/tutorial.md in a built site, checks each figure that it quotes, and writes the pictures in docs/images.
import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { card, eventually, goTo, launch, settled } from '../tests/browser/support/site.js'

const DOCS = join(import.meta.dirname, '../docs')
const TUTORIAL = readFileSync(join(DOCS, 'tutorial.md'), 'utf8')
const [FILTER, QUERY, CHECK] = [...TUTORIAL.matchAll(/```sql\n(.*?)\n```/gs)].map(([, sql]) => sql)
/** The morning after the demo's last commit. Ages, growth and expiry depend on the clock. */
const NOW = new Date('2026-03-29T09:00:00Z')
const WINDOW = { viewport: { width: 1280, height: 760 }, colorScheme: 'light', timezoneId: 'UTC', reducedMotion: 'reduce' }

const onOneLine = text => text.replace(/\s+/g, ' ')
const pictures = new Map()
/** The tutorial puts each figure from the page in quotation marks. These have not been found on the page yet. */
const unchecked = new Set([...onOneLine(TUTORIAL).matchAll(/“(.*?)”/g)].map(([, text]) => text))
const quotations = new Set(unchecked)

/** Waits until the area shows each text, which the tutorial must quote. */
async function quotes(area, ...texts) {
  for (const text of texts) {
    assert.ok(quotations.has(text), `the tutorial does not quote “${text}”`)
    // A figure must not be part of a longer number.
    const pattern = new RegExp(`(?<![\\d.,])${text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}(?!\\d)`)
    await eventually(async () => assert.match(onOneLine(await area.innerText()), pattern), 30_000)
    unchecked.delete(text)
  }
}

async function takePicture(page, name) {
  assert.ok(TUTORIAL.includes(`(images/${name}.png)`), `the tutorial does not show ${name}.png`)
  await page.mouse.move(0, 0)
  await page.evaluate(() => document.activeElement.blur())
  await settled(page)
  pictures.set(name, await page.screenshot({ animations: 'disabled' }))
}

const press = (area, name) => area.getByRole('button', { name, exact: true }).click()
const follow = (area, name) => area.getByRole('link', { name, exact: true }).click()

async function overview(page) {
  await page.getByText('Open the demo table').click()
  await quotes(page.locator('main'), '107 snapshots', '39,675', '914 KiB', '71.4% of files are under 4 KiB', 'largest is 27.8× the median')
  await page.getByRole('link', { name: '107 small files in 33 partitions' }).waitFor()
  await takePicture(page, 'overview')
}

async function inventory(page) {
  await follow(page.locator('.sidebar'), 'Inventory')
  await quotes(card(page, 'Tables'), '3 tables', '940 KiB')
  await takePicture(page, 'inventory')
  await follow(card(page, 'Tables'), 'sales.orders')
}

async function health(page) {
  await goTo(page, 'Health')
  await quotes(page.locator('main'), '107 small files in 33 partitions', 'about 121 data files instead of 192')
  await takePicture(page, 'health')
}

async function pruning(page) {
  const filter = page.getByLabel('Filter', { exact: true })
  await goTo(page, 'Pruning')
  await filter.fill(FILTER)
  await filter.press('Enter')
  await quotes(page.locator('main'), 'Trino opens 152 data files, with 38,098 rows', 'Not a partition column', '≈ 2,480 rows in 2 files')
  await takePicture(page, 'pruning')
  await filter.fill('')
  await filter.press('Enter')
}

async function columns(page) {
  await goTo(page, 'Columns')
  await quotes(card(page, 'Column profile'), '193 KiB, 29.9%')
  await takePicture(page, 'columns')
  await quotes(card(page, 'Column profile').getByRole('row').filter({ hasText: /^amount/ }), '-292.99')
  await press(card(page, 'Scan a column'), 'Duplicate keys')
  await quotes(card(page, 'Scan a column'), 'No key occurs more than once')
}

async function query(page) {
  await goTo(page, 'Query')
  await page.getByLabel('SQL', { exact: true }).fill(QUERY)
  await press(page, 'Run')
  await quotes(card(page, 'Result'), '28 rows')
  await follow(card(page, 'Result'), 'Bar')
  await page.locator('.query-chart svg').first().waitFor()
  await takePicture(page, 'query')
}

async function bisect(page) {
  await goTo(page, 'Bisect')
  await page.getByLabel('SQL', { exact: true }).fill(CHECK)
  await press(page, 'Bisect')
  await quotes(page.locator('.verdict'), '2026-03-21 11:55')
  await quotes(card(page, 'Commit found'), 'Flink')
  await card(page, 'Roll back').waitFor()
  await takePicture(page, 'bisect')
  await follow(page, 'Show changed rows')
  await card(page, 'Row changes').waitFor()
}

const browser = await launch(undefined, ['--disable-lcd-text'])
try {
  await browser.visit('', async page => {
    await page.clock.setSystemTime(NOW)
    await page.reload()
    for (const step of [overview, inventory, health, pruning, columns, query, bisect]) await step(page)
  }, WINDOW)
} finally {
  await browser.close()
}
assert.deepEqual([...unchecked], [], 'the tutorial quotes figures that no step checks')

// Nothing is written unless every step has passed.
mkdirSync(join(DOCS, 'images'), { recursive: true })
for (const [name, picture] of pictures) {
  writeFileSync(join(DOCS, `images/${name}.png`), picture)
  console.log(`docs/images/${name}.png: ${Math.round(picture.length / 1000)} kB`)
}
