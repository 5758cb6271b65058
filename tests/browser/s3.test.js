// The main job: a table that PyIceberg wrote to MinIO, opened through the form.
import assert from 'node:assert/strict'
import { basename } from 'node:path'
import { test } from 'node:test'
import { answers } from './support/cases.js'
import { after, before } from './support/hooks.js'
import { startMinio } from './support/minio.js'
import { freePort, KEYS } from './support/process.js'
import { becomes, card, exported, figures, fillForm, goTo, launch, rows, settled, shows } from './support/site.js'

let minio, browser, form
before(async () => {
  minio = await startMinio('fill_store.py')
  browser = await launch()
  form = { Location: 's3://warehouse/db/orders', Endpoint: minio.endpoint, 'Access key id': KEYS.id, 'Secret access key': KEYS.secret }
})
after(() => Promise.all([browser?.close(), minio?.stop()]))

const grouped = number => number.toLocaleString('en-US')
const sorted = lists => lists.map(String).sort()

async function showsSummary(page, summary) {
  const headline = async () => {
    const shown = await figures(page.locator('.tiles'))
    return [shown['Live rows'], shown['Data files'], shown['Delete files'], shown.Partitions]
  }
  await becomes(headline, [summary.recordCount, summary.dataFiles, summary.deleteFiles, summary.partitions].map(grouped))
  await shows(page.locator('.tiles'), new RegExp(`${grouped(summary.dataBytes)} B`))
}

/** What the browser asked of MinIO, and how much came back. */
function watch(page) {
  const seen = []
  page.on('response', response => {
    if (!response.url().startsWith(minio.endpoint)) return
    const request = response.request()
    seen.push({ url: request.url(), method: request.method(), range: request.headers().range, bytes: Number(response.headers()['content-length']) })
  })
  return seen
}

test('the page shows the figures that PyIceberg gives', () => browser.visit('', async page => {
  const { summaries, operations, files, partitions, manifests, metadata } = minio.facts
  const requests = watch(page)
  await fillForm(page, form)
  await showsSummary(page, summaries.at(-1))
  await shows(page.getByRole('status').first(), new RegExp(`This metadata version is a guess. ${basename(metadata)}`))

  await goTo(page, 'Files')
  const listed = await exported(page, card(page, 'Live files'))
  assert.deepEqual(sorted(listed.map(file => [file.File, file.Size, file.Records])), sorted(files))

  await goTo(page, 'Partitions')
  const totals = await exported(page, card(page, 'Partitions'))
  assert.deepEqual(
    sorted(totals.map(one => [one.Partition, one['Data size'], one.Rows, one['Data files']])),
    sorted(partitions.map(one =>
      [`day=${one.partition.day} / region=${one.partition.region}`, one.total_data_file_size_in_bytes, one.record_count, one.file_count])),
  )

  await goTo(page, 'Metadata files')
  assert.deepEqual((await exported(page, card(page, 'Manifest list'))).map(one => one.Manifest), manifests)

  await goTo(page, 'History')
  const commits = (await exported(page, card(page, 'Log'))).reverse()
  assert.deepEqual(commits.map(one => [one.Snapshot, one.Operation]), summaries.map((one, index) => [one.snapshotId, operations[index]]))

  await goTo(page, 'Overview')
  for (const summary of summaries.slice(0, -1).reverse()) {
    await page.keyboard.press('ArrowLeft')
    await showsSummary(page, summary)
  }
  for (const { url, method, range } of requests) {
    assert.equal(method, 'GET')
    assert.match(url, /X-Amz-Signature=/)
    assert.match(range ?? 'bytes=0-0', /^bytes=\d+-\d+$/)
  }
  assert.equal(requests.filter(({ url }) => url.includes('list-type=2')).length, 2)
}))

test('a footer is shown without downloading its file', () => browser.visit('', async page => {
  const { largest } = minio.facts
  const requests = watch(page)
  await fillForm(page, form)
  await goTo(page, 'Files')
  // Rows move while manifests arrive.
  await shows(page.locator('.grid .total'), new RegExp(`^${minio.facts.files.length} files`))
  await settled(page)
  await page.getByTitle(largest.path).click()
  await becomes(async () => (await figures(page.locator('.file'))).Rows, grouped(largest.rows))
  assert.deepEqual((await exported(page, card(page, 'Footer'))).map(column => Number(column.Compressed)), largest.columnSizes)

  const reads = requests.filter(({ url }) => url.includes('.parquet'))
  assert.deepEqual(reads.map(read => read.bytes), [8, largest.footerSize])
  assert.ok(largest.size > 500 * largest.footerSize)

  await page.locator('.fact', { hasText: 'Manifest entry' }).getByRole('link').click()
  const idBounds = async () => (await rows(card(page, 'Content'))).slice(0, 1).flatMap(id => [id['Lower bound'], id['Upper bound']])
  await becomes(idBounds, largest.idBounds.map(String))
}))

test('the scripting interface gives every snapshot and plan as PyIceberg does', () => browser.visit('', async page => {
  const options = { 's3.endpoint': minio.endpoint, 's3.access-key-id': KEYS.id, 's3.secret-access-key': KEYS.secret, 's3.path-style-access': 'true' }
  const got = await page.evaluate(async ({ options, facts }) => {
    const table = await window.icesonde.open(facts.metadata.replace('s3:', 's3a:'), options)
    return {
      plans: await Promise.all(Object.keys(facts.plans).map(async filter => [filter, await table.plan(filter)])),
      summaries: await Promise.all(facts.summaries.map(({ snapshotId }) => table.summary({ snapshot: snapshotId }))),
    }
  }, { options, facts: minio.facts })
  assert.deepEqual(Object.fromEntries(got.plans), minio.facts.plans)
  assert.deepEqual(got.summaries, minio.facts.summaries.map(summary => ({ ...summary, warnings: [] })))
}))

