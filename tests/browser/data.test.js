// Writing rows on MinIO, with PyIceberg as the other reader.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { after, before, releaseTest } from './support/hooks.js'
import { commit, dialog, journey, preview, run } from './support/journey.js'
import { agrees, apply, catalogLink, enterKeys, is, propose, startLake, step, turnOn, writing } from './support/lake.js'
import { s3Error } from './support/proxy.js'
import { becomes, card, goTo, launch, settled, shows } from './support/site.js'
import { keyOptions } from './support/tables.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
afterEach(() => { lake.front.tamper = undefined })
after(() => Promise.all([browser?.close(), lake?.stop()]))

const inCatalog = (warehouse, work) => writing(browser, lake.front.url, warehouse, work)
const inTable = (warehouse, table, view, work) => browser.visit(catalogLink(lake.front.url, warehouse, { open: `s3://lake/${table}.table`, view: 'change' }), async page => {
  await enterKeys(page, lake.front.url)
  await turnOn(page)
  await goTo(page, view)
  return work(page)
})
const sorted = rows => rows.map(row => JSON.stringify(row)).sort()
const theirs = async table => lake.peer('read', await lake.location(table))
const readByBoth = async (page, table) => agrees(page, `s3://lake/${table}.table`, keyOptions(lake.minio.endpoint), await theirs(table))

test('a table is made from JSON Lines, appended to, joined, updated, optimised and expired', () => inCatalog('life', async page => {
  await journey(page, async expected => assert.deepEqual(sorted((await readByBoth(page, 'life/db/people')).rows), sorted(expected)))
  assert.equal((await lake.keys('life/db/people/data/')).length, 10)
}))

test('statements in Query are previewed, name a value that does not fit, and need writing on', async () => {
  for (const name of ['t', 'other']) await lake.peer('make', `said/db/${name}`, 2)
  await inTable('said', 'said/db/t', 'Query', async page => {
    await run(page, "INSERT INTO t (note, id) VALUES ('fine', 20), ('large', 3000000000)")
    await shows(page.getByRole('alert'), /row 2, column id: "3000000000" does not fit the type int/)
    await run(page, "INSERT INTO t SELECT id + 100, day, note FROM t WHERE note < 'n2'")
    await commit(page, /Append 2 rows/)
    await dialog(page).getByRole('button', { name: 'Close' }).click()
    await run(page, 'CREATE TABLE monthly PARTITIONED BY (month(day)) AS SELECT day, count(*) AS n FROM t GROUP BY day')
    await commit(page, /Create the table db.monthly[^]*month\(day\)/)
    await dialog(page).getByRole('button', { name: 'Close' }).click()
    assert.deepEqual((await readByBoth(page, 'said/db/monthly')).rows, [['2026-03-01', '5'], ['2026-03-02', '3'], ['2026-03-03', '2']])

    await goTo(page, 'Query')
    await run(page, 'DELETE FROM db.t WHERE id > 99')
    await commit(page, /Delete 2 rows\s+db\.t/)
    await dialog(page).getByRole('button', { name: 'Close' }).click()
    await run(page, 'INSERT INTO db.t (id, note) SELECT 50, id FROM other LIMIT 3')
    await shows(dialog(page), /Append 3 rows[^]*Values of type int are converted to text for the string column note/)
    await dialog(page).getByRole('button', { name: 'Cancel' }).click()
    await page.getByRole('button', { name: 'Turn off' }).click()
    await run(page, 'DELETE FROM t')
    await shows(page.getByRole('alert'), /need writing turned on/)
  })
  assert.equal((await theirs('said/db/t')).rows.length, 8)
})

test('rows are not changed while the page shows something other than main', async () => {
  await lake.peer('make', 'aside/db/t', 2)
  await inTable('aside', 'aside/db/t', 'Change', async page => {
    await preview(page, 'Create a branch', { Name: 'dev' })
    await commit(page, /dev/)
    await dialog(page).getByRole('button', { name: 'Close' }).click()
    await settled(page)
    await page.evaluate(() => { location.hash += '&at=dev' })
    await preview(page, 'Delete rows', { Where: 'id > 2' })
    await shows(page.getByRole('alert'), /dev is selected, but this change would be committed to the main branch/i)
    await goTo(page, 'Query')
    await run(page, 'DELETE FROM t')
    await shows(page.getByRole('alert'), /dev is selected/i)
  })
})

releaseTest('a large file goes up in parts, and Cancel leaves the table and the store as they were', async () => {
  const total = await lake.peer('make_noise', 'in/noise.parquet')
  const uploads = async () => (await (await fetch(`${lake.minio.endpoint}/lake?uploads`)).text()).match(/<Upload>/g)?.length ?? 0
  await inCatalog('large', async page => {
    await apply(page, 'create-namespace', { name: 'db' })
    const [before, parts] = [await lake.keys('large/'), []]
    const isPart = request => request.method === 'PUT' && /partNumber=(\d+)/.exec(request.url)?.[1]
    lake.front.tamper = request => isPart(request) === '2'
    await preview(page, 'Create a table from data', { 'Source file or folder': 's3://lake/in/noise.parquet', Table: 'db.t' })
    await dialog(page).getByRole('button', { name: 'Commit', exact: true }).click()
    await shows(dialog(page), /Writing the new files[^]*\d+%/)
    await becomes(uploads, 1)
    await dialog(page).getByRole('button', { name: 'Cancel' }).click()
    await shows(dialog(page), /^cancelled[^]*The table is unchanged/)
    assert.deepEqual([await lake.keys('large/'), await uploads()], [before, 0])

    is(await propose(page, 'import-table', { name: 'db.t', source: 's3://lake/in/noise.parquet' }), 'previewed')
    lake.front.tamper = (request, response) => request.method === 'POST' && request.url.includes('uploadId') && Boolean(response.writeHead(200, { 'access-control-allow-origin': '*' }).end('<Error><Code>InternalError</Code></Error>'))
    is(await step(page, 'commit'), 'failed', /did not assemble the parts/)
    assert.deepEqual([await lake.keys('large/'), await uploads()], [before, 0])

    lake.front.tamper = (request, response) => isPart(request) && parts.push(isPart(request)) === 2 && s3Error(response, 503, 'SlowDown')
    await apply(page, 'import-table', { name: 'db.t', source: 's3://lake/in/noise.parquet' })
    assert.deepEqual([parts, await lake.peer('sum_noise', await lake.location('large/db/t'))], [['1', '2', '2', '3'], total])
  })
})

releaseTest('z-order from Clustering at least halves the files that a lookup on either column opens', async () => {
  await lake.peer('make_scattered', 'curve/db/t')
  const lookups = ['x', 'y'].flatMap(column => [100, 300, 500, 700, 900].map(value => `${column} = ${column === 'x' ? value : value * 1000}`))
  const opened = async () => lake.peer('planned', await lake.location('curve/db/t'), lookups)
  const before = await opened()
  await inTable('curve', 'curve/db/t', 'Clustering', async page => {
    await page.evaluate(() => { location.hash += '&set.by=1&set.then=2' })
    await card(page, 'Z-order').getByRole('link', { name: 'Run in Icesonde…' }).click()
    await preview(page, null, {})
    await commit(page, /Z-order/, /64,000 rows were read back/)
  })
  const [now, files] = [await opened(), await lake.peer('planned', await lake.location('curve/db/t'), ['x >= 0'])]
  assert.ok(files[0] >= 30 && now.every((count, place) => count > 0 && 2 * count <= before[place]), `${before} became ${now}, of ${files}`)
})
