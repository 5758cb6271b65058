// Each statement that changes rows does in its engine what the page's own commit does. Both engines are in India's zone.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { after, before } from '../browser/support/hooks.js'
import { apply } from '../browser/support/lake.js'
import { becomes, card, rows } from '../browser/support/site.js'
import { makeAwkward } from './support/awkward.js'
import { folderOf, startEngines } from './support/engines.js'

const TABLE = 'group.order-2'
const BOTH = ['spark', 'trino']

let engines, restore
before(async () => {
  engines = await startEngines()
  // With no metrics, Iceberg decides on whole files by their partitions alone.
  const more = { partitioning: 'status', properties: 'write.metadata.metrics.column.status=none' }
  restore = await engines.inCatalog(page => makeAwkward(engines, page, TABLE, more))
  await engines.spark.run("CREATE TABLE iceberg.group.select USING iceberg AS SELECT * FROM VALUES (1L, 'x'), (4L, 'it\\'s'), (9L, NULL) AS v (id, `from`)")
})
after(() => engines?.stop())

const enginesOf = given => BOTH.filter(engine => given[engine].sql.length > 0)

/** Gives the rows that go, and those that come. */
function agree(given, action, values, expectedEngines = BOTH) {
  assert.deepEqual(enginesOf(given), expectedEngines, JSON.stringify(given))
  return engines.inCatalog(async page => {
    const old = await engines.rowsOf(page, TABLE)
    try {
      await apply(page, action, values, TABLE)
      const ours = await engines.rowsOf(page, TABLE)
      for (const engine of expectedEngines) {
        await restore()
        await engines.runIn(engine, TABLE, given)
        assert.deepEqual({ sql: given[engine].sql, rows: await engines.rowsOf(page, TABLE) }, { sql: given[engine].sql, rows: ours })
      }
      const ids = (rows, others) => rows.filter(row => !others.includes(row)).map(row => Number(JSON.parse(row)[0]))
      return { gone: ids(old, ours), come: ids(ours, old) }
    } finally {
      await restore()
    }
  })
}

const DELETES = [
  [`"status" <> 'paid'`, [3, 4, 5]],
  [`"full name" <> 'O''Brien' AND status < 'q'`, [2, 4]],
  ["ts < '2026-03-01'", [1, 2]],
  ["wall >= TIMESTAMP '2026-02-28 20:00:00' AND day BETWEEN '2026-02-28' AND DATE '2026-03-01'", [2, 3]],
  [`"it's" IN ('a\\b', '$` + `{x}', '"q"')`, [1, 3, 4]],
  [`"it's" LIKE '50!%' ESCAPE '!' OR "it's" LIKE '_\\b'`, [1, 2]],
  ["status NOT IN ('paid', 'new') OR status NOT LIKE '%e%' AND NOT flag", [2, 3, 5]],
  ['price > 5', [2, 4]],
  ['price >= 0 AND NOT (price > 1)', [3]],
  ['ratio = 0.1 OR amount < -3.099', [1, 2]],
  ["geo.city = 'Oslo' AND \"order\" % 2 = -1", [5]],
  ['CAST("order" AS bigint) * 2 > 3000000000 OR "order" / 2 = 1', [2, 3, 4]],
  ["CAST(ts AS DATE) = '2026-02-28' AND extract(hour FROM ts) = 20", [2]],
  ["ts > now() - INTERVAL '1 day' OR day > current_date", [5]],
  [`length(trim("full name")) = 3 AND substr("full name", 1, 1) || 'x' <> 'Kx'`, [2, 4]],
  ["status IS DISTINCT FROM 'paid' AND flag IS NOT TRUE", [4, 6]],
  ['id IN (SELECT max(id) FROM t GROUP BY status HAVING count(*) > 1)', [2]],
  ['EXISTS (SELECT 1 FROM t AS later WHERE later.day = t.day AND later.id > t.id)', [1]],
]

for (const [where, ids] of DELETES) {
  test(`DELETE WHERE ${where}`, async () => {
    const given = await engines.handedOff(TABLE, 'delete', { where })
    assert.match(given.title ?? given.mistake, new RegExp(`^Delete ${ids.length} rows?$`), given.text)
    assert.deepEqual(await agree(given, 'delete', { where }), { gone: ids, come: [] })
  })
}

