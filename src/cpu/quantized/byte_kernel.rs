//! The kernel for `q8` on processors that multiply sixteen pairs of bytes, and add them up, in one instruction.
//! The weights then need no widening. Each 16-bit activation is split into two bytes, so every sum is the integer
//! that the ordinary kernel gets.

use super::inputs::{InputBlock, Q8_BLOCKS, TILE_ROWS};
use super::kernel::{Kernels, Run, add_scaled};
use super::panels::PANEL_ROWS;
use crate::QuantizedType;
use crate::cpu::simd::*;
use std::array::from_fn;

const BLOCK: usize = QuantizedType::Q8.block();
const VECTORS: usize = PANEL_ROWS / 4;

/// One step takes four terms of K.
const STEPS: usize = BLOCK / 4;

pub const KERNELS: Kernels = Kernels {
    four_rows: |inputs, row, run, sums, stride| kernel(inputs, row, run, sums, Turns::rows(4, stride)),
    two_rows: |inputs, row, run, sums, stride| kernel(inputs, row, run, sums, Turns::rows(2, stride)),
    one_row: |inputs, row, run, sums, stride| kernel(inputs, row, run, sums, Turns::rows(1, stride)),
    one_row_two_panels: |inputs, row, run, sums, _| {
        kernel(inputs, row, run, sums, Turns { count: 2, rows: 0, bytes: run.panel_stride, sums: run.sums_per_panel })
    },
};

/// One row against one panel fills the registers, so rows or panels take turns at each block. Each turn moves on by so
/// many rows, bytes of weights and sums.
struct Turns {
    count: usize,
    rows: usize,
    bytes: usize,
    sums: usize,
}

impl Turns {
    #[inline(always)]
    fn rows(count: usize, stride: usize) -> Self {
        Self { count, rows: 1, bytes: 0, sums: stride }
    }
}

#[inline(never)]
fn kernel(inputs: &[InputBlock], first_row: usize, run: &Run, sums: &mut [f32], turns: Turns) {
    let (steps, step_bytes, last) = (run.terms.div_ceil(4), run.width * 4, turns.count - 1);
    let blocks = steps.div_ceil(STEPS);
    assert!(
        run.width <= PANEL_ROWS
            && last * turns.bytes + (blocks + steps) * step_bytes + PANEL_ROWS * 4 <= run.bytes.len()
    );
    assert!(first_row + last * turns.rows < TILE_ROWS && blocks <= inputs.len() * Q8_BLOCKS);
    assert!(sums.len() >= last * turns.sums + PANEL_ROWS);
    assert!(sums.as_ptr().cast::<F>().is_aligned() && turns.sums.is_multiple_of(4));
    for block in 0..blocks {
        // SAFETY: every pointer that is used stays within the lengths checked above.
        unsafe {
            let (tile, part) = (inputs.get_unchecked(block / Q8_BLOCKS), block % Q8_BLOCKS);
            let (mut row, mut sums, length) = (first_row, sums.as_mut_ptr(), (steps - block * STEPS).min(STEPS));
            let mut scales = run.bytes.as_ptr().add(block * (1 + STEPS) * step_bytes);
            for _ in 0..turns.count {
                let mut input = tile.integers.get_unchecked(row).as_ptr().cast::<[i32; 2]>().add(part * STEPS);
                let (end, mut weights) = (input.add(length), scales.add(step_bytes));
                let correction = broadcast_int(in_order(&tile.corrections.get_unchecked(row)[part]));
                // The sums of the low and of the high bytes.
                let mut totals = [[correction, bits(ZERO)]; VECTORS];
                while {
                    let factors: [I; 2] = from_fn(|half| broadcast_int(in_order(&(*input)[half])));
                    for (vector, totals) in totals.iter_mut().enumerate() {
                        let stored = weights.cast::<I>().add(vector).read_unaligned();
                        *totals = from_fn(|half| relaxed_dot_8(factors[half], stored, totals[half]));
                    }
                    (input, weights) = (input.add(1), weights.add(step_bytes));
                    input != end
                } {}
                let totals = totals.map(|[low, high]| low - high + shift_left(high, 8));
                let weight_scales = scales.cast::<[F; VECTORS]>().read_unaligned();
                add_scaled(&mut *sums.cast(), totals, weight_scales, tile.scales.get_unchecked(row));
                (row, scales, sums) =
                    (row + turns.rows, scales.wrapping_add(turns.bytes), sums.wrapping_add(turns.sums));
            }
        }
    }
}
