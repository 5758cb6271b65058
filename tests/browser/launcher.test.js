// The installed launcher before real servers, none of which lets the page's origin read it.
import assert from 'node:assert/strict'
import { cpSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, test } from 'node:test'
import { AZURE_ACCOUNT, startClouds } from './support/clouds.js'
import { after, before } from './support/hooks.js'
import { installLauncher } from './support/launcher.js'
import { apply, is, propose, startPeer, step, turnOn } from './support/lake.js'
import { startMinio } from './support/minio.js'
import { fixture, freePort, KEYS, start } from './support/process.js'
import { proxy, s3Error } from './support/proxy.js'
import { restCatalog } from './support/rest.js'
import { startSeaweed } from './support/seaweed.js'
import { becomes, DEMO, eventually, figures, goTo, launch, rows, shows } from './support/site.js'
import { entries, entry, exposed, keyOptions, read, readsTable, showsTable } from './support/tables.js'

const ORDERS = 's3://lake/wh/sales/orders'
const AWS = { AWS_ACCESS_KEY_ID: KEYS.id, AWS_SECRET_ACCESS_KEY: KEYS.secret }

let launcher, minio, browser, store, glue, facts
before(async () => {
  launcher = await installLauncher()
  minio = await startMinio('fill_catalogs.py', { MINIO_API_CORS_ALLOW_ORIGIN: 'http://127.0.0.1:1' })
  browser = await launch()
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  glue = { url, ...await start(() => ['moto_server', '--host', '127.0.0.1', '--port', port], { isReady: () => fetch(`${url}/moto-api/`) }) }
  store = await proxy(minio.endpoint)
  facts = { ...minio.facts, ...fixture('fill_metastores.py', minio.endpoint, glue.url, launcher.home) }
})
afterEach(() => { store.tamper = undefined })
after(() => Promise.all([browser?.close(), minio?.stop(), glue?.stop(), store?.close(), launcher?.remove()]))

const write = (name, text) => writeFileSync(join(launcher.home, name), text, { mode: 0o700 })
const configure = (name, properties) =>
  write('.pyiceberg.yaml', `catalog:\n  ${name}:\n${Object.entries(properties).map(([key, value]) => `    ${key}: '${value}'\n`).join('')}`)
const showsRows = async page => {
  await goTo(page, 'Preview')
  await becomes(async () => (await rows(page.locator('main'))).length > 10, true)
}

/** Opens the address that the launcher prints. `seen` gives all that the tab has sent and received since. */
const visit = (args, env, work) => launcher.serving(args, env, running => browser.visit('', async page => {
  const traffic = []
  page.on('response', response => /\/(store|catalog)\//.test(response.url()) && traffic.push(
    response.text().catch(() => '').then(text => JSON.stringify([response.url(), response.request().headers(), response.headers(), text]))))
  await page.goto(running.url)
  return work(page, { ...running, seen: async () => (await Promise.all(traffic)).join() + await exposed(page) + running.log() })
}))

test('with no argument it opens the demo, and SQL runs', () => visit([], {}, async page => {
  await shows(page.locator('.tiles'), /Data files/i)
  assert.deepEqual(await page.evaluate(async () => (await (await window.icesonde.open('demo://sales/customers')).sql('SELECT 1 + 1')).rows), [['2']])
  assert.deepEqual(await page.evaluate(() => navigator.serviceWorker.getRegistrations()), [])
}))

test('the file that the browser is given leads to the printed address', () => {
  write('browser', '#!/bin/sh\necho "$1" >new\nmv new opened\n')
  return launcher.openingBrowser(join(launcher.home, 'browser'), running => browser.visit('', async page => {
    await page.goto(await eventually(() => readFileSync(join(launcher.home, 'opened'), 'utf8').trim()))
    await shows(page.locator('.tiles'), /Data files/i)
    assert.equal(page.url().split('#')[0], running.url.split('#')[0])
  }))
})

