// The switch, the forms and the dialog, as a user meets them.
import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import { diagnosed, saved, statements } from './support/diagnosis.js'
import { after, before } from './support/hooks.js'
import { apply, catalogLink, enterKeys, is, propose, startLake, step, turnOn, writing } from './support/lake.js'
import { s3Error } from './support/proxy.js'
import { becomes, card, figures, fillForm, goTo, launch, link, settled, shows } from './support/site.js'
import { entries, keyFields, sidebar } from './support/tables.js'

let browser, lake
before(async () => { [browser, lake] = await Promise.all([launch(), startLake()]) })
afterEach(() => {
  lake.front.tamper = undefined
  browser.site.reset()
})
after(() => Promise.all([browser?.close(), lake?.stop()]))

const dialog = page => page.getByRole('dialog', { name: 'Change' })
const press = (area, name) => area.getByRole('button', { name, exact: true }).click()
const says = (page, word) => shows(dialog(page).locator('header .badge'), new RegExp(`^${word}$`))
const mode = page => page.locator('.status-bar')
const hasWriter = () => browser.site.requests.some(one => one.path.includes('writer'))

async function preview(page, action, fields = {}) {
  await page.getByRole('navigation', { name: 'Actions' }).getByRole('link', { name: action, exact: true }).click()
  const form = page.getByRole('form', { name: action })
  for (const [label, value] of Object.entries(fields)) {
    const field = form.getByLabel(label, { exact: true })
    await (await field.evaluate(one => one.tagName) === 'SELECT' ? field.selectOption(value) : field.fill(value))
  }
  await press(form, 'Preview')
}

async function commit(page, action, fields) {
  await preview(page, action, fields)
  await press(dialog(page), 'Commit')
  await says(page, 'committed')
  await press(dialog(page), 'Close')
}

const onTable = (warehouse, more, work) => browser.visit(catalogLink(lake.front.url, warehouse, { open: `s3://lake/${warehouse}/db/t.table`, ...more }), async page => {
  await enterKeys(page, lake.front.url)
  return work(page)
})

test('an empty folder becomes a catalog, and its table is made, changed, renamed and dropped', () => browser.visit('', async page => {
  await fillForm(page, { Location: 's3://lake/fresh', ...keyFields(lake.front.url) })
  await page.getByRole('link', { name: 'open it as an empty catalog' }).click()
  await turnOn(page)
  await commit(page, 'Create a namespace', { Namespace: 'db' })
  await becomes(() => entries(page), ['db'])
  await sidebar(page).getByRole('heading', { name: 'Dell ECS catalog' }).waitFor()
  await commit(page, 'Create a table', { Table: 'db.t', Columns: 'id int\n`<b>.x` string', 'Partition by': 'bucket(4, id)' })

  await goTo(page, 'Change')
  await preview(page, 'Widen a column', { Column: 'id', 'New type': 'long' })
  await shows(dialog(page), /id\s+int\s+long/)
  await page.keyboard.press('Enter')
  await page.keyboard.press('Escape')
  assert.equal((await lake.metadata('fresh/db/t')).schemas.length, 1)
  await commit(page, 'Rename a column', { Column: '`<b>.x`', 'New name': 'note' })
  await goTo(page, 'Schema')
  await shows(page.locator('main'), /note/)

  await goTo(page, 'Change')
  await commit(page, 'Rename a table', { 'New name': 'orders' })
  await shows(page.locator('.top-bar h1'), /orders/)
  await goTo(page, 'Change')
  await commit(page, 'Drop a table')
  await card(page, 'Change this catalog').waitFor()
  await becomes(() => entries(page), ['db'])
}))

