// Each piece of work that is timed, once, with its answer checked against the workload's ground truth.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { exportedRows, planScan, rankTables, showLongCells, takeInventory } from './growth.js'
import { onMinio } from './minio.js'
import { optimizeInFull } from './optimizing.js'
import { memoryBytes } from './tab.js'

/**
 * @typedef {{ name: string, filter: string, files: number, bytes: number }} Filter
 * @typedef {{ name: string, sql: string, answer: unknown[][] }} Query
 * @typedef {{ metadata_file: string, snapshots: number, manifests: number, live_files: number, bytes: number, rows: number,
 *   partitions: number, filters: Filter[], queries: Query[], equality_delete_files: number, tables: number,
 *   tables_with_small_files: number }} Truth
 * @typedef {Record<string, number>} Sample
 * @typedef {import('./tab.js').Page} Page
 */

const CONNECTIONS = 6
const SLOW_NETWORK_MS = 50

/** @template {{ name: string }} T @param {T[]} all @param {string} name */
const named = (all, name) => all.find(one => one.name === name) ?? assert.fail(`the workload has no ${name}`)
/** @param {number[]} all */
const sum = all => all.reduce((total, one) => total + one, 0)
/** @param {Query} query */
const asText = query => query.answer.map(row => row.map(String))

/** @param {Page} page @param {Truth} truth */
async function checkOverview(page, truth) {
  const text = await page.locator('main').innerText()
  const wanted = { 'Data files': truth.live_files, 'Partitions': truth.partitions }
  for (const [label, count] of Object.entries(wanted)) assert.match(text, new RegExp(`^${label}\\s+${count.toLocaleString('en')}$`, 'mi'))
  for (const figure of [`${truth.bytes.toLocaleString('en')} B`, truth.rows.toLocaleString('en'), `${truth.snapshots.toLocaleString('en')} snapshot`]) {
    assert.ok(text.includes(figure), `the Overview lacks ${figure}`)
  }
  assert.doesNotMatch(text, /partial/)
}

/** That the whole numbers in sight fall, in a column that is sorted largest first. @param {import('playwright-core').Locator} header */
async function checkOrder(header) {
  const texts = await header.evaluate(button => {
    const cell = /** @type {Element} */ (button.parentElement)
    const place = [...cell.parentElement?.children ?? []].indexOf(cell)
    const rows = cell.ariaSort === 'descending' ? cell.closest('[role=table]')?.querySelectorAll('.grid-body [role=row]') : []
    return [...rows ?? []].map(row => row.children[place].textContent ?? '')
  })
  const numbers = texts.filter(text => /^[\d,]+$/.test(text)).map(text => Number(text.replaceAll(',', '')))
  assert.deepEqual(numbers, [...numbers].sort((a, b) => b - a))
}

export class Measures {
  /**
   * @param {string} site The built site's folder.
   * @param {string} folder Holds `workloads` and `floor`.
   * @param {import('./server.js').Server} store Serves `folder`.
   * @param {Awaited<ReturnType<typeof import('./tab.js').launch>>} browser
   */
  constructor(site, folder, store, browser) {
    this.site = site
    this.folder = folder
    this.store = store
    this.browser = browser
    /** @type {Record<string, Record<string, number[]>>} */
    this.columnTotals = {}
  }

  /** @param {string} name */
  workload(name) {
    const folder = join(this.folder, 'workloads', name)
    /** @type {Truth} */
    const truth = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'))
    return { folder, truth, url: `${this.store.url}/workloads/${name}/${truth.metadata_file}` }
  }

  /** @template T @param {(page: Page) => Promise<T>} work */
  inTab(work, delayMs = 0) {
    Object.assign(this.store, { served: [], delayMs })
    return this.browser.inTab(work)
  }

  /** @param {Page} page @param {string} name */
  async open(page, name) {
    const times = await page.evaluate(url => bench.open(url), this.workload(name).url)
    await checkOverview(page, this.workload(name).truth)
    return times
  }

