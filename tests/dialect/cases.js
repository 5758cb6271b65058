// The files in cases/. A line has an expression or a query, then ` => `, and then its answer: a value, a query's rows,
// `error` if the other engine fails too, or `refused` if only the page does. Either word may have a pattern after it.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { areSameRows, isClearRefusal, read, show } from './answers.js'

const FOLDER = join(import.meta.dirname, 'cases')
/** The answers in these are not Trino's. */
const NOT_TRINOS = ['differences', 'extensions', 'spark']

export const FILES = readdirSync(FOLDER).map(name => name.replace(/\.txt$/, ''))
export const TRINOS_FILES = FILES.filter(name => !NOT_TRINOS.includes(name))

export function caseOf(line) {
  const split = line.lastIndexOf(' => ')
  const [text, answer] = split < 0 ? [line, ''] : [line.slice(0, split), line.slice(split + 4)]
  const isQuery = /^(SELECT|WITH|VALUES|SHOW|DESCRIBE|FROM) /.test(text)
  const [, failure, pattern] = answer.match(/^(error|refused) ?(.*)/) ?? []
  const value = failure || !answer ? undefined : read(answer)
  return { text, isQuery, sql: isQuery ? text : `SELECT ${text}`, failure, pattern, rows: isQuery || value === undefined ? value : [[value]] }
}

export const casesIn = name => readFileSync(join(FOLDER, `${name}.txt`), 'utf8').split('\n').filter(line => line && !line.startsWith('--')).map(caseOf)

/** What is wrong with each of the page's answers that is wrong. Rows must be in order if the query ends with ORDER BY. */
export const faults = (cases, answers) => cases.flatMap(({ sql, rows, failure, pattern }, place) => {
  const { rows: given, error } = answers[place]
  const isRight = failure ? error && isClearRefusal(error) && new RegExp(pattern).test(error) : given && areSameRows(rows, given, isOrdered(sql))
  return isRight ? [] : [`${sql}\n  gave   ${error ?? show(given)}\n  wanted ${failure ? `a refusal ${pattern}` : show(rows)}`]
})

export function isOrdered(sql) {
  let outermost = sql
  while (/\([^()]*\)/.test(outermost)) outermost = outermost.replace(/\([^()]*\)/g, '')
  return outermost.includes('ORDER BY')
}
