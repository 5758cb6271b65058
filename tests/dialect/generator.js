// Random queries whose rows are the same in any correct engine: joins of every kind, subqueries, groups, windows and set operations.
import { choose, expressions } from './expressions.js'
import { ALL, ALL_AGGREGATES, STANDARD, STANDARD_AGGREGATES } from './forms.js'
import { seeded } from './random.js'
import { STANDARD_TYPES, tables } from './tables.js'

const KEY_TYPES = ['int', 'int', 'int', 'long', 'text', 'text', 'decimal', 'double', 'boolean', 'date', 'timestamp']
const NO_SCOPE = { columns: [] }

/**
 * The `tables` for a seed, and `next()`, which gives one query after another as `{ sql, isOrdered }`. A table's name
 * stands in braces after a dollar sign. With `isStandard`, the queries have only standard SQL.
 */
export function generator(seed, { isStandard = false } = {}) {
  const random = seeded(seed)
  const { chance, pick, several } = random
  const all = tables(random, isStandard)
  const forms = isStandard ? STANDARD : ALL
  const aggregates = isStandard ? STANDARD_AGGREGATES : ALL_AGGREGATES
  const { expression, fill } = expressions(random, forms)
  let names = 0
  let subqueries = 0
  const fresh = prefix => `${prefix}${++names}`
  const ofType = (columns, type) => columns.filter(column => column.type === type)
  const direction = () => choose(random, '?(|| DESC| DESC| NULLS FIRST| DESC NULLS FIRST| ASC NULLS LAST)')

  /** A relation has its `sql`, its `columns`, and if its rows are known to differ, the columns of a `key`. */
  function baseTable() {
    const table = pick([...all, all[0], all[0], all[0], all[1], all[1], all[2]])
    const alias = fresh('t')
    const columns = table.columns.map(({ name, type }) => ({ name, type, sql: `${alias}.${name}` }))
    return { sql: `\${${table.name}} AS ${alias}`, columns, key: [columns[0].sql] }
  }

  function derived(types, depth, outer, columnNames = types.map(() => fresh('c'))) {
    const alias = fresh('t')
    const columns = types.map((type, place) => ({ name: columnNames[place], type, sql: `${alias}.${columnNames[place]}` }))
    return { sql: `(${query(types, depth - 1, outer).sql}) AS ${alias}(${columnNames.join(', ')})`, columns }
  }

  const someTypes = () => ['int', ...several(0, 2, () => pick(KEY_TYPES))]
  const source = depth => depth > 0 && chance(0.3) ? derived(someTypes(), depth, NO_SCOPE) : baseTable()

  /** A comparison of a column of each side, which is mostly an equality. */
  function link(left, right) {
    const type = [pick(KEY_TYPES), 'int'].find(type => ofType(left, type).length && ofType(right, type).length)
    const operator = pick(['=', '=', '=', '=', '=', '=', '<', '>=', '<>', 'IS NOT DISTINCT FROM'])
    return type ? `${pick(ofType(left, type)).sql} ${operator} ${pick(ofType(right, type)).sql}` : 'TRUE'
  }

  function join(left, depth) {
    const right = source(depth)
    const columns = [...left.columns, ...right.columns]
    const key = left.key && right.key && [...left.key, ...right.key]
    if (chance(0.1)) return { sql: `${left.sql} CROSS JOIN ${right.sql}`, columns, key }
    const more = chance(0.35) ? ` ${pick(['AND', 'AND', 'OR'])} ${expression('boolean', { columns }, 1)}` : ''
    return { sql: `${left.sql} ${pick(['', 'LEFT', 'LEFT', 'RIGHT', 'FULL'])} JOIN ${right.sql} ON ${link(left.columns, right.columns)}${more}`, columns, key }
  }

  function joinUsing(depth) {
    const types = several(1, 2, () => pick(KEY_TYPES))
    const keys = types.map(type => ({ type, sql: fresh('k') }))
    const sides = several(2, 3, () => derived([...types, 'int'], depth, NO_SCOPE, [...keys.map(key => key.sql), fresh('c')]))
    const joined = side => `${pick(['', 'LEFT', 'RIGHT', 'FULL'])} JOIN ${side.sql} USING (${keys.map(key => key.sql).join(', ')})`
    return { sql: [sides[0].sql, ...sides.slice(1).map(joined)].join(' '), columns: [...keys, ...sides.map(side => side.columns.at(-1))] }
  }

  function lateral(left, depth) {
    if (isStandard || chance(0.4)) {
      const right = derived(someTypes(), depth, left)
      return { sql: `${left.sql} ${chance(0.5) ? `CROSS JOIN LATERAL ${right.sql}` : `LEFT JOIN LATERAL ${right.sql} ON TRUE`}`, columns: [...left.columns, ...right.columns] }
    }
    const alias = fresh('u')
    const [arguments_, types] = pick([[['list'], ['int']], [['list', 'list'], ['int', 'int']], [['map'], ['text', 'int']]])
    const hasOrdinal = arguments_[0] === 'list' && chance(0.4)
    const columns = [...types, ...hasOrdinal ? ['long'] : []].map((type, place) => ({ type, sql: `${alias}.e${place}` }))
    const unnest = `UNNEST(${arguments_.map(type => expression(type, left, 1)).join(', ')})${hasOrdinal ? ' WITH ORDINALITY' : ''} AS ${alias}(${columns.map((_, place) => `e${place}`)})`
    return { sql: `${left.sql} ${chance(0.7) ? `CROSS JOIN ${unnest}` : `LEFT JOIN ${unnest} ON TRUE`}`, columns: [...left.columns, ...columns] }
  }

  function from(depth, isCorrelated) {
    if (depth > 0 && chance(0.07)) return joinUsing(depth)
    let relation = source(depth)
    for (let joins = isCorrelated ? pick([0, 0, 0, 1]) : pick([0, 0, 0, 1, 1, 2]); joins > 0; joins--) relation = join(relation, depth)
    if (!isCorrelated && chance(0.1)) return lateral(relation, depth)
    if (!chance(0.05)) return relation
    const other = baseTable()
    return { sql: `${relation.sql}, ${other.sql}`, columns: [...relation.columns, ...other.columns] }
  }

  function subquery(type, columns, depth) {
    const outer = chance(0.6) ? { columns } : NO_SCOPE
    if (type !== 'boolean') return aggregates[type] && `(${select([type], depth - 1, outer, { isTotal: true })})`
    if (chance(0.35)) return `(${pick(['', 'NOT '])}EXISTS (${query(['int'], depth - 1, outer).sql}))`
    const compared = pick(KEY_TYPES)
    // Trino alone finds a null unequal to one of two different values.
    const quantified = isStandard ? '?(=|<>|<|<=|>|>=) ?(ANY|ALL)' : '?(= ANY|<> ALL|?(<|<=|>|>=) ?(ANY|ALL))'
    const test = choose(random, chance(0.7) ? '?(IN|NOT IN)' : quantified)
    return `(${expression(compared, { columns }, 1)} ${test} (${query([compared], depth - 1, outer).sql}))`
  }

  /** A scope in which about this share of the expressions are subqueries. */
  const withSubqueries = (columns, depth, share) =>
    ({ columns, special: type => depth > 0 && chance(type === 'boolean' ? share : share / 4) && subqueries++ < 3 && subquery(type, columns, depth) })

  function aggregate(type, columns) {
    const filter = chance(0.15) ? ` FILTER (WHERE ${expression('boolean', { columns }, 1)})` : ''
    const call = aggregates[type] && fill(pick(aggregates[type]), type, { columns }, 2)
    // Trino 434 may count a constant once for each of its tasks.
    return call && (columns.some(column => call.includes(column.sql)) ? call : call.replace('(DISTINCT', '(')) + filter
  }

  function frame(units) {
    const bounds = ['UNBOUNDED PRECEDING', '2 PRECEDING', '1 PRECEDING', 'CURRENT ROW', '1 FOLLOWING', '3 FOLLOWING', 'UNBOUNDED FOLLOWING']
    const start = random.below(bounds.length - 1)
    return ` ${units} BETWEEN ${bounds[start]} AND ${pick(bounds.slice(Math.max(start, 1)))}`
  }

  /** A function that tells peers apart is used only where the order ends with a key. */
  function window(type, { columns, key }) {
    const value = type => expression(type, { columns }, 1)
    const partition = chance(0.6) ? `PARTITION BY ${several(1, 2, () => value(pick(KEY_TYPES))).join(', ')} ` : ''
    const call = () => aggregates[type] && fill(pick(aggregates[type].filter(form => !form.includes('DISTINCT') || form.startsWith('sum'))).replace('?(|DISTINCT) ', ''), type, { columns }, 1)
    if (key && chance(0.6)) {
      const order = `${partition}ORDER BY ${[value(pick(KEY_TYPES)), ...key].map(sql => sql + direction()).join(', ')}`
      const nulls = isStandard ? '' : pick(['', '', ' IGNORE NULLS'])
      return pick([
        () => type === 'long' && `${choose(random, '?(row_number()|ntile(2)|ntile(4))')} OVER (${order})`,
        () => `${pick(['lag', 'lead'])}(${value(type)}${pick(['', ', 2', `, 1, ${value(type)}`])})${nulls} OVER (${order})`,
        () => `${pick([`first_value(${value(type)})`, `last_value(${value(type)})`, `nth_value(${value(type)}, 2)`])}${nulls} OVER (${order}${chance(0.7) ? frame('ROWS') : ''})`,
        () => aggregates[type] && `${call()} OVER (${order}${frame('ROWS')})`,
      ])()
    }
    if (type === 'long' && chance(0.4)) return `${pick(['rank', 'dense_rank'])}() OVER (${partition}ORDER BY ${value(pick(KEY_TYPES))}${direction()})`
    const order = pick(['', `ORDER BY ${value(pick(KEY_TYPES))}${direction()}`, `ORDER BY ${value('int')}${direction()}${frame(pick(['RANGE', 'GROUPS']))}`])
    return aggregates[type] && `${call()} OVER (${partition}${order})`
  }

  /** The clause, and the scope of what follows it. */
  function groupBy(columns, isCorrelated) {
    const keyColumn = () => pick(columns.filter(column => KEY_TYPES.includes(column.type)))
    if (chance(isCorrelated ? 0.02 : 0.2)) {
      const keys = [...new Set(several(1, 3, keyColumn))].filter(key => key.type !== 'double')
      const listed = keys.map(key => key.sql).join(', ')
      if (keys.length) return { sql: pick([`ROLLUP (${listed})`, `CUBE (${listed})`, `GROUPING SETS ((${listed}), (${keys[0].sql}), ())`]), keys: [...keys, { type: 'long', sql: `CAST(grouping(${listed}) AS bigint)` }] }
    }
    const computed = ({ type, sql }) => ({ type, sql: `(CASE WHEN ${sql} IS NULL THEN ${expression(type, { columns }, 1)} ELSE ${sql} END)` })
    const keys = several(1, 2, () => chance(0.7) ? keyColumn() : computed(keyColumn()))
    return { sql: keys.map(key => key.sql).join(', '), keys }
  }

  function select(types, depth, outer, { isTotal = false } = {}) {
    const isCorrelated = outer.columns.length > 0
    const relation = from(depth, isCorrelated)
    const { columns } = relation
    const conditions = [
      ...isCorrelated ? several(1, chance(0.2) ? 2 : 1, () => link(columns, outer.columns)) : [],
      ...several(0, chance(0.3) ? 2 : 1, () => expression('boolean', withSubqueries(columns, depth, 0.3), 1 + random.below(2))),
    ]
    const where = conditions.length ? ` WHERE ${conditions.join(' AND ')}` : ''
    const isPlain = types.every(type => STANDARD_TYPES.includes(type))
    let scope = withSubqueries(columns, depth, 0.15)
    let rest = ''
    if (isTotal || (isPlain && chance(0.3))) {
      const groups = isTotal || chance(0.25) ? undefined : groupBy(columns, isCorrelated)
      scope = { columns: groups?.keys ?? [], special: type => chance(0.5) && aggregate(type, columns) }
      rest = (groups ? ` GROUP BY ${groups.sql}` : '') + (chance(isTotal ? 0.1 : 0.3) ? ` HAVING ${expression('boolean', scope, 1)}` : '')
      if (!groups) return `SELECT ${[aggregate(types[0], columns), ...types.slice(1).map(type => expression(type, scope, 1))].join(', ')} FROM ${relation.sql}${where}${rest}`
    } else if (!isCorrelated && chance(0.25)) {
      scope = { columns, special: type => STANDARD_TYPES.includes(type) && chance(0.5) && window(type, relation) }
    }
    const items = types.map(type => expression(type, scope, pick([0, 1, 1, 2, 3])))
    return `SELECT ${isPlain && chance(0.12) ? 'DISTINCT ' : ''}${items.join(', ')} FROM ${relation.sql}${where}${rest}`
  }

  /** Rows that tie in an order by every column are the same, so a limit does not depend on the engine. */
  function query(types, depth, outer) {
    const isPlain = types.every(type => STANDARD_TYPES.includes(type))
    let sql = select(types, depth, outer)
    if (isPlain && !outer.columns.length && chance(0.12)) {
      sql = `${sql} ${pick(['UNION', 'INTERSECT', 'EXCEPT'])}${pick(['', ' ALL'])} ${select(types, depth - 1, outer)}`
    }
    if (!isPlain || !chance(0.25)) return { sql, isOrdered: false }
    const limit = chance(0.6) ? `${chance(0.3) ? ' OFFSET 1' : ''} LIMIT ${pick([0, 1, 2, 5])}` : ''
    return { sql: `${sql} ORDER BY ${types.map((_, place) => place + 1 + direction()).join(', ')}${limit}`, isOrdered: true }
  }

  function next() {
    names = 0
    subqueries = 0
    const types = several(1, 3, () => chance(0.1) ? pick(Object.keys(forms)) : pick(KEY_TYPES))
    if (!chance(0.05)) return query(types, 2, NO_SCOPE)
    const shared = query(['int', 'text'], 1, NO_SCOPE).sql
    return { sql: `WITH w(k, s) AS (${shared}) SELECT x.k, y.s FROM w AS x ${pick(['', 'LEFT', 'FULL'])} JOIN w AS y ON x.k ${pick(['=', '<'])} y.k`, isOrdered: false }
  }

  return { tables: all, next }
}

/** The query's text, with each table under the name that `nameOf` gives it. */
export const withTables = (sql, nameOf) => sql.replace(/\$\{(\w+)\}/g, (_, name) => nameOf(name))
