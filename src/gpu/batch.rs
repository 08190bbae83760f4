//! Dispatches that wait to be submitted together. They are encoded only then, inside one set of error scopes.

use super::link::Link;
use super::outcome::Outcome;
use super::pipelines::{PARAMETER_BYTES, Pipeline};
use super::pool::Block;
use super::variant::MAX_INPUTS;
use std::rc::Rc;

pub const MAX_DISPATCHES: usize = 256;

const MAX_GROUPS_PER_DIMENSION: u32 = 65_535;
const BIND_GROUP_SLOTS: usize = 4096;

/// The output, then the inputs.
pub type Blocks = [Option<Rc<Block>>; 1 + MAX_INPUTS];

pub struct Recorded {
    pub pipeline: Rc<Pipeline>,
    pub blocks: Blocks,
    pub groups: u32,
}

pub struct Batch {
    pub number: u64,
    pub outcome: Rc<Outcome>,
    dispatches: Vec<Recorded>,
    parameters: Vec<u8>,
    /// The one uniform buffer. Each batch overwrites it in the queue's order.
    uniforms: wgpu::Buffer,
    /// Pooled buffers come round again, so their bind groups are kept, each in the slot that its ids hash to.
    bind_groups: Vec<Option<([u32; 1 + MAX_INPUTS], wgpu::BindGroup)>>,
    /// Where the native benchmark wants the next submission's start and end.
    pub timestamps: Option<wgpu::QuerySet>,
}

impl Batch {
    pub fn new(device: &wgpu::Device) -> Self {
        let uniforms = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (MAX_DISPATCHES * PARAMETER_BYTES) as u64,
            usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Self {
            number: 1,
            outcome: Rc::default(),
            dispatches: Vec::new(),
            parameters: Vec::new(),
            uniforms,
            bind_groups: std::iter::repeat_with(|| None).take(BIND_GROUP_SLOTS).collect(),
            timestamps: None,
        }
    }

    pub fn len(&self) -> usize {
        self.dispatches.len()
    }

    pub fn push(&mut self, dispatch: Recorded, parameters: &[u8; PARAMETER_BYTES]) {
        self.outcome.build_on(&dispatch.pipeline.creation);
        dispatch.blocks.iter().flatten().for_each(|block| block.last_batch.set(self.number));
        self.dispatches.push(dispatch);
        self.parameters.extend_from_slice(parameters);
    }

    /// Empties the batch for its next use.
    pub fn reset(&mut self) {
        self.dispatches.clear();
        self.parameters.clear();
        self.outcome = Rc::default();
        self.number += 1;
    }

    pub fn forget_bind_groups(&mut self) {
        self.bind_groups.fill(None);
    }

    fn bind_group(&mut self, device: &wgpu::Device, index: usize) -> &wgpu::BindGroup {
        let Recorded { pipeline, blocks, .. } = &self.dispatches[index];
        let ids = blocks.each_ref().map(|block| block.as_ref().map_or(0, |block| block.id));
        let hash = ids.iter().fold(0u32, |hash, id| (hash.rotate_left(9) ^ id).wrapping_mul(0x9e37_79b9));
        let slot = &mut self.bind_groups[(hash >> 16) as usize % BIND_GROUP_SLOTS];
        slot.take_if(|(known, _)| *known != ids);
        let create = || {
            let size = wgpu::BufferSize::new(PARAMETER_BYTES as u64);
            let uniforms =
                wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.uniforms, offset: 0, size });
            let mut entries = vec![wgpu::BindGroupEntry { binding: 0, resource: uniforms }];
            for block in blocks.iter().flatten() {
                entries.push(wgpu::BindGroupEntry {
                    binding: entries.len() as u32,
                    resource: block.raw.as_entire_binding(),
                });
            }
            let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &pipeline.bindings, entries: &entries };
            (ids, device.create_bind_group(&descriptor))
        };
        &slot.get_or_insert_with(create).1
    }

    pub fn submit(&mut self, Link { device, queue, .. }: &Link) {
        if self.dispatches.is_empty() {
            // This still sends the uploads on their way.
            queue.submit([]);
            return;
        }
        queue.write_buffer(&self.uniforms, 0, &self.parameters);
        let mut encoder = device.create_command_encoder(&Default::default());
        let timestamps = self.timestamps.take().filter(|_| cfg!(not(target_arch = "wasm32")));
        let timestamp_writes = timestamps.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        let mut current = std::ptr::null();
        for index in 0..self.len() {
            let Recorded { ref pipeline, groups, .. } = self.dispatches[index];
            if std::mem::replace(&mut current, Rc::as_ptr(pipeline)) != current {
                pass.set_pipeline(&pipeline.raw);
            }
            pass.set_bind_group(0, self.bind_group(device, index), &[(index * PARAMETER_BYTES) as u32]);
            let rows = groups.div_ceil(MAX_GROUPS_PER_DIMENSION);
            pass.dispatch_workgroups(groups.div_ceil(rows), rows, 1);
        }
        drop(pass);
        queue.submit([encoder.finish()]);
    }
}
