// A static file server on loopback that, like a presigned URL, answers only GET. It can be told to misbehave.
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { extname, join } from 'node:path'

const TYPES = {
  '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.wasm': 'application/wasm', '.svg': 'image/svg+xml',
}

/**
 * `server.requests` logs each request. `server.tamper(request, body, response)` may return other bytes, or null for
 * 404, or take the response over and return false. `hideRange` and `ignoreRange` imitate lesser stores.
 * `server.rewrite(path)` gives the path to read instead.
 */
export async function serve(root) {
  const state = { requests: [], tamper: undefined, hideRange: false, ignoreRange: false }
  const server = createServer(async (request, response) => {
    const path = decodeURIComponent(new URL(request.url, 'http://127.0.0.1').pathname)
    const logged = { method: request.method, path, range: request.headers.range, headers: request.headers }
    state.requests.push(logged)
    response.setHeader('access-control-allow-origin', '*')
    if (!state.hideRange) response.setHeader('access-control-expose-headers', 'Content-Range')
    if (request.method !== 'GET') return response.writeHead(403).end()

    const file = join(root, (state.rewrite?.(path) ?? path).replace(/\/$/, '/index.html'))
    let body = file.startsWith(root) ? read(file) : null
    const tampered = await state.tamper?.(logged, body, response)
    if (tampered === false) return
    if (tampered !== undefined) body = tampered
    if (body === null) return response.writeHead(404).end()

    const range = !state.ignoreRange && /^bytes=(\d+)-(\d+)$/.exec(logged.range ?? '')
    const headers = { 'content-type': TYPES[extname(file)] ?? 'application/octet-stream' }
    if (range) {
      const [start, end] = [Number(range[1]), Math.min(Number(range[2]), body.length - 1)]
      if (start > end) return response.writeHead(416, { 'content-range': `bytes */${body.length}` }).end()
      headers['content-range'] = `bytes ${start}-${end}/${body.length}`
      body = body.subarray(start, end + 1)
    }
    response.writeHead(range ? 206 : 200, { ...headers, 'content-length': body.length }).end(body)
  })
  await new Promise(listening => server.listen(0, '127.0.0.1', listening))
  return Object.assign(state, {
    url: `http://127.0.0.1:${server.address().port}`,
    reset: () => Object.assign(state, { requests: [], tamper: undefined, hideRange: false, ignoreRange: false }),
    close() {
      server.closeAllConnections()
      server.close()
    },
  })
}

/** A worker is tens of megabytes, and each test asks for it anew. */
const programs = new Map()

function read(file) {
  try {
    const body = programs.get(file) ?? readFileSync(file)
    if (file.endsWith('.wasm')) programs.set(file, body)
    return body
  } catch {
    return null
  }
}
