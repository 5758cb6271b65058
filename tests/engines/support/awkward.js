// A table whose names and values each engine quotes in its own way, with times near midnight in UTC.
import { apply } from '../../browser/support/lake.js'
import { folderOf } from './engines.js'

const COLUMNS = 'id long not null, status string, "full name" string, "order" int, "it\'s" string, ts timestamptz, wall timestamp, day date, '
  + 'price double, ratio float, amount decimal(9, 2), flag boolean, geo struct<city: string>'

const NAMES = ['id', 'status', 'full name', 'order', "it's", 'ts', 'wall', 'day', 'price', 'ratio', 'amount', 'flag', 'geo']
const FILES = [
  [
    [1, 'paid', "O'Brien", 1, 'a\\b', '2026-02-28T12:00:00Z', '2026-02-28 12:00:00', '2026-02-28', 1.5, 0.1, 10.25, true, { city: 'Oslo' }],
    [2, 'paid', 'Lee', 2, '50%', '2026-02-28T20:00:00Z', '2026-02-28 20:00:00', '2026-02-28', 'NaN', 0.5, -3.1, false, { city: 'Łódź' }],
    [3, 'void', 'Kim', 3, '$' + '{x}', '2026-03-01T03:00:00Z', '2026-03-01 03:00:00', '2026-03-01', '-0.0', 2, 99.99, true, { city: null }],
  ],
  [
    [4, 'new', ' pad ', 2_000_000_000, '"q"', '2026-03-02T00:00:00Z', '2026-03-02 00:00:00', '2026-03-02', 7.25, 0.25, 0, false, { city: 'Rome' }],
    [5, 'status', 'OBrien', -7, '50x', '2999-01-01T00:00:00Z', '2999-01-01 00:00:00', '2999-01-01', -2, 1, 1.05, true, { city: 'Oslo' }],
  ],
  [[6, null, null, null, null, null, null, null, null, null, null, null, { city: null }]],
]

/** Three commits. Gives a function that puts the table back as it is then. */
export async function makeAwkward({ lake }, page, table, more = {}) {
  await lake.put(`wh/${table.split('.')[0]}.namespace`, '')
  await apply(page, 'create-table', { name: table, columns: COLUMNS, ...more })
  for (const rows of FILES) {
    await lake.put('in/awkward.jsonl', rows.map(row => JSON.stringify(Object.fromEntries(NAMES.map((name, place) => [name, row[place]])))).join('\n'))
    await apply(page, 'append', { source: 's3://lake/in/awkward.jsonl' }, table)
  }
  return lake.keep(folderOf(table))
}
