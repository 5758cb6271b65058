import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fixture, freePorts, KEYS, start } from './process.js'

/** Starts SeaweedFS on loopback, and has PyIceberg fill its REST catalog. With `needsSigV4`, that checks signatures. */
export async function startSeaweed({ needsSigV4 }) {
  const ports = await freePorts(9)
  const [s3, iceberg, master, masterGrpc] = ports
  const names = ['s3.port', 's3.port.iceberg', 'master.port', 'master.port.grpc', 's3.port.grpc', 'volume.port', 'volume.port.grpc', 'filer.port', 'filer.port.grpc']
  const [endpoint, uri] = [`http://127.0.0.1:${s3}`, `http://127.0.0.1:${iceberg}`]
  const command = folder => {
    const file = (name, json) => {
      writeFileSync(join(folder, name), JSON.stringify(json))
      return join(folder, name)
    }
    const admin = { name: 'admin', credentials: [{ accessKey: KEYS.id, secretKey: KEYS.secret }], actions: ['Admin', 'Read', 'Write', 'List', 'Tagging'] }
    const sts = { tokenDuration: '1h', maxSessionLength: '12h', issuer: 'test', signingKey: Buffer.alloc(32, 'k').toString('base64') }
    return [
      'weed', 'server', `-dir=${folder}`, '-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.peers=none', '-master.telemetry=false',
      '-master.volumeSizeLimitMB=64', '-volume.max=100', '-s3', `-s3.config=${file('s3.json', { identities: [admin] })}`,
      ...names.map((name, index) => `-${name}=${ports[index]}`),
      ...needsSigV4 ? [`-s3.iam.config=${file('iam.json', { sts, policy: { defaultEffect: 'Deny' } })}`] : [],
    ]
  }
  const server = await start(command, {
    isReady: async () => (await fetch(`${uri}/v1/config`)).status < 500,
    fill() {
      const input = 's3tables.bucket -create -name warehouse -account 000000000000\n'
      execFileSync('weed', ['shell', `-master=127.0.0.1:${master}.${masterGrpc}`], { input, stdio: 'pipe' })
      return fixture('fill_catalogs.py', endpoint, uri)
    },
  })
  return { ...server, endpoint, uri }
}
