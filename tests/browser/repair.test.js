// Repairing a damaged table on MinIO: from Health, Audit, the palette and a script.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { diagnosed } from './support/diagnosis.js'
import { after, before } from './support/hooks.js'
import { catalogLink, enterKeys, is, propose, startLake, step, turnOn, writing } from './support/lake.js'
import { card, goTo, launch, link, shows } from './support/site.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const damaging = async (warehouse, name, ...rest) => lake.peer('damaging', name, await lake.location(`${warehouse}/db/t`), ...rest)

/** Makes db.t, with the ids 0 to 8 but for 7, and gives the entry of its last day's file, which has 6 and 8. */
async function make(warehouse) {
  await lake.peer('make', `${warehouse}/db/t`, 2)
  return (await damaging(warehouse, 'files')).at(-1)
}

const inView = (warehouse, view, work) => browser.visit(catalogLink(lake.front.url, warehouse, { open: `s3://lake/${warehouse}/db/t.table`, view }), async page => {
  await enterKeys(page, lake.front.url)
  await diagnosed(page)
  return work(page, page.getByRole('dialog'))
})

async function confirm(dialog) {
  const commit = dialog.getByRole('button', { name: 'Commit' })
  await dialog.getByLabel('Table name').fill('db.')
  assert.ok(await commit.isDisabled())
  await dialog.getByLabel('Table name').fill('db.t')
  await commit.click()
  await dialog.locator('header').getByText('committed').waitFor()
  await dialog.getByRole('button', { name: 'Close' }).click()
}

test('a missing file is repaired from its finding, and Health is then no longer broken', async () => {
  await lake.remove((await make('missing')).path)
  const whole = (await lake.metadata('missing/db/t')).snapshots[1]['snapshot-id']
  await inView('missing', 'health', async (page, dialog) => {
    const finding = page.locator('[data-finding=missing-files]')
    await shows(finding, new RegExp(`rollback_to_snapshot[^]*${whole}`))
    await finding.getByRole('link', { name: 'Repair the table…' }).click()
    await turnOn(page)
    await page.getByRole('button', { name: 'Preview' }).click()
    await shows(dialog, /Rows lost\s+2\s[^]*Rows after\s+6\s[^]*day=2026-03-03\s+1\s+2/i)
    await confirm(dialog)

    await goTo(page, 'Health')
    await page.locator('[data-finding=broken-history] .badge.waste').waitFor()
    await diagnosed(page)
    assert.equal(await page.locator('.finding .badge.broken').count(), 0)
  })
  assert.deepEqual(await damaging('missing', 'current_ids'), [0, 1, 2, 3, 4, 5])
})

test('with no manifest list, Audit names the whole snapshot, and a repair leads to the rollback', async () => {
  await make('listless')
  const { snapshots } = await lake.metadata('listless/db/t')
  await lake.remove(snapshots[2]['manifest-list'])
  await inView('listless', 'audit', async (page, dialog) => {
    await card(page, 'Repair').getByRole('link', { name: 'Roll back to this snapshot…' }).click()
    await turnOn(page)
    assert.equal(await page.getByLabel('Snapshot', { exact: true }).inputValue(), snapshots[1]['snapshot-id'])

    await page.keyboard.press('Control+k')
    await page.getByRole('combobox', { name: 'Command' }).fill('repair')
    await page.keyboard.press('Enter')
    await page.getByRole('form', { name: 'Repair the table' }).getByRole('button', { name: 'Preview' }).click()
    await shows(dialog, /only a rollback is offered/)
    assert.equal(await dialog.getByRole('button', { name: 'Commit' }).count(), 0)
    await dialog.getByRole('link', { name: 'Roll back to this snapshot…' }).click()
    await dialog.waitFor({ state: 'hidden' })
    await page.getByRole('button', { name: 'Preview' }).click()
    await shows(dialog, /Commits undone\s+1\s[^]*Rows after\s+9\s/i)
    await confirm(dialog)
  })
  assert.deepEqual(await damaging('listless', 'current_ids'), [0, 1, 2, 3, 4, 5, 6, 7, 8])
})

test('a table that takes no commit gets the DELETE that drops its missing partition', async () => {
  await lake.remove((await make('outside')).path)
  const place = { 'open': await lake.location('outside/db/t'), 'endpoint': lake.front.url, 'auth': 'keys', 'view': 'change', 'set.action': 'repair', 'sql-table': 'db.t' }
  await browser.visit(link(place), async page => {
    await enterKeys(page, lake.front.url)
    await page.getByRole('button', { name: 'Get the SQL' }).click()
    await page.getByRole('button', { name: 'Preview' }).click()
    await shows(page.getByRole('dialog').locator('.statements pre'), /^DELETE FROM iceberg.db.t WHERE `day` >= DATE '2026-03-03' AND `day` < DATE '2026-03-04';$/)
  })
})

test('a script drops a manifest only if it is gone, and only with the name of the table', async () => {
  const { manifest } = await make('scripted')
  const sound = Buffer.from(await (await lake.request(manifest)).arrayBuffer())
  await writing(browser, lake.front.url, 'scripted', async page => {
    await lake.remove(manifest)
    is(await propose(page, 'repair', {}, 'db.t'), 'previewed', /Rows lost: 2 /)
    await lake.put(manifest, sound)
    is(await step(page, 'commit', 'db.t'), 'listed', /nothing to repair/)

    await lake.put(manifest, sound.subarray(0, -20))
    is(await propose(page, 'repair', {}, 'db.t'), 'previewed', /Rows after: 6 [^]*corrupt/)
    is(await step(page, 'commit'), 'error', /Type db.t/)
    is(await step(page, 'commit', 'db.t'), 'committed')
  })
  assert.deepEqual(await damaging('scripted', 'current_ids'), [0, 1, 2, 3, 4, 5])
})
