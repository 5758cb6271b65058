import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { eventually } from './site.js'

export const KEYS = { id: 'testkey', secret: 'test/secret+key' }

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** Starts MinIO on loopback, and has PyIceberg fill it. `facts` is what fill_store.py prints. */
export async function startMinio() {
  const folder = mkdtempSync(join(tmpdir(), 'icesonde-minio-'))
  const port = await freePort()
  const endpoint = `http://127.0.0.1:${port}`
  const server = spawn('minio', ['server', join(folder, 'data'), '--address', `127.0.0.1:${port}`, '--certs-dir', join(folder, 'certs')], {
    stdio: 'ignore',
    env: {
      ...process.env,
      MINIO_ROOT_USER: KEYS.id,
      MINIO_ROOT_PASSWORD: KEYS.secret,
      MINIO_DOMAIN: 'store.test',
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
    },
  })
  const exited = once(server, 'exit')
  async function stop() {
    server.kill('SIGKILL')
    await exited
    rmSync(folder, { recursive: true })
  }
  try {
    await eventually(async () => {
      if (!(await fetch(`${endpoint}/minio/health/cluster`)).ok) throw new Error('MinIO is not ready')
    })
    const script = join(import.meta.dirname, '../../fixtures/fill_store.py')
    const printed = execFileSync('python', [script, endpoint, KEYS.id, KEYS.secret], { env: { ...process.env, AWS_EC2_METADATA_DISABLED: 'true' } })
    return { endpoint, port, facts: JSON.parse(printed), stop }
  } catch (error) {
    await stop()
    throw error
  }
}
