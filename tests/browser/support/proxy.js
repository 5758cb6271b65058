// Stands before a real server, to add CORS headers or faults.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'

/** A server on loopback, with a certificate that nobody trusts if `isSecure`. */
export async function listen(handle, isSecure = false) {
  const pem = isSecure && execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=test', '-keyout', '-'], { stdio: 'pipe' })
  const server = (isSecure ? https.createServer({ key: pem, cert: pem }, handle) : http.createServer(handle)).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  return {
    port,
    url: `http${isSecure ? 's' : ''}://127.0.0.1:${port}`,
    close() {
      server.closeAllConnections()
      server.close()
    },
  }
}

export const corsFor = request => ({
  'access-control-allow-origin': '*',
  'access-control-allow-methods': '*',
  'access-control-allow-headers': request.headers['access-control-request-headers'] ?? '',
})

export const s3Error = (response, status, code, message = '') =>
  response.writeHead(status, { 'access-control-allow-origin': '*' }).end(`<Error><Code>${code}</Code><Message>${message}</Message></Error>`)

/**
 * The Host header is passed on, so a signature for the proxy's address holds. `proxy.tamper(request, response)` may
 * change the request, return 'cut' to have half of the reply sent, or answer itself and return anything else. If it returns a
 * function, that gets the server's reply first: it may change the headers, or return true to keep the reply from the page.
 */
export async function proxy(target, { addsCors = false, isSecure = false } = {}) {
  const state = { tamper: undefined }
  const server = await listen(async (request, response) => {
    const cors = addsCors ? corsFor(request) : {}
    if (addsCors && request.method === 'OPTIONS') return response.writeHead(204, cors).end()
    const verdict = await state.tamper?.(request, response)
    if (verdict && verdict !== 'cut' && typeof verdict !== 'function') return
    const onward = http.request(target, { method: request.method, path: request.url, headers: request.headers }, async reply => {
      const body = Buffer.concat(await reply.toArray().catch(() => []))
      if (typeof verdict === 'function' && await verdict(reply) === true) return
      response.writeHead(reply.statusCode, { ...reply.headers, ...cors })
      if (verdict === 'cut') response.write(body.subarray(0, body.length >> 1), () => response.destroy())
      else response.end(body)
    })
    request.pipe(onward.on('error', () => response.destroy()))
  }, isSecure)
  return Object.assign(state, server)
}

/** For `tamper`: one request in five fails, in each way in turn. `counts.failed` says how many have. */
export function oneInFive(counts) {
  const ways = [
    response => s3Error(response, 503, 'SlowDown'),
    () => 'cut',
    response => response.writeHead(502).end('Bad Gateway'),
    response => response.destroy(),
    response => s3Error(response, 500, 'InternalError'),
  ]
  let seen = 0
  return (_, response) => seen++ % 5 === 0 && ways[counts.failed++ % ways.length](response)
}
