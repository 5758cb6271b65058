// Tables that Spark wrote are damaged and mended. Spark and Trino must then read the rows that the preview promised.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { report } from '../browser/support/diagnosis.js'
import { after, before } from '../browser/support/hooks.js'
import { is, propose, step } from '../browser/support/lake.js'
import { adviceIn, folderOf, startEngines } from './support/engines.js'

let engines, spark, lake
before(async () => {
  engines = await startEngines()
  ;({ spark, lake } = engines)
  await lake.put('wh/db.namespace', '')
})
after(() => engines?.stop())

const ALL = [0, 1, 2, 3, 4, 5, 6, 7, 8]
const without = (...gone) => ALL.filter(id => !gone.includes(id))
const damaging = async (table, name, ...rest) => lake.peer('damaging', name, await lake.location(folderOf(table)), ...rest)
const entry = async (table, day, content = 0) => (await damaging(table, 'files')).find(file => file.partition === String(day) && file.content === content)
const deleteRows = (table, ids) => spark.run(`DELETE FROM iceberg.${table} WHERE id IN (${ids})`)
const bytesOf = async path => Buffer.from(await (await lake.request(path)).arrayBuffer())

/** Three commits of three ids, each in a partition of its own: day 0 has the ids 0 to 2. */
async function make(name, version = 2) {
  const table = `db.${name}`
  const properties = `'format-version' = '${version}'${version > 1 ? ", 'write.delete.mode' = 'merge-on-read'" : ''}`
  await spark.run(
    `CREATE TABLE iceberg.${table} (id int, day int) USING iceberg PARTITIONED BY (day) TBLPROPERTIES (${properties})`,
    ...[0, 1, 2].map(day => `INSERT INTO iceberg.${table} SELECT int(id), ${day} FROM range(${3 * day}, ${3 * day + 3})`),
  )
  return table
}

/** Both engines answer count(*) and a filter from the manifests, so those are checked too. */
async function allRead(table, ids) {
  await engines.allRead(table, ids.map(id => ({ id })), { 'id > 3': row => row.id > 3 })
  const counting = `SELECT count(*) FROM iceberg.${table}`
  assert.deepEqual(await spark.run(counting), [[ids.length]])
  if ((await lake.metadata(folderOf(table)))['format-version'] < 3) assert.deepEqual(await engines.inTrino(table, counting), [[ids.length]])
}

const findings = table => engines.inView(table, { view: 'health' }, async page => (await report(page)).findings)
const adviceFor = (table, id) => engines.inView(table, { view: 'health' }, page => adviceIn(page.locator(`[data-finding=${id}]`)))

/** Only old snapshots may still lack a file. */
async function isMended(table, ids) {
  await allRead(table, ids)
  const left = (await findings(table)).map(({ id, harm }) => `${id} ${harm}`)
  assert.deepEqual(left.filter(finding => /broken$|dangling/.test(finding)), [])
}

