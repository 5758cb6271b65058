// Trino writes unhealthy tables, and then runs the statements that the page gives for them.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { diagnosed, report, statements } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { startMinio } from '../browser/support/minio.js'
import { fixture } from '../browser/support/process.js'
import { becomes, card, figures, goTo, launch, rows } from '../browser/support/site.js'
import { keyOptions } from '../browser/support/tables.js'
import { CATALOG, startTrino } from './support/trino.js'

let browser, minio, trino
before(async () => {
  [browser, minio] = await Promise.all([launch(), startMinio()])
  fixture('objects.py', minio.endpoint, 'bucket', 'warehouse')
  trino = await startTrino(minio.endpoint)
  await trino.run(`CREATE SCHEMA ${CATALOG}.db`)
})
after(async () => {
  await Promise.all([browser?.close(), trino?.stop()])
  await minio?.stop()
})

const named = name => `${CATALOG}.db."${name}"`
const allRows = name => trino.run(`SELECT * FROM ${named(name)} ORDER BY id`)
const location = name => trino.location('db', name)

/** In a view of the version that Trino has committed, with statements for Trino. */
const inView = (name, view, options, work) => browser.visit('', async page => {
  await page.evaluate(async ([location, keys]) => (await window.icesonde.open(location, keys)).show(), [location(name), keyOptions(minio.endpoint)])
  await goTo(page, view)
  await page.evaluate(more => { window.location.hash += `&${new URLSearchParams(more)}` }, { 'engine': 'trino', 'sql-catalog': CATALOG, ...options })
  await diagnosed(page)
  return work(page)
})

const findings = name => inView(name, 'Health', {}, async page => Object.fromEntries((await report(page)).findings.map(one => [one.id, one])))

/** Runs a finding's statements, and gives them. */
async function mends(name, id) {
  const [before, { [id]: finding }] = [await allRows(name), await findings(name)]
  assert.ok(finding, `${id} is not found`)
  await trino.run(...finding.statements.trino.sql)
  assert.equal((await findings(name))[id], undefined)
  assert.deepEqual(await allRows(name), before)
  return finding.statements.trino.sql
}

const files = (name, where) => trino.run(`SELECT DISTINCT "$path" FROM ${named(name)} WHERE ${where} ORDER BY 1`)

test('small files go, only in the partitions at fault, whatever their names and values', async () => {
  const [name, odd] = ['order', "'it''s a b/é+%'"]
  await trino.run(`CREATE TABLE ${named(name)} (id bigint, "at" timestamp(6) with time zone, "group" varchar) WITH (partitioning = ARRAY['day("at")', '"group"'])`)
  const row = (id, day, group) => `(${id}, TIMESTAMP '2024-01-0${day} 23:30:00 UTC', ${group})`
  for (let id = 0; id < 60; id += 10) {
    const healthy = id < 10 ? [row(id + 3, 1, "'eu'"), row(id + 4, 2, odd)] : []
    await trino.run(`INSERT INTO ${named(name)} VALUES ${[row(id, 1, odd), row(id + 1, 1, 'NULL'), row(id + 2, 2, "'eu'"), ...healthy]}`)
  }
  const untouched = await files(name, 'id % 10 > 2')
  const sql = await mends(name, 'small-files')
  assert.equal(sql.length, 3)
  assert.deepEqual(await files(name, 'id % 10 > 2'), untouched)
  assert.equal((await files(name, 'id % 10 <= 2')).length, 3)
})

test('the load of deletes goes', async () => {
  const name = 'deleted'
  await trino.run(
    `CREATE TABLE ${named(name)} (id bigint, day date) WITH (partitioning = ARRAY['day'], format_version = 2)`,
    `INSERT INTO ${named(name)} SELECT i, DATE '2024-01-01' + (i % 2) * INTERVAL '1' DAY FROM UNNEST(sequence(1, 2000)) t(i)`,
    ...[2, 4, 6, 8, 10].map(id => `DELETE FROM ${named(name)} WHERE id = ${id}`),
  )
  const untouched = await files(name, 'id % 2 = 1')
  await mends(name, 'delete-load')
  assert.deepEqual(await files(name, 'id % 2 = 1'), untouched)
})

