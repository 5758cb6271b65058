// Starts the WebAssembly of the engine, the scanner, the SQL worker or the writer, by the worker's name.
// The query holds the build's checksum, and goes on to both files.
importScripts(`${self.name}.js${location.search}`)
wasm_bindgen({ module_or_path: `${self.name}_bg.wasm${location.search}` }).catch(() => postMessage('not loaded'))
