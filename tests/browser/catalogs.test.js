// Catalogs that live in a bucket, pasted settings and saved connections, against MinIO.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { after, before } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { fixture, KEYS } from './support/process.js'
import { becomes, card, fillForm, goTo, launch, link, rows, settled, shows } from './support/site.js'
import { entries, entry, exposed, keyFields, keyOptions, read, readsTable, showsTable, sidebar, tree } from './support/tables.js'

let minio, browser, facts, keys
before(async () => {
  minio = await startMinio('fill_catalogs.py')
  browser = await launch()
  facts = minio.facts
  keys = keyFields(minio.endpoint)
})
after(() => Promise.all([browser?.close(), minio?.stop()]))

const open = page => page.getByRole('button', { name: 'Open', exact: true }).click()

test('away from its inventory, a warehouse is listed as it is unfolded', () => {
  const place = { open: 's3://lake/wh/sales', warehouse: 's3://lake/wh', endpoint: minio.endpoint, auth: 'keys' }
  return browser.visit(link(place), async page => {
    const listed = []
    page.on('request', request => listed.push(new URL(request.url()).searchParams.get('prefix')))
    await fillForm(page, keys)
    await shows(card(page, 'sales'), /orders/)
    await entry(page, 'web').waitFor()
    await settled(page)
    assert.ok(listed.includes('wh/sales/') && !listed.includes('wh/web/'), String(listed))
    await entry(page, 'web').click()
    await entry(page, 'web.eu').waitFor()
    assert.ok(listed.includes('wh/web/'))
  })
})

test('a warehouse is browsed and searched, and a folder that a catalog wrote is a guess', () => browser.visit('', async page => {
  await fillForm(page, { Location: 's3://lake/wh/', ...keys })
  await becomes(() => entries(page), ['sales', 'web'])
  await entry(page, 'sales').click()
  await becomes(() => entries(page), ['sales', 'hadoop', 'orders guess', 'web'])

  await entry(page, 'sales.orders').click()
  await showsTable(page, facts.orders)
  await shows(page.locator('main'), /This metadata version is a guess/)
  await page.getByLabel('Find a table').fill('EU cli')
  await shows(tree(page), /1 found in 3 namespaces\./)
  await entry(page, 'web.eu.clicks').click()
  await showsTable(page, facts.clicks)

  await page.reload()
  await shows(page.getByRole('status'), /Enter the keys/)
  await fillForm(page, keys)
  await becomes(() => entries(page), ['sales', 'web', 'eu', 'clicks guess'])
}))

for (const [dialect, folder] of [['released', 'ecs'], ['draft', 'draft']]) {
  test(`the ${dialect} ECS catalog gives the committed version, and no dropped table`, () => browser.visit('', async page => {
    await fillForm(page, { Location: `ecs://lake/${folder}`, ...keys })
    await sidebar(page).getByRole('heading', { name: 'Dell ECS catalog' }).waitFor()
    if (dialect === 'released') await entry(page, 'db').click()
    await becomes(async () => (await entries(page)).slice(0, 2), ['db', 'events'])
    assert.ok(!(await entries(page)).join().includes('dropped'))
    await entry(page, 'db.events').click()
    await showsTable(page, facts[dialect])
    assert.doesNotMatch(await page.locator('body').innerText(), /guess|from this copy/)

    for (const location of [`s3://lake/${folder}/db/events.table`, `ecs://lake/${folder}/db/events`]) {
      await readsTable(page, location, keyOptions(minio.endpoint), facts[dialect])
    }
  }))
}

test('a namespace of over 1,000 tables is listed whole', () => browser.visit('', async page => {
  fixture('objects.py', minio.endpoint, 'pointers', 'lake/ecs/many', '1100')
  await fillForm(page, { Location: 's3://lake/ecs', ...keys })
  await entry(page, 'many').click()
  await tree(page).getByRole('button', { name: '900 more…' }).waitFor()
  await page.getByLabel('Find a table').fill('t1099')
  await becomes(() => entries(page), ['many.t1099'])
  await entry(page, 'many.t1099').click()
  await shows(page.getByRole('alert'), /has no iceberg_metadata_location property[^]*t1099\.table/)
}))

