// Starts the WebAssembly of the engine, a decoder, a scanner, the SQL worker or the writer, by the worker's name.
// The query holds the build's checksum, and goes on to both files.
importScripts(`${self.name}.js${location.search}`)

const NOT_LOADED = 'not loaded'

/** @type {WebAssembly.Exports} */
let running = {}

/**
 * Stands in for one of the rare functions, which hosting/split.sh has moved to `file`.
 * Loading that module fills the last table with the real functions, so only one such call is ever made.
 * @param {string} file @param {number} index
 */
const placeholder = (file, index) => (/** @type {unknown[]} */ ...args) => {
  try {
    // The caller cannot wait, so the request is synchronous.
    const request = Object.assign(new XMLHttpRequest(), { responseType: 'arraybuffer' })
    request.open('GET', file, false)
    request.send()
    new WebAssembly.Instance(new WebAssembly.Module(request.response), { first: running })
  } catch (error) {
    postMessage(NOT_LOADED)
    throw error
  }
  return Object.values(running).findLast(one => one instanceof WebAssembly.Table)?.get(index)(...args)
}

/** @param {WebAssembly.Imports} imports */
const withPlaceholders = imports => new Proxy(imports, {
  get: (known, /** @type {string} */ file) => known[file] ?? new Proxy({}, { get: (_, index) => placeholder(file, Number(index)) }),
})

// wasm-bindgen's script takes no imports but its own, and runs the program before it hands over the exports.
for (const name of /** @type {const} */ (['instantiate', 'instantiateStreaming'])) {
  /** @type {(source: never, imports: WebAssembly.Imports) => Promise<WebAssembly.Instance | WebAssembly.WebAssemblyInstantiatedSource>} */
  const instantiate = WebAssembly[name]
  Object.assign(WebAssembly, {
    async [name](/** @type {never} */ source, imports = {}) {
      const made = await instantiate(source, withPlaceholders(imports))
      running = ('instance' in made ? made.instance : made).exports
      return made
    },
  })
}

/** @param {string | WebAssembly.Module} program */
const start = program => wasm_bindgen({ module_or_path: program }).catch(() => postMessage(NOT_LOADED))

// The page compiles the decoders' module once, and its first message to each is that module.
if (self.name === 'decoder') onmessage = ({ data }) => data instanceof WebAssembly.Module ? start(data) : postMessage(NOT_LOADED)
else start(`${self.name}_bg.wasm${location.search}`)