const UPDATES = [
  [`"full name" = 'D''Arcy\\', ts = '2026-05-01 00:30', wall = '2026-05-01 00:30', ratio = 0.1, "it's" = NULL`, `"status" = 'paid'`, [1, 2], BOTH],
  ['"order" = "order" + 1, amount = round(amount * 1.1, 2), price = price * 2 + 0.5, flag = id > 3', 'id IN (1, 4, 5)', [1, 4, 5], BOTH],
  [`status = CASE WHEN flag THEN 'a' ELSE coalesce("it's", 'b') END, ts = wall, day = CAST(ts AS DATE)`, 'id <> 1', [2, 3, 4, 5, 6], BOTH],
  ['status = upper(status)', "lower(\"full name\") = 'kim'", [3], ['trino']],
]

for (const [set, where, ids, expectedEngines] of UPDATES) {
  test(`UPDATE SET ${set}`, async () => {
    const given = await engines.handedOff(TABLE, 'update', { set, where })
    assert.match(given.title ?? given.mistake, new RegExp(`^Update ${ids.length} rows?$`), given.text)
    assert.deepEqual(await agree(given, 'update', { set, where }, expectedEngines), { gone: ids, come: ids })
  })
}

test('a statement names another table of the catalog as its engine does', async () => {
  await engines.register('group.select')
  const values = { where: `id NOT IN (SELECT id FROM "group"."select" WHERE "from" <> 'x') AND id > 2` }
  assert.deepEqual((await agree(await engines.pastTheLimit(TABLE, 'delete', values), 'delete', values)).gone, [3, 5, 6])
})

test('what an engine would read in another way gets no statement, and the reason', async () => {
  const cases = [
    ['delete', { where: "status ILIKE 'P%'" }, /ILIKE.* is not known to mean the same/],
    ['update', { set: 'amount = amount * 2.0', where: 'id = 1' }, /would round .* for the column amount/],
    ['append', { query: 'SELECT id FROM t LIMIT 1' }, /LIMIT may keep other rows/],
  ]
  for (const [action, values, reason] of cases) {
    const given = await engines.handedOff(TABLE, action, values)
    assert.deepEqual(enginesOf(given), [])
    for (const engine of BOTH) assert.match(given[engine].note, reason)
  }
})

const QUERIES = [
  { into: 'id, "full name", ts, amount', query: "VALUES (7, 'O''Neil', '2026-03-01 00:00', 1.5), (8, NULL, '2026-03-01 10:00+09:00', -2)" },
  { query: `WITH paid AS (SELECT * FROM t WHERE "status" = 'paid') SELECT a.id + 10 AS id, a.wall AS ts, b."full name" FROM paid a LEFT JOIN t b ON b.id = a.id + 4` },
  { into: '*', query: 'SELECT * FROM t WHERE id = 1 UNION ALL SELECT * FROM t WHERE id = 2' },
]

for (const values of QUERIES) {
  test(`INSERT ${values.query}`, async () => {
    const given = await engines.handedOff(TABLE, 'append', values)
    assert.equal(given.title ?? given.mistake, 'Append 2 rows')
    await agree(given, 'append', values)
  })
}

const REPLACING = `SELECT id + 3 AS id, status, "full name", "order", "it's", ts, wall, day, price, ratio, amount, flag, geo FROM t`

test('MERGE replaces and adds as an upsert does, and fails on a key that two new rows have', async () => {
  const values = { key: 'id', query: `${REPLACING} WHERE id IN (1, 5)` }
  assert.deepEqual(await agree(await engines.handedOff(TABLE, 'upsert', values), 'upsert', values), { gone: [4], come: [4, 8] })

  const twice = await engines.pastTheLimit(TABLE, 'upsert', { key: 'id', query: `${REPLACING} WHERE id = 5 UNION ALL ${REPLACING} WHERE id = 5` })
  for (const engine of BOTH) await assert.rejects(engines.runIn(engine, TABLE, twice), /two of the rows have it/)
})

const CSV = 'id;full name;status;ts;order\n7;00501;"";2026-03-01 00:00;NA\n8;"a ""b"";\nc";NA;2026-03-01T10:00:00+09:00; 12 \n9;;;;\n'

test('Spark reads a CSV file as the page does, and fails on a value that it would change', async () => {
  const values = { source: 's3://lake/wh/_in/rows.csv' }
  await engines.lake.put(values.source, CSV)
  const given = await engines.pastTheLimit(TABLE, 'append', values)
  await agree(given, 'append', values, ['spark'])

  await engines.lake.put(values.source, CSV.replaceAll('\n', '\r\n'))
  await agree(await engines.pastTheLimit(TABLE, 'append', values), 'append', values, ['spark'])
  for (const unsure of [`${CSV};;;;\n`, CSV.replace('NA\n', 'NA\r\n')]) {
    await engines.lake.put(values.source, unsure)
    await assert.rejects(engines.runIn('spark', TABLE, given), /only empty cells, or another line end/)
  }
  await engines.lake.put(values.source, CSV.replace(' 12 ', '12.5'))
  await assert.rejects(engines.runIn('spark', TABLE, given), /The column order of type int does not take 12\.5/)
})

