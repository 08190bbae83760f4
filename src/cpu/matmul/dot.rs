//! Few rows against weights whose columns are contiguous, as in every PyTorch checkpoint: each sum is a dot
//! product, and the weights are read in place.

use super::cut::even_parts;
use super::matrix::{Accumulators, MatrixView};
use super::tuning::Tuning;
use super::widen::{BFloat16, Float16, Float32, ScaledFloat16, Widen, Widening, keep_last};
use crate::cpu::simd::*;
use bytemuck::{cast, cast_slice, cast_slice_mut};
use std::array::from_fn;

pub const MAX_ROWS: usize = 5;

/// Adds the products of packed `inputs` and `b` to `sums`.
type Kernel = fn(inputs: &[[F; 2]], b: &MatrixView, sums: &mut [f32], stride: usize);

/// How much of the sum one pass covers: its inputs fill at most 32 kB, to stay in the first-level cache.
pub fn depth(rows: usize, k: usize) -> usize {
    k.min(8192 / rows.min(MAX_ROWS))
}

pub fn scratch(rows: usize, k: usize) -> usize {
    (rows.min(MAX_ROWS) + 1) * depth(rows, k).next_multiple_of(16)
}

/// Multiplies `ROWS` rows by `STREAMS` columns at a time. The columns lie far apart, so that each stream runs
/// straight through memory and the processor prefetches several at once.
///
/// One or two rows keep a sum for each of a step's two vectors. More rows have no registers for that, and go
/// through the columns once for each vector instead.
fn kernel<W: Widen, const FUSED: bool, const ROWS: usize, const STREAMS: usize>(
    inputs: &[[F; 2]],
    b: &MatrixView,
    sums: &mut [f32],
    stride: usize,
) {
    let (weights, span, depth, in_one_pass) = (W::new(), b.span(), b.rows, ROWS <= 2);
    let inputs = inputs.as_chunks::<ROWS>().0;
    assert!(b.dtype.size() == W::SIZE && b.row_stride == 1 && depth >= 8 && inputs.len() >= depth.div_ceil(8));
    assert!(sums.len() >= (ROWS - 1) * stride + b.columns);
    let (per_stream, body) = (b.columns.div_ceil(STREAMS), inputs[..depth / 8].as_ptr_range());
    let column_bytes = b.column_stride * W::SIZE;
    for first in 0..per_stream {
        // Past the edge, a stream repeats the last column and its sums are dropped.
        let columns: [usize; STREAMS] = from_fn(|stream| (first + stream * per_stream).min(b.columns - 1));
        let starts = columns.map(|column| span.as_ptr().wrapping_add(column * column_bytes));
        // SAFETY: eight weights from `at` bytes into a column lie within it, and every column lies within `span`.
        let load = |at: usize| starts.map(|start| unsafe { start.add(at).cast::<W::Stored>().read_unaligned() });
        let mut totals = [[[ZERO; 2]; ROWS]; STREAMS];

        let mut add =
            |step: *const [[F; 2]; ROWS], stored: &[W::Stored; STREAMS], half: usize, row: usize, stream: usize| {
                // SAFETY: there is one step of inputs for every eight weights, and one for the rest.
                let input = unsafe { (*step)[row][half] };
                let total = &mut totals[stream][row][if in_one_pass { half } else { 0 }];
                *total = multiply_add::<FUSED>(input, weights.widen(stored[stream])[half], *total);
            };
        // Whichever operand there is less of stays in registers while the other goes by.
        macro_rules! step {
            ($step:expr, $stored:expr, $halves:expr) => {{
                let stored = &$stored;
                if ROWS == 1 {
                    for stream in 0..STREAMS {
                        add($step, stored, 0, 0, stream);
                        add($step, stored, 1, 0, stream);
                    }
                } else {
                    for half in $halves {
                        for row in 0..ROWS {
                            for stream in 0..STREAMS {
                                add($step, stored, half, row, stream);
                            }
                        }
                    }
                }
            }};
        }
        macro_rules! pass {
            ($halves:expr) => {{
                let (mut at, mut step) = (0, body.start);
                while step != body.end {
                    step!(step, load(at), $halves);
                    (at, step) = (at + 8 * W::SIZE, step.wrapping_add(1));
                }
                if depth % 8 != 0 {
                    step!(step, load((depth - 8) * W::SIZE).map(|stored| keep_last(stored, depth % 8)), $halves);
                }
            }};
        }
        if in_one_pass {
            pass!(0..2);
        } else {
            pass!(0..1);
            pass!(1..2);
        }

        for (stream, totals) in totals.iter().enumerate().rev() {
            let column = first + stream * per_stream;
            if column < b.columns {
                for (row, &[even, odd]) in totals.iter().enumerate() {
                    let total = lane_sum(if in_one_pass { even + odd } else { even });
                    // SAFETY: within the length asserted above.
                    *unsafe { sums.get_unchecked_mut(row * stride + column) } += total;
                }
            }
        }
    }
}