test('temporary keys, virtual-host style and untidy pasting open the same table', async () => {
  const { AccessKeyId, SecretAccessKey, SessionToken } = minio.facts.temporaryKeys
  const ways = [
    { 'Access key id': AccessKeyId, 'Secret access key': SecretAccessKey, 'Session token': SessionToken },
    { Endpoint: `http://store.test:${minio.port}`, Addressing: 'Virtual-host style' },
    { Location: ' "ecs://warehouse/db/orders/" ', Endpoint: `127.0.0.1:${minio.port}/ `, 'Secret access key': ` ${KEYS.secret} ` },
  ]
  for (const way of ways) {
    await browser.visit('', async page => {
      await fillForm(page, { ...form, ...way })
      await showsSummary(page, minio.facts.summaries.at(-1))
    })
  }
})

test('keys stay out of the URL and of storage, so a reload asks again and keeps the view', () => browser.visit('', async page => {
  await fillForm(page, form)
  await goTo(page, 'Partitions')
  const kept = decodeURIComponent(await page.evaluate(() => JSON.stringify([location.href, localStorage, sessionStorage, document.cookie])))
  assert.ok(!kept.includes(KEYS.id) && !kept.includes('secret'))

  await page.reload()
  await shows(page.getByRole('status'), /Enter the keys/)
  await fillForm(page, { 'Access key id': KEYS.id, 'Secret access key': KEYS.secret })
  await card(page, 'Heat map').waitFor()
}))

test('a link to another endpoint is not given the keys', () => browser.visit('', async page => {
  await fillForm(page, form)
  await page.locator('.tiles').waitFor()
  browser.site.reset()
  await page.evaluate(([from, to]) => { location.hash = location.hash.replace(from, to) }, [minio.endpoint, browser.site.url])
  await shows(page.getByRole('status'), /Enter the keys/)
  assert.equal(await page.getByLabel('Secret access key').inputValue(), '')
  assert.deepEqual(browser.site.requests.filter(({ path }) => path.includes('warehouse')), [])
}))

test('a presigned URL opens its one file', () => browser.visit('', async page => {
  const { largest, presignedMetadata, summaries } = minio.facts
  await fillForm(page, { Location: largest.presigned })
  await becomes(async () => (await figures(page.locator('.file'))).Rows, grouped(largest.rows))
  assert.doesNotMatch(page.url() + await page.locator('body').innerHTML(), /X-Amz/)

  await page.getByRole('link', { name: 'Open…' }).click()
  await fillForm(page, { Location: presignedMetadata })
  await shows(page.getByRole('alert'), /a presigned URL opens one file only[^]*keys, a share bundle/)
  await settled(page)
  assert.equal((await figures(page.locator('.tiles')))['Data files'], `≈ ${summaries.at(-1).dataFiles}`)
}))

test('each wrong setting is named, and no key is repeated', () => browser.visit('', async page => {
  const cases = [
    [{ 'Secret access key': 'wrong-secret' }, /the signature is wrong/],
    [{ 'Access key id': 'wrong-key' }, /does not recognise this access key/],
    [{ 'Access key id': '', 'Secret access key': '' }, /not public/],
    [{ 'Secret access key': '' }, /secret key is missing/],
    [{ Location: 's3://nowhere/db/orders' }, /no such bucket/],
    [{ Location: 's3://warehouse/db/nothing' }, /no table metadata file/],
    [{ Location: 's3://warehouse/db/orders/metadata/v9.metadata.json' }, /no such file[^]*v9\.metadata\.json/],
    [{ Endpoint: `http://127.0.0.1:${await freePort()}` }, /nothing answers at/],
  ]
  for (const [wrong, message] of cases) {
    await fillForm(page, { ...form, ...wrong })
    await shows(page.getByRole('alert'), message)
    assert.doesNotMatch(await page.getByRole('alert').innerText(), /wrong-|testkey|X-Amz/)
  }
}))

test('SQL gives the rows and metadata tables that PyIceberg does, and reaches the rest of the store', () => browser.visit('', async page => {
  const { queries } = minio.facts
  const options = { 's3.endpoint': minio.endpoint, 's3.access-key-id': KEYS.id, 's3.secret-access-key': KEYS.secret }
  const all = await answers(page, form.Location, Object.keys(queries), options)
  assert.deepEqual(all.map(answer => answer.error ?? sorted(answer.rows)), Object.values(queries).map(sorted))

  // A table of another connection is known by its name, until it is closed.
  const counts = await page.evaluate(async ([location, options]) => {
    const [other, table] = [await window.icesonde.open(location, options), await window.icesonde.open('demo://logs/clicks')]
    const count = () => table.sql('SELECT count(*) FROM db.orders').then(({ rows }) => rows[0][0], error => error.message)
    return [await count(), await other.close().then(count)]
  }, [form.Location, options])
  assert.equal(counts[0], String(minio.facts.summaries.at(-1).recordCount))
  assert.match(counts[1], /there is no table db\.orders/)
}))
