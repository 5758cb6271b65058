// The small tables that generated queries read. Each has nulls, repeats and edge values, and no NaN, whose order differs on purpose.

const TYPES = {
  int: 'integer',
  long: 'bigint',
  double: 'double',
  decimal: 'decimal(9,2)',
  text: 'varchar',
  boolean: 'boolean',
  date: 'date',
  timestamp: 'timestamp(6)',
  instant: 'timestamp(6) with time zone',
  list: 'array(integer)',
  map: 'map(varchar, integer)',
  struct: 'row(x integer, y varchar)',
}

/** The values of each type that rows and constants are drawn from. Sums of these doubles are exact in any order. */
export const VALUES = {
  int: ['0', '1', '1', '2', '2', '3', '5', '-1', '-7', '100'],
  long: ['0', '1', '2', '3', '-2', '4294967296', '-9007199254740993'].map(number => `CAST(${number} AS bigint)`),
  double: ['0e0', '-0e0', '0.5e0', '1e0', '1.5e0', '2.5e0', '-2.5e0', '2e0', '1024.25e0'],
  decimal: ['0.00', '1.00', '1.25', '1.35', '2.50', '-2.50', '0.05', '99.99', '-0.01'],
  text: ["''", "'a'", "'a'", "'A'", "'ab'", "' ab '", "'b,c'", "'a_b'", "'50%'", "'é😀'", "'12'", "'05'", "'-1.5'", "'a\\b'"],
  boolean: ['TRUE', 'FALSE'],
  date: ['2026-01-31', '2026-02-28', '2024-02-29', '2026-12-27', '2027-01-01', '1969-12-31', '1970-01-01'].map(day => `DATE '${day}'`),
  timestamp: ['2026-01-31 00:00:00', '2026-01-31 23:59:59.999999', '2024-02-29 12:30:45.5005', '1969-12-31 23:59:59.123456', '2027-01-01 00:00:00']
    .map(time => `CAST('${time}' AS timestamp(6))`),
  instant: ['2026-03-08 06:59:59.5', '2026-03-08 07:00:00', '2026-11-01 05:30:00', '2026-11-01 06:30:00', '2026-01-31 00:00:00']
    .map(time => `CAST('${time} UTC' AS timestamp(6) with time zone)`),
  list: ['CAST(ARRAY[] AS array(integer))', 'ARRAY[1]', 'ARRAY[1, 2, 2]', 'ARRAY[3, NULL, 1]', 'ARRAY[5, 0]'],
  map: ["CAST(MAP() AS map(varchar, integer))", "MAP(ARRAY['a'], ARRAY[1])", "MAP(ARRAY['a', 'ab'], ARRAY[NULL, 2])"],
  struct: ["ROW(1, 'a')", "ROW(2, NULL)", "ROW(NULL, 'ab')"].map(row => `CAST(${row} AS ${TYPES.struct})`),
}

/** Standard SQL has these types, and DuckDB gives them Trino's meaning. */
export const STANDARD_TYPES = ['int', 'long', 'double', 'decimal', 'text', 'boolean', 'date', 'timestamp']

const COLUMNS = {
  k: 'int', n: 'int', big: 'long', f: 'double', price: 'decimal', s: 'text', flag: 'boolean', d: 'date', ts: 'timestamp',
  tz: 'instant', ids: 'list', tags: 'map', home: 'struct',
}
const SIZES = { a: 9, b: 6, c: 4, one: 1, empty: 0 }

export const nullOf = type => `CAST(NULL AS ${TYPES[type]})`

/** Each table's `name`, its `columns`, and a `query` that gives its rows. The column `id` is unique, and never null. */
export function tables(random, isStandard) {
  const columns = Object.entries(COLUMNS).map(([name, type]) => ({ name, type })).filter(({ type }) => !isStandard || STANDARD_TYPES.includes(type))
  const cell = ({ type }) => random.chance(0.2) ? nullOf(type) : `CAST(${random.pick(VALUES[type])} AS ${TYPES[type]})`
  return Object.entries(SIZES).map(([name, size]) => {
    const rows = Array.from({ length: Math.max(size, 1) }, (_, place) => `(${[place + 1, ...columns.map(cell)].join(', ')})`)
    const query = `SELECT * FROM (VALUES ${rows.join(', ')}) AS v(id, ${columns.map(column => column.name).join(', ')}) WHERE id <= ${size}`
    return { name, columns: [{ name: 'id', type: 'int' }, ...columns], query }
  })
}
