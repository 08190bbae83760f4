//! Allocation that reports failure, and copying.

use super::simd::{I, ints};
use crate::Result;
use crate::error::error;
use bytemuck::cast;
use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const CACHE_LINE: usize = 64;

/// The size of the largest buffer.
pub const MAX_BYTES: usize = isize::MAX as usize + 1 - 2 * CACHE_LINE;

/// An allocation whose bytes are all initialised. It has a spare line for aligning by hand, which is quicker than
/// asking the allocator to.
struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

impl Block {
    fn zeroed(capacity: usize) -> Option<Self> {
        let layout = Layout::array::<u8>(capacity.checked_add(CACHE_LINE)?).ok()?;
        // SAFETY: the layout is never empty.
        let block = Self { start: NonNull::new(unsafe { alloc_zeroed(layout) })?, layout };
        has_headroom(capacity).then_some(block)
    }

    fn capacity(&self) -> usize {
        self.layout.size() - CACHE_LINE
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated the block with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// Small allocations, such as an error's message, abort when they fail, so buffers leave room for them.
fn has_headroom(allocated: usize) -> bool {
    const HEADROOM: usize = 1 << 20;
    const BOOKKEEPING: usize = 512;
    static UNCHECKED: AtomicUsize = AtomicUsize::new(0);
    if !cfg!(target_arch = "wasm32") {
        return true;
    }
    let unchecked = UNCHECKED.load(Relaxed).saturating_add(allocated + BOOKKEEPING);
    let due = unchecked > HEADROOM / 2;
    let mut probe = Vec::<u8>::new();
    let enough = !due || probe.try_reserve_exact(HEADROOM).is_ok();
    std::hint::black_box(probe);
    UNCHECKED.store(if due && enough { 0 } else { unchecked }, Relaxed);
    enough
}

/// Blocks that were freed lately, oldest first. Rust may not see uninitialised memory as bytes, so a new block must be
/// cleared, which costs as much as a simple operation on it. A used one can be handed out as it is.
struct Recycled {
    blocks: Vec<Block>,
    bytes: usize,
}

thread_local! {
    static RECYCLED: RefCell<Recycled> = const { RefCell::new(Recycled { blocks: Vec::new(), bytes: 0 }) };
}

impl Recycled {
    const MAX_BLOCKS: usize = 32;
    const MAX_BYTES: usize = 64 << 20;

    fn remove(&mut self, index: usize) -> Block {
        let block =
            if index + 1 == self.blocks.len() { self.blocks.swap_remove(index) } else { self.blocks.remove(index) };
        self.bytes -= block.capacity();
        block
    }

    fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes || self.blocks.len() > Self::MAX_BLOCKS {
            self.remove(0);
        }
    }

    fn take(&mut self, length: usize) -> Option<Block> {
        let fits = |block: &Block| block.capacity().wrapping_sub(length) <= length / 8;
        if let Some(index) = self.blocks.iter().rposition(fits) {
            return Some(self.remove(index));
        }
        // The allocator gets back as much as it is asked for, so that idle blocks don't make the memory grow.
        self.shrink_to(self.bytes.saturating_sub(length));
        Block::zeroed(length).or_else(|| {
            self.shrink_to(0);
            Block::zeroed(length)
        })
    }

    fn put(&mut self, block: Block) {
        if block.capacity() <= Self::MAX_BYTES {
            self.bytes += block.capacity();
            self.blocks.push(block);
            self.shrink_to(Self::MAX_BYTES);
        }
    }
}

/// Bytes that start on a cache line. At first they hold zeros, or what an earlier buffer left.
pub struct Buffer {
    block: ManuallyDrop<Block>,
    length: usize,
}

impl Buffer {
    #[inline(never)]
    pub fn new(length: usize) -> Result<Self> {
        let block = RECYCLED.try_with(|recycled| recycled.borrow_mut().take(length)).ok().flatten();
        block.map(|block| Self { block: ManuallyDrop::new(block), length }).ok_or_else(|| {
            error!(OutOfMemory, "no room for {length} more bytes; dispose of tensors that are not in use")
        })
    }

    /// Room for `count` values of 4 bytes.
    pub fn words(count: usize) -> Result<Self> {
        Self::new(count.saturating_mul(4))
    }

    fn start(&self) -> *mut u8 {
        self.block.start.as_ptr().map_addr(|address| (address + CACHE_LINE - 1) & !(CACHE_LINE - 1))
    }
}

impl Deref for Buffer {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        // SAFETY: the block holds `length` initialised bytes from its first cache line on.
        unsafe { std::slice::from_raw_parts(self.start(), self.length) }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and `self` is the block's only owner.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.length) }
    }
}

impl Drop for Buffer {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        _ = RECYCLED.try_with(|recycled| recycled.borrow_mut().put(block));
    }
}

/// A bulk copy costs wasm a call into the engine, which in shared memory moves only a word at a time.
#[inline(never)]
pub fn copy(source: &[u8], target: &mut [u8]) {
    let is_worth_a_call = !cfg!(target_arch = "wasm32") || (source.len() > 1024 && !cfg!(target_feature = "atomics"));
    match (source.last_chunk::<16>(), target.last_chunk_mut()) {
        (Some(from), Some(to)) if !is_worth_a_call => *to = *from,
        _ => return target.copy_from_slice(source),
    }
    // The hidden zero keeps the compiler from making a bulk copy of the loop.
    for (from, to) in source.as_chunks::<16>().0.iter().zip(target.as_chunks_mut::<16>().0) {
        *to = cast(cast::<_, I>(*from) | ints(0));
    }
}
