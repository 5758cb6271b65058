// The page's side of running on Trino, before a stand-in that changes nothing. tests/engines has the real one.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import axe from 'axe-core'
import { diagnosed } from './support/diagnosis.js'
import { after, before } from './support/hooks.js'
import { catalogLink, enterKeys, startLake } from './support/lake.js'
import { corsFor, listen } from './support/proxy.js'
import { becomes, card, launch, link, rows, shows } from './support/site.js'
import { entry, exposed } from './support/tables.js'
import { confirm, connect, dialogOf, outcome, showOnTrino } from './support/trino.js'

const PASSWORD = 'the-password-of-ana'

/** `answer(sql)` gives the members of a statement's last reply, as text. One that it gives nothing for runs until it is cancelled. */
async function standIn() {
  const trino = { statements: [], logins: new Set(), cancelled: [] }
  const server = await listen(async (request, response) => {
    const send = members => response.writeHead(200, corsFor(request)).end(`{"id": "q", ${members} "stats": {"state": "RUNNING"}}`)
    if (request.method === 'OPTIONS') return response.writeHead(204, corsFor(request)).end()
    trino.logins.add(request.headers.authorization)
    const place = request.method === 'POST' ? trino.statements.push(Buffer.concat(await request.toArray()).toString()) - 1 : Number(request.url.split('/').pop())
    const sql = trino.statements[place]
    if (request.method === 'DELETE') return trino.cancelled.push(sql) && response.writeHead(204, corsFor(request)).end()
    if (trino.cancelled.includes(sql)) return send('"error": {"errorName": "USER_CANCELED"},')
    const members = request.method === 'GET' ? sql === 'SELECT 1' ? '' : trino.answer(sql) : undefined
    setTimeout(() => send(members ?? `"nextUri": "http://coordinator.invalid/v1/statement/queued/${place}",`), 20)
  })
  return Object.assign(trino, server)
}

const result = (columns, data) => `"columns": ${JSON.stringify(Object.entries(columns).map(([name, type]) => ({ name, type })))}, "data": ${data},`
const atSnapshot = id => result({ snapshot_id: 'bigint' }, `[[${id}]]`)

let browser, lake, trino
before(async () => { [browser, lake, trino] = await Promise.all([launch(), startLake(), standIn()]) })
afterEach(() => { [trino.statements, trino.cancelled] = [[], []] })
after(() => Promise.all([browser?.close(), lake?.stop(), trino?.close()]))

async function isAccessible(page) {
  await page.evaluate(axe.source)
  const { violations } = await page.evaluate(() => window.axe.run())
  assert.deepEqual(violations.filter(one => ['serious', 'critical'].includes(one.impact)).map(one => one.id), [])
}

test('a change waits for writing, the typed name and the right snapshot, and the password stays in memory', async () => {
  await Promise.all(['t', 'other'].map(name => lake.peer('make', `run/db/${name}`, 2)))
  const current = (await lake.metadata('run/db/t'))['current-snapshot-id']
  const { endpoint } = lake.minio
  const place = { 'open': 's3://lake/run/db/t.table', 'view': 'retention', 'set.age': '0s', 'engine': 'trino', 'sql-catalog': 'prod' }
  await browser.visit(catalogLink(endpoint, 'run', place), async page => {
    await enterKeys(page, endpoint)
    await diagnosed(page)
    const [area, dialog] = [card(page, 'Expire snapshots'), dialogOf(page)]
    const run = dialog.getByRole('button', { name: 'Run', exact: true })
    const shown = await showOnTrino(page, area, { address: trino.url, user: 'ana', password: PASSWORD })
    await isAccessible(page)
    await dialog.getByLabel('Table name').fill('db.t')
    assert.ok(await run.isDisabled())
    await dialog.getByLabel('Table name').fill('other')
    await dialog.getByRole('button', { name: 'Turn writing on' }).click()
    assert.ok(await run.isDisabled())

    trino.answer = () => atSnapshot(7)
    await confirm(page)
    assert.match((await outcome(page)).text, new RegExp(`prod.db.t is at snapshot 7, but the open table is at ${current}.*No statement was run`, 's'))

    trino.answer = sql => sql.includes('$refs') ? atSnapshot(current) : undefined
    await diagnosed(page)
    await showOnTrino(page, area)
    await confirm(page)
    await becomes(() => `${trino.statements.at(-1)};`, shown)
    await dialog.getByRole('button', { name: 'Cancel' }).click()
    assert.deepEqual([(await outcome(page)).label, `${trino.cancelled};`], ['cancelled', shown])
    assert.deepEqual(trino.logins, new Set([`Basic ${btoa(`ana:${PASSWORD}`)}`]))
    assert.ok(!(await exposed(page)).includes(PASSWORD))

    // The catalog's name and the switch last within the catalog. The page's own writer stays off.
    await entry(page, 'db.other').click()
    await shows(page.locator('h1'), /other/)
    assert.match(page.url(), /sql-catalog=prod/)
    await shows(page.locator('.status-bar'), /Writing is on, through Trino/)
    assert.match(await page.evaluate(() => window.icesonde.propose('expire-snapshots', {}, 'db.t').catch(error => error.message)), /writing is off/i)
    await page.getByRole('link', { name: 'Open…' }).click()
    await shows(page.locator('.status-bar'), /writing turned off/)
  })
})

test('a copy of a table is never changed through Trino', () => browser.visit(link({ open: 'demo://sales/orders', view: 'health', engine: 'trino' }), async page => {
  await diagnosed(page)
  await showOnTrino(page, page.locator('[data-finding=small-files]'), { address: trino.url })
  await shows(dialogOf(page), /you opened a copy of the table/)
  assert.ok(await dialogOf(page).getByRole('button', { name: 'Run', exact: true }).isDisabled())
  assert.deepEqual(trino.statements, ['SELECT 1'])
}))

test("Trino's rows sort by their types, with a note if its table is at another snapshot", () => browser.visit(link({ open: 'demo://sales/orders', view: 'query', sql: 'SELECT 1 FROM t;' }), async page => {
  const columns = { id: 'bigint', price: 'decimal(20, 2)', share: 'double', note: 'varchar' }
  const data = '[[2, "9.75", 1.0E-5, null], [9007199254740993, "10.50", "NaN", "<b>a</b>"]]'
  trino.answer = sql => sql.includes('$refs') ? atSnapshot(7) : result(columns, data)
  await page.getByRole('button', { name: 'Run', exact: true }).click()
  await page.getByRole('button', { name: 'For Spark or Trino' }).click()
  await page.getByRole('button', { name: 'Run on Trino' }).click()
  await isAccessible(page)
  await connect(page, { address: trino.url })

  await page.getByText(/Trino's iceberg.sales.orders is at snapshot 7, but the open table is at/).waitFor()
  assert.equal(trino.statements.at(-1), 'SELECT 1 FROM sales.orders AS t')
  await card(page, 'Result').getByRole('columnheader', { name: 'price' }).click()
  await becomes(async () => (await rows(card(page, 'Result'))).map(({ id, price, share, note }) => [id, price, Number(share), note]),
    [['9007199254740993', '10.50', NaN, '<b>a</b>'], ['2', '9.75', 1e-5, 'null']])
}))