/// By the number of rows, as rows × streams. Eight or more accumulators at once hide the latency of an addition; with
/// more constants to keep in registers, float16 makes do with fewer.
fn kernels<const FUSED: bool>(widening: Widening) -> &'static [Kernel; MAX_ROWS] {
    macro_rules! table {
        ($widen:ty: $($rows:literal x $streams:literal),*) => { const { &[$(kernel::<$widen, FUSED, $rows, $streams> as Kernel),*] } };
    }
    match widening {
        Widening::Float16 => table!(Float16: 1 x 2, 2 x 1, 3 x 2, 4 x 1, 5 x 1),
        Widening::BFloat16 => table!(BFloat16: 1 x 4, 2 x 2, 3 x 3, 4 x 2, 5 x 2),
        Widening::Float32 => table!(Float32: 1 x 4, 2 x 2, 3 x 3, 4 x 2, 5 x 2),
        Widening::ScaledFloat16 => table!(ScaledFloat16: 1 x 4, 2 x 2, 3 x 2, 4 x 2, 5 x 2),
    }
}

/// Lays the rows out step by step, in the lane order in which the weights widen. The last step of a ragged
/// sum lines up with the last eight weights.
fn pack(a: &MatrixView, widening: Widening, packed: &mut [[F; 2]], spare: &mut [f32]) {
    let (body, rest) = (a.columns / 8, a.columns % 8);
    for row in 0..a.rows {
        let values = a.row(row, spare);
        let last: [f32; 8] = cast(keep_last::<[F; 2]>(cast(*values.last_chunk::<8>().unwrap_or(&[0.0; 8])), rest));
        let mut put = |step: usize, values: &[f32; 8]| {
            let [low, high]: [I; 2] = cast(*values);
            let split = [shuffle::<0, 2, 4, 6>(low, high), shuffle::<1, 3, 5, 7>(low, high)];
            packed[step * a.rows + row] = cast(if widening == Widening::Float32 { [low, high] } else { split });
        };
        values.as_chunks().0.iter().enumerate().for_each(|(step, values)| put(step, values));
        if rest != 0 {
            put(body, &last);
        }
    }
}

/// Adds `a · b` to `sums`.
pub fn multiply(tuning: Tuning, a: &MatrixView, b: &MatrixView, sums: &mut Accumulators, scratch: &mut [f32]) {
    let (most, stride) = (depth(a.rows, a.columns), sums.stride);
    let (spare, packed) = scratch.split_at_mut(most.next_multiple_of(16));
    for terms in even_parts(a.columns, most) {
        let b = b.part(terms.clone(), 0..b.columns);
        // The tallest kernel is enough faster than the others to pay for a short last group.
        for rows in (0..a.rows).step_by(MAX_ROWS).map(|first| first..a.rows.min(first + MAX_ROWS)) {
            let packed = &mut packed[..rows.len() * terms.len().next_multiple_of(8)];
            pack(&a.part(rows.clone(), terms.clone()), b.widening, cast_slice_mut(packed), spare);
            let widening = b.widening.suit_inputs(packed);
            let kernel =
                (if tuning.is_fused() { kernels::<RELAXED> } else { kernels::<false> })(widening)[rows.len() - 1];
            kernel(cast_slice(packed), &b, sums.rows(rows), stride);
        }
    }
}

pub fn thin_scratch(rows: usize, k: usize, columns: usize) -> usize {
    columns * rows.next_multiple_of(4) + scratch(columns, k)
}

/// Overwrites `sums` with `a · b`, by way of `bᵀ · aᵀ`.
pub fn multiply_thin(tuning: Tuning, a: &MatrixView, b: &MatrixView, sums: &mut Accumulators, scratch: &mut [f32]) {
    let stride = a.rows.next_multiple_of(4);
    let (values, scratch) = scratch.split_at_mut(b.columns * stride);
    let mut transposed = Accumulators { values, stride };
    transposed.clear(b.columns);
    multiply(tuning, &b.transposed(), &a.transposed(), &mut transposed, scratch);
    for (column, values) in values.chunks_exact(stride).enumerate() {
        (0..a.rows).for_each(|row| sums.values[row * sums.stride + column] = values[row]);
    }
}