test('the simulator\'s fix is committed, its files are listed and then deleted, and the views follow', async () => {
  await lake.peer('make', 'fix/db/t', 2)
  await onTable('fix', { 'view': 'retention', 'set.age': '0s' }, async page => {
    await diagnosed(page)
    const predicted = await figures(card(page, 'Expire snapshots'))
    await page.getByRole('link', { name: 'Run in Icesonde…' }).click()
    await turnOn(page)
    await press(page, 'Preview')
    await says(page, 'preview')
    assert.deepEqual(await figures(dialog(page)), { 'Snapshots to expire': '2', 'Files freed': predicted['Files freed'], 'Bytes freed': predicted['Bytes freed'] })
    assert.equal(await dialog(page).getByText('Delete these files from storage').count(), 0)
    await press(dialog(page), 'Commit')
    await says(page, 'committed')
    const before = await lake.keys('fix/')
    const list = (await saved(page, 'Download the file list')).trim().split('\n')
    assert.deepEqual([list[0], list.length - 1], ['location,kind,bytes', Number(predicted['Files freed'])])

    await dialog(page).getByText('Delete these files from storage').click()
    await dialog(page).getByLabel('Table name').fill('db.u')
    await dialog(page).getByRole('button', { name: /^Delete \d/, disabled: true }).waitFor()
    await dialog(page).getByLabel('Table name').fill('db.t')
    await press(dialog(page), `Delete ${predicted['Files freed']} files`)
    await says(page, 'deleted')
    assert.equal((await lake.keys('fix/')).length, before.length - list.length + 1)
    await press(dialog(page), 'Close')
    await goTo(page, 'Snapshot expiry')
    await becomes(async () => (await figures(card(page, 'Expire snapshots')))['Snapshots retained'], '1')
  })
})

test('a pinned commit is tagged and rolled back to, and a mistake is told under its form', async () => {
  await lake.peer('make', 'pinned/db/t', 2)
  const at = (await lake.metadata('pinned/db/t')).snapshots[0]['snapshot-id']
  await onTable('pinned', { view: 'history', at }, async page => {
    await page.getByRole('link', { name: 'Roll back to this snapshot…' }).click()
    await turnOn(page)
    await preview(page, 'Create a tag')
    await shows(page.getByRole('form', { name: 'Create a tag' }).getByRole('alert'), /the name is missing/)
    assert.equal(await dialog(page).count(), 0)
    await commit(page, 'Create a tag', { Name: 'first' })
    assert.equal(await page.getByRole('alert').count(), 0)
    await commit(page, 'Roll back')
  })
  assert.deepEqual(Object.values((await lake.metadata('pinned/db/t')).refs).map(ref => ref['snapshot-id']), [at, at])
})

test('a lost reply is told, and looked for again', async () => {
  await lake.peer('make', 'doubt/db/t', 2)
  await onTable('doubt', { view: 'change' }, async page => {
    await turnOn(page)
    await preview(page, 'Create a tag', { Name: 'v1' })
    await says(page, 'preview')
    const refuse = (request, response) => s3Error(response, 403, 'AccessDenied')
    lake.front.tamper = (request, response) => request.method === 'PUT' && request.url.includes('t.table') && (() => {
      lake.front.tamper = refuse
      return Boolean(response.writeHead(504).end())
    })
    await press(dialog(page), 'Commit')
    await says(page, 'outcome unknown')
    await shows(dialog(page), /No file has been deleted/)
    lake.front.tamper = undefined
    await press(dialog(page), 'Check again')
    await says(page, 'committed')
  })
})

test('no link or saved connection turns writing on, and the writer is not fetched until it is', async () => {
  await Promise.all([lake.put('other/db.namespace', ''), lake.peer('make', 'off/db/t', 2)])
  const methods = new Set()
  lake.front.tamper = request => { methods.add(request.method) }
  await onTable('off', { 'view': 'change', 'writing': 'on', 'set.action': 'drop-table', 'set.commit': 'true' }, async page => {
    await page.getByRole('button', { name: 'Turn writing on' }).waitFor()
    await settled(page)
    is(await propose(page, 'drop-table', {}, 'db.t'), 'error', /writing is off/)
    assert.equal(hasWriter(), false)

    await turnOn(page)
    await shows(mode(page), /Writing is on/)
    assert.deepEqual([hasWriter(), await dialog(page).count()], [true, 0])
    assert.deepEqual(await page.evaluate(() => [localStorage.length, sessionStorage.length]), [0, 0])
    is(await propose(page, 'drop-table', {}, 'db.t'), 'previewed')
    await press(mode(page), 'Turn off')
    is(await step(page, 'commit'), 'failed', /writing is off/)

    await turnOn(page)
    const here = page.url()
    await page.goto(`${browser.site.url}/${catalogLink(lake.front.url, 'other')}`)
    await card(page, 'Change this catalog').getByRole('button', { name: 'Turn writing on' }).waitFor()
    await page.goto(here)
    await turnOn(page)
    await page.reload()
    await enterKeys(page, lake.front.url)
    await page.getByRole('button', { name: 'Turn writing on' }).waitFor()
    await shows(mode(page), /Read-only/)
  })
  assert.deepEqual([...methods], ['GET'])
})

