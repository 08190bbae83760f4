//! Times submissions with the GPU's own clock.

use halfmat::{Gpu, wgpu};

pub struct Timer<'a> {
    pub gpu: &'a Gpu,
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    mapped: wgpu::Buffer,
}

pub fn buffer(device: &wgpu::Device, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

impl<'a> Timer<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        use wgpu::BufferUsages as Usage;
        let device = gpu.device();
        Self {
            gpu,
            queries: device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: 2,
            }),
            resolved: buffer(device, 16, Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            mapped: buffer(device, 16, Usage::MAP_READ | Usage::COPY_DST),
        }
    }

    fn elapsed(&self) -> f64 {
        let device = self.gpu.device();
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.mapped, 0, 16);
        device.queue().submit([encoder.finish()]);
        self.mapped.map_async(wgpu::MapMode::Read, .., |result| result.expect("the device was lost"));
        device.poll(wgpu::PollType::wait_indefinitely()).expect("the device was lost");
        let [start, end]: [u64; 2] =
            bytemuck::pod_read_unaligned(&self.mapped.get_mapped_range(..).expect("it is mapped"));
        self.mapped.unmap();
        end.saturating_sub(start) as f64 * f64::from(device.queue().get_timestamp_period()) * 1e-9
    }

    /// The best seconds for one run. `submit` submits that many runs, with timestamps around them.
    pub fn best(&self, submit: impl Fn(usize, &wgpu::QuerySet)) -> f64 {
        let sample = |count| {
            submit(count, &self.queries);
            self.elapsed() / count as f64
        };
        let first = sample(1);
        // Long enough for the clocks to rise, and short enough to stay within one batch.
        let count = ((0.02 / first) as usize).clamp(1, 100);
        (0..if first > 0.2 { 1 } else { 4 }).map(|_| sample(count)).fold(f64::INFINITY, f64::min)
    }

    /// The best seconds for one call of the library.
    pub fn call<T>(&self, call: impl Fn() -> halfmat::Result<T>) -> f64 {
        self.best(|count, queries| {
            self.gpu.submit_timed(queries, || (0..count).for_each(|_| drop(call().expect("the call was checked"))));
        })
    }
}
