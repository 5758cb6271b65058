// Starts the engine's WebAssembly in a worker. The query holds the build's checksum, and goes on to both files.
importScripts(`engine.js${location.search}`)
wasm_bindgen({ module_or_path: `engine_bg.wasm${location.search}` }).catch(() => postMessage('not loaded'))
