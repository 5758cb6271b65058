// What the product is held to. Each target names the work that it needs, and gives one line of the table.

/**
 * @typedef {import('./measures.js').Measures} Measures
 * @typedef {import('./measures.js').Sample} Sample
 * @typedef {Exclude<keyof Measures, 'site' | 'folder' | 'store' | 'browser' | 'workload' | 'inTab' | 'open' | 'peer' | 'withMemory' | 'columnTotals'>} Method
 * @typedef {[Method, ...string[]]} Work
 * @typedef {{ name: string, target: string, needs: Work[], judge: (...medians: Sample[]) => [string, boolean | undefined] }} Target
 */

/** @param {number} value */
const round = value => Number(value.toPrecision(value < 100 ? 2 : 3)).toLocaleString('en')
/** @param {Sample} sample */
const took = ({ seconds, isCapped }) => `${isCapped ? 'over ' : ''}${seconds.toFixed(2)} s`

/** @param {string} name @param {Work} own @param {number} times @param {string} whom @param {Work} peer @returns {Target} */
const faster = (name, own, times, whom, peer) => ({
  name,
  target: `${times}× faster than ${whom}`,
  needs: [own, peer],
  judge: (a, b) => [`${round(b.seconds / a.seconds)}×: ${took(a)} against ${took(b)}`, b.seconds >= times * a.seconds],
})

/** @param {string} name @param {Work} own @param {number} times @param {string} what @param {Work} other @returns {Target} */
const within = (name, own, times, what, other, figure = 'seconds') => ({
  name,
  target: `within ${times}× ${what}`,
  needs: [own, other],
  judge: (a, b) => [`${round(a[figure] / b.seconds)}×: ${took({ seconds: a[figure] })} against ${took(b)}`, a[figure] <= times * b.seconds && !b.isCapped],
})

/** @param {string} name @param {Work} work @param {(sample: Sample) => number} value @param {number} limit @param {string} unit @returns {Target} */
const under = (name, work, value, limit, unit) => ({
  name,
  target: `under ${limit.toLocaleString('en')}${unit}`,
  needs: [work],
  judge: sample => [`${round(value(sample))}${unit}`, value(sample) < limit],
})

/** @param {string} table @param {string} kind @param {string} what @param {number} limit @returns {Target} */
const worst = (table, kind, what, limit) => ({
  name: `\`${table}\`: ${what}`,
  target: `at most ${limit} ms`,
  needs: [['interactions', table]],
  judge(sample) {
    const all = Object.entries(sample).filter(([name]) => name.startsWith(kind)).sort(([, a], [, b]) => b - a)
    const [[name, ms]] = all
    return [ms ? `${round(ms)} ms, the worst of ${all.length} (${name.slice(kind.length + 1)})` : `none over 50 ms in ${all.length} actions`, ms <= limit]
  },
})

/** @param {string} name @param {Work} work @returns {Target} */
const responsive = (name, work) => ({
  name: `${name}, longest main-thread task`,
  target: 'at most 50 ms',
  needs: [work],
  judge: ({ longestTaskMs }) => [longestTaskMs ? `${round(longestTaskMs)} ms` : 'none over 50 ms', longestTaskMs <= 50],
})

/** @param {string} worker @param {string} when @returns {Target} */
const download = (worker, when) => ({
  name: `Download: ${worker}, ${when}`,
  target: 'none',
  needs: [['download']],
  judge: sizes => [`${round(sizes[worker] / 1e3)} KB`, undefined],
})

/** @param {Sample} sample */
const megabytes = sample => sample.memoryBytes / 1e6

/** `large` has ten times the input of `small`. @param {string} what @param {Method} method @param {string} small @param {string} large @returns {Target} */
const linear = (what, method, small, large) => ({
  name: `Growth, \`${large}\`: ${what}`,
  target: `within 12× the time and memory of \`${small}\``,
  needs: [[method, small], [method, large]],
  judge: (a, b) => [
    `${round(b.seconds / a.seconds)}×: ${took(b)} against ${took(a)}; ${round(b.memoryBytes / a.memoryBytes)}×: ${round(megabytes(b))} MB against ${round(megabytes(a))} MB`,
    b.seconds <= 12 * a.seconds && b.memoryBytes <= 12 * a.memoryBytes,
  ],
})

/** @param {string} name @param {Work} own @param {string} whom @param {Work} peer @returns {Target} */
const beside = (name, own, whom, peer) => ({
  name: `Growth, ${name}`,
  target: `none; beside ${whom}`,
  needs: [own, peer],
  judge: (a, b) => [`${took(a)} against ${took(b)}`, undefined],
})

