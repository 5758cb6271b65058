// The page runs statements and queries on real Trino: through a proxy, through nginx, and through the launcher.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { diagnosed } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { enterKeys } from '../browser/support/lake.js'
import { installLauncher } from '../browser/support/launcher.js'
import { startMinio } from '../browser/support/minio.js'
import { startExampleNginx } from '../browser/support/nginx.js'
import { fixture, KEYS } from '../browser/support/process.js'
import { proxy } from '../browser/support/proxy.js'
import { becomes, card, eventually, exported, launch, link, shows } from '../browser/support/site.js'
import { exposed } from '../browser/support/tables.js'
import { confirm, connect, dialogOf, frontOf, outcome, runOnTrino, showOnTrino } from '../browser/support/trino.js'
import { CATALOG, LOGIN, startTrino, tokenFor } from './support/trino.js'

let browser, minio, store, trino, front, guarded
before(async () => {
  [browser, minio] = await Promise.all([launch(), startMinio()])
  fixture('objects.py', minio.endpoint, 'bucket', 'warehouse')
  store = await proxy(minio.endpoint)
  trino = await startTrino(minio.endpoint, { through: store.url })
  front = await frontOf(trino.url)
  guarded = await frontOf(trino.url, { needsLogin: true })
  await trino.run(`CREATE SCHEMA ${CATALOG}.db`, `CREATE SCHEMA ${CATALOG}.queued WITH (location = 's3://warehouse/queue/queued')`)
})
afterEach(() => { store.tamper = undefined })
after(async () => {
  await Promise.all([browser?.close(), trino?.stop(), front?.close(), guarded?.close()])
  await Promise.all([store?.close(), minio?.stop()])
})

const one = async sql => (await trino.run(sql))[0][0]
const dataFiles = table => one(`SELECT count(*) FROM ${CATALOG}.${table.replace('.', '."')}$files"`)
const snapshots = table => one(`SELECT count(*) FROM ${CATALOG}.${table.replace('.', '."')}$snapshots"`)
const folderOf = table => trino.location(...table.split('.')).replace(/\/metadata\/.*/, '')
const smallFiles = page => page.locator('[data-finding=small-files]')
const fromPage = where => trino.run(`SELECT query, state, "user" FROM system.runtime.queries WHERE source = 'icesonde' AND ${where} ORDER BY created`)

/** Each commit writes one file to each of `partitions`, of `rows` rows in all. */
async function fragment(table, { commits = 3, partitions = 6, rows = 60 } = {}) {
  const insert = `INSERT INTO ${CATALOG}.${table} SELECT i, i % ${partitions}, to_hex(sha256(to_utf8(CAST(random() AS varchar)))) FROM UNNEST(sequence(1, ${rows})) t(i)`
  await trino.run(
    `CREATE TABLE IF NOT EXISTS ${CATALOG}.${table} (id bigint, part bigint, note varchar) WITH (partitioning = ARRAY['part'])`,
    ...Array(commits).fill(insert),
  )
}

/** Trino's reads of data files wait until the function that this gives is called. */
function holdDataFiles() {
  let release
  const released = new Promise(resolve => { release = resolve })
  store.tamper = request => request.url.includes('.parquet') && released
  return () => release()
}

const linkTo = (open, parameters) => link({ open, 'endpoint': minio.endpoint, 'auth': 'keys', 'engine': 'trino', 'sql-catalog': CATALOG, ...parameters })

const inView = (table, parameters, work) => browser.visit(linkTo(folderOf(table), { view: 'health', ...parameters }), async page => {
  await enterKeys(page, minio.endpoint)
  if (parameters.view !== 'query') await diagnosed(page)
  return work(page)
})

