// Stopwatches that run inside the page, so that the driver's round trips are not timed.

/** Runs before the page's own scripts, and sets `bench`. */
export function install() {
  const BUSY = '[aria-busy=true], .status-bar progress, .tile.unsure, .badge.warning'
  const frame = () => new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))
  /** @type {number[]} */
  const longTasks = []
  new PerformanceObserver(list => longTasks.push(...list.getEntries().map(task => task.duration))).observe({ type: 'longtask' })

  /** @type {WebAssembly.Memory[]} */
  const memories = []
  const instantiate = WebAssembly.instantiateStreaming
  WebAssembly.instantiateStreaming = async (...given) => {
    const made = await instantiate(...given)
    memories.push(/** @type {WebAssembly.Memory} */ (made.instance.exports.memory))
    return made
  }

  /** @param {() => unknown} holds @returns {Promise<void>} */
  const until = holds => new Promise((met, fail) => {
    const observer = new MutationObserver(look)
    function look() {
      const problem = document.querySelector('[role=alert]')
      if (!problem && !holds()) return
      observer.disconnect()
      if (problem) fail(new Error(problem.textContent ?? ''))
      else met()
    }
    observer.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true })
    look()
  })

  const isSettled = () => !document.querySelector(BUSY) && document.querySelector('.manifests:not(.running)')
    && ![...document.querySelectorAll('.empty')].some(one => one.textContent === 'Reading…')
    && [...document.querySelectorAll('.chart svg')].every(chart => chart.childElementCount)

  /** Resolves when nothing is awaited any more, and a frame has been drawn. */
  async function settled() {
    do {
      await until(isSettled)
      await frame()
    } while (!isSettled())
  }

  /** Seconds from `act` until the page has drawn its whole answer, and its longest task if that was over 50 ms. @param {() => unknown} act */
  async function time(act) {
    longTasks.length = 0
    const [started, before] = [performance.now(), document.querySelector('main')?.innerHTML]
    const changed = until(() => document.querySelector('main')?.innerHTML !== before)
    act()
    await changed
    await frame()
    await settled()
    const seconds = (performance.now() - started) / 1000
    await frame()
    return { seconds, longestTaskMs: Math.max(0, ...longTasks) }
  }

  /** Opens the Overview. `firstChartAt` is in milliseconds since 1970. @param {string} location */
  async function open(location, parameters = {}) {
    longTasks.length = 0
    const started = performance.now()
    window.location.hash = `#${new URLSearchParams({ open: location, ...parameters })}`
    await until(() => document.querySelector('.chart circle'))
    await frame()
    const firstChart = performance.now()
    await settled()
    return {
      seconds: (performance.now() - started) / 1000,
      firstChartSeconds: (firstChart - started) / 1000,
      firstChartAt: performance.timeOrigin + firstChart,
      longestTaskMs: Math.max(0, ...longTasks),
    }
  }

  /** Goes to a link, and waits until `selector` matches and nothing is awaited. @param {string} link @param {string} selector */
  async function show(link, selector) {
    longTasks.length = 0
    const started = performance.now()
    window.location.hash = link
    await until(() => document.querySelector(selector) && !document.querySelector('[aria-busy=true]'))
    await frame()
    return { seconds: (performance.now() - started) / 1000, longestTaskMs: Math.max(0, ...longTasks) }
  }

  globalThis.bench = { open, show, time, memories }
}
