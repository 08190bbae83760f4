//! Many rows: a block of weights is packed once into the second-level cache, and a register tile of sums
//! sweeps it for each few rows of the input.

use super::kernels::Kernels;
use super::matrix::{Matrix, Sums, even_parts};
use super::pack::pack;
use crate::cpu::simd::*;
use bytemuck::{cast_slice, cast_slice_mut};
use std::array::from_fn;

pub const MAX_ROWS: usize = 8;

/// How much of the sum one pass covers: a tile's inputs and a panel share the first-level cache.
const DEPTH: usize = 384;

/// A constant, so that the kernel reaches every row from one pointer.
const INPUT_STRIDE: usize = DEPTH + 16;

/// Adds the product of `inputs` and every panel to `sums`, whose rows are `stride` groups apart.
pub type Kernel = fn(inputs: &[f32], panels: &[[F; 2]], depth: usize, sums: &mut [[F; 2]], stride: usize);

/// One row more than is used where that keeps the panels out of each other's cache sets.
fn panel_stride(depth: usize) -> usize {
    depth | 1
}

pub fn scratch(k: usize, columns: usize) -> usize {
    MAX_ROWS * INPUT_STRIDE + columns.next_multiple_of(8) * panel_stride(k.min(DEPTH))
}

/// The loop is left rolled: unrolled, the compiler hoists all its loads and the engines spill the sums.
pub fn kernel<const FUSED: bool, const ROWS: usize>(
    inputs: &[f32],
    panels: &[[F; 2]],
    depth: usize,
    sums: &mut [[F; 2]],
    stride: usize,
) {
    assert!(depth > 0 && depth <= DEPTH && inputs.len() >= ROWS * INPUT_STRIDE);
    for (group, panel) in panels.chunks_exact(panel_stride(depth)).enumerate() {
        let mut totals = [[ZERO; 2]; ROWS];
        let (mut input, mut weights) = (inputs.as_ptr(), panel[..depth].as_ptr_range());
        while {
            // SAFETY: both pointers take `depth` steps, within the lengths checked above.
            unsafe {
                let pair: [F; 2] = from_fn(|half| in_order(&(*weights.start)[half]));
                for (row, totals) in totals.iter_mut().enumerate() {
                    let factor = broadcast(in_order(&*input.add(row * INPUT_STRIDE)));
                    *totals = from_fn(|half| multiply_add::<FUSED>(factor, pair[half], totals[half]));
                }
                (input, weights.start) = (input.add(1), weights.start.add(1));
            }
            weights.start != weights.end
        } {}
        for (row, totals) in totals.iter().enumerate() {
            let sums = &mut sums[row * stride + group];
            *sums = [sums[0] + totals[0], sums[1] + totals[1]];
        }
    }
}

/// Adds `a · b` to `sums`.
pub fn multiply(kernels: &Kernels, a: &Matrix, b: &Matrix, sums: &mut Sums, scratch: &mut [f32]) {
    let (inputs, panels) = scratch.split_at_mut(MAX_ROWS * INPUT_STRIDE);
    let (stride, tile_rows) = (sums.stride / 8, kernels.tile_rows());
    for terms in even_parts(a.columns, DEPTH) {
        let depth = terms.len();
        let panels = cast_slice_mut(&mut panels[..b.columns.next_multiple_of(8) * panel_stride(depth)]);
        pack(&b.part(terms.clone(), 0..b.columns), panels, panel_stride(depth), inputs);
        for rows in even_parts(a.rows, tile_rows) {
            let tile = a.part(rows.clone(), terms.clone());
            (0..tile.rows).for_each(|row| tile.load_row(row, &mut inputs[row * INPUT_STRIDE..]));
            kernels.packed[tile.rows - 1](inputs, cast_slice(panels), depth, cast_slice_mut(sums.rows(rows)), stride);
        }
    }
}
