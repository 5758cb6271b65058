// What the benchmark's functions find in the page and in its workers.

interface IcesondeTable {
  plan(filter: string): Promise<{ dataFiles: number; dataBytes: number }>
  sql(text: string): Promise<{ rows: string[][] }>
  summary(): Promise<{ dataFiles: number; dataBytes: number; deleteFiles: number; recordCount: number }>
}

interface IcesondeChange {
  state: string
  text: string
  commit(): Promise<IcesondeChange>
}

declare var icesonde: {
  open(location: string, settings?: Record<string, string>): Promise<IcesondeTable>
  propose(action: string, values: Record<string, string>, table: string): Promise<IcesondeChange>
}
declare var bench: {
  show(link: string, selector: string): Promise<{ seconds: number, longestTaskMs: number }>
  open(location: string, parameters?: Record<string, string>): Promise<Record<'seconds' | 'firstChartSeconds' | 'firstChartAt' | 'longestTaskMs', number>>
  time(act: () => unknown): Promise<{ seconds: number; longestTaskMs: number }>
  memories: WebAssembly.Memory[]
}
/** In a worker. Called again, it gives the running instance's exports. */
declare function wasm_bindgen(): Promise<{ memory: WebAssembly.Memory }>
