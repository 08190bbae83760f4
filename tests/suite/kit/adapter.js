// Makes the software adapter look like another one.

/** Passes each adapter that the page asks for through `change`, which may return a replacement. */
export function patchAdapter(change) {
  const request = navigator.gpu.requestAdapter.bind(navigator.gpu);
  override(navigator.gpu, "requestAdapter", async (options) => {
    const adapter = await request(options);
    const replacement = await change(adapter);
    return replacement === undefined ? adapter : replacement;
  });
}

export const override = (object, key, value) => void Object.defineProperty(object, key, { value, configurable: true, writable: true });

/** A device that asks for no limits gets WebGPU's defaults: the adapter reports those as its own. */
export async function holdToDefaultLimits() {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  const { limits } = device;
  device.destroy();
  patchAdapter((adapter) => override(adapter, "limits", limits));
}

/** The least that WebGPU promises: default limits, and no optional features. */
export async function poseAsBasic() {
  await holdToDefaultLimits();
  patchAdapter((adapter) => override(adapter, "features", new Set()));
}

export function poseAsHardware() {
  patchAdapter((adapter) => {
    const { info } = adapter;
    for (const key of ["vendor", "architecture", "device", "description"]) override(info, key, "test");
    override(info, "isFallbackAdapter", false);
    override(adapter, "isFallbackAdapter", false);
    override(adapter, "info", info);
  });
}
