import type { Contender } from "./timing.ts";

interface Exports {
  memory: WebAssembly.Memory;
  multiply_add(turns: number): number;
  read_streams(start: number, bytes: number, streams: number): number;
}

const START = 1 << 21;
let loading: Promise<Exports> | undefined;

/** A product's arithmetic at the multiply-add peak, and a bare read of its weights with each number of streams. */
export async function ceilings(multiplyAdds: number, bytes: number, relaxed: boolean): Promise<Contender[]> {
  loading ??= WebAssembly.instantiateStreaming(fetch(`/bench/dist/ceilings-${relaxed ? "relaxed" : "simd"}.wasm`))
    .then(({ instance }) => instance.exports as unknown as Exports);
  const { memory, multiply_add, read_streams } = await loading;
  memory.grow(Math.max(0, Math.ceil((START + bytes - memory.buffer.byteLength) / 65536)));
  // Untouched pages would all be one page of zeros.
  new Uint8Array(memory.buffer, START, bytes).fill(1);
  return [
    { name: "multiply-add peak", role: "ceiling", run: () => multiply_add(Math.ceil(multiplyAdds / 48)) },
    ...[2, 4, 8].map((streams): Contender => ({ name: "read bandwidth", role: "ceiling", run: () => read_streams(START, bytes, streams) })),
  ];
}
