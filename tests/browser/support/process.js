// Real servers, each in a scratch folder of its own.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { eventually } from './site.js'

export const KEYS = { id: 'testkey', secret: 'test/secret+key' }
export const ENVIRONMENT = { ...process.env, AWS_EC2_METADATA_DISABLED: 'true' }

/**
 * Below the ports that the system hands out, so that none is taken between its choice and its use. Test files that run
 * side by side start from different places.
 */
let lastPort = 20_000 + process.pid % 200 * 60

async function isFree(port) {
  const server = createServer().listen(port, '127.0.0.1')
  return once(server, 'listening').then(() => once(server.close(), 'close').then(() => true), () => false)
}

export async function freePorts(number) {
  const ports = []
  while (ports.length < number) {
    const port = ++lastPort
    if (await isFree(port)) ports.push(port)
  }
  return ports
}

export const freePort = async () => (await freePorts(1))[0]
export const scratch = () => mkdtempSync(join(tmpdir(), 'icesonde-'))

/** `command(folder)` gives the program and its arguments. `fill` runs once `isReady`, and its result is `facts`. */
export async function start(command, { env, isReady, fill, patienceMs }) {
  const folder = scratch()
  const [program, ...args] = command(folder)
  const server = spawn(program, args, { stdio: 'ignore', cwd: folder, env: { ...ENVIRONMENT, ...env } })
  const exited = once(server, 'exit')
  async function stop() {
    server.kill('SIGKILL')
    await exited
    rmSync(folder, { recursive: true })
  }
  try {
    await eventually(async () => {
      if (!await isReady()) throw new Error(`${program} is not ready`)
    }, patienceMs)
    return { facts: await fill?.(), stop }
  } catch (error) {
    await stop()
    throw error
  }
}

/** What a script in tests/fixtures prints. */
export const fixture = (script, endpoint, ...more) =>
  JSON.parse(execFileSync('python', [join(import.meta.dirname, '../../fixtures', script), endpoint, KEYS.id, KEYS.secret, ...more], { env: ENVIRONMENT }))

/** Starts a Python script that answers each line with one. `call(name, ...arguments)` calls a function of it. */
export function startScript(path, args, { cwd, env } = {}) {
  const child = spawn('python', [path, ...args], { cwd, env: { ...ENVIRONMENT, ...env }, stdio: ['pipe', 'pipe', 'inherit'] })
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  async function call(...call) {
    child.stdin.write(`${JSON.stringify(call)}\n`)
    const { result, error } = JSON.parse((await lines.next()).value ?? JSON.stringify({ error: `${path} has stopped` }))
    if (error) throw new Error(error)
    return result
  }
  return { call, child }
}
