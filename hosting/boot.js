// Starts the page. It is a file of its own because the Content-Security-Policy allows no inline script.
const { js = '', wasm } = /** @type {HTMLElement} */ (document.querySelector('script[data-wasm]')).dataset
const { default: start } = await import(js)
await start({ module_or_path: wasm })

export {}