  /** @param {string} name @returns {Promise<Sample>} */
  overview(name) {
    return this.inTab(async page => {
      const times = await this.open(page, name)
      const fetched = await Promise.all(page.workers().map(worker => worker.evaluate(() => performance.getEntriesByType('resource').map(one => one.name))))
      assert.doesNotMatch(fetched.join(), /\/(engine|decoder)-/, "the Overview needed the engine's rare code, which its download does not count")
      return { ...times, memoryBytes: await memoryBytes(page) }
    })
  }

  /** @param {string} name @returns {Promise<Sample>} */
  summary(name) {
    const { truth, url } = this.workload(name)
    return this.inTab(async page => {
      const { seconds, answer } = await page.evaluate(async url => {
        const started = performance.now()
        const answer = await (await icesonde.open(url)).summary()
        return { seconds: (performance.now() - started) / 1000, answer }
      }, url)
      assert.deepEqual([answer.dataFiles, answer.dataBytes], [truth.live_files, truth.bytes])
      return { seconds }
    })
  }

  /** @param {(page: Page) => Promise<number>} work Returns its seconds. @returns {Promise<Sample>} */
  withMemory(work) {
    return this.inTab(async page => ({ seconds: await work(page), memoryBytes: await memoryBytes(page) }))
  }

  /** @param {string} name */
  scanPlan(name) {
    const { truth, url } = this.workload(name)
    return this.withMemory(page => planScan(page, url, truth.live_files + truth.equality_delete_files))
  }

  /** @param {string} name */
  longCells(name) {
    const { truth, url } = this.workload(name)
    return this.withMemory(page => showLongCells(page, url, truth.rows))
  }

  /** @param {string} name @returns {Promise<Sample>} */
  inventory(name) {
    return this.inTab(async page => {
      const times = await takeInventory(page, this.store.url, `s3://workloads/${name}`, this.workload(name).truth)
      return { ...times, memoryBytes: await memoryBytes(page) }
    })
  }

  /** From the link to the grid of columns, which takes in the reading of the snapshot. @param {string} name @returns {Promise<Sample>} */
  columns(name) {
    const { truth, url } = this.workload(name)
    return this.inTab(async page => {
      const link = `#${new URLSearchParams({ open: url, view: 'columns' })}`
      const times = await page.evaluate(link => bench.show(link, '.diagnosis .grid-body [role=row]'), link)
      const sample = { ...times, memoryBytes: await memoryBytes(page) }
      assert.match(await page.locator('main').innerText(), new RegExp(`in ${truth.live_files.toLocaleString('en')} data files`))
      const rows = await exportedRows(page, '.diagnosis')
      this.columnTotals[name] = Object.fromEntries(rows.map(row => [row.Column, [Number(row.Size), Number(row.Nulls)]]))
      return sample
    })
  }

  /** Its sizes and null counts must be those that `columns` has just shown. @param {string} name */
  pyicebergColumns(name) {
    return this.peer('pyiceberg_columns', name, '', this.columnTotals[name])
  }

  /** @param {string} name */
  ranking(name) {
    return this.withMemory(page => rankTables(page, this.store.url, `s3://workloads/${name}`, this.workload(name).truth))
  }

  /** From MinIO, either with keys in the page or through the launcher. @param {string} name @param {string} way @returns {Promise<Sample>} */
  overviewOnMinio(name, way) {
    const { folder, truth } = this.workload(name)
    const location = `s3://bench/${name}/${truth.metadata_file}`
    return onMinio(way === 'launcher' ? [folder, this.site] : [folder], ({ launcher, ...settings }) => this.browser.inTab(async page => {
      const saved = JSON.stringify({ version: 1, connections: [{ location, settings }] })
      if (!launcher) await page.evaluate(saved => localStorage.setItem('icesonde.connections', saved), saved)
      await page.reload({ waitUntil: 'networkidle' })
      /** @type {Record<string, string>} */
      const parameters = launcher ? {} : { endpoint: settings['s3.endpoint'], region: settings['s3.region'], auth: 'keys' }
      const { seconds } = await page.evaluate(({ location, parameters }) => bench.open(location, parameters), { location, parameters })
      await checkOverview(page, truth)
      return { seconds }
    }, launcher))
  }

