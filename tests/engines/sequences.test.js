// The page and Spark take turns at random on one table, and after each step every reader must find the model's rows.
// ICESONDE_SEED chooses other sequences.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { after, before } from '../browser/support/hooks.js'
import { is, propose, step } from '../browser/support/lake.js'
import { startEngines } from './support/engines.js'

const SEED = Number(process.env.ICESONDE_SEED ?? 1)

let engines, spark
before(async () => {
  engines = await startEngines()
  spark = engines.spark
  await engines.lake.put('wh/db.namespace', '')
})
after(() => engines?.stop())

/** Each gives a value as SQL that all three readers take. */
const COLUMNS = {
  n: { type: 'int', values: [-11, 0, 9, 10], sql: String },
  s: { type: 'string', values: ['', 'a b/é', 'a b=', '日本語'], sql: value => `'${value}'` },
  d: { type: 'date', values: ['1969-12-31', '2026-02-28', '2026-03-01'], sql: value => `DATE '${value}'` },
  ts: {
    type: 'timestamptz',
    values: ['1969-12-31T23:59:59Z', '2026-02-28T20:00:00Z', '2026-03-01T00:00:00Z'].map(text => new Date(text)),
    sql: value => `TIMESTAMP '${value.toISOString().replace('T', ' ').replace('Z', '+00:00')}'`,
  },
  m: { type: 'decimal(9, 2)', values: [-10.65, 0.5, 12], sql: value => value.toFixed(2) },
  x: { type: 'double', values: [-1.5, 2.25], sql: value => `${value}E0` },
  b: { type: 'boolean', values: [false, true], sql: String },
  u: { type: 'uuid', values: ['1b4e28ba-2fa1-41d2-883f-0016d3cca427', 'f47ac10b-58cc-4372-a567-0e02b2c3d479'], sql: value => `'${value}'` },
}

/** Between them they have every transform, on each kind of column that it takes. Leaving a field out makes it void in version 1. */
const SPECS = [
  'n, truncate(2, s), year(d), bucket(2, u)',
  's, bucket(3, n), hour(ts), truncate(100, m)',
  'd, month(ts), bucket(2, s), b, truncate(10, n)',
  'ts, m, month(d), x, bucket(2, id)',
  'u, day(ts), bucket(2, m), bucket(2, d)',
]

function generator(seed) {
  let state = seed
  const below = count => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor(state / 2 ** 32 * count)
  }
  const shuffled = all => all.map(one => [below(1000), one]).sort(([a], [b]) => a - b).map(([, one]) => one)
  return { below, shuffled, pick: all => all[below(all.length)] }
}

const isSame = (a, b) => a?.valueOf() === b?.valueOf()

