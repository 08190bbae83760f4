// wgpu asks for every limit that it knows, and a browser refuses a device if one of them is newer than it is.
// This file can go once wgpu leaves out the limits that an adapter does not report.

type RequestDevice = (adapter: GPUAdapter, descriptor: GPUDeviceDescriptor) => unknown;

export function omitUnknownLimits(imports: WebAssembly.Imports): void {
  for (const functions of Object.values(imports)) {
    for (const name of Object.keys(functions).filter((name) => name.startsWith("__wbg_requestDevice_"))) {
      const request = functions[name] as RequestDevice;
      functions[name] = ((adapter, descriptor) => {
        const known = Object.entries(descriptor.requiredLimits ?? {}).filter(([limit]) => limit in adapter.limits);
        return request(adapter, { ...descriptor, requiredLimits: Object.fromEntries(known) });
      }) satisfies RequestDevice;
    }
  }
}
