//! What the adapter can do at best.

use crate::timer::{Timer, buffer};
use halfmat::wgpu;

const THREADS: u64 = 256;
const GROUPS_ACROSS: u64 = 64;

/// Runs `body` once for each `vec4` of two buffers of random bits, and returns the seconds that takes.
fn time_kernel(timer: &Timer, bytes: u64, body: &str) -> f64 {
    let device = timer.gpu.device();
    let source = format!(
        "@group(0) @binding(0) var<storage, read> source: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> result: array<vec4f>;
        @compute @workgroup_size({THREADS}) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let index = id.y * {THREADS} * {GROUPS_ACROSS} + id.x;
            {body}
        }}"
    );
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let buffers = [(); 2].map(|()| buffer(device, bytes, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST));
    device.queue().write_buffer(&buffers[0], 0, bytemuck::cast_slice(&crate::data::random_values(bytes as usize / 4)));
    let entries =
        [0, 1].map(|binding| wgpu::BindGroupEntry { binding, resource: buffers[binding as usize].as_entire_binding() });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &entries,
    });

    timer.best(|count, query_set| {
        let mut encoder = device.create_command_encoder(&Default::default());
        let writes = wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        };
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        (0..count).for_each(|_| {
            pass.dispatch_workgroups(GROUPS_ACROSS as u32, (bytes / 16 / THREADS / GROUPS_ACROSS) as u32, 1)
        });
        drop(pass);
        device.queue().submit([encoder.finish()]);
    })
}

/// Bytes read and written per second by a plain copy.
pub fn bandwidth(timer: &Timer, bytes: u64) -> f64 {
    2.0 * bytes as f64 / time_kernel(timer, bytes, "result[index] = source[index];")
}

/// Float32 operations per second, with a multiply-add as two.
pub fn multiply_add_peak(timer: &Timer, bytes: u64) -> f64 {
    const TURNS: u64 = 64;
    const UNROLLED: u64 = 8;
    let steps = "a = fma(a, x, x); b = fma(b, x, x); c = fma(c, x, x); d = fma(d, x, x);".repeat(UNROLLED as usize);
    let body = format!(
        "let x = source[index]; var a = x + 1.0; var b = x + 2.0; var c = x + 3.0; var d = x + 4.0;
        for (var turn = 0; turn < {TURNS}; turn++) {{ {steps} }}
        result[index] = a + b + c + d;"
    );
    (bytes / 16 * TURNS * UNROLLED * 4 * 4 * 2) as f64 / time_kernel(timer, bytes, &body)
}
