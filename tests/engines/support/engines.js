// Spark, Trino and the page on one ECS catalog, s3://lake/wh. Both engines call it `iceberg`, and a table is named as in `db.t`.
import assert from 'node:assert/strict'
import { answers } from '../../browser/support/cases.js'
import { diagnosed, statements } from '../../browser/support/diagnosis.js'
import { apply, catalogLink, enterKeys, is, propose, startLake, writing } from '../../browser/support/lake.js'
import { fixture } from '../../browser/support/process.js'
import { launch, link } from '../../browser/support/site.js'
import { keyOptions } from '../../browser/support/tables.js'
import { frontOf, runOnTrino } from '../../browser/support/trino.js'
import { startSpark } from './spark.js'
import { startTrino } from './trino.js'

/** Trino 434 refuses a later one. */
const TRINOS_LAST_FORMAT_VERSION = 2

export const folderOf = table => `wh/${table.replaceAll('.', '/')}`

/** Each reader prints numbers and times in its own way, so a value is read as the kind that `example` is. A time with no zone is in UTC. */
function textOf(value, example) {
  if (value === null) return null
  if (typeof example === 'number') return String(Number(value))
  if (value instanceof Date) return value.toISOString()
  if (example instanceof Date) return new Date(/(Z|UTC|[+-]\d\d:\d\d)$/.test(value) ? value : `${value}Z`).toISOString()
  return String(value)
}

/** Each engine's `{ sql, note }` in a part of the page. */
export async function adviceIn(area) {
  const advice = {}
  for (const engine of ['Spark', 'Trino']) {
    await area.locator('.statements').getByText(engine, { exact: true }).click()
    await area.locator('.statements [aria-current], .statements [aria-pressed=true]').getByText(engine).waitFor()
    const sql = await area.locator('.statements pre').count() ? await statements(area) : []
    advice[engine.toLowerCase()] = { sql, note: (await area.locator('.statements .hint').allInnerTexts()).join() }
  }
  return advice
}

async function inDialog(page) {
  const [dialog, mistake] = [page.getByRole('dialog'), page.locator('form .problem')]
  await dialog.getByRole('button', { name: 'Close' }).or(mistake).waitFor()
  if (await mistake.count()) return { mistake: await mistake.innerText() }
  const told = { title: await dialog.getByRole('heading').innerText(), text: await dialog.innerText() }
  return await dialog.locator('.statements').count() ? { ...told, ...await adviceIn(dialog) } : told
}

export async function startEngines() {
  const started = []
  const stop = async () => {
    for (const part of started.toReversed()) await (part.stop ?? part.close)()
  }
  const start = async starting => started[started.push(await starting) - 1]
  try {
    const browser = await start(launch())
    const lake = await start(startLake())
    fixture('objects.py', lake.minio.endpoint, 'bucket', 'warehouse')
    const spark = await start(startSpark(lake.minio.endpoint))
    const trino = await start(startTrino(lake.minio.endpoint))
    return { ...together(browser, lake, spark, trino), stop }
  } catch (error) {
    await stop()
    throw error
  }
}