function steps(table, version, { below, pick }) {
  const model = { rows: [] }
  let nextId = 0
  const row = id => ({ id, ...Object.fromEntries(Object.entries(COLUMNS).map(([name, { values }]) => [name, below(6) ? pick(values) : null])) })
  const fresh = () => Array.from({ length: 4 }, () => row(nextId++))
  const someIds = () => [...new Set([below(nextId), below(nextId)])]
  const tuples = rows => rows.map(one => `(${one.id}, ${Object.entries(COLUMNS).map(([name, { sql }]) => one[name] === null ? 'NULL' : sql(one[name]))})`).join()
  const upserted = rows => [...model.rows.filter(old => !rows.some(one => one.id === old.id)), ...rows]
  const mode = () => version > 1 ? pick(['copy-on-write', 'merge-on-read']) : 'copy-on-write'

  /** As SQL, and as a function of a row. */
  function filter(name = pick(Object.keys(COLUMNS).filter(name => name !== 'u'))) {
    const value = pick(COLUMNS[name].values)
    const sql = COLUMNS[name].sql(value)
    return pick([
      [`${name} = ${sql}`, one => isSame(one[name], value)],
      name === 'b' ? ['b IS NULL', one => one.b === null] : [`${name} > ${sql}`, one => one[name] !== null && one[name] > value],
    ])
  }

  /** With nothing to do, it commits nothing. */
  const inPage = (action, values) => engines.inCatalog(async page => {
    const preview = await propose(page, action, values, table)
    if (preview.state === 'listed') return
    is(preview, 'previewed')
    is(await step(page, 'commit'), 'committed')
    if (action === 'expire-snapshots') is(await step(page, 'deleteFiles', table), 'deleted')
  })
  async function fromFile(action, rows, values) {
    await engines.lake.put('in/rows.jsonl', rows.map(one => JSON.stringify(one)).join('\n'))
    await inPage(action, { source: 's3://lake/in/rows.jsonl', ...values })
    return upserted(rows)
  }
  const inSpark = (verb, sql) => spark.run(`ALTER TABLE iceberg.${table} SET TBLPROPERTIES ('write.${verb}.mode' = '${mode()}')`, sql)

  const all = {
    'append': () => fromFile('append', fresh()),
    'upsert': () => fromFile('upsert', [...someIds().map(row), row(nextId++)], { key: 'id', mode: mode() }),
    'delete': async () => {
      const [where, matches] = filter()
      await inPage('delete', { where: `${where} AND id % 2 = 0`, mode: mode() })
      return model.rows.filter(one => !matches(one) || one.id % 2)
    },
    'update': async () => {
      const [[where, matches], name] = [filter(), pick(Object.keys(COLUMNS))]
      const value = pick(COLUMNS[name].values)
      await inPage('update', { where, set: `${name} = ${COLUMNS[name].sql(value)}`, mode: mode() })
      return model.rows.map(one => matches(one) ? { ...one, [name]: value } : one)
    },
    'optimize': () => inPage('optimize', pick([{}, { kind: 'full' }, { kind: 'sort', by: 's desc' }, { kind: 'z-order', by: 'n, id' }])),
    'rewrite-manifests': () => inPage('rewrite-manifests', {}).then(() => inPage('drop-dangling-deletes', {})),
    'expire': () => inPage('expire-snapshots', { age: '0s' }),
    'delete and roll back': async () => {
      const to = (await engines.lake.metadata(`wh/${table.replace('.', '/')}`))['current-snapshot-id']
      await inPage('delete', { where: `id < ${below(nextId)}`, mode: mode() })
      await inPage('roll-back', { to })
    },
    'Spark appends': async () => {
      const rows = fresh()
      await spark.run(`INSERT INTO iceberg.${table} VALUES ${tuples(rows)}`)
      return upserted(rows)
    },
    'Spark deletes': async () => {
      const gone = someIds()
      await inSpark('delete', `DELETE FROM iceberg.${table} WHERE id IN (${gone})`)
      return model.rows.filter(one => !gone.includes(one.id))
    },
    'Spark merges': async () => {
      const rows = [...someIds().map(row), row(nextId++)]
      const source = `(SELECT * FROM VALUES ${tuples(rows)} AS v (id, ${Object.keys(COLUMNS)}))`
      await inSpark('merge', `MERGE INTO iceberg.${table} t USING ${source} new ON t.id = new.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *`)
      return upserted(rows)
    },
    'Spark compacts': async () => {
      await spark.run(`CALL iceberg.system.rewrite_data_files(table => '${table}', options => map('rewrite-all', 'true'))`)
    },
    // The first spec has no field, so its deletes reach every partition.
    'Java deletes by key': async () => {
      const gone = version > 1 ? someIds() : []
      if (gone.length) await spark.deleteByKey(table, ['id'], gone.map(id => ({ id })), 0)
      return model.rows.filter(one => !gone.includes(one.id))
    },
  }
  return { model, filter, all, repartition: fields => inPage('set-partitioning', { fields, writers: 'stopped' }) }
}

for (const version of [1, 2, 3]) {
  test(`in version ${version}, with the seed ${SEED}`, async () => {
    const [table, random, taken] = [`db.random_${version}`, generator(SEED * 3 + version), []]
    const { model, filter, all, repartition } = steps(table, version, random)
    const columns = `id long, ${Object.entries(COLUMNS).map(([name, { type }]) => `${name} ${type}`)}`
    await engines.commit(undefined, ['create-table', { 'name': table, columns, 'format-version': String(version) }])

    // Every step comes at least once, and each spec gets rows from both writers.
    const others = random.shuffled([...Object.keys(all), 'optimize', 'delete'])
    try {
      for (const spec of random.shuffled(SPECS)) {
        taken.push(spec)
        await repartition(spec)
        for (const name of [random.pick(['append', 'Spark appends']), ...others.splice(0, 3)]) {
          taken.push(name)
          model.rows = await all[name]() ?? model.rows
          const partitioned = Object.keys(COLUMNS).filter(column => column !== 'u' && new RegExp(`\\b${column}\\b`).test(spec))
          await engines.allRead(table, model.rows, Object.fromEntries([filter(random.pick(partitioned)), filter()]))
        }
      }
    } catch (error) {
      error.message = `After ${taken.join('; ')}:\n${error.message}`
      throw error
    }
    assert.deepEqual(others, [])
  })
}
