// Serves a folder on loopback as a presigned URL would, lists it as S3 would, and records each request.
import { once } from 'node:events'
import { createReadStream, statSync } from 'node:fs'
import { createServer } from 'node:http'
import { extname, join } from 'node:path'
import { setTimeout as pause } from 'node:timers/promises'
import { listObjects } from './listing.js'

/** @typedef {{ path: string, bytes: number, start: number, end: number }} Served Times are milliseconds since 1970. */
/** @typedef {Awaited<ReturnType<typeof serve>>} Server */

/** @type {Record<string, string>} */
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.wasm': 'application/wasm' }

const now = () => performance.timeOrigin + performance.now()

/** @param {string} root */
export async function serve(root) {
  const state = { delayMs: 0, served: /** @type {Served[]} */ ([]) }
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://127.0.0.1')
    const path = decodeURIComponent(pathname)
    const served = { path, bytes: 0, start: now(), end: Infinity }
    state.served.push(served)
    response.on('close', () => { served.end = now() })
    if (state.delayMs) await pause(state.delayMs)

    const file = join(root, path === '/' ? 'index.html' : path)
    const stat = file.startsWith(root) ? statSync(file, { throwIfNoEntry: false }) : undefined
    response.setHeader('access-control-allow-origin', '*').setHeader('access-control-expose-headers', 'Content-Range')
    if (stat && searchParams.has('list-type')) return response.end(listObjects(file, searchParams))
    if (!stat?.isFile()) return response.writeHead(404).end()
    const range = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? '')
    const [start, end] = [Number(range?.[1] ?? 0), Math.min(Number(range?.[2] ?? Infinity), stat.size - 1)]
    served.bytes = end - start + 1
    if (range) response.setHeader('content-range', `bytes ${start}-${end}/${stat.size}`)
    response.writeHead(range ? 206 : 200, { 'content-length': served.bytes, 'content-type': TYPES[extname(file)] ?? 'application/octet-stream' })
    createReadStream(file, { start, end, highWaterMark: 1 << 20 }).pipe(response)
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())
  return Object.assign(state, { url: `http://127.0.0.1:${port}` })
}
