// Counts WebGPU calls by patching their prototypes. Runs in the browser.

export async function countGpuCalls(action) {
  const counts = { submissions: 0, emptySubmissions: 0, readbackBytes: [], pipelines: 0, storageBuffers: 0, dispatches: 0 };
  const countPipeline = () => counts.pipelines++;
  const observers = [
    // Firefox only notices a finished read when something is submitted, so waiting may submit empty lists, which hold no work.
    [GPUQueue, "submit", (_, commands) => ([...commands].length > 0 ? counts.submissions++ : counts.emptySubmissions++)],
    [GPUBuffer, "mapAsync", (buffer, _, offset = 0, size = buffer.size - offset) => counts.readbackBytes.push(size)],
    [GPUDevice, "createBuffer", (_, { usage }) => usage & GPUBufferUsage.STORAGE && counts.storageBuffers++],
    [GPUComputePassEncoder, "dispatchWorkgroups", () => counts.dispatches++],
    [GPUDevice, "createComputePipeline", countPipeline],
    [GPUDevice, "createComputePipelineAsync", countPipeline],
  ];
  const restorers = observers.map(([{ prototype }, name, observe]) => {
    const original = prototype[name];
    prototype[name] = function (...args) {
      observe(this, ...args);
      return original.apply(this, args);
    };
    return () => (prototype[name] = original);
  });
  try {
    await action();
    return counts;
  } finally {
    for (const restore of restorers) restore();
  }
}
