// Node's own `before` runs even where a name pattern leaves a file no test, and its `after` then does not wait for it.
import * as node from 'node:test'

let started

/** Runs `start` once, ahead of the first test that runs. */
export const before = start => node.beforeEach(() => started ??= Promise.resolve().then(start))

/** Runs `stop` only if `start` was begun. */
export const after = stop => node.after(() => started && stop())

export const IS_RELEASE = Boolean(process.env.ICESONDE_RELEASE)

/** A test that is too slow for the gate. It stays beside the tests that share its servers, and only `./x test release` runs it. */
export function releaseTest(name, work) {
  node.test(name, { skip: !IS_RELEASE && 'only ./x test release runs it' }, work)
}
