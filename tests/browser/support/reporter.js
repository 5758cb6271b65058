// Node's `spec` report. A run fails if it has run no test, where Node would count each file as a test that passed.
import { Readable } from 'node:stream'
import { spec } from 'node:test/reporters'

export default async function* report(events) {
  let hasRun = false
  async function* watched() {
    for await (const event of events) {
      const { type, data } = event
      hasRun ||= type === 'test:fail' || type === 'test:pass' && !data.skip && !data.name.endsWith('.test.js')
      yield event
    }
  }
  yield* Readable.from(watched()).pipe(new spec())
  if (!hasRun) {
    process.exitCode = 1
    yield 'No test was run: the name pattern matches none, or only those of ./x test release.\n'
  }
}
