import js from '@eslint/js'
import globals from 'globals'

export default [
  { ignores: ['dist', 'target'] },
  js.configs.recommended,
  { files: ['src/worker.js'], languageOptions: { sourceType: 'script', globals: { ...globals.worker, wasm_bindgen: 'readonly' } } },
  { files: ['hosting/boot.js'], languageOptions: { globals: globals.browser } },
  { files: ['hosting/offline.js'], languageOptions: { sourceType: 'script', globals: globals.serviceworker } },
  // Tests and scripts run in Node, and send functions to run in the page.
  { files: ['tests/**', 'scripts/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ['benches/**'],
    languageOptions: { globals: { ...globals.node, ...globals.browser, bench: 'writable', icesonde: 'readonly', wasm_bindgen: 'readonly' } },
  },
]
