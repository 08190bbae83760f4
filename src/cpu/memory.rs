//! Allocation that reports failure, and copying.

use super::simd::{I, ints};
use crate::Result;
use crate::error::error;
use bytemuck::cast;
use std::alloc::{Layout, alloc, alloc_zeroed, dealloc};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const CACHE_LINE: usize = 64;

/// The size of the largest buffer.
pub const MAX_BYTES: usize = isize::MAX as usize + 1 - 2 * CACHE_LINE;

/// Bytes that start on a cache line and hold anything at first.
pub struct Buffer {
    block: NonNull<u8>,
    length: usize,
}

impl Buffer {
    /// The spare line is for aligning by hand, which is quicker than asking the allocator to.
    fn layout(length: usize) -> Option<Layout> {
        Layout::array::<u8>(length.checked_add(CACHE_LINE)?).ok()
    }

    #[inline(never)]
    pub fn new(length: usize) -> Result<Self> {
        // Wasm memory is never undefined, so there it needn't be cleared before it is overwritten.
        let allocate = if cfg!(target_arch = "wasm32") { alloc } else { alloc_zeroed };
        // SAFETY: the layout is never empty.
        let block = Self::layout(length).and_then(|layout| NonNull::new(unsafe { allocate(layout) }));
        let buffer = block.map(|block| Self { block, length }).filter(|_| has_headroom(length));
        buffer.ok_or_else(|| {
            error!(OutOfMemory, "no room for {length} more bytes; dispose of tensors that are not in use")
        })
    }

    /// Room for `count` values of 4 bytes.
    pub fn words(count: usize) -> Result<Self> {
        Self::new(count.saturating_mul(4))
    }

    fn start(&self) -> *mut u8 {
        self.block.as_ptr().map_addr(|address| (address + CACHE_LINE - 1) & !(CACHE_LINE - 1))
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

impl Deref for Buffer {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        // SAFETY: the block holds `length` bytes from its first cache line on.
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
    fn drop(&mut self) {
        if let Some(layout) = Self::layout(self.length) {
            // SAFETY: `new` allocated the block with this layout.
            unsafe { dealloc(self.block.as_ptr(), layout) }
        }
    }
}
