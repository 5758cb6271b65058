import js from '@eslint/js'
import globals from 'globals'

export default [
  { ignores: ['dist', 'target'] },
  js.configs.recommended,
  { files: ['src/worker.js'], languageOptions: { sourceType: 'script', globals: { ...globals.worker, wasm_bindgen: 'readonly' } } },
  // Tests run in Node, and send functions to run in the page.
  { files: ['tests/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
]
