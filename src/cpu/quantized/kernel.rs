//! The integer tile. One instruction multiplies eight pairs of 16-bit integers, twice what float32 manages. Each
//! block's sums are exact, and are then scaled and added to float32 sums in the order of the blocks. So the bits
//! depend on nothing but the operands.

use super::panels::PANEL_ROWS;
use crate::QuantizedType;
use crate::cpu::simd::*;
use std::array::from_fn;

/// The rows of activations in a tile.
pub const TILE_ROWS: usize = 2;

/// The vectors that one step of a panel widens to.
const VECTORS: usize = PANEL_ROWS / 4;

/// Activations are always 16-bit.
pub const INPUT_FORMAT: QuantizedType = QuantizedType::Q16;
const INPUT_PAIRS: usize = INPUT_FORMAT.block() / 2;

/// One block of a tile's activations.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct InputBlock {
    pub integers: [[I; INPUT_PAIRS / 4]; TILE_ROWS],
    pub scales: [f32; 4],
}

/// The weights that one call of a kernel multiplies.
pub struct Run<'a> {
    /// From the first block to the end of the storage.
    pub bytes: &'a [u8],
    /// The rows in a panel.
    pub width: usize,
    /// The bytes and the sums from one panel to the next, for the kernel that takes two.
    pub panel_stride: usize,
    pub sums_per_panel: usize,
    /// The terms of K, in pairs.
    pub pairs: usize,
}

/// Adds the product of `inputs` and `run` to `sums`, whose rows are `stride` apart.
pub type Kernel = fn(inputs: &[InputBlock], run: &Run, sums: &mut [f32], stride: usize);

/// For a whole tile, for one row, and for one row against two panels, whose streams the processor fetches at once.
pub fn kernels(format: QuantizedType) -> [Kernel; 3] {
    const Q16: usize = QuantizedType::Q16.block();
    const Q8: usize = QuantizedType::Q8.block();
    match format {
        QuantizedType::Q16 => [kernel::<2, Q16, TILE_ROWS, 1>, kernel::<2, Q16, 1, 1>, kernel::<2, Q16, 1, 2>],
        QuantizedType::Q8 => [kernel::<1, Q8, TILE_ROWS, 1>, kernel::<1, Q8, 1, 1>, kernel::<1, Q8, 1, 2>],
    }
}

/// For integers of `SIZE` bytes in blocks of `BLOCK`.
#[allow(clippy::needless_range_loop, reason = "the order of these loops decides what stays in registers")]
fn kernel<const SIZE: usize, const BLOCK: usize, const ROWS: usize, const PANELS: usize>(
    inputs: &[InputBlock],
    run: &Run,
    sums: &mut [f32],
    stride: usize,
) {
    let (step, blocks) = (run.width * 2 * SIZE, run.pairs.div_ceil(BLOCK / 2));
    let reach = (PANELS - 1) * run.panel_stride + blocks * run.width * 4 + run.pairs * step + PANEL_ROWS * 4;
    assert!(run.width <= PANEL_ROWS && reach <= run.bytes.len() && run.pairs <= inputs.len() * INPUT_PAIRS);
    assert!(sums.len() >= (ROWS - 1) * stride + (PANELS - 1) * run.sums_per_panel + PANEL_ROWS);
    let mut weights: [_; PANELS] = from_fn(|panel| run.bytes.as_ptr().wrapping_add(panel * run.panel_stride));
    for first in (0..run.pairs).step_by(BLOCK / 2) {
        // SAFETY: every pointer stays within the lengths checked above.
        unsafe {
            let (block, scales) = (inputs.get_unchecked(first / INPUT_PAIRS), weights);
            let mut input = block.integers.as_ptr().cast::<i32>().add(first % INPUT_PAIRS);
            let end = input.add((run.pairs - first).min(BLOCK / 2));
            weights = weights.map(|start| start.add(run.width * 4));

            let mut totals = [[[bits(ZERO); VECTORS]; ROWS]; PANELS];
            while {
                let factors: [I; ROWS] = from_fn(|row| broadcast_int(in_order(&*input.add(row * INPUT_PAIRS))));
                for (totals, weights) in totals.iter_mut().zip(&mut weights) {
                    for vector in 0..VECTORS {
                        let at = weights.add(vector * 8 * SIZE);
                        let widened = if SIZE == 1 { load_extend_8(at) } else { at.cast::<I>().read_unaligned() };
                        (0..ROWS)
                            .for_each(|row| totals[row][vector] = totals[row][vector] + dot_16(factors[row], widened));
                    }
                    *weights = weights.add(step);
                }
                input = input.add(1);
                input != end
            } {}

            for (panel, totals) in totals.iter().enumerate() {
                for (row, totals) in totals.iter().enumerate() {
                    let sums = sums.as_mut_ptr().add(row * stride + panel * run.sums_per_panel).cast::<F>();
                    for (vector, &total) in totals.iter().enumerate() {
                        // One scale at a time: their product may leave float32's range where the result does not.
                        let scaled = to_float(total) * scales[panel].cast::<F>().add(vector).read_unaligned();
                        let sum = sums.add(vector).read_unaligned() + scaled * broadcast(block.scales[row]);
                        sums.add(vector).write_unaligned(sum);
                    }
                }
            }
        }
    }
}
