// Random expressions of a given type, over the columns of a scope.
import { nullOf, VALUES } from './tables.js'

/** Replaces each `?(a|b)` by one of its choices. */
export function choose(random, form) {
  const start = form.indexOf('?(')
  if (start < 0) return form
  const choices = ['']
  let depth = 1
  let end = start + 2
  for (; ; end++) {
    depth += Number(form[end] === '(') - Number(form[end] === ')')
    if (depth === 0) break
    if (depth === 1 && form[end] === '|') choices.push('')
    else choices[choices.length - 1] += form[end]
  }
  return choose(random, form.slice(0, start) + random.pick(choices) + form.slice(end + 1))
}

/**
 * A scope has the `columns` that an expression may name, each with its `sql` and `type`. It may have `special(type)`,
 * which gives an aggregate, a window function or a subquery of that type, or nothing.
 */
export function expressions(random, forms) {
  function leaf(type, scope) {
    const columns = scope.columns.filter(column => column.type === type)
    if (columns.length && random.chance(0.75)) return random.pick(columns).sql
    return random.chance(0.1) ? nullOf(type) : `(${random.pick(VALUES[type])})`
  }

  function fill(form, type, scope, depth) {
    const chosen = choose(random, form)
    const parts = []
    const sql = chosen.replace(/<([a-z]+)>/g, (_, inner) => parts[parts.push(expression(inner === 'same' ? type : inner, scope, depth - 1)) - 1])
    // Trino 434 drops a null from the list of an IN that has a constant on its left.
    const isConstantInList = /^<\w+> +(NOT )?IN \(</.test(chosen) && !scope.columns.some(column => parts[0].includes(column.sql))
    return isConstantInList && parts.slice(1).some(part => part.includes('NULL')) ? 'TRUE' : sql
  }

  function expression(type, scope, depth) {
    const special = scope.special?.(type)
    if (special) return special
    if (depth <= 0 || (type !== 'boolean' && random.chance(0.35))) return leaf(type, scope)
    return `(${fill(random.pick(forms[type]), type, scope, depth)})`
  }

  return { expression, fill }
}
