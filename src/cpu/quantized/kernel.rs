//! The integer tile. One instruction multiplies eight pairs of 16-bit integers, twice what float32 manages. Each
//! block's sums are exact, and are then scaled and added to float32 sums in the order of the blocks. So the bits
//! depend on nothing but the operands.

use super::inputs::{INPUT_FORMAT, InputBlock, TILE_ROWS};
use super::panels::PANEL_ROWS;
use crate::QuantizedType;
use crate::cpu::simd::*;
use std::array::from_fn;

const INPUT_PAIRS: usize = INPUT_FORMAT.block() / 2;

/// The weights that one call of a kernel multiplies.
pub struct Run<'a> {
    /// From the first block to the end of the storage.
    pub bytes: &'a [u8],
    /// The rows in a panel.
    pub width: usize,
    /// The bytes and the sums from one panel to the next, for the kernel that takes two.
    pub panel_stride: usize,
    pub sums_per_panel: usize,
    /// How much of K it covers.
    pub terms: usize,
}

/// Adds the product of `inputs`, from the tile's row `first_row` on, and `run` to `sums`, whose rows are `stride` apart.
pub type Kernel = fn(inputs: &[InputBlock], first_row: usize, run: &Run, sums: &mut [f32], stride: usize);

pub struct Kernels {
    pub four_rows: Kernel,
    pub two_rows: Kernel,
    pub one_row: Kernel,
    /// The processor fetches the two panels' streams at once.
    pub one_row_two_panels: Kernel,
}

/// Each has eight integer accumulators, except the one for a lone row and panel.
pub fn kernels(format: QuantizedType) -> Kernels {
    fn of<const SIZE: usize, const BLOCK: usize>() -> Kernels {
        Kernels {
            four_rows: kernel::<SIZE, BLOCK, 4, 2, 1>,
            two_rows: kernel::<SIZE, BLOCK, 2, 4, 1>,
            one_row: kernel::<SIZE, BLOCK, 1, 4, 1>,
            one_row_two_panels: kernel::<SIZE, BLOCK, 1, 4, 2>,
        }
    }
    match format {
        QuantizedType::Q16 => of::<{ QuantizedType::Q16.size() }, { QuantizedType::Q16.block() }>(),
        QuantizedType::Q8 => of::<{ QuantizedType::Q8.size() }, { QuantizedType::Q8.block() }>(),
    }
}

/// For integers of `SIZE` bytes in blocks of `BLOCK`. It goes through a panel `VECTORS` vectors of four rows at a time.
#[allow(clippy::needless_range_loop, reason = "the order of these loops decides what stays in registers")]
fn kernel<const SIZE: usize, const BLOCK: usize, const ROWS: usize, const VECTORS: usize, const PANELS: usize>(
    inputs: &[InputBlock],
    first_row: usize,
    run: &Run,
    sums: &mut [f32],
    stride: usize,
) {
    let (step, pairs, blocks) = (run.width * 2 * SIZE, run.terms.div_ceil(2), run.terms.div_ceil(BLOCK));
    let reach = (PANELS - 1) * run.panel_stride + blocks * run.width * 4 + pairs * step + PANEL_ROWS * 4;
    assert!(run.width <= PANEL_ROWS && reach <= run.bytes.len());
    assert!(first_row + ROWS <= TILE_ROWS && pairs <= inputs.len() * INPUT_PAIRS);
    assert!(sums.len() >= (ROWS - 1) * stride + (PANELS - 1) * run.sums_per_panel + PANEL_ROWS);
    assert!(sums.as_ptr().cast::<F>().is_aligned() && (stride | run.sums_per_panel).is_multiple_of(4));
    for lane in (0..run.width).step_by(4 * VECTORS).take(PANEL_ROWS / 4 / VECTORS) {
        let mut weights: [_; PANELS] =
            from_fn(|panel| run.bytes.as_ptr().wrapping_add(panel * run.panel_stride + lane * 2 * SIZE));
        for first in (0..pairs).step_by(BLOCK / 2) {
            // SAFETY: every pointer stays within the lengths checked above.
            unsafe {
                let (block, scales) =
                    (inputs.get_unchecked(first / INPUT_PAIRS), weights.map(|start| start.add(lane * (4 - 2 * SIZE))));
                let mut input =
                    block.integers.as_ptr().cast::<i32>().add(first_row * INPUT_PAIRS + first % INPUT_PAIRS);
                let end = input.add((pairs - first).min(BLOCK / 2));
                weights = weights.map(|start| start.add(run.width * 4));

                let mut totals = [[[bits(ZERO); VECTORS]; ROWS]; PANELS];
                while {
                    let factor = |row: usize| broadcast_int(in_order(&*input.add(row * INPUT_PAIRS)));
                    let widen = |weights: *const u8, vector: usize| match SIZE {
                        1 => load_extend_8(weights.add(vector * 8)),
                        _ => weights.cast::<I>().add(vector).read_unaligned(),
                    };
                    let mut add = |panel: usize, row: usize, vector: usize, factor, widened| {
                        totals[panel][row][vector] = totals[panel][row][vector] + dot_16(widened, factor);
                    };
                    // Whichever operand there is less of stays in registers while the other goes by.
                    if ROWS > VECTORS {
                        let widened: [I; VECTORS] = from_fn(|vector| widen(weights[0], vector));
                        for row in 0..ROWS {
                            let factor = factor(row);
                            (0..VECTORS).for_each(|vector| add(0, row, vector, factor, widened[vector]));
                        }
                    } else {
                        let factors: [I; ROWS] = from_fn(factor);
                        for panel in 0..PANELS {
                            for vector in 0..VECTORS {
                                let widened = widen(weights[panel], vector);
                                (0..ROWS).for_each(|row| add(panel, row, vector, factors[row], widened));
                            }
                        }
                    }
                    (input, weights) = (input.add(1), weights.map(|weights| weights.add(step)));
                    input != end
                } {}

                for (panel, totals) in totals.iter().enumerate() {
                    let weight_scales = scales[panel].cast::<[F; VECTORS]>().read_unaligned();
                    for (row, totals) in totals.iter().enumerate() {
                        let sums = sums
                            .as_mut_ptr()
                            .add(row * stride + panel * run.sums_per_panel + lane)
                            .cast::<[F; VECTORS]>();
                        add_scaled(&mut *sums, *totals, weight_scales, block.scales.get_unchecked(first_row + row));
                    }
                }
            }
        }
    }
}

/// Ends a block. It applies one scale at a time, since their product may leave float32's range where the result does not.
#[inline(always)]
pub fn add_scaled<const N: usize>(sums: &mut [F; N], totals: [I; N], weight_scales: [F; N], input_scale: &f32) {
    let input_scale = broadcast(in_order(input_scale));
    add_to_neighbours(sums, from_fn(|vector| to_float(totals[vector]) * weight_scales[vector] * input_scale));
}