/** The rows, the columns and the layout of a new table, which is then removed. */
async function taken(page, table) {
  const { schemas, 'partition-specs': specs, 'format-version': version } = await engines.lake.metadata(folderOf(table))
  const found = {
    rows: await engines.rowsOf(page, table),
    columns: schemas.at(-1).fields.map(({ name, type, required }) => [name, type.replaceAll?.(' ', '') ?? type.type, required]),
    spec: specs.at(-1).fields.map(field => [field['source-id'], field.transform]),
    version,
  }
  await Promise.all((await engines.lake.keys(folderOf(table))).map(engines.lake.remove))
  return found
}

async function createsAlike(action, values, expectedEngines) {
  const given = await engines.pastTheLimit(undefined, action, values)
  assert.deepEqual(enginesOf(given), expectedEngines, given.text)
  await engines.register(TABLE)
  await engines.inCatalog(async page => {
    await apply(page, action, values)
    const ours = await taken(page, values.name)
    assert.ok(ours.rows.length > 0)
    for (const engine of expectedEngines) {
      await engines.runIn(engine, values.name, given)
      assert.deepEqual({ engine, ...await taken(page, values.name) }, { engine, ...ours })
    }
  })
}

test('a table is created from a query with the types, the partitioning and the version that were asked for', () => createsAlike('import-table', {
  'name': 'group.from-query',
  'query': `SELECT id, "full name", wall, amount, 'it''s' AS "limit" FROM "group"."order-2" WHERE "status" <> 'void'`,
  'columns': 'id int not null, wall timestamptz',
  'partitioning': 'day(wall), truncate(2, "full name")',
  'format-version': '1',
  'location': 's3://lake/wh/group/from-query',
}, BOTH))

test('a table is created from a CSV file, from a Hive folder\'s rows, and over that folder', async () => {
  await engines.lake.put('wh/_in/new.csv', 'zip,at,price\n00501,2026-03-01 00:30:00,1.50\n,,NA\n')
  await createsAlike('import-table', { name: 'group.from-csv', source: 's3://lake/wh/_in/new.csv', columns: 'at timestamptz, price decimal(5, 2)' }, ['spark'])

  await engines.spark.run(...['007', 'a b'].map((zip, id) =>
    `INSERT OVERWRITE DIRECTORY 's3://lake/wh/_in/hive/zip=${zip}' USING parquet SELECT ${id} AS id, 'x' AS \`order\``))
  await createsAlike('import-table', { name: 'group.from-folder', source: 's3://lake/wh/_in/hive' }, ['spark'])
  await createsAlike('adopt-folder', { name: 'group.adopted', source: 's3://lake/wh/_in/hive' }, ['spark'])
})

test("a query's text for each engine keeps the page's zone and its order of nulls", async () => {
  await engines.lake.put('wh/db.namespace', '')
  await engines.commit(undefined, ['import-table', { name: 'db.asked', query: 'SELECT id, "full name", ts FROM "group"."order-2"' }])
  const sql = `SELECT id FROM t WHERE ts IS NULL OR ts < TIMESTAMP '2026-03-01 00:00:00' AND "full name" <> 'O''Brien' ORDER BY "full name"`
  const given = await engines.inCatalog(async page => {
    await page.evaluate(more => { window.location.hash = new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(window.location.hash.slice(1))), ...more }) },
      { open: 's3://lake/wh/db/asked.table', view: 'query' })
    await page.getByLabel('SQL', { exact: true }).fill(sql)
    await page.getByLabel('SQL', { exact: true }).press('Control+Enter')
    await becomes(() => rows(page), [{ id: '2' }, { id: '6' }])
    await page.getByText('For Spark or Trino').click()
    const of = async engine => (await card(page, `For ${engine}`).locator('pre').innerText()).replace('db.asked', 'iceberg.db.asked').split(';\n')
    return { spark: await of('Spark'), trino: await of('Trino') }
  })
  await engines.register('db.asked')
  for (const engine of BOTH) assert.deepEqual((await engines[engine].run(...given[engine])).flat(), [2, 6], given[engine].join())
})