test('icesonde.json takes writing off a site, and so does one that cannot be read', async () => {
  await lake.peer('make', 'site/db/t', 2)
  for (const [text, reason] of [['{"version": 1, "writing": false}', /this site is read-only/], ['{"version": 1, "writing": false', /not valid JSON/]]) {
    browser.site.tamper = request => request.path === '/icesonde.json' ? Buffer.from(text) : undefined
    await onTable('site', { view: 'change' }, async page => {
      await shows(card(page, 'Change this table'), reason)
      assert.equal(await page.getByRole('button', { name: 'Turn writing on' }).count(), 0)
      assert.equal(await page.getByRole('link', { name: 'Change', exact: true }).count(), text.endsWith('}') ? 0 : 1)
    })
  }
})

test('a table found by path, a guessed version and a moved table get the reason and a statement', async () => {
  const file = await lake.peer('make', 'loose/db/t', 2)
  await lake.remove('loose/db/t.table')
  await lake.put('loose/hadoop/metadata/v1.metadata.json', await lake.text(file))
  await lake.put('loose/copy.table', 'iceberg_metadata_location=s3://lake/loose/hadoop/metadata/v1.metadata.json')
  const cases = [['loose/hadoop', /opened by its path/], ['loose/db/t', /version is a guess/], [file.slice(10), /you opened a specific metadata file/], ['loose/copy.table', /you opened a copy of the table/]]
  const before = await lake.keys('loose/')
  for (const [path, reason] of cases) {
    await browser.visit(link({ 'open': `s3://lake/${path}`, 'endpoint': lake.front.url, 'auth': 'keys', 'view': 'change', 'sql-table': 'db.t' }), async page => {
      await enterKeys(page, lake.front.url)
      await shows(card(page, 'Change this table'), reason)
      await press(page, 'Get the SQL')
      await preview(page, 'Add a column', { Name: 'price', Type: 'decimal(9,2)', Comment: 'it\'s' })
      await says(page, 'needs an engine')
      await shows(dialog(page), reason)
      assert.deepEqual(await statements(dialog(page)), ['ALTER TABLE iceberg.db.t ADD COLUMN price decimal(9, 2) COMMENT \'it\\\'s\''])
      assert.equal(await dialog(page).getByRole('button', { name: 'Commit' }).count(), 0)
    })
  }
  assert.deepEqual(await lake.keys('loose/'), before)
})

test('a pointer that is opened by itself finds its catalog', async () => {
  await lake.peer('make', 'alone/db/t', 2)
  await browser.visit(link({ open: 's3://lake/alone/db/t', endpoint: lake.front.url, auth: 'keys', view: 'change' }), async page => {
    await enterKeys(page, lake.front.url)
    await turnOn(page)
    await commit(page, 'Create a tag', { Name: 'v1' })
    assert.match(decodeURIComponent(page.url()), /warehouse=s3:\/\/lake\/alone&/)
  })
})

test('a script passes text, and commits a change once', () => writing(browser, lake.front.url, 'script', async page => {
  is(await propose(page, 'roll-back', { to: 12 }, 'db.t'), 'error', /a JavaScript number loses digits/)
  is(await propose(page, 'vacuum', {}), 'error', /The actions are roll-back, /)
  await apply(page, 'create-namespace', { name: 'db' })
  is(await step(page, 'commit'), 'error', /no change is waiting/)
}))

test('a catalog starts in a folder with a dot, and a first import keeps its form while its namespace is made', () => browser.visit('', async page => {
  await lake.put('in/first.csv', 'id\n1')
  await fillForm(page, { Location: 's3://lake/lake.v2', ...keyFields(lake.front.url) })
  await page.getByRole('link', { name: 'open it as an empty catalog' }).click()
  await turnOn(page)
  await preview(page, 'Create a table from data', { 'Source file or folder': 's3://lake/in/first.csv', 'Table': 'db.t' })
  await shows(page.getByRole('form'), /there is no namespace db/)
  await commit(page, 'Create a namespace', { Namespace: 'db' })
  await commit(page, 'Create a table from data')
  assert.equal((await lake.metadata('lake.v2/db/t')).snapshots.length, 1)
}))

