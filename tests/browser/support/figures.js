// Reads the figures of the inventory, Columns and the time views, and holds them to another reader's.
import assert from 'node:assert/strict'
import axe from 'axe-core'
import { card, eventually, exported, figures, settled } from './site.js'

export const sum = (all, pick = one => one) => all.reduce((total, one) => total + pick(one), 0)
export const count = number => number.toLocaleString('en-US')
export const dayOf = timeMs => new Date(timeMs).toISOString().slice(0, 10)
export const shortId = id => `${id.slice(0, 4)}…${id.slice(-4)}`
export const parameter = (page, name) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name)

/** A date or a time in milliseconds. One with no zone is in UTC. */
export const timeOf = text => Date.parse(text.replace(/^(\S+) (\d)/, '$1T$2').replace(/(T[\d:.]+)( UTC)?$/, '$1Z'))

/** Holds a rounded size, such as `−12.3 KiB`, to a number of bytes. */
export function isSize(text, bytes) {
  const [, sign, digits, fraction = '', unit] = /^([+−]?)([\d,]+(?:\.(\d+))?) (B|KiB|MiB)\b/.exec(text) ?? assert.fail(`${text} is no size`)
  const scale = 1024 ** ['B', 'KiB', 'MiB'].indexOf(unit)
  const shown = (sign === '−' ? -1 : 1) * Number(digits.replaceAll(',', ''))
  assert.ok(Math.abs(shown - bytes / scale) <= 0.5 / 10 ** fraction.length, `${text} is not ${bytes} bytes`)
}

/** The small print under a labelled figure. */
export const noteOf = (area, label) => area.locator('.stat').evaluateAll((all, label) =>
  all.find(one => one.querySelector('dt').textContent === label)?.lastElementChild.textContent, label)

export const keyedBy = (lines, title) => Object.fromEntries(lines.map(line => [line[title], line]))

/** The inventory's export by table, once it has so many tables and has read them all. */
export async function inventoryOf(page, tables) {
  const grid = card(page, 'Tables')
  return eventually(async () => {
    assert.equal((await figures(page.locator('.tiles'))).Tables, String(tables))
    assert.equal(await grid.getByText('Not read yet').or(grid.getByRole('progressbar')).count(), 0)
    return keyedBy(await exported(page, grid), 'Table')
  })
}

export const scansOf = page => card(page, 'Scan a column')

export async function chooseColumn(page, column) {
  await scansOf(page).getByRole('combobox', { name: /^Column/ }).selectOption(column)
  await settled(page)
}

/** Presses one of the buttons under Columns, and gives each row of its result as a list of texts. */
export async function scan(page, label) {
  const area = scansOf(page)
  await area.getByRole('button', { name: label }).click()
  await area.getByRole('button', { name: label, pressed: true }).waitFor()
  await area.locator('.grid-body [role=row], .problem').first().waitFor()
  assert.deepEqual(await area.locator('.problem').allInnerTexts(), [])
  return (await exported(page, area)).map(Object.values)
}

/** Holds a histogram to the numbers or times that it is of: its ranges do not overlap, and each value is counted in its own. */
export function isHistogramOf(buckets, values, read = Number) {
  const ranges = buckets.map(([from, to, rows]) => ({ from: read(from), to: read(to), rows: Number(rows) }))
  const counted = ranges.map(({ from, to }) => ({ from, to, rows: values.filter(value => from <= value && value < to).length }))
  assert.deepEqual(ranges, counted)
  assert.equal(sum(ranges, range => range.rows), values.length)
  assert.ok(ranges.every((range, index) => !index || ranges[index - 1].to <= range.from), 'the ranges overlap')
  assert.ok(ranges.length > 1, 'one range holds every value')
}

/** The tooltips of a chart, from left to right, as a pointer that crosses it in so many steps meets them. */
export async function tooltipsOf(page, chart, steps) {
  const pane = chart.locator('.pane')
  await pane.scrollIntoViewIfNeeded()
  const { x, y, width, height } = await pane.boundingBox()
  const seen = new Set()
  for (let step = 0.5; step < steps; step++) {
    await page.mouse.move(x + width * step / steps, y + height / 2)
    seen.add(await pane.getAttribute('data-tip'))
  }
  return [...seen]
}

export async function passesAxe(page) {
  if (!await page.evaluate(() => 'axe' in window)) await page.evaluate(axe.source)
  const { violations, passes } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }))
  assert.ok(passes.some(rule => rule.id === 'color-contrast'))
  const serious = violations.filter(one => ['serious', 'critical'].includes(one.impact))
  assert.deepEqual(serious.map(({ id, nodes: [{ html, any }] }) => `${id}: ${html.slice(0, 150)} ${any[0]?.message ?? ''}`), [])
}