test('a table opens through a credential process whose keys expire midway, and no key enters the tab', async () => {
  await browser.visit('', async page => assert.match(await read(page, ORDERS, keyOptions(minio.endpoint)), /Blocked by CORS/))

  const [first, second] = facts.temporaryKeys
  const give = ({ id, secret, token }, seconds) => {
    const keys = { Version: 1, AccessKeyId: id, SecretAccessKey: secret, SessionToken: token, Expiration: new Date(Date.now() + seconds * 1000) }
    write('keys.json', JSON.stringify(keys))
  }
  write('helper', `#!/bin/sh\ncat ${launcher.home}/keys.json\n`)
  write('config', `[profile prod]\ncredential_process = ${launcher.home}/helper\nendpoint_url = ${store.url}\n`)
  const [used, expired] = [new Set(), new Set()]
  store.tamper = (request, response) => {
    const [, id] = /Credential=([^/]+)/.exec(request.headers.authorization)
    if (expired.has(id)) return s3Error(response, 400, 'ExpiredToken', request.headers['x-amz-security-token'])
    used.add(id)
  }

  give(first, 3600)
  await visit([ORDERS, '--profile', 'prod'], { AWS_CONFIG_FILE: 'config' }, async (page, { seen, log, stop }) => {
    await showsTable(page, facts.orders)
    expired.add(first.id)
    give(second, 3600)
    await showsRows(page)
    await page.reload()
    await becomes(async () => (await rows(page.locator('main'))).length > 10, true)
    await readsTable(page, ORDERS, {}, facts.orders)
    assert.deepEqual([[...used], log()], [[first.id, second.id], ''])

    // The process now gives keys that have expired already, until the user logs in again.
    expired.add(second.id)
    give(second, -60)
    assert.match(await read(page, facts.orders.metadata), /aws sts get-caller-identity --profile prod/)
    assert.equal(log().trim().split('\n').length, 1)
    give(KEYS, 3600)
    await readsTable(page, ORDERS, {}, facts.orders)

    await page.locator('.traffic').click()
    const [all, token] = [await seen(), new URL(page.url()).pathname.replaceAll('/', '')]
    for (const secret of [first, second].flatMap(Object.values).concat(KEYS.secret)) assert.ok(!all.includes(secret))
    assert.ok(!(await page.locator('body').innerText()).includes(token))

    assert.match(await read(page, 's3://other/t/v1.metadata.json'), /--allow s3:\/\/other/)
    await stop()
    assert.match(await read(page, facts.orders.metadata), /the launcher has stopped/)
  })
})

test('a SQL catalog gives its exact version of a table in a local folder', () => {
  configure('local', { uri: `sqlite:///${launcher.home}/catalog.db` })
  return visit(['--catalog', 'local'], {}, async page => {
    await becomes(() => entries(page), ['web', 'eu', 'clicks'])
    await entry(page, 'web.eu.clicks').click()
    await showsTable(page, facts.sql)
    await readsTable(page, 'web.eu.clicks', { uri: 'launcher://local' }, facts.sql)
    await goTo(page, 'Change')
    await shows(page.locator('main'), /only reads the SQL catalog local[^]*Get the SQL/)
  })
})

test('a SQL catalog with a relative warehouse is read below the working directory', () => {
  configure('near', { uri: 'sqlite:///catalog.db' })
  return visit(['--catalog', 'near', 'db.visits'], {}, async page => {
    await showsTable(page, facts.relative)
    await showsRows(page)
    await readsTable(page, 'db.visits', { uri: 'launcher://near' }, facts.relative)
  })
})

test('a Glue catalog gives its exact version of a table on S3', () => {
  configure('prod', { type: 'glue', 'glue.endpoint': glue.url, 's3.endpoint': minio.endpoint })
  write('keys', `[prod]\naws_access_key_id = ${KEYS.id}\naws_secret_access_key = ${KEYS.secret}\nregion = us-east-1\n`)
  return visit(['--catalog', 'prod', 'sales.orders', '--profile', 'prod'], { AWS_SHARED_CREDENTIALS_FILE: 'keys' }, async (page, { seen }) => {
    await showsTable(page, facts.glue)
    await becomes(() => entries(page), ['other', 'sales', 'orders'])
    await page.reload()
    await showsRows(page)
    await readsTable(page, 'sales.orders', { uri: 'launcher://prod' }, facts.glue)
    assert.match(await read(page, 'other.csv', { uri: 'launcher://prod' }), /not an Iceberg table/)
    assert.doesNotMatch(await seen(), new RegExp(`${KEYS.id}|guess`))
  })
})

test('a local folder is browsed as a warehouse, whether its tables were written there or copied', async () => {
  await visit(['./plain'], {}, async page => {
    await entry(page, 'db.events').click()
    await showsTable(page, facts.plain)
    assert.doesNotMatch(await page.locator('.status-bar').innerText(), /from this copy/i)
    await page.reload()
    await showsRows(page)
    await readsTable(page, `file://${launcher.home}/plain/db/events`, {}, facts.plain)
    assert.match(await read(page, `file://${launcher.home}/catalog.db.json`), /Restart the launcher with --allow/)
  })

  const shipped = await browser.visit('#open=demo://sales/orders', page => eventually(async () => {
    assert.equal(await page.locator('.tile.unsure, .status-bar progress').count(), 0)
    return figures(page.locator('.tiles')).then(shown => assert.ok(shown['Data files']) ?? shown)
  }))
  await visit([join(DEMO, 'sales/orders')], {}, page => becomes(() => figures(page.locator('.tiles')), shipped))
})

test('files behind a link out of the folder are not reported as missing', async () => {
  const [table, data] = ['linked', 'other disk'].map(name => join(launcher.home, name))
  cpSync(join(launcher.home, 'plain/db/events'), table, { recursive: true })
  renameSync(join(table, 'data'), data)
  symlinkSync(data, join(table, 'data'))
  for (const [args, words] of [[[], /cannot be listed[^]*--allow \S*linked\/data/], [['--allow', './linked/data'], /Files in storage/]]) {
    await visit(['./linked', ...args], {}, async page => {
      await goTo(page, 'Storage')
      await shows(page.locator('main'), words)
      assert.doesNotMatch(await page.locator('main').innerText(), /listing is missing/)
    })
  }
})

