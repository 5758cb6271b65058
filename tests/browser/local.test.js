// Picked and dropped files.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { test } from 'node:test'
import { after, before } from './support/hooks.js'
import { becomes, DEMO, drop, figures, goTo, heading, launch, link, rows, shows } from './support/site.js'

let browser
before(async () => { browser = await launch() })
after(() => browser.close())

const rowCount = page => async () => (await figures(page.locator('.tiles')))['Live rows']
const customers = `${DEMO}/sales/customers`

test('a picked folder opens down to its footers, and again after a reload', () => browser.visit('', async page => {
  await page.getByLabel('Choose a folder').setInputFiles(customers)
  await becomes(rowCount(page), '2,000')
  await goTo(page, 'Files')
  await page.locator('.file-name').first().click()
  await becomes(async () => (await figures(page.locator('.file'))).Rows, '500')

  await page.reload()
  await shows(page.getByRole('alert'), /Drop or choose the file or folder again/)
  await page.getByLabel('Choose a folder').setInputFiles(customers)
  await becomes(async () => (await figures(page.locator('.file'))).Rows, '500')
}))

test('a dropped warehouse offers each of its tables', () => browser.visit('', async page => {
  await drop(page, DEMO)
  await becomes(rowCount(page), '4,250')
  await shows(page.locator('.status-bar'), /Files are read from this copy, not from s3:\/\/demo\/logs\/clicks/)
  assert.deepEqual(await page.locator('.sibling').allInnerTexts(), ['clicks', 'customers', 'orders'])
  await page.getByRole('link', { name: 'customers' }).click()
  await becomes(rowCount(page), '2,000')
}))

test('a lone file opens as what it is', () => browser.visit('', async page => {
  await page.getByLabel('Choose a file').setInputFiles({ name: 'notes.md', mimeType: 'text/plain', buffer: Buffer.from('some text') })
  await shows(page.getByRole('alert'), /neither table metadata nor a Parquet file[^]*notes\.md/)

  await drop(page, `${customers}/data/${readdirSync(`${customers}/data`)[0]}`)
  await shows(page.locator('main'), /interests\.list\.element/)

  await drop(page, `${customers}/metadata/${readdirSync(`${customers}/metadata`).findLast(name => name.endsWith('.json'))}`)
  await shows(page.getByRole('alert'), /not among those that you dropped[^]*snap-/)
  await becomes(async () => (await figures(page.locator('.tiles')))['Rows, before deletes'], '≈ 2,000')
}))

test('dropped files join the open table in a query, and open by themselves elsewhere', async context => {
  const folder = mkdtempSync(`${tmpdir()}/icesonde-drop-`)
  context.after(() => rmSync(folder, { recursive: true }))
  writeFileSync(`${folder}/Top 2026.csv`, '\ufeffBest customers\r\n\r\nCustomer_ID;Score\r\n1;0,5\r\n2;1,25\r\n')
  for (const day of ['01', '02']) {
    mkdirSync(`${folder}/visits/day=2026-03-${day}`, { recursive: true })
    writeFileSync(`${folder}/visits/day=2026-03-${day}/0.jsonl`, `{"customer_id": ${Number(day)}}\n`)
  }
  await browser.visit(link({ open: 'demo://sales/customers', view: 'query' }), async page => {
    const editor = page.getByLabel('SQL', { exact: true })
    await editor.fill('SELECT score, day FROM t JOIN top_2026 USING (customer_id) JOIN visits USING (customer_id) ORDER BY 1')
    await drop(page, `${folder}/Top 2026.csv`)
    await drop(page, `${folder}/visits`)
    await shows(page.locator('.names'), /visits[^]*top_2026/)
    await editor.press('Control+Enter')
    await becomes(() => rows(page), [{ Score: '0.50', day: '2026-03-01' }, { Score: '1.25', day: '2026-03-02' }])
    await shows(page.locator('main'), /Line 1 of Top 2026.csv is above the header/)

    await goTo(page, 'Overview')
    await editor.waitFor({ state: 'detached' })
    await drop(page, `${folder}/visits`)
    await becomes(() => rows(page), [{ customer_id: '1', day: '2026-03-01' }, { customer_id: '2', day: '2026-03-02' }])
  })
})

test('a dropped file with a table’s name is named in full, and takes CSV settings', async context => {
  const folder = mkdtempSync(`${tmpdir()}/icesonde-drop-`)
  context.after(() => rmSync(folder, { recursive: true }))
  for (const name of ['orders', 'customers']) writeFileSync(`${folder}/${name}.csv`, '1;007\n2;8\n')
  await browser.visit(link({ open: 'demo://sales/orders', view: 'query' }), async page => {
    const editor = page.getByLabel('SQL', { exact: true })
    const run = sql => editor.fill(sql).then(() => editor.press('Control+Enter'))
    await editor.waitFor()
    await drop(page, `${folder}/orders.csv`)
    await drop(page, `${folder}/customers.csv`)
    await shows(page.locator('.names'), /'customers\.csv'[^]*'orders\.csv'/)
    await run('SELECT * FROM t JOIN orders ON true')
    await shows(page.getByRole('alert'), /Write t for the open table, or 'orders\.csv' for/)
    await run('SELECT * FROM customers')
    await shows(page.getByRole('alert'), /Write sales\.customers for .*, or 'customers\.csv' for/)
    await run("SELECT * FROM 'orders.csv'")
    await shows(page.getByRole('alert'), /line 1 looks like a row of values/)
    await run("SELECT * FROM read_csv('orders.csv', header => false, types => 'id bigint, zip varchar')")
    await becomes(() => rows(page), [{ id: '1', zip: '007' }, { id: '2', zip: '8' }])

    writeFileSync(`${folder}/orders.csv`, '3;9\n')
    await drop(page, `${folder}/orders.csv`)
    await shows(page.locator('main'), /ran before a file was replaced/)
  })
})

test('a file’s durations sort by their length, and many notes are folded', async context => {
  const folder = mkdtempSync(`${tmpdir()}/icesonde-drop-`)
  context.after(() => rmSync(folder, { recursive: true }))
  writeFileSync(`${folder}/gaps.csv`, 'a,b,c,d,e\n1,1,1,1,1\nNA,NA,NA,NA,NA\n')
  const script = 'import sys, pyarrow as pa, pyarrow.parquet as pq; pq.write_table(pa.table({"gap": pa.array([864000, 172800, 5], pa.duration("s"))}), sys.argv[1])'
  execFileSync('python', ['-c', script, `${folder}/spans.parquet`])
  await browser.visit('', async page => {
    await page.addInitScript(() => addEventListener('hashchange', event => window.hidesUrlChanges && event.stopImmediatePropagation()))
    await page.reload()
    await page.locator('.shell').waitFor()
    await drop(page, `${folder}/spans.parquet`)
    await goTo(page, 'Preview')
    await heading(page, 'gap').click()
    await becomes(async () => (await rows(page)).map(row => row.gap), ['00:00:05', '2 days', '10 days'])

    // A busy browser delivers the drop before it reports the link's new URL.
    await page.evaluate(() => { window.hidesUrlChanges = true })
    await goTo(page, 'Query')
    await drop(page, `${folder}/gaps.csv`)
    await page.getByLabel('SQL', { exact: true }).fill('SELECT * FROM gaps')
    await page.getByLabel('SQL', { exact: true }).press('Control+Enter')
    await page.getByText('3 more notes').waitFor()
    assert.equal(await page.locator('.notice:visible').count(), 2)
    await page.getByText('3 more notes').click()
    assert.equal(await page.locator('.notice:visible').count(), 5)
  })
})
