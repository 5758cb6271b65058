// A table's life in the page's own forms, from JSON Lines to expiry.
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { apply } from './lake.js'
import { scratch } from './process.js'
import { becomes, card, drop, fillForm, goTo, rows, settled, shows } from './site.js'

export const dialog = page => page.getByRole('dialog', { name: 'Change' })

export async function preview(page, action, fields) {
  if (action) await page.getByRole('navigation', { name: 'Actions' }).getByRole('link', { name: action, exact: true }).click()
  await page.getByRole('form', { name: action ?? /./ }).getByRole('button', { name: 'Preview' }).waitFor()
  await fillForm(page, fields, 'Preview')
}

/** Of the preview that is coming. */
export async function commit(page, previewed, committed = /^/) {
  await shows(dialog(page), previewed)
  await dialog(page).getByRole('button', { name: 'Commit', exact: true }).click()
  await shows(dialog(page).locator('header .badge'), /^committed$/)
  await shows(dialog(page), committed)
}

async function close(page) {
  await dialog(page).getByRole('button', { name: 'Close' }).click()
  await settled(page)
}

export async function run(page, sql) {
  await page.getByLabel('SQL', { exact: true }).fill(sql)
  await page.getByLabel('SQL', { exact: true }).press('Control+Enter')
}

async function answers(page, sql, expected) {
  await run(page, sql)
  await becomes(async () => (await rows(card(page, 'Result'))).map(Object.values), expected)
}

const person = id => ({ id, name: `née "${id}"`, score: id * 3 })
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index)

/** On a catalog's page with writing on. After each step, `check` gets the rows that db.people must have, as text. */
export async function journey(page, check) {
  const folder = scratch()
  const file = (name, lines) => {
    writeFileSync(join(folder, name), lines.join('\n'))
    return join(folder, name)
  }
  let people = range(0, 100).map(person)
  const done = async () => {
    await close(page)
    await check(people.map(({ id, name, score }) => [id, name, score, id % 10].map(String)))
  }
  try {
    await apply(page, 'create-namespace', { name: 'db' })
    await page.getByRole('link', { name: 'Create a table from data' }).click()
    await page.getByLabel('Source file or folder').waitFor()
    await drop(page, file('people.jsonl', people.map(one => JSON.stringify(one))))
    await becomes(() => page.getByLabel('Source file or folder').inputValue(), 'local://files/people.jsonl')
    const properties = 'write.update.mode=merge-on-read'
    await preview(page, null, { 'Source file or folder': '', 'Source query': 'SELECT *, id % 10 AS part FROM people', Table: 'db.people', 'Partition by': 'part', Properties: properties })
    await commit(page, /Rows\s+100[^]*Partitions\s+10[^]*score\s+long[^]*part\s+long/i, /10 data files/)
    await done()

    await goTo(page, 'Change')
    await page.getByRole('link', { name: 'Append rows' }).click()
    await page.getByLabel('Choose a file').setInputFiles(file('more.jsonl', range(100, 150).map(id => JSON.stringify({ part: id % 10, ...person(id) }))))
    await becomes(() => page.getByLabel('Source file or folder').inputValue(), 'local://files/more.jsonl')
    await preview(page, null, {})
    await commit(page, /Append 50 rows/)
    people = range(0, 150).map(person)
    await done()

    await goTo(page, 'Query')
    await answers(page, 'SELECT count(*) FROM t', [['150']])
    await drop(page, file('bonus.csv', ['id,bonus', '7,100', '107,1000', '999,5']))
    await page.locator('.names').getByRole('link', { name: 'Tables' }).click()
    await page.getByRole('button', { name: /^bonus/ }).waitFor()
    await answers(page, 'SELECT id, score + bonus FROM t JOIN bonus USING (id) ORDER BY id', [['7', '121'], ['107', '1321']])

    await run(page, "UPDATE t SET score = t.score * 2 + 1, name = 'rich' WHERE id IN (SELECT id FROM bonus) OR id % 50 = 1")
    await commit(page, /Update 5 rows[^]*write mode is merge-on-read[^]*copy-on-write\s+4 files/, /4 position delete files/)
    people = people.map(one => [7, 107, 1, 51, 101].includes(one.id) ? { ...one, score: one.score * 2 + 1, name: 'rich' } : one)
    await done()

    await goTo(page, 'Compaction')
    await card(page, 'What Apache Amoro would compact').getByRole('link', { name: 'Run in Icesonde…' }).click()
    await preview(page, null, { 'Or list partitions, one per line': '' })
    await commit(page, /(Minor|Major|Full) compaction[^]*Data files\s+22\s+≈ 10/, /Data files\s+22\s+≈ 10\s+10[^]*Delete files\s+4\s+≈ 0\s+0[^]*150 rows were read back/)
    await done()

    await preview(page, 'Expire snapshots', { 'Max snapshot age': '0s' })
    await commit(page, /Snapshots to expire\s+3/i)
    await dialog(page).getByText('Delete these files from storage').click()
    await dialog(page).getByLabel('Table name').fill('db.people')
    await dialog(page).getByRole('button', { name: /^Delete \d+ files/ }).click()
    await shows(dialog(page).locator('header .badge'), /^deleted$/)
    await done()
  } finally {
    rmSync(folder, { recursive: true })
  }
}
