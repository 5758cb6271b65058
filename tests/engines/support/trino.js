// Real Trino on loopback, with a file metastore in MinIO's bucket `warehouse`.
import assert from 'node:assert/strict'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { freePort, KEYS, start } from '../../browser/support/process.js'
import { eventually } from '../../browser/support/site.js'

const HOME = process.env.ICESONDE_ENGINES
export const CATALOG = 'lake'

function configure(folder, port, endpoint) {
  const files = {
    'node.properties': ['node.environment=test', 'node.internal-address=127.0.0.1', 'node.bind-ip=127.0.0.1'],
    'config.properties': [`http-server.http.port=${port}`, `discovery.uri=http://127.0.0.1:${port}`, `plugin.dir=${folder}/plugin`],
    'jvm.config': ['-Xmx2G', '-XX:TieredStopAtLevel=1', '-Djdk.attach.allowAttachSelf=true'],
    [`catalog/${CATALOG}.properties`]: [
      'connector.name=iceberg',
      'iceberg.catalog.type=TESTING_FILE_METASTORE',
      'hive.metastore.catalog.dir=s3://warehouse/trino',
      'iceberg.expire_snapshots.min-retention=0s',
      'iceberg.register-table-procedure.enabled=true',
      'fs.hadoop.enabled=false',
      'fs.native-s3.enabled=true',
      `s3.endpoint=${endpoint}`,
      's3.region=us-east-1',
      's3.path-style-access=true',
      `s3.aws-access-key=${KEYS.id}`,
      `s3.aws-secret-key=${KEYS.secret}`,
    ],
  }
  for (const name of ['etc/catalog', 'plugin', 'data']) mkdirSync(join(folder, name), { recursive: true })
  for (const [name, lines] of Object.entries(files)) writeFileSync(join(folder, 'etc', name), lines.join('\n'))
  symlinkSync(join(HOME, 'opt/trino-server/plugin/iceberg'), join(folder, 'plugin/iceberg'))
  return [join(HOME, 'bin/trino-server'), 'run', '--etc-dir', join(folder, 'etc'), '--data-dir', join(folder, 'data')]
}

export async function startTrino(endpoint) {
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const server = await start(folder => configure(folder, port, endpoint), {
    env: { PATH: `${HOME}/bin:${process.env.PATH}` },
    isReady: async () => (await (await fetch(`${url}/v1/info`)).json()).starting === false,
    patienceMs: 300_000,
  })

  /** Runs the statements in one session, and gives the last one's rows. */
  async function run(...statements) {
    const headers = new Headers({ 'x-trino-user': 'test', 'x-trino-time-zone': 'Asia/Kolkata' })
    let rows
    for (const sql of statements) {
      rows = []
      for (let reply = await fetch(`${url}/v1/statement`, { method: 'POST', headers, body: sql }); reply;) {
        if (reply.headers.has('x-trino-set-session')) headers.append('x-trino-session', reply.headers.get('x-trino-set-session'))
        const { data = [], error, nextUri } = await reply.json()
        if (error) throw new Error(`${error.message}\n${sql}`)
        rows.push(...data)
        reply = nextUri && await fetch(nextUri, { headers })
      }
    }
    return rows
  }
  // It takes statements a few seconds before it has found itself as a worker.
  await eventually(async () => assert.deepEqual(await run('SELECT state FROM system.runtime.nodes'), [['active']]))
  return { run, stop: server.stop }
}
