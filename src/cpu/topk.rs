//! The k largest values of each row, through a heap whose least member screens the rest four at a time.

use super::access::{Sink, Source};
use super::{math, pool::Team, simd::*};
use crate::Result;
use crate::job::Input;
use bytemuck::{cast, cast_slice_mut};

const BLOCK: usize = 1024;

/// Larger for a larger value, and among equals for a lower index.
fn entry(key: i32, index: usize) -> i64 {
    i64::from(key) << 32 | i64::from(!(index as u32))
}

/// Puts `entry` in the place of the heap's least member. The heap lives in scratch memory, which `BinaryHeap` cannot.
#[inline(never)]
fn replace_least(heap: &mut [i64], entry: i64) {
    let mut at = 0;
    while let Some(&left) = heap.get(2 * at + 1) {
        let child = 2 * at + 1 + usize::from(heap.get(2 * at + 2).is_some_and(|&right| right < left));
        if heap[child] >= entry {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = entry;
}

pub fn topk(k: usize, input: &Input, sink: &Sink) -> Result<()> {
    let source = Source::flat(input);
    let (size, width) = (source.layout.size(), input.layout.axis_from_end(1).0);
    Team::new(size as u64).run_with_scratch(size / width, BLOCK + 2 * k, &|row, scratch| {
        let (spare, pairs) = scratch.split_at_mut(BLOCK);
        let heap: &mut [i64] = cast_slice_mut(&mut pairs[..2 * k]);
        heap.fill(i64::MIN);
        for start in (0..width).step_by(BLOCK) {
            let values = source.view(row * width + start, BLOCK.min(width - start), spare);
            for (first, lanes) in (start..).step_by(4).zip(math::vectors(values)) {
                let keys = math::rank_keys(cast(*lanes));
                if any(above(keys, ints((heap[0] >> 32) as i32))) {
                    for (index, key) in (first..width).zip(keys.lanes()) {
                        if entry(key, index) > heap[0] {
                            replace_least(heap, entry(key, index));
                        }
                    }
                }
            }
        }
        for last in (0..k).rev() {
            let (index, displaced) = (!(heap[0] as u32), heap[last]);
            replace_least(&mut heap[..last.max(1)], displaced);
            source.load(row * width + index as usize, &mut spare[..1]);
            heap[last] = cast([index, spare[0].to_bits()]);
        }
        // SAFETY: each task has its own row.
        unsafe { sink.store(row * 2 * k, &pairs[..2 * k]) };
    })
}