test('a fix shows its text, needs writing to be on, and is held to its prediction once the page has reloaded', async () => {
  await fragment('db.fixed')
  await inView('db.fixed', {}, async page => {
    const shown = await showOnTrino(page, smallFiles(page), { address: guarded.url, ...LOGIN })
    assert.equal(shown, await smallFiles(page).locator('pre').innerText())
    assert.ok(await dialogOf(page).getByRole('button', { name: 'Run', exact: true }).isDisabled())
    assert.equal(await dataFiles('db.fixed'), 18)

    await confirm(page)
    const { label, counts, text } = await outcome(page)
    assert.equal(label, 'finished', text)
    assert.deepEqual([counts['Data files'].before, counts['Data files'].actual, counts['Data files'].verdict], ['18', '6', 'As predicted'])
    assert.equal(await dataFiles('db.fixed'), 6)
    const ran = await fromPage("query LIKE '%fixed EXECUTE%'")
    assert.deepEqual(ran.map(([sql, state, user]) => [shown.includes(`${sql};`), state, user]), [[true, 'FINISHED', LOGIN.user]])
    await smallFiles(page).waitFor({ state: 'detached' })
    assert.ok(!(await exposed(page)).includes(LOGIN.password))
  })
})

test('a wrong login is named, a token logs in, and a reload asks for the secret again', async () => {
  await fragment('db.login')
  await inView('db.login', {}, async page => {
    const alert = dialogOf(page).getByRole('alert')
    await smallFiles(page).getByRole('button', { name: 'Run on Trino…' }).click()
    await connect(page, { address: trino.url })
    await shows(alert, /Blocked by CORS.*launcher with --trino/s)
    await connect(page, { address: minio.endpoint })
    await shows(alert, /Wrong port or address|the server returned HTTP 400/)
    for (const wrong of [{ password: 'wrong' }, { token: `${tokenFor('ben')}x` }]) {
      await connect(page, { address: guarded.url, user: LOGIN.user, ...wrong })
      await shows(alert, /Trino refused the login/)
    }
    await connect(page, { address: `${guarded.url}/ui/`, user: '', token: tokenFor('ben') })
    await dialogOf(page).getByText('Trino at').waitFor()
    assert.equal((await fromPage("query = 'SELECT 1'")).at(-1)[2], 'ben')
    assert.ok(!(await exposed(page)).includes(tokenFor('ben')))

    await page.reload()
    await enterKeys(page, minio.endpoint)
    await smallFiles(page).getByRole('button', { name: 'Run on Trino…' }).click()
    assert.deepEqual([await page.getByLabel('Trino address').inputValue(), await page.getByLabel('Trino token').inputValue()], [`${guarded.url}/ui/`, ''])
  })
})

