//! GPU buffers that tensors have given back, kept for the next tensors of their size.

use super::device::{Shared, State};
use super::outcome::{Outcome, Step, Watch};
use std::cell::Cell;
use std::rc::Rc;
use wgpu::BufferUsages;

const MAX_BLOCKS: usize = 512;
const MAX_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Written by a kernel.
    Result,
    /// Written through the queue, which overtakes the open batch.
    Upload,
    Readback,
}

pub struct Block {
    pub raw: wgpu::Buffer,
    pub id: u32,
    pub allocation: Rc<Outcome>,
    /// The number of the last batch that used it.
    pub last_batch: Cell<u64>,
    bytes: usize,
    is_mappable: bool,
}

#[derive(Default)]
pub struct Pool {
    idle: Vec<Rc<Block>>,
    idle_bytes: usize,
    last_id: u32,
}

/// Weights get just their size, in the whole vectors that kernels read. Other sizes round up by at most an eighth,
/// so that a slowly growing result keeps finding its buffer.
fn block_size(bytes: usize, purpose: Purpose, limit: usize) -> usize {
    let grain = if purpose == Purpose::Upload { 16 } else { (bytes.next_power_of_two() / 16).max(256) };
    bytes.max(1).next_multiple_of(grain).min(limit)
}

impl State {
    pub fn take_block(&mut self, gpu: &Shared, bytes: usize, purpose: Purpose, limit: usize) -> Rc<Block> {
        let (bytes, is_mappable) = (block_size(bytes, purpose, limit), purpose == Purpose::Readback);
        let found = self.pool.idle.iter().rposition(|block| {
            let would_overtake = purpose == Purpose::Upload && self.batch.uses(block);
            block.bytes == bytes && block.is_mappable == is_mappable && !would_overtake
        });
        if let Some(index) = found {
            self.pool.idle_bytes -= bytes;
            return self.pool.idle.remove(index);
        }
        let usage = BufferUsages::COPY_DST
            | if is_mappable { BufferUsages::MAP_READ } else { BufferUsages::STORAGE | BufferUsages::COPY_SRC };
        let (watch, allocation) = (Watch::begin(&gpu.device), Rc::new(Outcome::default()));
        let raw = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes as u64,
            usage,
            mapped_at_creation: false,
        });
        self.outcomes.record(watch, Step::Allocation, allocation.clone());
        self.settle(gpu);
        self.pool.last_id = self.pool.last_id.wrapping_add(1);
        Rc::new(Block { raw, id: self.pool.last_id, allocation, last_batch: Cell::new(0), bytes, is_mappable })
    }

    pub fn give_back(&mut self, gpu: &Shared, block: Rc<Block>) {
        if block.allocation.check().is_err() || gpu.signal.check().is_err() || block.bytes > MAX_BYTES {
            return self.destroy(gpu, &block);
        }
        self.pool.idle_bytes += block.bytes;
        self.pool.idle.push(block);
        self.shrink_pool(gpu, MAX_BLOCKS);
    }

    /// Destroys the blocks that have been idle the longest.
    pub fn shrink_pool(&mut self, gpu: &Shared, most_blocks: usize) {
        while self.pool.idle.len() > most_blocks || self.pool.idle_bytes > MAX_BYTES {
            let block = self.pool.idle.remove(0);
            self.pool.idle_bytes -= block.bytes;
            self.destroy(gpu, &block);
        }
    }

    /// On the web, dropping a buffer frees nothing.
    fn destroy(&mut self, gpu: &Shared, block: &Block) {
        if self.batch.uses(block) {
            self.submit(gpu);
        }
        block.raw.destroy();
    }
}