  /** `busy` is the mean number of open requests, from the sixth manifest's start to the last one's. @param {string} name @returns {Promise<Sample>} */
  slowNetwork(name) {
    return this.inTab(async page => {
      const { seconds, firstChartAt } = await this.open(page, name)
      const [metadata, , ...manifests] = this.store.served
      const [from, to] = [manifests[CONNECTIONS - 1].start, manifests[manifests.length - 1].start]
      const open = manifests.map(({ start, end }) => Math.max(0, Math.min(end, to) - Math.max(start, from)))
      return { seconds, chartLagMs: firstChartAt - metadata.end, busy: sum(open) / (to - from) }
    }, SLOW_NETWORK_MS)
  }

  /** @param {string} name @param {string} filter @returns {Promise<Sample>} */
  plan(name, filter) {
    const { truth, url } = this.workload(name)
    const wanted = named(truth.filters, filter)
    return this.inTab(async page => {
      const { seconds, answer } = await page.evaluate(async ([url, filter]) => {
        const started = performance.now()
        const answer = await (await icesonde.open(url)).plan(filter)
        return { seconds: (performance.now() - started) / 1000, answer }
      }, [url, wanted.filter])
      assert.deepEqual(answer, { dataFiles: wanted.files, dataBytes: wanted.bytes })
      return { seconds, manifests: this.store.served.length - 2 }
    })
  }

  /** The SQL worker is loaded first, as DuckDB's extensions are. @param {string} name @param {string} query @returns {Promise<Sample>} */
  query(name, query) {
    const { truth, url, folder } = this.workload(name)
    const wanted = named(truth.queries, query)
    return this.inTab(async page => {
      const { seconds, rows } = await page.evaluate(async ([url, sql]) => {
        await (await icesonde.open('demo://sales/customers')).sql('SELECT 1')
        const started = performance.now()
        const { rows } = await (await icesonde.open(url)).sql(sql)
        return { seconds: (performance.now() - started) / 1000, rows }
      }, [url, wanted.sql])
      assert.deepEqual(rows, asText(wanted))
      const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(path => /\.(parquet|avro|metadata\.json)$/.test(path))
      return { seconds, share: sum(this.store.served.map(one => one.bytes)) / sum(files.map(path => statSync(join(folder, path)).size)) }
    })
  }

  /** In each view: every sort, a selection in each chart, scrolling, and a step back and forth. Each is a figure of its own. @param {string} name @returns {Promise<Sample>} */
  interactions(name) {
    return this.inTab(async page => {
      /** @type {Sample} */
      const sample = {}
      /** @param {string} what @param {{ seconds: number, longestTaskMs: number }} times */
      const note = (what, { seconds, longestTaskMs }) => Object.assign(sample, { [`answer ${what}`]: seconds * 1000, [`task ${what}`]: longestTaskMs })
      /** @param {import('playwright-core').Locator} target */
      const click = target => target.evaluate(element => {
        const { x, y, width, height } = element.getBoundingClientRect()
        const event = new MouseEvent('click', { bubbles: true, clientX: x + width / 2, clientY: y + height / 2 })
        return bench.time(() => element.dispatchEvent(event))
      })
      /** @param {string} key */
      const press = key => page.evaluate(key => bench.time(() => document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }))), key)

