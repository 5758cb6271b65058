// A workload on MinIO, for the work that needs a real store.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { delimiter, join } from 'node:path'
import { createInterface } from 'node:readline'

/**
 * Runs `work` with the settings that store.py prints for these arguments.
 * @template T @param {string[]} args @param {(settings: Record<string, string>) => Promise<T>} work
 */
export async function onMinio(args, work) {
  const path = ['../demo/scripts', '../launcher/src'].map(folder => join(import.meta.dirname, folder)).join(delimiter)
  const env = { ...process.env, PYTHONPATH: path, AWS_EC2_METADATA_DISABLED: 'true' }
  const store = spawn('python', [join(import.meta.dirname, 'store.py'), ...args], { env, stdio: ['pipe', 'pipe', 'inherit'] })
  const stopped = once(store, 'exit')
  try {
    return await work(JSON.parse((await createInterface(store.stdout)[Symbol.asyncIterator]().next()).value))
  } finally {
    store.stdin.end()
    await stopped
  }
}
