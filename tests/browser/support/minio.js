import { join } from 'node:path'
import { fixture, freePorts, KEYS, start } from './process.js'

/** Starts MinIO on loopback. `facts` is what `script` prints when it has filled it. */
export async function startMinio(script, env = {}) {
  const [port, consolePort] = await freePorts(2)
  const endpoint = `http://127.0.0.1:${port}`
  const command = folder => [
    'minio', 'server', join(folder, 'data'), '--certs-dir', join(folder, 'certs'),
    '--address', `127.0.0.1:${port}`, '--console-address', `127.0.0.1:${consolePort}`,
  ]
  const server = await start(command, {
    env: {
      MINIO_ROOT_USER: KEYS.id,
      MINIO_ROOT_PASSWORD: KEYS.secret,
      MINIO_DOMAIN: 'store.test',
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
      ...env,
    },
    isReady: async () => (await fetch(`${endpoint}/minio/health/cluster`)).ok,
    fill: () => script && fixture(script, endpoint),
  })
  return { ...server, endpoint, port, consolePort }
}