      await this.open(page, name)
      await press('ArrowLeft')
      await press('ArrowRight')
      for (const view of ['History', 'Files', 'Partitions', 'Metadata files', 'Overview']) {
        if (view === 'Metadata files') note('Tree: show', await click(page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: 'Metadata', exact: true })))
        note(`${view}: show`, await click(page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: view, exact: true })))
        const grid = page.locator('.grid-scroller').first()
        const scroll = (/** @type {number} */ share) => grid.evaluate((grid, share) => bench.time(() => { grid.scrollTop = grid.scrollHeight * share }), share)
        const isLong = await grid.evaluate(grid => grid.scrollHeight > 3 * grid.clientHeight)
        if (isLong) note(`${view}: scroll`, await scroll(0.5))
        for (const header of await grid.locator('[role=columnheader] button').all()) {
          const title = await header.innerText()
          note(`${view}: sort by ${title}`, await click(header))
          await checkOrder(header)
          if (isLong) note(`${view}: scroll by ${title}`, await scroll(0.7))
        }
        for (const [index, chart] of (await page.locator('.chart:has(a)').all()).entries()) {
          const marks = chart.locator('a')
          const mark = marks.nth(await marks.count() >> 1)
          note(`${view}: select in chart ${index + 1}`, await click(mark))
          note(`${view}: clear chart ${index + 1}`, await page.evaluate(() => bench.time(() => history.back())))
        }
        note(`${view}: step back`, await press('ArrowLeft'))
        note(`${view}: step on`, await press('ArrowRight'))
      }
      await checkOverview(page, this.workload(name).truth)
      return sample
    })
  }

  /** @param {string} name @returns {Promise<Sample>} */
  optimize(name) {
    return this.inTab(page => optimizeInFull(page, this.workload(name).folder))
  }

  /** Only the calls that inflate are timed. @param {string} name @returns {Promise<Sample>} */
  floor(name) {
    const { folder, truth, url } = this.workload(name)
    const manifests = readdirSync(join(folder, 'metadata')).filter(file => /-m\d+\.avro$/.test(file)).map(file => new URL(file, url).href)
    return this.browser.inTab(async page => {
      const { seconds, records } = await page.evaluate(async ([script, ...manifests]) => {
        const floor = await import(script)
        await floor.default()
        let [seconds, records] = [0, 0]
        for (const url of manifests) {
          const packed = new floor.Packed(new Uint8Array(await (await fetch(url)).arrayBuffer()))
          const started = performance.now()
          records += packed.inflate()
          seconds += (performance.now() - started) / 1000
          packed.free()
        }
        return { seconds, records }
      }, [`${this.store.url}/floor/floor.js`, ...manifests])
      assert.equal(records, truth.live_files)
      return { seconds }
    }, `${this.store.url}/floor/floor.js`)
  }

  /** @param {string} work @param {string} name @param {string} text @param {unknown} expected @returns {Sample} */
  peer(work, name, text, expected) {
    const args = [join(import.meta.dirname, 'peers.py'), work, this.workload(name).folder, text]
    const { seconds, answer, manifests, isCapped } = JSON.parse(execFileSync('python', args, { encoding: 'utf8' }))
    if (!isCapped) assert.deepEqual(answer, expected)
    return { seconds, manifests, isCapped: Number(Boolean(isCapped)) }
  }

  /** With no filter, it lists every file. @param {string} name @param {string} [filter] */
  pyicebergPlan(name, filter) {
    const { truth } = this.workload(name)
    const wanted = filter ? named(truth.filters, filter) : { filter: '', files: truth.live_files, bytes: truth.bytes }
    return this.peer('pyiceberg_plan', name, wanted.filter, [wanted.files, wanted.bytes])
  }

  /** @param {string} name */
  pyicebergLoad(name) {
    return this.peer('pyiceberg_load', name, '', this.workload(name).truth.snapshots)
  }

  /** @param {string} name */
  duckdbList(name) {
    const { truth } = this.workload(name)
    return this.peer('duckdb_list', name, '', [truth.live_files, truth.rows])
  }

  /** @param {string} name @param {string} query */
  duckdbQuery(name, query) {
    const wanted = named(this.workload(name).truth.queries, query)
    return this.peer('duckdb_query', name, wanted.sql, asText(wanted))
  }

  /** Gzipped bytes of the code, styles and markup. @returns {Sample} */
  download() {
    /** @param {RegExp} pattern */
    const bytes = pattern => sum(readdirSync(this.site).filter(file => pattern.test(file)).map(file => gzipSync(readFileSync(join(this.site, file)), { level: 9 }).length))
    return {
      'page': bytes(/^icesonde|\.(html|css)$/),
      'engine': bytes(/^(engine[._]|decoder[._]|worker|boot)/),
      'rest of the engine': bytes(/^(engine|decoder)-/),
      'scanner': bytes(/^scanner/),
      'sql': bytes(/^sql/),
      'writer': bytes(/^writer/),
    }
  }
}