test("another catalog's warehouse offers no writing", async () => {
  await lake.peer('make', 'theirs/db/t', 2)
  await Promise.all(['theirs/db.namespace', 'theirs/db/t.table'].map(lake.remove))
  await browser.visit(catalogLink(lake.front.url, 'theirs'), async page => {
    await enterKeys(page, lake.front.url)
    await becomes(() => entries(page), ['db'])
    await settled(page)
    assert.equal(await page.getByRole('button', { name: 'Turn writing on' }).count(), 0)
  })
})

test("Back to the catalog's page leaves writing on, and leaving the catalog says that it is off", async () => {
  await lake.peer('make', 'back/db/t', 2)
  await browser.visit('', async page => {
    await fillForm(page, { Location: 's3://lake/back', ...keyFields(lake.front.url) })
    await turnOn(page)
    await page.evaluate(fragment => { window.location.hash = fragment }, catalogLink(lake.front.url, 'back', { open: 's3://lake/back/db/t.table' }))
    await page.locator('.top-bar h1').waitFor()
    await page.goBack()
    await card(page, 'Change this catalog').getByRole('navigation', { name: 'Actions' }).waitFor()
    await shows(mode(page), /Writing is on/)
    await page.evaluate(() => { window.location.hash = '' })
    await shows(mode(page), /writing turned off/)
  })
})

test("the list of columns follows a drop, and another writer's", async () => {
  await lake.peer('make', 'columns/db/t', 2)
  await onTable('columns', { view: 'change' }, async page => {
    const offered = () => page.getByRole('form').getByLabel('Column', { exact: true }).locator('option').evaluateAll(all => all.map(one => one.value).filter(Boolean))
    await turnOn(page)
    await commit(page, 'Drop a column', { Column: 'note' })
    await becomes(offered, ['id', 'day'])
    await page.getByRole('button', { name: 'Follow' }).click()
    await writing(browser, lake.minio.endpoint, 'columns', other => apply(other, 'add-column', { name: 'more', type: 'int' }, 'db.t'))
    await becomes(offered, ['id', 'day', 'more'])
  })
})

test('a statement comes with the count of its rows when the store is slow', async () => {
  const open = await lake.peer('make', 'slow/db/t', 2)
  // The writer pauses once it has read for a quarter of a second.
  lake.front.tamper = async request => {
    if (request.url.includes('.parquet')) await setTimeout(400)
  }
  await browser.visit(link({ open, endpoint: lake.front.url, auth: 'keys', view: 'change' }), async page => {
    await enterKeys(page, lake.front.url)
    await press(page, 'Get the SQL')
    await preview(page, 'Delete rows', { Where: 'id IN (1, 3)' })
    await says(page, 'needs an engine')
    assert.equal(await dialog(page).getByRole('heading').innerText(), 'Delete 2 rows')
  })
})

test('a statement comes with the count of its rows, and a typed time with its zone', async () => {
  const open = await lake.peer('make', 'counted/db/t', 2)
  await browser.visit(link({ open, endpoint: lake.front.url, auth: 'keys', view: 'change' }), async page => {
    await enterKeys(page, lake.front.url)
    await press(page, 'Get the SQL')
    for (const where of ['id < 4', 'id % 2 = 0 AND id < 8']) {
      await preview(page, 'Delete rows', { Where: where })
      await says(page, 'needs an engine')
      await shows(dialog(page), /Delete 4 rows[^]*DELETE FROM iceberg\.db\.t WHERE/)
      await press(dialog(page), 'Close')
    }
    await preview(page, 'Roll back', { 'Target snapshot, ref or time (UTC)': '2999-01-01 09:30' })
    await shows(dialog(page), /The time is read as 2999-01-01 09:30:00 UTC/)
  })
})

test('a table that is made after the catalog was listed still withholds the orphan statement', async () => {
  await lake.peer('make', 'later/db/t', 2)
  await lake.peer('put', 'later/db/t/guest/0.parquet', 'x', 9)
  await onTable('later', { view: 'storage' }, async page => {
    const advice = card(page, 'Storage breakdown').locator('.statements')
    await shows(advice, /remove_orphan_files/)
    await goTo(page, 'Change')
    await turnOn(page)
    await apply(page, 'create-table', { name: 'db.guest', columns: 'id int', properties: 'write.data.path=s3://lake/later/db/t/guest' })
    await goTo(page, 'Storage')
    await shows(advice, /db\.guest writes its files/)
  })
})
