// Starts the engine's WebAssembly in a worker, or that of the SQL worker.
// The query holds the build's checksum, and goes on to both files.
const program = self.name === 'sql' ? 'sql' : 'engine'
importScripts(`${program}.js${location.search}`)
wasm_bindgen({ module_or_path: `${program}_bg.wasm${location.search}` }).catch(() => postMessage('not loaded'))