test('a pasted metadata_location under hdfs:// reads through a prefix map', () => browser.visit('', async page => {
  const pasted = `| metadata_location | ${facts.hdfs.metadata} |`
  await fillForm(page, { Location: pasted, ...keys })
  await shows(page.getByRole('alert'), /hdfs:\/\/ cannot be read[^]*prefix map/)
  const map = 'hdfs://namenode:8020/user/hive/ = s3://lake/copied'
  await page.getByText('More settings', { exact: true }).click()
  await fillForm(page, { 'Prefix map': map })
  await showsTable(page, facts.hdfs)
  assert.doesNotMatch(await page.locator('body').innerText(), /guess|from this copy/)
  await readsTable(page, pasted, { ...keyOptions(minio.endpoint), 'prefix-map': map }, facts.hdfs)
  assert.match(await read(page, 'thrift://metastore:9083', {}), /cannot use Hive Metastore's Thrift protocol/)
}))

test('settings fill the form, from its box or pasted into any field', () => browser.visit('', async page => {
  await page.getByText('Paste settings').click()
  const spark = `--conf spark.sql.catalog.lake.type=hadoop \\\n--conf "spark.sql.catalog.lake.warehouse=s3a://lake/wh/" \\\n--conf spark.hadoop.fs.s3a.endpoint=127.0.0.1:${minio.port}/`
  await page.getByLabel('Settings', { exact: true }).fill(spark)
  await page.getByRole('button', { name: 'Fill the form' }).click()
  await shows(page.getByRole('status'), /Filled in 2 settings of lake/)

  await page.evaluate(text => navigator.clipboard.writeText(text), `export AWS_ACCESS_KEY_ID="${KEYS.id}"\r\nexport AWS_SECRET_ACCESS_KEY='${KEYS.secret}' \r\n`)
  await page.getByLabel('Access key id').press('ControlOrMeta+v')
  await becomes(() => page.getByLabel('Access key id').inputValue(), KEYS.id)
  await open(page)
  await becomes(() => entries(page), ['sales', 'web'])
}, { permissions: ['clipboard-read', 'clipboard-write'] }))

test('a saved connection leaves its keys out unless asked', () => browser.visit('', async page => {
  const save = async (name, keepsKeys) => {
    await page.getByText('Save this connection').click()
    await page.getByLabel('Name', { exact: true }).fill(name)
    await page.getByLabel(/Also save keys/).setChecked(keepsKeys)
    await page.getByRole('button', { name: 'Save', exact: true }).click()
  }
  const choose = async name => {
    await page.goto(browser.site.url)
    await card(page, 'Connections').getByRole('button', { name }).click()
  }
  await fillForm(page, { Location: facts.orders.metadata, ...keys }, null)
  await save('Plain', false)
  assert.doesNotMatch(await exposed(page), /testkey|test\/secret/)
  await choose(/^Plain/)
  await shows(page.getByRole('status'), /Enter the keys/)

  await fillForm(page, keys, null)
  await save('Kept', true)
  await choose(/^Kept secrets saved/)
  await showsTable(page, facts.orders)
  await page.reload()
  await showsTable(page, facts.orders)

  await page.getByRole('link', { name: 'Open…' }).click()
  await page.getByRole('button', { name: 'Delete Kept' }).click()
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /testkey/)
}))

test('icesonde.json presets connections, and is refused if it holds a secret', async t => {
  t.after(browser.site.reset)
  const serve = settings => {
    const file = { version: 1, connections: [{ name: 'Team lake', location: 's3://lake/wh', auth: 'keys', settings }] }
    browser.site.tamper = ({ path }) => path === '/icesonde.json' ? Buffer.from(`\ufeff${JSON.stringify(file)}`) : undefined
  }
  serve({ 's3.endpoint': minio.endpoint })
  await browser.visit('', async page => {
    await page.getByRole('button', { name: /Team lake/ }).click()
    await shows(page.getByRole('status'), /Enter the keys/)
    await fillForm(page, { 'Access key id': KEYS.id, 'Secret access key': KEYS.secret })
    await becomes(() => entries(page), ['sales', 'web'])
  })
  serve(keyOptions(minio.endpoint))
  await browser.visit('', async page => {
    await shows(card(page, 'Connections'), /is a secret, and anyone can read this file/)
    assert.doesNotMatch(await exposed(page), /testkey/)
  })
})

test('a query names the other tables of an ECS catalog, but not a dropped one', () => {
  const place = { open: 's3://lake/ecs/db/events.table', warehouse: 's3://lake/ecs', endpoint: minio.endpoint, auth: 'keys' }
  return browser.visit(link({ ...place, view: 'query', sql: 'SELECT count(*) AS n FROM dropped' }), async page => {
    await fillForm(page, keys)
    await becomes(() => entries(page), ['db', 'events', 'many'])
    await page.getByRole('button', { name: /^Run/ }).click()
    await shows(page.getByRole('alert'), /there is no table dropped/)
    await goTo(page, 'Preview')
    await becomes(async () => Object.keys((await rows(page.locator('main')))[0]).includes('hour'), true)
  })
})
