// The views and their links, on the demo.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { after, before } from './support/hooks.js'
import { becomes, card, DEMO, exported, figures, goTo, launch, link, rows, settled, shows } from './support/site.js'

let browser
before(async () => { browser = await launch() })
after(() => browser.close())

const demo = more => link({ open: 'demo://sales/orders', ...more })
const folder = `${DEMO}/sales/orders/metadata`
const text = readFileSync(`${folder}/${readFileSync(`${folder}/version-hint.text`)}`, 'utf8')
const metadata = JSON.parse(text.replaceAll(/(snapshot-id": ?)(\d+)/g, '$1"$2"'))
const filesAt = id => metadata.snapshots.find(one => one['snapshot-id'] === id).summary['total-data-files']
const current = metadata['current-snapshot-id']
const dataFiles = page => async () => (await figures(page.locator('.tiles')))['Data files']

test('the demo is one click away', () => browser.visit('', async page => {
  await page.getByRole('link', { name: 'Open the demo table' }).click()
  await becomes(dataFiles(page), filesAt(current))
  assert.doesNotMatch(await page.locator('.status-bar').innerText(), /from this copy/)
  await page.getByRole('link', { name: 'customers' }).click()
  await shows(card(page, 'Partition skew'), /not partitioned/)
}))

test('a key that comes before the browser reports a followed link keeps that link', () => browser.visit(demo(), async page => {
  await settled(page)
  await page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: 'Files', exact: true }).evaluate(files => {
    files.click()
    document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowLeft', bubbles: true }))
  })
  await card(page, 'Live files').waitFor()
  await page.locator('.pin summary').getByTitle(metadata['snapshot-log'].at(-2)['snapshot-id']).waitFor()
}))

test('a snapshot is pinned by ref, id, time or click, and Back undoes it', () => browser.visit(demo(), async page => {
  const pin = async typed => {
    await page.getByTitle('Selected snapshot', { exact: true }).click()
    await becomes(() => page.locator('#pin-at:focus').count(), 1)
    await page.getByLabel('Snapshot id, branch, tag or time').fill(typed)
    await page.keyboard.press('Enter')
  }
  const logged = metadata['snapshot-log'][40]
  const ways = [
    ['audit-q1', metadata.refs['audit-q1']['snapshot-id']],
    [metadata.refs.backfill['snapshot-id'], metadata.refs.backfill['snapshot-id']],
    [new Date(logged['timestamp-ms'] + 1).toISOString(), logged['snapshot-id']],
  ]
  for (const [typed, id] of ways) {
    await pin(typed)
    await becomes(dataFiles(page), filesAt(id))
  }
  await settled(page)
  const id = metadata['snapshot-log'][41]['snapshot-id']
  await pin(await page.getByRole('row').filter({ has: page.getByTitle(id) }).locator('.time').textContent())
  await page.locator('.pin summary').getByTitle(id).waitFor()
  await page.goBack()
  await becomes(dataFiles(page), filesAt(logged['snapshot-id']))
  await card(page, 'History').locator('.pane').click({ position: { x: 4, y: 40 } })
  await becomes(dataFiles(page), '1')
  await page.goBack()
  await becomes(dataFiles(page), filesAt(logged['snapshot-id']))

  await pin('yesterday')
  await shows(page.getByRole('alert'), /"yesterday" is not a snapshot id/)
  assert.equal(await page.locator('.tiles').count(), 0)
  await page.getByRole('link', { name: 'Go to the current snapshot' }).click()
  await becomes(dataFiles(page), filesAt(current))
}))

test('a cell and a bar narrow every view, and the URL restores them', () => browser.visit(demo(), async page => {
  // The darkest cell is the hot partition.
  await settled(page)
  const { x, y, width, height } = await page.locator('.heat').last().boundingBox()
  await page.mouse.move(x + width / 2, y + height / 2)
  await shows(page.getByRole('tooltip'), /2026-03-24 \/ region=eu\s+data bytes: \d+ KiB/)
  await page.mouse.click(x + width / 2, y + height / 2)
  await becomes(async () => (await figures(page.locator('.tiles'))).Partitions, '1')
  await settled(page)
  const bar = card(page, 'File sizes').getByRole('link').last()
  const [, inBar] = /(\d+) files? ·/.exec(await bar.getAttribute('data-tip'))
  await bar.click()
  await becomes(dataFiles(page), inBar)

  await goTo(page, 'Files')
  await page.reload()
  const files = await exported(page, card(page, 'Live files'))
  assert.deepEqual(files.map(file => file.Partition), Array(Number(inBar)).fill('ordered_day=2026-03-24 / region=eu'))
  for (const left of [1, 0]) {
    await page.locator('.chip').first().click()
    await becomes(() => page.locator('.chip').count(), left)
  }
  await page.getByLabel('File type').getByRole('link', { name: 'Data' }).click()
  await shows(page.locator('.grid .total'), new RegExp(`^${filesAt(current)} files`))
}))

test('a filter narrows the charts and grids, and a wrong one says that it is not applied', () => browser.visit(demo(), async page => {
  const apply = async sql => {
    await page.getByLabel('Filter').fill(sql)
    await page.keyboard.press('Enter')
  }
  await apply('amount < 0 AND upper(status) = status')
  await becomes(dataFiles(page), '1')
  await shows(page.locator('main'), /prunes no files: upper\(status\) = status/)
  await page.reload()
  await goTo(page, 'Partitions')
  await shows(card(page, 'Skew'), /2026-03-21 \/ region=us/)

  await goTo(page, 'Overview')
  await apply('region = "eu"')
  await shows(page.locator('.unreadable'), /not applied[^]*no column "eu"[^]*single quotes/)
  await becomes(dataFiles(page), filesAt(current))
  await page.getByRole('link', { name: 'Clear the filter' }).click()
  await becomes(() => page.getByLabel('Filter').inputValue(), '')
}))

test('a grid draws only the rows in sight, and sorts, scrolls, searches and copies them all', () => browser.visit(demo({ view: 'files' }), async page => {
  const grid = card(page, 'Live files')
  await grid.getByRole('button', { name: 'Records' }).click()
  const all = await exported(page, grid)
  const records = all.map(file => Number(file.Records))
  assert.deepEqual(records, records.toSorted((a, b) => b - a))
  assert.ok((await rows(grid)).length < all.length / 4)

  await grid.locator('.grid-scroller').evaluate(scroller => scroller.scrollTo(0, scroller.scrollHeight))
  await becomes(() => grid.locator('.grid-body .file-name').last().getAttribute('title'), all.at(-1).File)
  const links = await grid.locator('.file-name').evaluateAll(all => all.map(one => [new URLSearchParams(one.hash).get('file'), one.title]))
  for (const [target, shown] of links) assert.equal(target, shown)
  const [last, frame] = [await grid.getByRole('row').last().boundingBox(), await grid.locator('.grid-scroller').boundingBox()]
  assert.ok(Math.abs(last.y + last.height - frame.y - frame.height) < 2)

  await grid.getByRole('searchbox').fill('REGION=MEA')
  const matching = all.filter(file => file.File.includes('region=mea'))
  await shows(grid.locator('.total'), new RegExp(`^${matching.length} files`))
  await grid.getByRole('button', { name: 'Copy', exact: true }).click()
  await shows(grid.getByRole('status'), /Copied/)
  const copied = (await page.evaluate(() => navigator.clipboard.readText())).trim().split('\n')
  assert.deepEqual(copied.slice(1).map(line => line.split('\t')[0]), matching.map(file => file.File))

  await grid.locator('.file-name').first().click()
  await card(page, 'Footer').waitFor()
  await page.goBack()
  assert.deepEqual(await exported(page, grid), matching)
}, { permissions: ['clipboard-read', 'clipboard-write'] }))

test('history shows the rollback, and a commit its writer and its schema', () => browser.visit(demo({ view: 'history' }), async page => {
  const log = card(page, 'Log')
  await log.getByRole('searchbox').fill('rolled back')
  await becomes(async () => (await rows(log)).map(row => row.Writer), ['Spark'])
  await log.getByRole('searchbox').fill('trino')
  await becomes(async () => (await rows(log)).map(row => row.Operation), ['delete', 'delete', 'delete'])
  await log.getByRole('row').last().getByRole('link').click()
  await shows(card(page, 'Selected snapshot'), /added-position-deletes/)

  await goTo(page, 'Schema')
  await becomes(async () => (await rows(card(page, 'Fields'))).slice(4, 6).map(field => `${field.Field} ${field.Type}`), ['state string', 'quantity int'])
  await shows(card(page, 'Evolution'), /state renamed to status[^]*quantity: int to long[^]*added\s+region/)
}))

test('the tree leads from the metadata file to an entry, to its file, and to a page', () => browser.visit(demo({ view: 'metadata' }), async page => {
  const tree = name => page.getByRole('navigation', { name: 'Metadata tree' }).getByRole('link', { name }).click()
  const firstLink = async title => {
    await settled(page)
    await card(page, title).getByRole('cell').getByRole('link').first().click()
  }
  await tree('Metadata file')
  await card(page, 'Raw JSON').getByRole('searchbox').fill('current-snapshot-id')
  await shows(card(page, 'Raw JSON'), new RegExp(`"current-snapshot-id": ${current}`))
  await tree('Statistics')
  await card(page, 'Statistics').locator('.file-name').first().click()
  await shows(card(page, 'Footer'), /apache-datasketches-theta-v1/)
  await page.goBack()

  await tree('Manifest list')
  await firstLink('Manifest list')
  await firstLink('Entries')
  await shows(card(page, 'Content'), /ordered_at\s+3\s+timestamptz\s+2026-03-28 \d\d:\d\d:\d\d\+00:00/)
  await page.getByRole('link', { name: 'Raw JSON' }).click()
  await shows(card(page, 'Content'), /"file_path": "s3:\/\/demo/)

  await tree('Metadata log')
  await settled(page)
  await card(page, 'Metadata log').locator('.file-name').first().click()
  await page.locator('.tiles').waitFor()
  assert.ok(page.url().includes(`#open=${metadata['metadata-log'].at(-1)['metadata-file'].replace('s3://demo/', 'demo://')}&`))
  await page.getByRole('link', { name: 'Back to the later version' }).click()
  await becomes(() => new URL(page.url()).hash, '#open=demo://sales/orders')
  await page.getByRole('link', { name: 'Back to the later version' }).waitFor({ state: 'detached' })

  await goTo(page, 'Files')
  await page.getByRole('button', { name: 'Size' }).click()
  await firstLink('Live files')
  await card(page, 'Footer').getByRole('link', { name: 'customer_id' }).click()
  await becomes(async () => (await rows(card(page, 'Footer'))).map(chunk => /\d B$/.test(chunk['Bloom filter'])), [true, true, true])
  await page.getByRole('link', { name: 'pages' }).first().click()
  await becomes(async () => (await rows(card(page, 'Footer'))).map(one => one['First row']), ['0', '250', '500', '750'])
}))

test('the scripting interface shows, closes and refuses', () => browser.visit('', async page => {
  const messages = await page.evaluate(async () => {
    const failure = promise => promise.then(() => 'no failure', error => error instanceof Error && error.message)
    const table = await window.icesonde.open('demo://sales/orders')
    const failures = [await failure(table.summary({ snapshot: 5 })), await failure(table.summary({ snapshot: '5' }))]
    // The deepest filter that is allowed must fit a worker's stack.
    await table.plan(`amount = ${'1+'.repeat(499)}1`)
    await table.plan(`amount${'::int'.repeat(250)}`)
    await table.show()
    await table.close()
    return [...failures, await failure(table.summary()), await failure(window.icesonde.open())]
  })
  ;[/as a string/, /no snapshot 5/, /closed/, /no location/].forEach((pattern, index) => assert.match(messages[index], pattern))
  await becomes(dataFiles(page), filesAt(current))
}))

test('figures are marked as busy from the moment that a filter is entered', () => browser.visit(link({ open: 'demo://sales/orders' }), async page => {
  await page.locator('.tiles').waitFor()
  await settled(page)
  // The engine hears nothing more, as when it is at work on a large table.
  await page.evaluate(() => { Worker.prototype.postMessage = () => {} })
  await page.getByPlaceholder('Filter by SQL condition').fill('amount < 0')
  await page.keyboard.press('Enter')
  await becomes(() => page.locator('.answer', { has: page.locator('.tiles') }).evaluate(tiles => getComputedStyle(tiles).opacity), '0.5')
}))