function together(browser, lake, spark, trino) {
  const { endpoint } = lake.minio
  const pointerOf = table => `s3://lake/${folderOf(table)}.table`
  const registered = new Map()

  /** Trino has a metastore of its own, which takes on the table's pointer. */
  async function register(table) {
    const [namespace, name] = table.split('.')
    const location = await lake.location(folderOf(table))
    if (registered.get(table) === location) return
    const [folder, file] = location?.split('/metadata/') ?? []
    await trino.run(
      registered.get(table) ? `CALL iceberg.system.unregister_table('${namespace}', '${name}')` : `CREATE SCHEMA IF NOT EXISTS iceberg."${namespace}"`,
      ...location ? [`CALL iceberg.system.register_table('${namespace}', '${name}', '${folder}', '${file}')`] : [],
    )
    registered.set(table, location)
  }

  async function takeOnTrinosVersion(table) {
    const location = trino.location(...table.split('.'))
    if (registered.get(table) !== location) await lake.put(pointerOf(table), `iceberg_metadata_location=${location}`)
    registered.set(table, location)
  }

  /** The pointer then takes on Trino's version. */
  async function inTrino(table, ...statements) {
    await register(table)
    const rows = await trino.run(...statements)
    await takeOnTrinosVersion(table)
    return rows
  }

  /**
   * Presses Run on Trino in `area` of a page that shows the table, and gives the outcome.
   * The pointer takes on Trino's version before each statement, and so before the page reads the table again.
   */
  async function runFromPage(table, page, area) {
    await register(table)
    const front = await frontOf(trino.url, { beforeStatement: () => takeOnTrinosVersion(table) })
    try {
      return await runOnTrino(page, area, { address: front.url })
    } finally {
      front.close()
    }
  }

  const inCatalog = work => writing(browser, endpoint, 'wh', work)

  return {
    lake,
    spark,
    trino,
    register,
    inTrino,
    runFromPage,
    inCatalog,

    /** Runs the statements of `{ spark, trino }` in that engine. */
    runIn: (engine, table, given) => engine === 'spark' ? spark.run(...given.spark.sql) : inTrino(table, ...given.trino.sql),

    /** What the page reads, as text and sorted. */
    async rowsOf(page, table, sql = 'SELECT * FROM t') {
      const [{ rows, error }] = await answers(page, pointerOf(table), [sql], keyOptions(endpoint))
      return rows?.map(row => JSON.stringify(row)).sort() ?? assert.fail(error)
    },

    /** What the page says of a change to a table that is opened by its metadata file, with each engine's `{ sql, note }`. */
    async handedOff(table, action, values, catalog = 'iceberg', read = inDialog) {
      const options = Object.fromEntries(Object.entries({ action, ...values }).map(([name, value]) => [`set.${name}`, value]))
      const place = { 'open': await lake.location(folderOf(table)), endpoint, 'auth': 'keys', 'view': 'change', 'sql-catalog': catalog, 'sql-table': table }
      return browser.visit(link({ ...place, ...options }), async page => {
        await enterKeys(page, endpoint)
        await page.getByRole('button', { name: 'Get the SQL' }).click()
        await page.getByRole('button', { name: 'Preview' }).click()
        return read(page)
      })
    },

    /** The same for a table of the catalog or, with none, a new one, where the page may read only one byte. */
    pastTheLimit: (table, action, values) => inCatalog(async page => {
      const { text } = is(await propose(page, action, { ...values, limit: '1' }, table), 'refused')
      const of = engine => ({ sql: [...text.matchAll(new RegExp(`^${engine}: (.*?);$`, 'gms'))].map(([, sql]) => sql) })
      return { text, spark: of('Spark'), trino: of('Trino') }
    }),

    /** Has the page commit each `[action, values]` to the table in turn. */
    commit: (table, ...changes) => inCatalog(async page => {
      for (const [action, values] of changes) await apply(page, action, values, table)
    }),

    /** Runs `work(page)` in a Diagnose view of the table. `parameters` are those of its URL. */
    inView: (table, parameters, work) => browser.visit(catalogLink(endpoint, 'wh', { open: pointerOf(table), ...parameters }), async page => {
      await enterKeys(page, endpoint)
      await diagnosed(page)
      return work(page)
    }),

    /**
     * Holds Spark, the page, and Trino if it knows the format version, to `rows`: with no filter, and under each of `filters`.
     * A row is an object by column. Its values are compared as numbers, as times if they are Dates, and else as text.
     * A filter is SQL, with a function that says the same of a row.
     */
    async allRead(table, rows, filters = {}) {
      const columns = Object.keys(rows[0] ?? {})
      const examples = columns.map(column => rows.find(row => row[column] !== null)?.[column])
      const asText = rows => rows.map(row => JSON.stringify(row.map((value, place) => textOf(value, examples[place])))).sort()
      const conditions = [['', () => true], ...Object.entries(filters).map(([sql, keeps]) => [` WHERE ${sql}`, keeps])]
      const queries = name => conditions.map(([where]) => `SELECT ${columns.join(', ') || '*'} FROM ${name}${where}`)
      const inTurn = async run => {
        const all = []
        for (const sql of queries(`iceberg.${table}`)) all.push(await run(sql))
        return all
      }
      const ours = await browser.visit('', page => answers(page, pointerOf(table), queries('t'), keyOptions(endpoint)))
      const found = { Icesonde: ours.map(answer => answer.rows ?? assert.fail(answer.error)), Spark: await inTurn(spark.run) }
      if ((await lake.metadata(folderOf(table)))['format-version'] <= TRINOS_LAST_FORMAT_VERSION) found.Trino = await register(table).then(() => inTurn(trino.run))
      for (const [reader, results] of Object.entries(found)) {
        for (const [place, [where, keeps]] of conditions.entries()) {
          const expected = rows.filter(keeps).map(row => columns.map(column => row[column]))
          assert.deepEqual({ reader, where, rows: asText(results[place]) }, { reader, where, rows: asText(expected) })
        }
      }
    },
  }
}
