// Replacements for those of wgpu's calls into JavaScript that fail on some hosts. Each can go once wgpu is mended.
// scripts/lib/bindings.js must spare their names when it shortens the others.

type Import = (...args: never[]) => unknown;

const FIXES = Object.entries<Import>({
  // wgpu asks for every limit that it knows, and a browser refuses a device if one of them is newer than it is.
  requestDevice(adapter: GPUAdapter, descriptor: GPUDeviceDescriptor) {
    const known = Object.entries(descriptor.requiredLimits ?? {}).filter(([limit]) => limit in adapter.limits);
    return adapter.requestDevice({ ...descriptor, requiredLimits: Object.fromEntries(known) });
  },
  // It takes a rejection for "no error", although the work may have failed.
  popErrorScope: (device: GPUDevice) => device.popErrorScope().catch(() => (device.destroy(), device.lost.then(() => null))),
  // It looks for `navigator.gpu` only in a window or a worker, and Node is neither.
  Window: () => true,
  // In Node, a set of features is only iterable.
  values: (set: Iterable<string>) => set[Symbol.iterator](),
});

export function fixWgpu(imports: WebAssembly.Imports): void {
  for (const functions of Object.values(imports)) {
    for (const name in functions) for (const [method, fix] of FIXES) if (name.startsWith(`__wbg_${method}_`)) functions[name] = fix;
  }
}
