// Reaches every product kernel through its shapes, on a device that is held to WebGPU's default limits.
import { init } from "halfmat";
import { override, patchAdapter } from "../suite/kit/adapter.js";
import { equal, ok } from "../suite/kit/assert.js";
import { expectProduct } from "../suite/kit/products.js";
import { seeded } from "../suite/kit/random.js";
import { sample } from "../suite/kit/tensors.js";

/** Claims a desktop GPU's limits without granting them, and returns the list that collects each shader's source. */
async function start({ subgroups }) {
  patchAdapter((adapter) => {
    const limits = { maxComputeInvocationsPerWorkgroup: 1024, maxStorageBufferBindingSize: 2 ** 30 };
    for (const name in adapter.limits) limits[name] ??= adapter.limits[name];
    override(adapter, "limits", limits);
    if (!subgroups) override(adapter, "features", new Set([...adapter.features].filter((name) => name !== "subgroups")));
    const request = adapter.requestDevice.bind(adapter);
    override(adapter, "requestDevice", ({ requiredFeatures }) => request({ requiredFeatures }));
  });
  const sources = [];
  const create = GPUDevice.prototype.createShaderModule;
  override(GPUDevice.prototype, "createShaderModule", function (descriptor) {
    sources.push(descriptor.code);
    return create.call(this, descriptor);
  });
  const { gpuDevice, shaderF16 } = await init({ device: "webgpu" });
  equal([gpuDevice.limits.maxComputeInvocationsPerWorkgroup, gpuDevice.features.has("subgroups"), shaderF16], [256, subgroups, true]);
  return sources;
}

async function expectKernels(sources, kernels) {
  const random = seeded(5);
  for (const [[m, k, n], transposeB, constants] of kernels) {
    await expectProduct(sample(random, [m, k]), sample(random, [k, n], "float16"), { transposeB });
    const compiled = sources.some((source) => Object.entries(constants).every(([name, value]) => source.includes(`const ${name} = ${value}u;`)));
    ok(compiled, `${m}×${k}×${n} compiled no kernel with ${JSON.stringify(constants)}`);
  }
}

const forOneAndFewRows = (kernels) => kernels.flatMap(([[k, n], transposeB, constants]) => [
  [[1, k, n], transposeB, { ROWS: 1, ...constants }],
  [[7, k, n], transposeB, { ROWS: 4, ...constants }],
]);

export default {
  async "the tiles for many rows"() {
    await expectKernels(await start({ subgroups: false }), [
      [[1537, 20, 1409], true, { DOWN: 16, ROW_QUADS: 2 }],
      [[769, 20, 705], false, { DOWN: 8, ROW_QUADS: 2 }],
      [[33, 1100, 37], true, { DOWN: 8, ROW_QUADS: 1 }],
    ]);
  },

  async "the tiles for a few rows"() {
    await expectKernels(await start({ subgroups: false }), forOneAndFewRows([
      [[300, 37], true, { COLUMN_QUADS: 2, SLICES: 32 }],
      [[301, 68], false, { COLUMN_QUADS: 16, SLICES: 8 }],
      [[61, 37], true, { COLUMN_QUADS: 8, SLICES: 4 }],
    ]));
  },

  async "the tiles for a few rows, on the adapter's own subgroups"({ subgroups }) {
    const constants = subgroups ? { SUBGROUPS: 1, SLICES: 64 } : { SUBGROUPS: 0, SLICES: 32 };
    await expectKernels(await start({ subgroups }), forOneAndFewRows([[[4501, 9], true, constants]]));
  },
};