/** @type {Target[]} */
export const TARGETS = [
  faster('`files-100k`: Overview', ['overview', 'files-100k'], 4, "DuckDB's `iceberg_metadata`", ['duckdbList', 'files-100k']),
  faster('`files-100k`: `summary()`', ['summary', 'files-100k'], 6, "DuckDB's `iceberg_metadata`", ['duckdbList', 'files-100k']),
  faster('`files-100k`: Overview', ['overview', 'files-100k'], 12, 'PyIceberg', ['pyicebergPlan', 'files-100k']),
  within('`files-100k`: Overview through the launcher', ['overviewOnMinio', 'files-100k', 'launcher'], 1.5, 'the direct time', ['overviewOnMinio', 'files-100k', 'direct']),
  within('`files-1m`: Overview', ['overview', 'files-1m'], 2.5, 'the inflate floor', ['floor', 'files-1m']),
  within('`files-1m`: Overview', ['overview', 'files-1m'], 12, '`files-100k`', ['overview', 'files-100k']),
  under('`files-1m`: memory', ['overview', 'files-1m'], megabytes, 600, ' MB'),
  faster('`files-1m`: plan one day', ['plan', 'files-1m', 'one_day'], 2, 'PyIceberg', ['pyicebergPlan', 'files-1m', 'one_day']),
  {
    name: '`files-1m`: plan one day',
    target: 'only the manifests that PyIceberg opens',
    needs: [['plan', 'files-1m', 'one_day'], ['pyicebergPlan', 'files-1m', 'one_day']],
    judge: (own, peer) => [`${own.manifests} against ${peer.isCapped ? 'a run that was stopped' : peer.manifests}`, own.manifests <= peer.manifests],
  },
  faster('`files-100k`: plan by column bounds', ['plan', 'files-100k', 'stats_only'], 8, 'PyIceberg', ['pyicebergPlan', 'files-100k', 'stats_only']),
  faster('`wide-1k`: Overview', ['overview', 'wide-1k'], 4, 'PyIceberg', ['pyicebergPlan', 'wide-1k']),
  under('`wide-1k`: memory', ['overview', 'wide-1k'], megabytes, 150, ' MB'),
  faster('`wide-1k`: Columns', ['columns', 'wide-1k'], 1, "PyIceberg's sums", ['pyicebergColumns', 'wide-1k']),
  under('`wide-1k`: Columns, memory', ['columns', 'wide-1k'], megabytes, 150, ' MB'),
  within('`files-1m`: Columns', ['columns', 'files-1m'], 2.5, 'its Overview', ['overview', 'files-1m']),
  under('`files-1m`: Columns, memory', ['columns', 'files-1m'], megabytes, 600, ' MB'),
  ...['wide-1k', 'files-1m'].map(table => responsive(`\`${table}\`: Columns`, ['columns', table])),
  within('`snapshots-10k`: history drawn', ['overview', 'snapshots-10k'], 1, "PyIceberg's load", ['pyicebergLoad', 'snapshots-10k'], 'firstChartSeconds'),
  within('`scan-10m`: group by', ['query', 'scan-10m', 'group_by'], 4, 'DuckDB on one thread', ['duckdbQuery', 'scan-10m', 'group_by']),
  within('`scan-10m`: top-k', ['query', 'scan-10m', 'top_k'], 4, 'DuckDB on one thread', ['duckdbQuery', 'scan-10m', 'top_k']),
  under("`scan-10m`: point lookup's share of the bytes", ['query', 'scan-10m', 'point_lookup'], sample => sample.share * 100, 2, '%'),
  within('`scan-mor`: count', ['query', 'scan-mor', 'count'], 2, "`scan-10m`'s group by", ['query', 'scan-10m', 'group_by']),
  {
    name: '`scan-mor`: optimise in full',
    target: 'none',
    needs: [['optimize', 'scan-mor'], ['query', 'scan-mor', 'count']],
    judge: (own, count) => [`${round(own.seconds / count.seconds)}× its count: ${took(own)} against ${took(count)}`, undefined],
  },
  under('`scan-mor`: memory, optimising in full', ['optimize', 'scan-mor'], megabytes, 1000, ' MB'),
  ...['files-1m', 'snapshots-10k'].flatMap(table => [worst(table, 'task', 'longest main-thread task', 50), worst(table, 'answer', 'slowest answer', 200)]),
  under('`files-100k`, 50 ms away: from the metadata file to the first chart', ['slowNetwork', 'files-100k'], sample => sample.chartLagMs, 100, ' ms'),
  {
    name: '`files-100k`, 50 ms away: connections in use',
    target: 'all six, as a mean of 5.5 or more',
    needs: [['slowNetwork', 'files-100k']],
    judge: sample => [`${sample.busy.toFixed(1)}, and done in ${took(sample)}`, sample.busy >= 5.5],
  },
  under('Download: page', ['download'], sizes => sizes.page / 1e3, 700, ' KB'),
  under('Download: all before the first Overview', ['download'], sizes => (sizes.page + sizes.engine) / 1e3, 2500, ' KB'),
  download('rest of the engine', 'for the first filter or diagnosis'),
  download('scanner', 'for the first rows'),
  download('writer', 'for the first change'),
  under('Download: SQL worker', ['download'], sizes => sizes.sql / 1e3, 10_000, ' KB'),
  linear('Overview', 'overview', 'manifests-2k', 'manifests-20k'),
  beside('`manifests-20k`: Overview', ['overview', 'manifests-20k'], 'PyIceberg', ['pyicebergPlan', 'manifests-20k']),
  beside('`manifests-20k`: Overview', ['overview', 'manifests-20k'], "DuckDB's `iceberg_metadata`", ['duckdbList', 'manifests-20k']),
  linear('plan a scan', 'scanPlan', 'deletes-10k', 'deletes-100k'),
  linear('Overview', 'overview', 'partitions-30k', 'partitions-300k'),
  linear('inventory', 'inventory', 'tables-200', 'tables-2k'),
  responsive('Growth, `tables-2k`: inventory', ['inventory', 'tables-2k']),
  linear('rank', 'ranking', 'tables-200', 'tables-2k'),
  linear('Preview', 'longCells', 'cells-4', 'cells-40'),
]
