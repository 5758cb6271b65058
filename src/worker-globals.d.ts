/** Defined by engine.js, which wasm-bindgen writes. */
declare function wasm_bindgen(options: { module_or_path: string | WebAssembly.Module }): Promise<unknown>
