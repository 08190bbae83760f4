//! Dispatches that wait to be submitted together. They are encoded only then, inside one pair of error scopes.

use super::Buffer;
use super::device::{Shared, State};
use super::outcome::{Outcome, Step, Watch};
use super::pipelines::Pipeline;
use super::pool::Block;
use crate::elementwise::MAX_OPERANDS;
use std::rc::Rc;

/// Few enough that the GPU starts while the rest of a model's step is recorded.
const MAX_DISPATCHES: usize = 256;

/// The size of the uniform binding, and so the most that one dispatch's parameters take.
pub const PARAMETER_BYTES: usize = 512;
const PARAMETER_ALIGNMENT: usize = 256;

const MAX_GROUPS_PER_DIMENSION: u32 = 65_535;
const BIND_GROUP_SLOTS: usize = 4096;

/// The output, then the inputs.
type Blocks = [Option<Rc<Block>>; 1 + MAX_OPERANDS];

struct Recorded {
    pipeline: Rc<Pipeline>,
    blocks: Blocks,
    parameters_at: u32,
    groups: u32,
}

pub struct Batch {
    number: u64,
    outcome: Rc<Outcome>,
    dispatches: Vec<Recorded>,
    parameters: Vec<u8>,
    /// The one uniform buffer. Each batch overwrites it in the queue's order.
    uniforms: wgpu::Buffer,
    /// Pooled buffers come round again, so their bind groups are kept, each in the slot that its ids hash to.
    bind_groups: Vec<Option<([u32; 1 + MAX_OPERANDS], wgpu::BindGroup)>>,
    timestamps: Option<wgpu::QuerySet>,
}

impl Batch {
    pub fn new(device: &wgpu::Device) -> Self {
        let uniforms = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (MAX_DISPATCHES * PARAMETER_BYTES) as u64,
            usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let bind_groups = std::iter::repeat_with(|| None).take(BIND_GROUP_SLOTS).collect();
        Self {
            number: 1,
            outcome: Rc::default(),
            dispatches: Vec::new(),
            parameters: Vec::new(),
            uniforms,
            bind_groups,
            timestamps: None,
        }
    }

    pub fn uses(&self, block: &Block) -> bool {
        block.last_batch.get() == self.number
    }

    fn bind_group(&mut self, device: &wgpu::Device, dispatch: &Recorded) -> &wgpu::BindGroup {
        let ids = dispatch.blocks.each_ref().map(|block| block.as_ref().map_or(0, |block| block.id));
        let hash = ids.iter().fold(0u32, |hash, id| (hash.rotate_left(9) ^ id).wrapping_mul(0x9e37_79b9));
        let slot = &mut self.bind_groups[(hash >> 16) as usize % BIND_GROUP_SLOTS];
        slot.take_if(|(known, _)| *known != ids);
        let create = || {
            let uniforms = wgpu::BufferBinding {
                buffer: &self.uniforms,
                offset: 0,
                size: wgpu::BufferSize::new(PARAMETER_BYTES as u64),
            };
            let mut entries =
                vec![wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::Buffer(uniforms) }];
            for block in dispatch.blocks.iter().flatten() {
                entries.push(wgpu::BindGroupEntry {
                    binding: entries.len() as u32,
                    resource: block.raw.as_entire_binding(),
                });
            }
            (
                ids,
                device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout: &dispatch.pipeline.bindings,
                    entries: &entries,
                }),
            )
        };
        &slot.get_or_insert_with(create).1
    }

    fn encode(&mut self, device: &wgpu::Device) -> wgpu::CommandBuffer {
        let mut encoder = device.create_command_encoder(&Default::default());
        let timestamps = self.timestamps.take().filter(|_| cfg!(not(target_arch = "wasm32")));
        let timestamp_writes = timestamps.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        let mut dispatches = std::mem::take(&mut self.dispatches);
        let mut current = std::ptr::null();
        for dispatch in &dispatches {
            if std::mem::replace(&mut current, Rc::as_ptr(&dispatch.pipeline)) != current {
                pass.set_pipeline(&dispatch.pipeline.raw);
            }
            pass.set_bind_group(0, self.bind_group(device, dispatch), &[dispatch.parameters_at]);
            let rows = dispatch.groups.div_ceil(MAX_GROUPS_PER_DIMENSION);
            pass.dispatch_workgroups(dispatch.groups.div_ceil(rows), rows, 1);
        }
        drop(pass);
        dispatches.clear();
        self.dispatches = dispatches;
        encoder.finish()
    }
}

impl State {
    /// `buffers` are the output and then the inputs.
    pub fn record(
        &mut self,
        gpu: &Shared,
        pipeline: Rc<Pipeline>,
        buffers: &[Option<&Buffer>],
        parameters: &[u8],
        groups: u32,
    ) {
        let (batch, mut blocks) = (&mut self.batch, Blocks::default());
        batch.outcome.build_on(&pipeline.creation);
        for (slot, buffer) in blocks.iter_mut().zip(buffers.iter().flatten()) {
            // The output counts too: the rest of it may stay as it is.
            batch.outcome.build_on(&buffer.written.borrow());
            buffer.block.last_batch.set(batch.number);
            *slot = Some(buffer.block.clone());
        }
        if let Some(output) = buffers[0] {
            output.written.replace(batch.outcome.clone());
        }
        batch.dispatches.push(Recorded { pipeline, blocks, parameters_at: batch.parameters.len() as u32, groups });
        batch.parameters.extend_from_slice(parameters);
        batch.parameters.resize(batch.parameters.len().next_multiple_of(PARAMETER_ALIGNMENT), 0);
        if batch.dispatches.len() == MAX_DISPATCHES {
            self.submit(gpu);
        }
    }

    #[inline(never)]
    pub fn submit(&mut self, gpu: &Shared) {
        let batch = &mut self.batch;
        if batch.dispatches.is_empty() {
            return;
        }
        let watch = Watch::begin(&gpu.device);
        gpu.queue.write_buffer(&batch.uniforms, 0, &batch.parameters);
        gpu.queue.submit([batch.encode(&gpu.device)]);
        batch.parameters.clear();
        batch.number += 1;
        self.outcomes.record(watch, Step::Work, std::mem::take(&mut batch.outcome));
        self.settle(gpu);
    }

    /// Takes in the device's answers. After a failure, nothing that may be invalid is used again, and idle
    /// memory goes back.
    #[inline(never)]
    pub fn settle(&mut self, gpu: &Shared) {
        if self.outcomes.settle(&gpu.signal) {
            self.batch.bind_groups.fill(None);
            self.pipelines.forget_failed();
            self.shrink_pool(gpu, 0);
        }
    }
}

impl super::Gpu {
    /// Submits pending work, with timestamps before and after it in the first two queries. For benchmarks.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn submit_timed(&self, queries: &wgpu::QuerySet) {
        self.0.state.borrow_mut().batch.timestamps = Some(queries.clone());
        self.submit();
    }
}