test('tiny partitions go with a coarser spec', async () => {
  const name = 'hourly'
  await trino.run(
    `CREATE TABLE ${named(name)} (id bigint, ts timestamp(6)) WITH (partitioning = ARRAY['hour(ts)'])`,
    ...[0, 60].map(first => `INSERT INTO ${named(name)} SELECT i, TIMESTAMP '2024-01-01 00:00:00' + i * INTERVAL '1' HOUR FROM UNNEST(sequence(${first}, ${first + 59})) t(i)`),
  )
  await mends(name, 'tiny-partitions')
  assert.equal((await files(name, 'true')).length, 5)
})

test('old orphans go, and young ones stay', async () => {
  const name = 'littered'
  await trino.run(`CREATE TABLE ${named(name)} AS SELECT i AS id FROM UNNEST(sequence(1, 100)) t(i)`)
  const folder = location(name).replace(/^s3:\/\/|\/metadata\/.*/g, '')
  fixture('objects.py', minio.endpoint, 'put', `${folder}/data/old.parquet`, '8')
  fixture('objects.py', minio.endpoint, 'put', `${folder}/data/young.parquet`, '1')
  await mends(name, 'orphans')
  const left = await inView(name, 'Storage', {}, page => rows(card(page, 'Files in storage')))
  assert.deepEqual(left.filter(one => one.Category.startsWith('Unreferenced')).map(one => one.File), ['data/young.parquet'])
})

test('dropping partitions and expiring remove what was predicted', async () => {
  const name = 'aged'
  await trino.run(
    `CREATE TABLE ${named(name)} (id bigint, ts timestamp(6)) WITH (partitioning = ARRAY['month(ts)'])`,
    ...[1, 2, 3].map(month => `INSERT INTO ${named(name)} VALUES (${month}, TIMESTAMP '2024-0${month}-10 00:00:00')`),
  )
  const dropping = await inView(name, 'Snapshot expiry', { 'set.before': '2024-03-15' }, async page => {
    assert.equal((await figures(card(page, 'Drop old partitions')))['Partitions dropped'], '2')
    return statements(card(page, 'Drop these partitions'))
  })
  await trino.run(...dropping)
  assert.deepEqual((await allRows(name)).map(([id]) => id), [3])

  const snapshots = async () => (await trino.run(`SELECT count(*) FROM ${CATALOG}.db."${name}$snapshots"`))[0][0]
  const all = await snapshots()
  const expiring = await inView(name, 'Snapshot expiry', { 'set.age': '0s' }, async page => {
    const { 'Snapshots to expire': toExpire, 'Data files': freed } = await figures(card(page, 'Expire snapshots'))
    assert.equal(toExpire, String(all - 1))
    assert.match(freed, /^2 files/)
    return statements(card(page, 'Expire snapshots'))
  })
  await trino.run(...expiring)
  assert.equal(await snapshots(), 1)
  assert.deepEqual((await allRows(name)).map(([id]) => id), [3])
})

test("Trino's updates and deletes are shown as they were made, and its rollback undoes them", async () => {
  const name = 'undone'
  await trino.run(`CREATE TABLE ${named(name)} WITH (format_version = 2) AS SELECT i AS id, i * 10 AS amount FROM UNNEST(sequence(1, 50)) t(i)`)
  const good = await allRows(name)
  await trino.run(`UPDATE ${named(name)} SET amount = -amount WHERE id IN (7, 8)`)
  const rollback = await inView(name, 'Compare', { 'set.key': 'id' }, async page => {
    const sql = await statements(card(page, 'Roll back'))
    await page.getByRole('link', { name: 'Rows', exact: true }).click()
    await becomes(() => page.locator('mark').allInnerTexts().then(all => all.sort()), ['-70', '-80', '70', '80'])
    return sql
  })
  await trino.run(...rollback)
  assert.deepEqual(await allRows(name), good)
})
