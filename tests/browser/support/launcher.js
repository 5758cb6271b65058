// The launcher's wheel, installed with its own dependencies in a new environment outside the checkout.
import assert from 'node:assert/strict'
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { promisify } from 'node:util'
import { scratch } from './process.js'

const CHECKOUT = join(import.meta.dirname, '../../..')
const run = async (program, ...args) => (await promisify(execFile)(program, args)).stdout

export async function installLauncher() {
  const folder = scratch()
  const home = join(folder, 'home')
  const program = name => join(folder, 'venv/bin', name)
  mkdirSync(home)
  const wheel = (await run(join(CHECKOUT, 'scripts/build_wheel.sh'), process.env.ICESONDE_SITE, folder)).trim()
  // The versions are those of the other tests, so that a new release of a dependency changes no result here.
  writeFileSync(join(folder, 'constraints.txt'), await run('pip', 'freeze'))
  await run('python', '-m', 'venv', '--without-pip', join(folder, 'venv'))
  await run('pip', '--python', program('python'), 'install', '--no-compile', '--constraint', join(folder, 'constraints.txt'), `${wheel}[azure]`)

  /** It has none of this machine's logins, and lets no SDK look for a cloud's metadata service. */
  const environment = {
    PATH: '/usr/bin:/bin',
    HOME: home,
    PYTHONPATH: join(CHECKOUT, 'tests/launcher/loopback_only'),
    PYTHONPYCACHEPREFIX: join(folder, 'compiled'),
    AWS_EC2_METADATA_DISABLED: 'true',
    AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential',
  }

  /** Runs `work({ url, log, stop })` while a program that prints the launcher's address is running. */
  async function whileRunning(command, env, work) {
    const child = spawn(program(command[0]), command.slice(1), { cwd: home, env: { ...environment, ...env } })
    const exited = once(child, 'exit')
    let [log, printed] = ['', '']
    child.stderr.on('data', text => { log += text })
    const stop = () => child.kill() && exited
    try {
      for await (printed of createInterface(child.stdout)) if (printed.includes('http://127.0.0.1')) break
      assert.match(printed, /http:/, log)
      return await work({ url: printed, log: () => log, stop })
    } finally {
      await stop()
    }
  }

  return {
    home,
    serving: (args, env, work) => whileRunning(['icesonde', '--no-browser', '--port', '0', ...args], env, work),
    openingBrowser: (browser, work) => whileRunning(['icesonde', '--port', '0'], { BROWSER: browser }, work),
    python: (script, work) => whileRunning(['python', '-c', script], {}, work),
    remove: () => rmSync(folder, { recursive: true }),
  }
}
