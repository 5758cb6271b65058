// The service worker. It keeps one release of the site, whose checksum is in its URL, and touches no other request.
const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self))
const { scope } = worker.registration
const VERSION = location.search
const CACHE = `${scope} ${VERSION}`
const SQL = ['sql.js', 'sql_bg.wasm'].map(file => file + VERSION)
/** Each has the checksum in its name or its query, and so never changes. */
const VERSIONED = /^[a-z]+-[0-9a-f]{8,}[._a-z]+$|^[a-z_]+\.(js|wasm)\?v=\d+$/
const UNVERSIONED = /^(|index\.html|icesonde\.json|icon\.svg|(fonts|demo)\/[^?]+)$/

/** @param {string} file */
const fresh = file => new Request(file, { cache: 'no-cache' })
/** @param {string} file */
const kept = file => caches.match(file, { cacheName: CACHE, ignoreVary: true })
const earlierCaches = async () => (await caches.keys()).filter(name => name.startsWith(`${scope} `) && name !== CACHE)

async function install() {
  const [checksum, ...files] = (await (await fetch(fresh('release.txt'))).text()).trim().split('\n')
  if (`?v=${checksum}` !== VERSION) throw new Error('The site has another release by now.')
  const hadSql = await Promise.all((await earlierCaches()).map(async name => (await caches.open(name)).match(SQL[1], { ignoreSearch: true })))
  const cache = await caches.open(CACHE)
  await cache.addAll([...files, ...hadSql.some(Boolean) ? SQL : []].map(fresh))
  await worker.skipWaiting()
}

async function activate() {
  await Promise.all((await earlierCaches()).map(name => caches.delete(name)))
  await worker.clients.claim()
}

/** @param {FetchEvent} event @param {string} file */
async function keptFirst(event, file) {
  const response = await kept(file) ?? await fetch(event.request)
  if (response.ok && SQL.includes(file) && !await kept(file)) {
    const copy = response.clone()
    event.waitUntil(caches.open(CACHE).then(cache => cache.put(file, copy)))
  }
  return response
}

/** The demo's hundreds of files are kept as one, with an index of `size path` lines. @param {string} file @param {string | null} range */
async function fromDemo(file, range) {
  const [index, pack] = await Promise.all([kept('demo.txt'), kept('demo.pack')])
  let start = 0
  for (const line of (await index?.text() ?? '').split('\n')) {
    const [size, path] = line.split(' ')
    if (pack && path === decodeURIComponent(file)) {
      const whole = (await pack.blob()).slice(start, start + Number(size))
      const [, from, to] = /^bytes=(\d+)-(\d+)$/.exec(range ?? '')?.map(Number) ?? []
      if (from === undefined) return new Response(whole)
      const part = whole.slice(from, to + 1)
      return new Response(part, { status: 206, headers: { 'Content-Range': `bytes ${from}-${from + part.size - 1}/${size}` } })
    }
    start += Number(size)
  }
}

/** @param {string} file @param {Request} request */
async function whenOffline(file, request) {
  const found = await (file.startsWith('demo/') ? fromDemo(file, request.headers.get('Range')) : kept(file || 'index.html'))
  // A browser refuses a redirected response as a page, and some hosts redirect index.html.
  return found?.redirected ? new Response(found.body, found) : found ?? new Response(null, { status: 404 })
}

worker.addEventListener('install', event => {
  // Where the browser can, other hosts' requests do not even wake this worker.
  const routing = /** @type {{ addRoutes?: (rule: object) => Promise<void> }} */ (event)
  routing.addRoutes?.({ condition: { not: { urlPattern: `${scope}*` } }, source: 'network' }).catch(() => {})
  event.waitUntil(install())
})
worker.addEventListener('activate', event => event.waitUntil(activate()))
worker.addEventListener('fetch', event => {
  const { request } = event
  if (request.method !== 'GET' || !request.url.startsWith(scope)) return
  const [file] = request.url.slice(scope.length).split(request.mode === 'navigate' ? /[?#]/ : '#')
  if (VERSIONED.test(file)) event.respondWith(keptFirst(event, file))
  else if (UNVERSIONED.test(file)) event.respondWith(fetch(request).catch(() => whenOffline(file, request)))
})
