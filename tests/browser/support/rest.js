// A REST catalog written from the OpenAPI description, for what no real server here offers. Its files are on MinIO.
import { createHash, createHmac } from 'node:crypto'
import { KEYS } from './process.js'
import { corsFor, listen } from './proxy.js'

const BASE = '/api/v1/shop/main/namespaces'
const NAMESPACES = [['sales'], ['web'], ['web', 'e.u é'], ['empty'], ['<b>x</b>']]
export const VIEW_SQL = "SELECT * FROM sales.orders WHERE hour < '<1>'"
export const ENDPOINTS = ['', '/{namespace}/tables', '/{namespace}/tables/{table}', '/{namespace}/tables/{table}/credentials', '/{namespace}/views']
  .map(end => `GET /v1/{prefix}/namespaces${end}`)

export const failure = (code, message) => [code, { error: { message, type: 'Exception', code } }]

/** Signature Version 4 headers for a request to S3 or STS. */
export function signedHeaders(address, { method = 'GET', service = 's3', body = '' } = {}) {
  const [url, time] = [new URL(address), new Date().toISOString().replace(/[-:]|\.\d+/g, '')]
  const hash = text => createHash('sha256').update(text).digest('hex')
  const scope = [time.slice(0, 8), 'us-east-1', service, 'aws4_request']
  const names = 'host;x-amz-content-sha256;x-amz-date'
  const lines = `host:${url.host}\nx-amz-content-sha256:${hash(body)}\nx-amz-date:${time}\n`
  const canonical = [method, url.pathname, url.search.slice(1).split('&').sort().join('&'), lines, names, hash(body)].join('\n')
  const toSign = ['AWS4-HMAC-SHA256', time, scope.join('/'), hash(canonical)].join('\n')
  const signature = [...scope, toSign].reduce((key, text) => createHmac('sha256', key).update(text).digest(), `AWS4${KEYS.secret}`)
  return {
    Authorization: `AWS4-HMAC-SHA256 Credential=${KEYS.id}/${scope.join('/')}, SignedHeaders=${names}, Signature=${signature.toString('hex')}`,
    'x-amz-content-sha256': hash(body),
    'x-amz-date': time,
  }
}

/**
 * `catalog.tokens` are the bearer tokens that hold. `catalog.vended` are the keys to give, of which the first is
 * used up each time; with none, it signs remotely. `catalog.config` is added to each table's, and `catalog.overrides` to its own.
 * `catalog.quirk(request, url, body)` may give a status and a reply of its own, and `catalog.cors(request)` gives the CORS headers.
 */
export async function restCatalog(facts, endpoint) {
  const tables = { 'sales/orders': 'orders', 'web|e.u é/clicks': 'clicks' }
  const fresh = () => ({
    requests: [], tokens: new Set(['fixed-token']), issued: 0, lifetime: 3600, vended: [facts.temporaryKeys[0]], config: {}, endpoint,
    overrides: {}, endpoints: ENDPOINTS, quirk: undefined, cors: corsFor,
  })
  const state = fresh()

  function credentials() {
    const { id, secret, token } = state.vended.length > 1 ? state.vended.shift() : state.vended[0]
    return [
      { prefix: 's3://lake', config: { 's3.access-key-id': 'shorter-prefix', 's3.secret-access-key': 'loses' } },
      { prefix: 's3://lake/wh', config: { 's3.access-key-id': id, 's3.secret-access-key': secret, 's3.session-token': token } },
    ]
  }

  function answer(request, url, body) {
    const page = (member, all) => {
      const start = Number(url.searchParams.get('pageToken')?.replace('at ', '') || 0)
      return [200, { [member]: all.slice(start, start + 2), 'next-page-token': start + 2 < all.length ? `at ${start + 2}` : null }]
    }
    if (url.pathname === '/api/v1/oauth/tokens') {
      const form = Object.fromEntries(new URLSearchParams(body))
      const isKnown = form.grant_type === 'client_credentials' && form.client_id === 'reader' && form.client_secret === 'p&ss:word'
      if (!isKnown) return [401, { error: 'invalid_client', error_description: `no client has the secret ${form.client_secret}` }]
      state.tokens.add(`issued-${++state.issued}`)
      return [200, { access_token: `issued-${state.issued}`, token_type: 'bearer', expires_in: state.lifetime }]
    }
    const token = request.headers.authorization?.replace('Bearer ', '')
    if (!state.tokens.has(token)) return failure(401, `the token ${token} is not valid`)
    if (url.pathname === '/api/v1/config') {
      const config = { defaults: { prefix: 'loses' }, overrides: { prefix: 'shop/main', 'namespace-separator': '%7C', ...state.overrides }, endpoints: state.endpoints }
      return url.searchParams.get('warehouse') === 'shop & co' ? [200, config] : failure(404, 'no such warehouse')
    }
    if (url.pathname === BASE) {
      const parent = url.searchParams.get('parent') ?? ''
      return page('namespaces', NAMESPACES.filter(levels => levels.slice(0, -1).join('|') === parent))
    }
    const [namespace, kind, name, more] = url.pathname.replace(`${BASE}/`, '').split('/').map(decodeURIComponent)
    const known = kind === 'tables' ? Object.keys(tables) : ['sales/early']
    if (!name) {
      const own = known.filter(one => one.startsWith(`${namespace}/`))
      return page('identifiers', own.map(one => ({ namespace: namespace.split('|'), name: one.split('/')[1] })))
    }
    if (!known.includes(`${namespace}/${name}`)) return failure(404, 'no such table')
    if (kind === 'views') {
      const version = (id, sql) => ({ 'version-id': id, representations: [{ type: 'sql', dialect: 'spark', sql }] })
      return [200, { metadata: { 'current-version-id': 2, versions: [version(1, 'SELECT 1'), version(2, VIEW_SQL)] } }]
    }
    if (more === 'credentials') return [200, { 'storage-credentials': credentials() }]
    if (more === 'sign') {
      const { uri } = JSON.parse(body)
      return [200, { uri, headers: Object.fromEntries(Object.entries(signedHeaders(uri)).map(([header, value]) => [header, [value]])) }]
    }
    const table = tables[`${namespace}/${name}`]
    const access = state.vended.length ? { 'storage-credentials': credentials() } : { 'remote-signing-config': {} }
    const rest = {
      'metadata-location': facts[table].metadata,
      config: { 's3.endpoint': state.endpoint, 's3.path-style-access': 'true', ...state.config },
      ...request.headers['x-iceberg-access-delegation'] ? access : {},
    }
    // The metadata stays text, as its ids do not fit a JavaScript number.
    return [200, `{"metadata":${facts.texts[table]},${JSON.stringify(rest).slice(1)}`]
  }

  const server = await listen(async (request, response) => {
    if (request.method === 'OPTIONS') return response.writeHead(204, state.cors(request)).end()
    const [url, body] = [new URL(request.url, 'http://127.0.0.1'), Buffer.concat(await request.toArray()).toString()]
    state.requests.push({ method: request.method, path: url.pathname, headers: request.headers })
    const [status, json] = await state.quirk?.(request, url, body) || answer(request, url, body)
    response.writeHead(status, { ...state.cors(request), 'content-type': 'application/json' }).end(typeof json === 'string' ? json : JSON.stringify(json))
  })
  return Object.assign(state, server, { uri: `${server.url}/api`, reset: () => Object.assign(state, fresh()) })
}
