// Azurite, and a stand-in for Google Cloud Storage's XML API, with the tables of fill_clouds.py.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { ENVIRONMENT, freePort, scratch, start } from './process.js'
import { listen } from './proxy.js'

export const AZURE_ACCOUNT = { name: 'account', key: Buffer.alloc(64, 'k').toString('base64') }

export async function startClouds() {
  const [port, folder] = [await freePort(), scratch()]
  const blobEndpoint = `http://127.0.0.1:${port}/${AZURE_ACCOUNT.name}`
  const command = () => ['azurite-blob', '--blobHost', '127.0.0.1', '--blobPort', port, '--disableTelemetry', '--inMemoryPersistence', '--skipApiVersionCheck', '--silent']
  const script = [join(import.meta.dirname, '../../fixtures/fill_clouds.py'), blobEndpoint, AZURE_ACCOUNT.name, AZURE_ACCOUNT.key, folder]
  const azurite = await start(command, {
    env: { AZURITE_ACCOUNTS: `${AZURE_ACCOUNT.name}:${AZURE_ACCOUNT.key}` },
    isReady: () => fetch(blobEndpoint),
    fill: () => JSON.parse(execFileSync('python', script, { env: ENVIRONMENT })),
  })
  const google = await googleStorage(join(folder, 'lake'))
  async function stop() {
    await Promise.all([azurite.stop(), google.close()])
    rmSync(folder, { recursive: true })
  }
  return { facts: azurite.facts, blobEndpoint, google, stop }
}

/** Serves `folder` as the bucket `lake`, to the bearers of `google.tokens`. `google.rule` is the bucket's CORS rule, if it has one. */
async function googleStorage(folder) {
  const state = { tokens: new Set(['google-token']), rule: undefined, wantsProject: false }
  const keys = readdirSync(folder, { recursive: true }).filter(key => statSync(join(folder, key)).isFile()).sort()

  function listing(query) {
    const [prefix, skipped] = [query.get('prefix'), Number(query.get('continuation-token'))]
    const cut = key => query.has('delimiter') && key.includes('/', prefix.length) ? key.slice(0, key.indexOf('/', prefix.length) + 1) : key
    const all = [...new Set(keys.filter(key => key.startsWith(prefix)).map(cut))]
    const items = all.slice(skipped, skipped + 4).map(key => key.endsWith('/')
      ? `<CommonPrefixes><Prefix>${key}</Prefix></CommonPrefixes>`
      : `<Contents><Key>${key}</Key><Generation>1</Generation><LastModified>2026-01-01T00:00:00.000Z</LastModified><Size>${statSync(join(folder, key)).size}</Size></Contents>`)
    const more = skipped + 4 < all.length ? `<NextContinuationToken>${skipped + 4}</NextContinuationToken>` : ''
    return `<?xml version='1.0' encoding='UTF-8'?><ListBucketResult xmlns='http://doc.s3.amazonaws.com/2006-03-01'>${more}<IsTruncated>${Boolean(more)}</IsTruncated>${items.join('')}</ListBucketResult>`
  }

  const server = await listen((request, response) => {
    if (state.rule?.origin.includes(request.headers.origin)) {
      const headers = state.rule.responseHeader.join()
      response.setHeader('access-control-allow-origin', request.headers.origin)
      response.setHeader('access-control-allow-headers', headers).setHeader('access-control-expose-headers', headers)
    }
    const refuse = (status, code) => response.writeHead(status).end(`<?xml version='1.0' encoding='UTF-8'?><Error><Code>${code}</Code></Error>`)
    if (request.method === 'OPTIONS') return response.end()
    if (!request.headers.authorization) return refuse(403, 'AccessDenied')
    if (!state.tokens.has(request.headers.authorization.replace('Bearer ', ''))) return refuse(401, 'AuthenticationRequired')
    if (state.wantsProject && !request.headers['x-goog-user-project']) return refuse(400, 'UserProjectMissing')

    const url = new URL(request.url, 'http://127.0.0.1')
    const key = decodeURIComponent(url.pathname.replace('/lake/', ''))
    if (url.searchParams.get('list-type') === '2') return response.end(listing(url.searchParams))
    if (!keys.includes(key)) return refuse(404, 'NoSuchKey')
    const body = readFileSync(join(folder, key))
    const [, from, to] = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? '')?.map(Number) ?? []
    if (from === undefined) return response.end(body)
    const part = body.subarray(from, to + 1)
    response.writeHead(206, { 'content-range': `bytes ${from}-${from + part.length - 1}/${body.length}` }).end(part)
  })
  return Object.assign(state, server)
}