async function mend(table, action, ids, pattern) {
  await engines.inCatalog(async page => {
    const { text } = is(await propose(page, action, {}, table), 'previewed', pattern)
    assert.equal(/^Rows after: (\d+) \(counted/m.exec(text)?.[1], String(ids.length), text)
    is(await step(page, 'commit', table), 'committed')
  })
  await isMended(table, ids)
}

for (const version of [1, 2, 3]) {
  test(`version ${version}: a missing file, a duplicate, a cut manifest and a wrong size are mended in one commit`, async () => {
    const table = await make(`all_${version}`, version)
    await spark.run(`INSERT INTO iceberg.${table} VALUES (9, 3), (10, 3)`)
    const [missing, twice, unlisted, resized] = await damaging(table, 'files')
    await damaging(table, 'edit_entry', resized.path, { file_size_in_bytes: resized.size - 7, record_count: 5 })
    await damaging(table, 'add_again', [twice.path])
    await lake.remove(missing.path)
    await lake.put(unlisted.manifest, (await bytesOf(unlisted.manifest)).subarray(0, -20))
    await mend(table, 'repair', [3, 4, 5, 9, 10], /Rows lost: 6 [^]*Duplicate rows removed: 3 /)

    await spark.run(`INSERT INTO iceberg.${table} VALUES (11, 3)`, `CALL iceberg.system.rewrite_manifests('${table}')`)
    await allRead(table, [3, 4, 5, 9, 10, 11])
  })
}

for (const version of [2, 3]) {
  test(`version ${version}: a missing file takes its deletes with it, and a duplicate revives no row`, async () => {
    const table = await make(`deletes_${version}`, version)
    await deleteRows(table, [1, 4, 7])
    const lineage = () => spark.run(`SELECT DISTINCT id, _row_id, _last_updated_sequence_number FROM iceberg.${table} WHERE id IN (3, 5, 6, 8) ORDER BY id`)
    const before = version === 3 && await lineage()
    const [missing, twice, deletes] = [await entry(table, 0), await entry(table, 1), await entry(table, 2, 1)]
    await damaging(table, 'add_again', [twice.path])
    await damaging(table, 'edit_entry', deletes.path, { file_size_in_bytes: deletes.size + 7 })
    await lake.remove(missing.path)
    await mend(table, 'repair', [3, 5, 6, 8], /Rows lost: 2 [^]*Duplicate rows removed: 3 /)
    if (version === 3) assert.deepEqual(await lineage(), before)
  })
}

test("Trino's expiry deletes no file that a repair has listed once instead of twice", async () => {
  const table = await make('expired')
  await damaging(table, 'add_again', [(await entry(table, 1)).path])
  await mend(table, 'repair', ALL, /Duplicate rows removed: 3 /)
  await spark.run(`INSERT INTO iceberg.${table} VALUES (9, 3)`)
  await engines.inTrino(table, `ALTER TABLE iceberg.${table} EXECUTE expire_snapshots(retention_threshold => '0s')`)
  await allRead(table, [...ALL, 9])
})

test('under equality deletes, the lost rows are a bound and a repeated upsert loses no key', async () => {
  const table = await make('upserted')
  await spark.deleteByKey(table, ['id'], [{ id: 1, day: 0 }])
  await spark.deleteByKey(table, ['id'], [{ id: 4, day: 1 }])
  await spark.run(`INSERT INTO iceberg.${table} VALUES (4, 1)`)
  const files = await damaging(table, 'files')
  await damaging(table, 'add_again', [files.at(-1).path, (await entry(table, 1, 2)).path])
  await lake.remove(files[0].path)
  await mend(table, 'repair', without(0, 1, 2), /Rows lost: at most 3 [^]*Rows visible again: 1 /)
})

test('a replaced file is read as it is now, under a filter too', async () => {
  const table = await make('replaced')
  await spark.run(`INSERT INTO iceberg.${table} VALUES (-5, 1)`)
  const files = await damaging(table, 'files')
  await lake.put(files.at(-1).path, await bytesOf(files[1].path))
  await mend(table, 'repair', [...ALL, 3, 4, 5], /may have been replaced/)
})

test('rows that a wrong count in the list hid are read again, and the summary is counted afresh', async () => {
  const table = await make('miscounted')
  const [first, second] = await damaging(table, 'files')
  await damaging(table, 'edit_list', first.manifest, { added_files_count: 0 })
  await damaging(table, 'edit_list', second.manifest, { manifest_length: 100 })
  await damaging(table, 'edit_summary', { 'total-records': '90' })
  await mend(table, 'repair', ALL, /Rows lost: 0\n/)
})

test('a missing delete file, delete manifest or manifest list is mended only by a rollback', async () => {
  const lost = {
    file: async table => (await entry(table, 1, 1)).path,
    manifest: async table => (await entry(table, 1, 1)).manifest,
    list: async table => (await lake.metadata(folderOf(table))).snapshots.at(-1)['manifest-list'],
  }
  for (const [name, pathIn] of Object.entries(lost)) {
    const table = await make(`no_${name}`)
    await deleteRows(table, [1])
    await deleteRows(table, [4])
    await lake.remove(await pathIn(table))
    is(await engines.inCatalog(page => propose(page, 'repair', {}, table)), 'refused', /only a rollback/)
    await mend(table, 'roll-back-to-whole', without(1), /Commits undone: 1 /)
  }
})

for (const engine of ['spark', 'trino']) {
  test(`${engine}: the statement of each finding of damage clears it`, async () => {
    const damages = {
      'missing-files': [without(6, 7, 8), file => lake.remove(file.path)],
      'unreadable-manifests': [without(6, 7, 8), file => lake.remove(file.manifest)],
      'duplicate-paths': [ALL, (file, table) => damaging(table, 'add_again', [file.path])],
      'wrong-counts': [without(6, 7, 8), (file, table) => damaging(table, 'edit_entry', file.path, { file_size_in_bytes: 99 })],
    }
    for (const [id, [ids, damage]] of Object.entries(damages)) {
      const table = await make(`${id.replace('-', '_')}_${engine}`)
      await damage(await entry(table, 2), table)
      await engines.runIn(engine, table, await adviceFor(table, id))
      await isMended(table, ids)

      if (!(await findings(table)).length) continue
      const advice = await adviceFor(table, 'broken-history')
      if (engine === 'spark' && id === 'unreadable-manifests') {
        assert.match(advice.spark.note, /expire_snapshots fails/)
        await assert.rejects(spark.run(`CALL iceberg.system.expire_snapshots('${table}', TIMESTAMP '2100-01-01 00:00:00')`), /NotFoundException/)
      } else {
        await engines.runIn(engine, table, advice)
        assert.deepEqual(await findings(table), [])
        await allRead(table, ids)
      }
    }
  })

  test(`${engine}: the rewrite of a file with a wrong row count or bound clears the finding`, async () => {
    const damages = { 'wrong-counts': ['edit_entry', { record_count: 30 }], 'bad-bounds': ['lower_upper_bounds'] }
    for (const [id, [name, ...changes]] of Object.entries(damages)) {
      const table = await make(`rewritten_${id.replace('-', '_')}_${engine}`)
      await damaging(table, name, (await entry(table, 2)).path, ...changes)
      await engines.runIn(engine, table, await adviceFor(table, id))
      await isMended(table, ALL)
    }
  })

  test(`${engine}: where the page cannot commit, a missing partition is deleted, and anything else rolled back`, async () => {
    const table = await make(`handed_off_${engine}`)
    await lake.remove((await entry(table, 1)).path)
    const deletion = await engines.handedOff(table, 'repair', {})
    assert.match(deletion[engine].sql.join(), /^DELETE FROM/)
    await engines.runIn(engine, table, deletion)
    await isMended(table, without(3, 4, 5))

    await spark.run(`INSERT INTO iceberg.${table} VALUES (9, 2)`)
    await lake.remove((await damaging(table, 'files')).at(-1).path)
    await engines.runIn(engine, table, await engines.handedOff(table, 'repair', {}))
    await isMended(table, without(3, 4, 5))
  })
}

test("Run on Trino deletes a missing partition as predicted, but not once its file is restored", async () => {
  const table = await make('restored')
  const { path } = await entry(table, 1)
  const bytes = await bytesOf(path)
  const runAfter = async change => {
    await lake.remove(path)
    return engines.handedOff(table, 'repair', {}, 'iceberg', async page => {
      const preview = page.getByRole('dialog')
      await preview.locator('.statements').getByText('Trino', { exact: true }).click()
      await change()
      return engines.runFromPage(table, page, preview)
    })
  }
  assert.match((await runAfter(() => lake.put(path, bytes))).text, /a file that was missing exists again.*No statement was run/is)
  await allRead(table, ALL)

  assert.match((await runAfter(() => {})).text, /Trino ran the statement/)
  await isMended(table, without(3, 4, 5))
})

test('a missing partition of a date or of a day of timestamps is deleted without its file', async () => {
  for (const engine of ['spark', 'trino']) {
    for (const [type, partitioning] of [['date', 'at'], ['timestamp', 'days(at)']]) {
      const table = `db.${type}_${engine}`
      const rows = [1, 2, 3].map(id => `(${id}, CAST('2026-03-0${id} 12:00:00' AS ${type}))`)
      await spark.run(`CREATE TABLE iceberg.${table} (id int, at ${type}) USING iceberg PARTITIONED BY (${partitioning})`, `INSERT INTO iceberg.${table} VALUES ${rows}`)
      await lake.remove((await damaging(table, 'files'))[1].path)
      await engines.runIn(engine, table, await engines.handedOff(table, 'repair', {}))
      assert.deepEqual(await spark.run(`SELECT id FROM iceberg.${table} ORDER BY id`), [[1], [3]])
    }
  }
})
