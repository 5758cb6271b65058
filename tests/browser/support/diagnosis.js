import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { settled } from './site.js'

/** Waits for the view, and for every survey that it starts by itself. */
export async function diagnosed(page) {
  await page.locator('.diagnosis .card').first().waitFor()
  await settled(page)
}

export async function saved(page, button) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: button, exact: true }).click()])
  return Buffer.concat(await (await download.createReadStream()).toArray()).toString()
}

export const report = async page => JSON.parse(await saved(page, 'JSON'))
export const statements = async area => (await area.locator('.statements pre').innerText()).replace(/;$/, '').split(';\n')

/** A small table's rows, each as its cells' text. */
export const cells = area => area.locator('table.plain tbody tr').evaluateAll(all => all.map(row => [...row.children].map(cell => cell.textContent)))

/** Holds `expiry` to reachability.py on each `{ file, url }`, and gives what that expects. */
export async function agreesOnExpiry(page, now, tables) {
  await page.clock.setFixedTime(now)
  const script = join(import.meta.dirname, '../../fixtures/reachability.py')
  const all = JSON.parse(execFileSync('python', [script, String(now), ...tables.map(one => one.file)], { maxBuffer: 1 << 26 }))
  for (const [place, { url }] of tables.entries()) {
    const found = await page.evaluate(async ([url, cases]) => {
      const [table, found] = [await window.icesonde.open(url), []]
      for (const { policy } of cases) {
        const answer = await table.expiry(policy).catch(() => null)
        const { dataFiles, dataBytes, deleteFiles, deleteBytes } = answer ?? {}
        found.push({ policy, expected: answer && { snapshots: answer.snapshots.sort(), dataFiles, dataBytes, deleteFiles, deleteBytes } })
      }
      return table.close().then(() => found)
    }, [url, all[place]])
    assert.deepEqual({ url, found }, { url, found: all[place] })
  }
  return all.flat().map(one => one.expected)
}
