// Node's own `before` runs even where a name pattern leaves a file no test, and its `after` then does not wait for it.
import * as node from 'node:test'

let started

/** Runs `start` once, ahead of the first test that runs. */
export const before = start => node.beforeEach(() => started ??= Promise.resolve().then(start))

/** Runs `stop` only if `start` was begun. */
export const after = stop => node.after(() => started && stop())
