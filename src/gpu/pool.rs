//! GPU buffers that tensors have given back, kept for the next tensors of their size.

use super::link::Link;
use super::outcome::{Outcome, Outcomes, Step};
use crate::Result;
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

pub struct Pool {
    /// The size of the largest buffer.
    limit: usize,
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

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self { limit, idle: Vec::new(), idle_bytes: 0, last_id: 0 }
    }

    /// An idle block. An upload gets none that the batch numbered `open_batch` uses.
    pub fn reuse(&mut self, bytes: usize, purpose: Purpose, open_batch: u64) -> Option<Rc<Block>> {
        let (bytes, is_mappable) = (block_size(bytes, purpose, self.limit), purpose == Purpose::Readback);
        let index = self.idle.iter().rposition(|block| {
            let would_overtake = purpose == Purpose::Upload && block.last_batch.get() == open_batch;
            block.bytes == bytes && block.is_mappable == is_mappable && !would_overtake
        })?;
        self.idle_bytes -= bytes;
        Some(self.idle.remove(index))
    }

    pub fn create(
        &mut self,
        link: &Link,
        outcomes: &mut Outcomes,
        bytes: usize,
        purpose: Purpose,
    ) -> Result<Rc<Block>> {
        let (bytes, is_mappable) = (block_size(bytes, purpose, self.limit), purpose == Purpose::Readback);
        let usage = BufferUsages::COPY_DST
            | if is_mappable { BufferUsages::MAP_READ } else { BufferUsages::STORAGE | BufferUsages::COPY_SRC };
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        let allocation = Rc::<Outcome>::default();
        let raw =
            outcomes.watch(link, Step::Allocation, allocation.clone(), || link.device.create_buffer(&descriptor))?;
        self.last_id = self.last_id.wrapping_add(1);
        Ok(Rc::new(Block { raw, id: self.last_id, allocation, last_batch: Cell::new(0), bytes, is_mappable }))
    }

    /// Keeps a block for later, or hands it back if it is not worth keeping.
    pub fn keep(&mut self, block: Rc<Block>) -> Option<Rc<Block>> {
        if block.allocation.check().is_err() || block.bytes > MAX_BYTES {
            return Some(block);
        }
        self.idle_bytes += block.bytes;
        self.idle.push(block);
        None
    }

    /// Takes out the block that has been idle the longest, if the pool is too full or `is_clearing`.
    pub fn evict(&mut self, is_clearing: bool) -> Option<Rc<Block>> {
        let most_blocks = if is_clearing { 0 } else { MAX_BLOCKS };
        let block = (self.idle.len() > most_blocks || self.idle_bytes > MAX_BYTES).then(|| self.idle.remove(0))?;
        self.idle_bytes -= block.bytes;
        Some(block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_round_up_by_at_most_an_eighth_and_stay_within_the_limit() {
        for bytes in (12..30).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]) {
            assert!((bytes..=bytes + bytes / 8).contains(&block_size(bytes, Purpose::Result, usize::MAX)));
            assert!(block_size(bytes, Purpose::Upload, usize::MAX) < bytes + 16);
        }
        assert_eq!(block_size(4097, Purpose::Result, 4112), 4112);
    }
}
