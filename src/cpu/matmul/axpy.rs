//! Few rows against weights whose rows are contiguous: a few rows of weights at a time are read in place,
//! scaled, and added to sums that stay in the first-level cache.

use super::cut::even_parts;
use super::matrix::{Accumulators, MatrixView};
use super::tuning::Tuning;
use super::widen::{BFloat16, Float16, Float32, ScaledFloat16, Widen, Widening};
use crate::cpu::scratch::{carve, carved_size};
use crate::cpu::simd::*;
use bytemuck::{cast, cast_slice_mut};
use std::array::from_fn;

/// Rows of weights read at once. Their eight widened vectors leave x86 just enough registers.
const STREAMS: usize = 4;

/// Adds `inputs · b` to `totals`. Inputs lie as `[step][row][stream]`, and totals as `[group of eight columns][row]`.
type Kernel = fn(inputs: &[f32], b: &MatrixView, rows: usize, totals: &mut [[F; 2]]);

/// How much of the sum one pass covers.
fn depth(rows: usize, k: usize) -> usize {
    k.min(8192 / rows)
}

pub fn scratch(rows: usize, k: usize, columns: usize) -> usize {
    carved_size(&[depth(rows, k), rows * depth(rows, k), rows * columns.next_multiple_of(8)])
}

/// `ROWS` is 1, which keeps the inputs in registers, or 0 for any number.
fn kernel<W: Widen, const FUSED: bool, const ROWS: usize, const STREAMS: usize>(
    inputs: &[f32],
    b: &MatrixView,
    rows: usize,
    totals: &mut [[F; 2]],
) {
    let (weights, span, rows) = (W::new(), b.span(), if ROWS == 0 { rows } else { ROWS });
    let (inputs, steps) = (inputs.as_chunks::<STREAMS>().0, b.rows / STREAMS);
    assert!(b.dtype.size() == W::SIZE && b.column_stride == 1 && b.columns >= 8);
    assert!(rows > 0 && inputs.len() >= steps * rows && totals.len() == b.columns.div_ceil(8) * rows);
    let (last, all_totals) = ((b.columns - 8) * W::SIZE, totals.as_mut_ptr_range());
    for step in 0..steps {
        // The streams lie far apart, so that each runs straight through memory.
        let starts: [_; STREAMS] =
            from_fn(|stream| span.as_ptr().wrapping_add((stream * steps + step) * b.row_stride * W::SIZE));
        let inputs = inputs[step * rows..][..rows].as_ptr_range();
        // SAFETY: the range holds a row.
        let first_row = unsafe { *inputs.start }.map(broadcast);
        let (mut at, mut total) = (0, all_totals.start);
        while total != all_totals.end {
            // SAFETY: `at` stops at a row's last eight weights, and every row lies within `span`.
            let stored = starts.map(|start| unsafe { start.add(at).cast::<W::Stored>().read_unaligned() });
            let widened = stored.map(|stored| weights.widen(stored));
            let mut row = inputs.start;
            loop {
                // SAFETY: `row` stays within `inputs`, and `total` takes one step for each of its rows in each group.
                unsafe {
                    *total = (0..STREAMS).fold(*total, |[even, odd], stream| {
                        let factor = if ROWS == 1 { first_row[stream] } else { broadcast(in_order(&(*row)[stream])) };
                        let add = |half: usize, sum| multiply_add::<FUSED>(factor, widened[stream][half], sum);
                        [add(0, even), add(1, odd)]
                    });
                    (row, total) = (row.add(1), total.add(1));
                }
                if ROWS == 1 || row == inputs.end {
                    break;
                }
            }
            // A ragged last group overlaps the one before it.
            at = (at + 8 * W::SIZE).min(last);
        }
    }
}

/// For one row, for several, and for the last few terms of K.
fn kernels<const FUSED: bool>(widening: Widening) -> [Kernel; 3] {
    fn table<W: Widen, const FUSED: bool>() -> [Kernel; 3] {
        [kernel::<W, FUSED, 1, STREAMS>, kernel::<W, FUSED, 0, STREAMS>, kernel::<W, FUSED, 0, 1>]
    }
    match widening {
        Widening::Float16 => table::<Float16, FUSED>(),
        Widening::BFloat16 => table::<BFloat16, FUSED>(),
        Widening::Float32 => table::<Float32, FUSED>(),
        Widening::ScaledFloat16 => table::<ScaledFloat16, FUSED>(),
    }
}

/// Overwrites `sums` with `a · b`.
pub fn multiply(tuning: Tuning, a: &MatrixView, b: &MatrixView, sums: &mut Accumulators, scratch: &mut [f32]) {
    let (rows, columns, most) = (a.rows, b.columns, depth(a.rows, a.columns));
    let ([spare, packed, totals], _) = carve(scratch, [most, rows * most, rows * columns.next_multiple_of(8)]);
    let totals = &mut totals[..rows * columns.next_multiple_of(8)];
    Accumulators { stride: totals.len(), values: totals }.clear(1);
    let totals: &mut [[F; 2]] = cast_slice_mut(totals);
    for terms in even_parts(a.columns, most) {
        let (a, steps) = (a.part(0..rows, terms.clone()), terms.len() / STREAMS);
        let (body, packed) = (steps * STREAMS, &mut packed[..(rows * terms.len()).next_multiple_of(4)]);
        packed[rows * terms.len()..].fill(0.0);
        for row in 0..rows {
            let values = a.row(row, spare);
            for step in 0..steps {
                packed.as_chunks_mut::<STREAMS>().0[step * rows + row] =
                    from_fn(|stream| values[stream * steps + step]);
            }
            (body..terms.len()).for_each(|term| packed[term * rows + row] = values[term]);
        }
        let [one_row, many_rows, one_stream] =
            (if tuning.is_fused() { kernels::<RELAXED> } else { kernels::<false> })(b.widening.suit_inputs(packed));
        if body > 0 {
            let kernel = if rows == 1 { one_row } else { many_rows };
            kernel(packed, &b.part(terms.start..terms.start + body, 0..columns), rows, totals);
        }
        if body < terms.len() {
            one_stream(&packed[body * rows..], &b.part(terms.start + body..terms.end, 0..columns), rows, totals);
        }
    }
    for row in 0..rows {
        let sums = &mut sums.rows(row..row + 1)[..columns];
        for (group, &[even, odd]) in totals[row..].iter().step_by(rows).enumerate() {
            let in_order =
                if b.widening == Widening::Float32 { [even, odd] } else { cast(interleave(bits(even), bits(odd))) };
            sums[(group * 8).min(columns - 8)..][..8].copy_from_slice(&cast::<_, [f32; 8]>(in_order));
        }
    }
}
