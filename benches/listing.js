// Answers S3's ListObjectsV2 from a folder, one level at a time.
import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'

/** The workloads' names need no escaping. @param {string} bucket The bucket's folder. @param {URLSearchParams} query */
export function listObjects(bucket, query) {
  const prefix = query.get('prefix') ?? ''
  const parent = prefix.slice(0, prefix.lastIndexOf('/') + 1)
  const names = existsSync(join(bucket, parent)) ? readdirSync(join(bucket, parent)) : []
  const keys = names.map(name => parent + name).filter(key => key.startsWith(prefix)).sort()
  const start = Number(query.get('continuation-token') ?? 0)
  const end = start + Number(query.get('max-keys') ?? 1000)

  const entries = keys.slice(start, end).map(key => {
    const stat = statSync(join(bucket, key))
    return stat.isDirectory()
      ? `<CommonPrefixes><Prefix>${key}/</Prefix></CommonPrefixes>`
      : `<Contents><Key>${key}</Key><LastModified>${stat.mtime.toISOString()}</LastModified><ETag>"0"</ETag><Size>${stat.size}</Size></Contents>`
  })
  const next = end < keys.length ? `<NextContinuationToken>${end}</NextContinuationToken>` : ''
  return `<ListBucketResult><Prefix>${prefix}</Prefix><IsTruncated>${Boolean(next)}</IsTruncated>${next}${entries.join('')}</ListBucketResult>`
}
