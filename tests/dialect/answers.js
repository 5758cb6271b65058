// Another engine's answer in the page's own words, and whether the page's answer is the same.
// A value is null, a number if it is a real or a double, an array or an object if it is nested, and else text.

/** Libraries for mathematics may differ in their last digits. */
const TOLERANCE = 1e-12
const REAL_TOLERANCE = 1e-7

/** Reads JSON with each number as its text, so that no digit of a long is lost. */
export const parseExactly = text => JSON.parse(text, (_, value, { source }) => typeof value === 'number' ? source : value)

/** The page writes 0, 3, 6 or 9 digits of a second. */
const clock = text => text.replace(/\.(\d+)/, (_, digits) => `.${digits.padEnd(9, '0')}`.replace(/(000)+$/, '').replace(/\.$/, ''))

/** As in `-05:00`, for a time of that zone. Trino does not say it, so a case in an hour that comes twice must ask for the instant. */
function offsetOf(local, zone) {
  if (zone === 'UTC') return '+00:00'
  if (/^[+-]/.test(zone)) return zone
  const at = instant => new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' }).format(instant).replace(/.*GMT/, '') || '+00:00'
  return at(new Date(local.replace(' ', 'T') + at(new Date(`${local.replace(' ', 'T')}Z`))))
}

/** `type` is a type signature of Trino's client protocol. */
export function fromTrino(value, type) {
  if (value === null) return null
  const inner = type.arguments.map(argument => argument.value?.typeSignature ?? argument.value)
  switch (type.rawType) {
    case 'real': return { real: Number(value) }
    case 'double': return Number(value)
    case 'varbinary': return `0x${Buffer.from(value, 'base64').toString('hex')}`
    case 'time': case 'timestamp': return clock(value)
    case 'timestamp with time zone': {
      const [day, time, zone] = value.split(' ')
      return clock(`${day} ${time}`) + offsetOf(`${day} ${time}`, zone)
    }
    case 'array': return value.map(element => fromTrino(element, inner[0]))
    case 'row': return value.map((field, place) => fromTrino(field, inner[place]))
    case 'map': return Object.fromEntries(Object.entries(value).map(([key, own]) => [key, fromTrino(own, inner[1])]))
    default: return String(value)
  }
}

const number = text => Number(String(text).replace(/inf$/, 'Infinity'))
const isNear = (one, other, tolerance) => one === other || Object.is(one, other) || Math.abs(one - other) <= tolerance * Math.min(Math.abs(one), Math.abs(other))

/** `ours` is a cell's text, or a part of a nested value. A row's fields are compared by their places. */
function isSame(wanted, ours, isPart = false) {
  if (wanted === null || ours === null) return wanted === ours
  if (typeof wanted === 'string') return wanted === String(ours)
  if (typeof wanted === 'number') return isNear(wanted, number(ours), TOLERANCE)
  if (typeof wanted.real === 'number') return isNear(wanted.real, number(ours), REAL_TOLERANCE)
  if (!isPart && !/^[[{]/.test(ours)) return false
  const parts = isPart ? ours : parseExactly(ours)
  const pairs = Array.isArray(wanted) ? Object.values(parts) : parts
  return Object.keys(wanted).length === Object.keys(parts).length && Object.entries(wanted).every(([key, own]) => key in pairs && isSame(own, pairs[key], true))
}

/** Unless they are ordered, the rows may come in any order. */
export function areSameRows(wanted, ours, isOrdered) {
  const left = [...ours]
  const isSameRow = (row, other) => row.length === other.length && row.every((value, place) => isSame(value, other[place]))
  return wanted.length === ours.length && wanted.every(row => {
    const place = isOrdered ? (isSameRow(row, left[0]) ? 0 : -1) : left.findIndex(other => isSameRow(row, other))
    return place >= 0 && left.splice(place, 1)
  })
}

/** A worker that dies, or a message with DataFusion's insides, is no clear refusal. */
export const isClearRefusal = message => !/worker stopped|panicked|unreachable|DataFusion error|Utf8|Int64|#\d|Field \{|Internal/.test(message)

/** As JSON, but with NaN and the infinities as JavaScript writes them. */
export const show = value => JSON.stringify(value, (_, own) => typeof own === 'number' && !Number.isFinite(own) ? `<${own}>` : own).replace(/"<(-?Infinity|NaN)>"/g, '$1')

/** The inverse of `show`. */
export const read = text => JSON.parse(text.replace(/"(?:[^"\\]|\\.)*"|-?Infinity|NaN/g, word => word.startsWith('"') ? word : `"<${word}>"`),
  (_, own) => /^<(-?Infinity|NaN)>$/.test(own) && typeof own === 'string' ? Number(own.slice(1, -1)) : own)

/**
 * Holds the page to another engine on generated queries. Both functions take a batch of them, and give `{ rows }` or
 * `{ error }` for each. A query that the other engine fails on is left out, and another takes its place. So is one whose
 * rows it counts as we do, though it gives another number of them.
 */
export async function compare(next, count, theirs, ours) {
  const BATCH = 100
  const found = { wrong: [], refused: [], leftOut: 0 }
  const countOf = async sql => Number((await theirs([`SELECT count(*) FROM (${sql}) AS counted`]))[0].rows?.[0][0])
  for (let done = 0; done < count;) {
    const batch = Array.from({ length: Math.min(BATCH, count - done) }, next)
    const wanted = await theirs(batch.map(({ sql }) => sql))
    const answered = batch.map((query, place) => ({ ...query, rows: wanted[place].rows })).filter(query => query.rows)
    found.leftOut += batch.length - answered.length
    if (found.leftOut > count) throw new Error(`the other engine fails on most queries, as with: ${wanted.find(one => one.error).error}`)
    for (const [place, { rows, error }] of (await ours(answered.map(({ sql }) => sql))).entries()) {
      const query = answered[place]
      if (rows && rows.length !== query.rows.length && await countOf(query.sql) === rows.length) {
        found.leftOut++
        continue
      }
      done++
      if (error && isClearRefusal(error)) found.refused.push(`${query.sql}\n  ${error}`)
      else if (error || !areSameRows(query.rows, rows, query.isOrdered)) found.wrong.push(`${query.sql}\n  gave   ${error ?? show(rows)}\n  wanted ${show(query.rows)}`)
    }
  }
  return found
}
