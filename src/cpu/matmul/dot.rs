//! Few rows against weights whose columns are contiguous, as in every PyTorch checkpoint: each sum is a dot
//! product, and the weights are read in place.

use super::kernels::Kernels;
use super::matrix::{Matrix, Sums, even_parts};
use super::weights::{self, Weights};
use crate::FloatType;
use crate::cpu::simd::*;
use std::array::from_fn;

const MAX_ROWS: usize = 5;

/// Adds `factor` times the products of packed `inputs` and `b` to `sums`.
pub type Kernel = fn(inputs: &[[F; 2]], b: &Matrix, factor: f32, sums: &mut [f32], stride: usize);

/// How much of the sum one pass covers: its inputs fill at most 32 kB, to stay in the first-level cache.
pub fn depth(rows: usize, k: usize) -> usize {
    k.min(weights::MAX_DEPTH / rows.min(MAX_ROWS))
}

pub fn scratch(rows: usize, k: usize) -> usize {
    (rows.min(MAX_ROWS) + 1) * depth(rows, k).next_multiple_of(16)
}

/// Multiplies `ROWS` rows by `STREAMS` columns at a time. The columns lie far apart, so that each stream runs
/// straight through memory and the processor prefetches several at once.
pub fn kernel<W: Weights, const FUSED: bool, const ROWS: usize, const STREAMS: usize>(
    inputs: &[[F; 2]],
    b: &Matrix,
    factor: f32,
    sums: &mut [f32],
    stride: usize,
) {
    let (weights, span, depth) = (W::new(), b.span(), b.rows);
    let inputs = inputs.as_chunks::<ROWS>().0;
    assert!(b.dtype.size() == W::SIZE && b.row_stride == 1 && depth >= 8 && inputs.len() >= depth.div_ceil(8));
    assert!(sums.len() >= (ROWS - 1) * stride + b.columns);
    let (per_stream, body) = (b.columns.div_ceil(STREAMS), depth / 8 * 8 * W::SIZE);
    for first in 0..per_stream {
        // Past the edge, a stream repeats the last column and its sums are dropped.
        let columns: [usize; STREAMS] = from_fn(|stream| (first + stream * per_stream).min(b.columns - 1));
        let starts = columns.map(|column| span.as_ptr().wrapping_add(column * b.column_stride * W::SIZE));
        // SAFETY: eight weights from `at` bytes into a column lie within it, and every column lies within `span`.
        let load = |at: usize| starts.map(|start| unsafe { start.add(at).cast::<W::Stored>().read_unaligned() });
        let mut totals = [[[ZERO; 2]; ROWS]; STREAMS];
        let mut add = |inputs: *const [[F; 2]; ROWS], widened: [[F; 2]; STREAMS]| {
            // SAFETY: there is one step of inputs for every eight weights, and one for the rest.
            let inputs = unsafe { &*inputs };
            for stream in 0..STREAMS {
                for row in 0..ROWS {
                    let total = &mut totals[stream][row];
                    *total =
                        from_fn(|half| multiply_add::<FUSED>(inputs[row][half], widened[stream][half], total[half]));
                }
            }
        };
        let (mut at, mut step) = (0, inputs.as_ptr());
        'body: loop {
            let mut stored = load(at);
            while weights.are_ordinary(&stored) {
                add(step, stored.map(|stored| weights.widen_ordinary(stored)));
                (at, step) = (at + 8 * W::SIZE, step.wrapping_add(1));
                if at == body {
                    break 'body;
                }
                stored = load(at);
            }
            add(step, stored.map(|stored| weights.widen(stored)));
            (at, step) = (at + 8 * W::SIZE, step.wrapping_add(1));
            if at == body {
                break;
            }
        }
        if depth % 8 != 0 {
            add(step, load((depth - 8) * W::SIZE).map(|stored| weights.widen(W::keep_last(stored, depth % 8))));
        }
        for (stream, totals) in totals.iter().enumerate() {
            let column = first + stream * per_stream;
            if column < b.columns {
                for (row, [even, odd]) in totals.iter().enumerate() {
                    // SAFETY: within the length asserted above.
                    *unsafe { sums.get_unchecked_mut(row * stride + column) } += lane_sum(*even + *odd) * factor;
                }
            }
        }
    }
}

/// Lays the rows out step by step, in the lane order in which weights of this type widen. The last step of
/// a ragged sum lines up with the last eight weights.
fn pack(a: &Matrix, weights: FloatType, packed: &mut [[F; 2]], spare: &mut [f32]) {
    let (body, rest) = (a.columns / 8 * 8, a.columns % 8);
    for row in 0..a.rows {
        a.load_row(row, spare);
        if rest != 0 {
            spare.copy_within(body..a.columns, body + 8 - rest);
            spare[body..body + 8 - rest].fill(0.0);
        }
        let steps: &[[I; 2]] = bytemuck::cast_slice(&spare[..a.columns.next_multiple_of(8)]);
        for (step, &[low, high]) in steps.iter().enumerate() {
            let split = [shuffle::<0, 2, 4, 6>(low, high), shuffle::<1, 3, 5, 7>(low, high)];
            packed[step * a.rows + row] =
                bytemuck::cast(if weights == FloatType::Float32 { [low, high] } else { split });
        }
    }
}

/// Adds `a · b` to `sums`, unless `a` is out of `scale_inputs`' range.
pub fn multiply(kernels: &Kernels, a: &Matrix, b: &Matrix, sums: &mut Sums, scratch: &mut [f32]) -> Option<()> {
    let (most, stride, kernels) = (depth(a.rows, a.columns), sums.stride, kernels.dot[b.dtype as usize]);
    let (spare, packed) = scratch.split_at_mut(most.next_multiple_of(16));
    for terms in even_parts(a.columns, most) {
        let b = b.part(terms.clone(), 0..b.columns);
        for rows in even_parts(a.rows, kernels.len()) {
            let packed = &mut packed[..rows.len() * terms.len().next_multiple_of(8)];
            pack(&a.part(rows.clone(), terms.clone()), b.dtype, bytemuck::cast_slice_mut(packed), spare);
            let factor = weights::scale_inputs(packed, b.dtype)?;
            kernels[rows.len() - 1](bytemuck::cast_slice(packed), &b, factor, sums.rows(rows), stride);
        }
    }
    Some(())
}
