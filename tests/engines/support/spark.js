// Real Spark with Iceberg's runtime, as another user of the ECS catalog s3://lake/wh.
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { KEYS, scratch, startScript } from '../../browser/support/process.js'

export async function startSpark(endpoint) {
  const folder = scratch()
  const env = {
    JAVA_HOME: join(process.env.ICESONDE_ENGINES, 'lib/jvm'),
    PYTHONPATH: join(process.env.ICESONDE_SPARK, 'python'),
    SPARK_HOME: join(process.env.ICESONDE_SPARK, 'python/pyspark'),
    SPARK_LOCAL_IP: '127.0.0.1',
    TZ: 'UTC',
  }
  const { call, child } = startScript(join(import.meta.dirname, '../spark/driver.py'), [endpoint, KEYS.id, KEYS.secret], { cwd: folder, env })
  const exited = once(child, 'exit')
  return {
    icebergVersion: await call('iceberg_version'),
    /** Runs the statements in turn, and gives the last one's rows. */
    run: (...statements) => call('run', ...statements),
    /** Commits equality deletes. Each of `rows` has the columns of `key`, and those that the spec is partitioned by. */
    deleteByKey: (table, key, rows, specId = null) => call('delete_by_key', table, key, rows, specId),
    deleteByPosition: (table, dataFile, position) => call('delete_by_position', table, dataFile, position),
    /** An append of no file. */
    commitWithSummary: (table, summary) => call('commit_with_summary', table, summary),
    /** Writes a compaction's files, and gives a function that commits them. */
    beginCompaction: table => call('begin_compaction', table).then(() => () => call('finish_compaction', table)),
    async stop() {
      child.stdin.end()
      await exited
      rmSync(folder, { recursive: true, maxRetries: 10 })
    },
  }
}