test("nothing is run on another table, on one that has changed, or with a setting that the proxy hides", async () => {
  await fragment('db.ours')
  await fragment('db.theirs')
  const login = { address: front.url }
  for (const [names, pattern] of [
    [{ 'sql-table': 'theirs' }, /Trino's lake\.db\.theirs is at snapshot \d+, but the open table is at \d+/],
    [{ 'sql-table': 'nowhere.db.ours', 'sql-catalog': '' }, /Not found: Trino says: .*nowhere/],
  ]) {
    const { label, text } = await inView('db.ours', names, page => runOnTrino(page, smallFiles(page), login))
    assert.equal(label, 'not run')
    assert.match(text, pattern)
  }

  await inView('db.ours', { 'view': 'retention', 'set.age': '0s' }, async page => {
    await showOnTrino(page, card(page, 'Expire snapshots'), login)
    await dialogOf(page).getByRole('button', { name: 'Turn writing on' }).click()
    assert.ok(await dialogOf(page).getByRole('button', { name: 'Run', exact: true }).isDisabled(), 'the name must be typed')
    await fragment('db.ours', { commits: 1 })
    await confirm(page)
    assert.match((await outcome(page)).text, /the table has changed since the statement was generated/)
    assert.equal(await snapshots('db.ours'), 5)

    await diagnosed(page)
    const { counts } = await runOnTrino(page, card(page, 'Expire snapshots'))
    assert.deepEqual(counts.Snapshots, { before: '5', predicted: '1', actual: '1', verdict: 'As predicted' })
  })

  front.exposesSession = false
  const { label, text } = await inView('db.ours', {}, page => runOnTrino(page, smallFiles(page), login))
    .finally(() => { front.exposesSession = true })
  assert.equal(label, 'failed')
  assert.match(text, /cannot read the X-Trino-Set-Session/)
  assert.deepEqual([await dataFiles('db.ours'), await dataFiles('db.theirs')], [24, 18])
})

test('Cancel stops a fix on the server, and the table stays as it was', async () => {
  await fragment('db.cancelled')
  const running = () => fromPage("query LIKE '%cancelled EXECUTE%'").then(all => all.map(([, state]) => state))
  await inView('db.cancelled', {}, async page => {
    await showOnTrino(page, smallFiles(page), { address: front.url })
    const release = holdDataFiles()
    await confirm(page)
    await becomes(running, ['RUNNING'])
    await shows(dialogOf(page), /Running · [\d.]+ s.*The Trino query id is \d+_/s)
    await page.keyboard.press('Escape')
    await dialogOf(page).getByRole('button', { name: 'Cancel' }).click()
    const { label, text } = await outcome(page).finally(release)
    assert.equal(label, 'cancelled', text)
    assert.match(text, /still at the same snapshot/)
  })
  assert.deepEqual([await running(), await dataFiles('db.cancelled')], [['FAILED'], 18])
})

test('a query that is past the budget runs on Trino, into the same grid, and Cancel stops it there', async () => {
  await fragment('db.large', { commits: 4, rows: 10000 })
  const sql = `SELECT part, count(*) AS n, 9007199254740993 AS big, sum(id * 0.25) AS share, max(note) AS last,
    TIMESTAMP '2026-01-02 03:04:05.123456' AS "at", NULL AS nothing FROM t GROUP BY part ORDER BY part;`
  await inView('db.large', { view: 'query', sql }, async page => {
    const ask = async () => {
      await page.getByRole('button', { name: 'Run', exact: true }).click()
      await page.getByText('Confirm this scan').waitFor({ timeout: 120_000 })
    }
    await page.getByLabel('Confirm scans larger than').selectOption({ label: '1 MiB' })
    await ask()
    await page.getByRole('button', { name: 'Run the scan' }).click()
    const ours = await exported(page, card(page, 'Result'))

    await ask()
    await page.getByRole('button', { name: 'Run on Trino' }).click()
    await connect(page, { address: front.url })
    await shows(page.locator('.scan-status'), /^Trino · Finished · .* read 40,000 rows/)
    const withoutTime = rows => rows.map(row => ({ ...row, at: row.at.replace('T', ' ') }))
    assert.deepEqual(withoutTime(await exported(page, card(page, 'Result'))), withoutTime(ours))
    assert.equal(ours.length, 6)

    await ask()
    const release = holdDataFiles()
    const states = () => fromPage("query LIKE '%AS share%'").then(all => all.at(-1)[1])
    await page.getByRole('button', { name: 'Run on Trino' }).click()
    await becomes(states, 'RUNNING')
    await page.locator('.scan-status').getByRole('button', { name: 'Cancel' }).click()
    await becomes(states, 'FAILED').finally(release)

    await ask()
    await page.getByLabel('Catalog name').fill('nowhere')
    await page.keyboard.press('Enter')
    await page.getByRole('button', { name: 'Run on Trino' }).click()
    await shows(page.getByRole('alert'), /Trino says: .*nowhere/)
  })
})

test('the queue compacts the worst tables first, within its limits, and again after its interval', async () => {
  await fragment('queued.mild')
  await fragment('queued.worst', { commits: 5 })
  await fragment('queued.bad', { commits: 4 })
  await fragment('queued.large', { commits: 6, rows: 10000 })
  await fragment('queued.healthy', { commits: 1 })
  const tables = ['large', 'worst', 'bad', 'mild', 'healthy'].map(name => `queued.${name}`)
  const each = count => Promise.all(tables.map(count))
  const history = await each(snapshots)
  const running = () => fromPage("query LIKE '%queued%EXECUTE%' AND state = 'RUNNING'").then(all => all.map(([sql]) => /queued\."?(\w+)/.exec(sql)[1]).sort())

  const warehouse = 's3://warehouse/queue'
  await browser.visit('', async page => {
    await page.clock.install()
    await page.goto(`${browser.site.url}/?queue${linkTo(warehouse, { warehouse })}`)
    await enterKeys(page, minio.endpoint)
    await page.getByRole('button', { name: 'Rank the tables' }).click()

    const queue = card(page, 'Compact on Trino')
    const states = () => queue.locator('> table > tbody > tr').evaluateAll(all =>
      all.map(row => `${/queued\.([a-z]+)/.exec(row.textContent)[1]} ${row.querySelector('.job-status .badge').textContent}`))
    await queue.getByLabel('Concurrent tables').selectOption('2')
    await queue.getByLabel('Max bytes').selectOption({ label: '1 MiB' })
    await queue.getByLabel('Repeat').selectOption('5')
    await becomes(states, ['large skipped', 'worst waiting', 'bad waiting', 'mild waiting'])
    assert.ok(await queue.getByRole('button', { name: 'Start the queue' }).isDisabled())

    const release = holdDataFiles()
    await queue.getByRole('button', { name: 'Turn writing on' }).click()
    await queue.getByRole('button', { name: 'Start the queue' }).click()
    await connect(page, { address: front.url })
    await becomes(running, ['bad', 'worst'])
    assert.deepEqual(await states(), ['large skipped', 'worst running', 'bad running', 'mild waiting'])
    release()
    await becomes(states, ['large skipped', 'worst finished', 'bad finished', 'mild finished'])
    assert.deepEqual(await each(dataFiles), [36, 6, 6, 6, 6])
    await shows(queue.locator('.job-status').nth(1), /30 to 6 data files; predicted/)

    await fragment('queued.healthy', { commits: 2 })
    await shows(page.locator('.queue-status'), /The next round starts in \d minutes/)
    await page.clock.fastForward('05:01')
    await becomes(states, ['large skipped', 'healthy finished'])
    assert.equal(await dataFiles('queued.healthy'), 6)

    await fragment('queued.mild', { commits: 2 })
    const releaseAgain = holdDataFiles()
    await shows(page.locator('.queue-status'), /Round 2.*The next round starts/)
    await page.clock.fastForward('05:01')
    await becomes(running, ['mild'])
    await page.getByRole('button', { name: 'Turn off' }).click()
    await becomes(states, ['large skipped', 'mild cancelled']).finally(releaseAgain)
    await shows(queue.getByRole('status').first(), /The queue has ended/)
  })
  assert.deepEqual(await running(), [])
  // Every snapshot is still there, with one more for each insert and each compaction.
  assert.deepEqual((await each(snapshots)).map((count, place) => count - history[place]), [0, 1, 1, 3, 3])
})

test('the example nginx set-up reaches Trino with no CORS', async t => {
  await fragment('db.proxied')
  const { site, stop } = await startExampleNginx({ trino: new URL(trino.url).port })
  t.after(stop)
  await browser.visit('', async page => {
    await page.goto(`http://${site}/${linkTo(folderOf('db.proxied'), { view: 'health' })}`)
    await enterKeys(page, minio.endpoint)
    assert.equal((await runOnTrino(page, smallFiles(page), { address: '/trino' })).label, 'finished')
  })
  assert.equal(await dataFiles('db.proxied'), 6)
})

test("the launcher's --trino logs in for the page, and changes a table only with --allow-writes", async t => {
  await fragment('db.launched')
  const launcher = await installLauncher()
  t.after(launcher.remove)
  const args = [folderOf('db.launched'), '--endpoint-url', minio.endpoint, '--trino', guarded.url, '--trino-user', LOGIN.user]
  const env = { AWS_ACCESS_KEY_ID: KEYS.id, AWS_SECRET_ACCESS_KEY: KEYS.secret, TRINO_PASSWORD: LOGIN.password }
  const visit = (more, work) => launcher.serving([...args, ...more], env, ({ url }) => browser.visit('', async page => {
    await page.goto(`${url}&view=health`)
    await showOnTrino(page, smallFiles(page))
    await work(page)
    assert.ok(!(await exposed(page)).includes(LOGIN.password))
  }))

  await visit([], page => shows(dialogOf(page), /as ana, through the launcher.*Restart the launcher with --allow-writes/s))
  await visit(['--allow-writes'], async page => {
    await confirm(page)
    const { counts, text } = await outcome(page)
    assert.equal(counts['Data files']?.actual, '6', text)
  })
  await eventually(async () => assert.equal((await fromPage("query LIKE '%launched EXECUTE%'"))[0][2], LOGIN.user))
})