test('what a REST catalog vends signs in the launcher, and is renewed there', async t => {
  const catalog = Object.assign(await restCatalog(facts, store.url), { cors: () => ({}), vended: [...facts.temporaryKeys] })
  t.after(catalog.close)
  const [first] = facts.temporaryKeys
  store.tamper = (request, response) => request.url.includes('.parquet') && request.headers.authorization.includes(first.id) && s3Error(response, 400, 'ExpiredToken')
  configure('prod', { uri: catalog.uri, warehouse: 'shop & co', credential: 'reader:p&ss:word' })

  await visit(['--catalog', 'prod'], {}, async (page, { seen }) => {
    await entry(page, 'web').click()
    await entry(page, 'web.e.u é.clicks').click()
    await showsTable(page, facts.clicks)
    await showsRows(page)
    const all = await seen()
    for (const secret of facts.temporaryKeys.flatMap(Object.values).concat('issued-', 'p&ss')) assert.ok(!all.includes(secret), secret)
  })
})

test('an ECS catalog takes a commit only with --allow-writes', async () => {
  const args = ['s3://lake/ecs', '--endpoint-url', minio.endpoint]
  await visit(args, AWS, async page => {
    await entry(page, 'db').click()
    await entry(page, 'db.events').click()
    await goTo(page, 'Change')
    await shows(page.locator('main'), /the launcher is read-only[^]*--allow-writes/)
  })
  await visit([...args, '--allow-writes'], AWS, async page => {
    await turnOn(page)
    await apply(page, 'import-table', { name: 'db.made', query: "SELECT value AS id, 'é+' AS note FROM generate_series(1, 6)", partitioning: 'note' })
    await apply(page, 'delete', { where: 'id = 6' }, 'db.made')
    await apply(page, 'expire-snapshots', { age: '0s', count: '1' }, 'db.made')
    is(await step(page, 'deleteFiles', 'db.made'), 'deleted')
    assert.equal((await read(page, 's3://lake/ecs/db/made.table')).sum, '15')
  })
})

test('a REST catalog that checks SigV4 takes a commit, which PyIceberg reads', async t => {
  const weed = await startSeaweed({ needsSigV4: true })
  const peer = startPeer(weed.endpoint)
  t.after(() => Promise.all([weed.stop(), peer.stop()]))
  const signing = { 'rest.sigv4-enabled': 'true', 'rest.signing-name': 's3tables', 'rest.signing-region': 'us-east-1' }
  configure('prod', { uri: weed.uri, 's3.endpoint': weed.endpoint, ...signing })

  await visit(['--catalog', 'prod', '--allow-writes'], AWS, async page => {
    await turnOn(page)
    await apply(page, 'delete', { where: 'id >= 10' }, 'sales.orders')
    is(await propose(page, 'delete', { where: 'id >= 10' }, 'sales.orders'), 'listed')
    const keys = { 'client.access-key-id': KEYS.id, 'client.secret-access-key': KEYS.secret }
    assert.equal((await peer('rest', weed.uri, 'sales.orders', null, { ...signing, ...keys })).rows.length, 10)
  })
})

test('Azure is read with an account key, and Google with a configured token', async t => {
  const clouds = await startClouds()
  t.after(clouds.stop)
  const connection = `AccountName=${AZURE_ACCOUNT.name};AccountKey=${AZURE_ACCOUNT.key};BlobEndpoint=${clouds.blobEndpoint};`
  await visit([`${clouds.facts.abfss.warehouse}/db/t`], { AZURE_STORAGE_CONNECTION_STRING: connection }, async (page, { seen }) => {
    await showsTable(page, clouds.facts.abfss)
    await readsTable(page, `${clouds.facts.wasbs.warehouse}/db/t`, {}, clouds.facts.wasbs)
    assert.doesNotMatch(await seen(), /sig=/)
  })

  configure('local', { uri: `sqlite:///${launcher.home}/catalog.db`, warehouse: 'gs://lake/wh', 'gcs.oauth2.token': 'google-token' })
  await visit(['--catalog', 'local', '--endpoint-url', clouds.google.url], {}, async page => {
    await entry(page, 'web').waitFor()
    await readsTable(page, 'gs://lake/wh/db/t', {}, clouds.facts.gs)
  })
})

test('a notebook\'s frame shows the page inside another site\'s', () => {
  const script = 'import icesonde, signal; print(icesonde.show("plain/db/events", port=0)._repr_html_(), flush=True); signal.pause()'
  return launcher.python(script, ({ url: frame }) => browser.visit('', async page => {
    browser.site.tamper = ({ path }) => path === '/notebook.html' ? Buffer.from(frame) : undefined
    await page.goto(`${browser.site.url}/notebook.html`)
    await showsTable(page.frameLocator('iframe'), facts.plain)
    browser.site.reset()
  }))
})
