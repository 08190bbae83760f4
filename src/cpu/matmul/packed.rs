//! Many rows: a block of weights is packed once into the second-level cache, and a register tile of sums
//! sweeps it for each few rows of the input.

use super::cut::even_parts;
use super::matrix::{Accumulators, MatrixView};
use super::pack::pack;
use super::tuning::Tuning;
use crate::cpu::math::vectors;
use crate::cpu::scratch::{carve, carved_size};
use crate::cpu::simd::*;
use bytemuck::cast_slice_mut;
use std::array::from_fn;

pub const MAX_ROWS: usize = 8;

/// How much of K one pass covers: a tile's inputs and a panel share the first-level cache.
pub const DEPTH: usize = 384;

/// The distance between a tile's rows of inputs. A constant, so that the kernel reaches every row from one pointer.
pub const INPUT_STRIDE: usize = DEPTH + 16;

/// Weights as float32, in panels of eight columns. It may stand for the first columns and the first terms only.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    rows: &'a [[F; 2]],
    stride: usize,
    depth: usize,
}

impl<'a> Panels<'a> {
    /// One row more than is used where that keeps the panels out of each other's cache sets.
    fn stride(depth: usize) -> usize {
        depth | 1
    }

    /// The float32 values that a packed block takes.
    pub fn size(depth: usize, columns: usize) -> usize {
        columns.next_multiple_of(8) * Self::stride(depth)
    }

    /// Packs `b`, which has at most `DEPTH` rows. `spare` holds a column.
    pub fn pack(b: &MatrixView, room: &'a mut [f32], spare: &mut [f32]) -> Self {
        let (rows, stride) = (cast_slice_mut(&mut room[..Self::size(b.rows, b.columns)]), Self::stride(b.rows));
        pack(b, rows, stride, spare);
        Self { rows, stride, depth: b.rows }
    }

    pub fn first_columns(self, columns: usize) -> Self {
        Self { rows: &self.rows[..columns.div_ceil(8) * self.stride], ..self }
    }

    pub fn first_terms(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// Adds the product of a tile's `rows` of inputs and these weights to `sums`.
    pub fn accumulate(&self, tuning: Tuning, inputs: &[f32], rows: usize, sums: &mut Accumulators) {
        macro_rules! tiles {
            ($fused:expr; $($rows:literal)*) => { const { &[$(kernel::<f32, { $fused }, $rows> as Kernel),*] } };
        }
        let kernels: &[Kernel; MAX_ROWS] =
            if tuning.is_fused() { tiles!(RELAXED; 1 2 3 4 5 6 7 8) } else { tiles!(false; 1 2 3 4 5 6 7 8) };
        kernels[rows - 1](inputs, self, sums);
    }
}

type Kernel = fn(inputs: &[f32], panels: &Panels, sums: &mut Accumulators);

/// An input as a kernel finds it: one value, or already in every lane.
trait Factor: Copy {
    fn in_lanes(self) -> F;
}

impl Factor for f32 {
    #[inline(always)]
    fn in_lanes(self) -> F {
        broadcast(self)
    }
}

impl Factor for F {
    #[inline(always)]
    fn in_lanes(self) -> F {
        self
    }
}

/// On x86, WebKit spends an arithmetic instruction on each broadcast. So for its tile, which has this many rows, the
/// inputs are broadcast once beforehand, if they meet enough columns.
const BROADCAST_ROWS: usize = 4;
const LEAST_BROADCAST_COLUMNS: usize = 96;

/// A tile's inputs, and the same in every lane.
const INPUT_PARTS: [usize; 2] = [MAX_ROWS * INPUT_STRIDE, BROADCAST_ROWS * INPUT_STRIDE * 4];

pub fn scratch(k: usize, columns: usize) -> usize {
    carved_size(&INPUT_PARTS) + Panels::size(k.min(DEPTH), columns)
}

/// The loop is left rolled: unrolled, the compiler hoists all its loads and the engines spill the sums.
fn kernel<T: Factor, const FUSED: bool, const ROWS: usize>(inputs: &[T], panels: &Panels, sums: &mut Accumulators) {
    let (depth, stride) = (panels.depth, sums.stride / 8);
    let sums: &mut [[F; 2]] = cast_slice_mut(sums.rows(0..ROWS));
    assert!(depth > 0 && depth <= DEPTH && inputs.len() >= ROWS * INPUT_STRIDE);
    for (group, panel) in panels.rows.chunks_exact(panels.stride).enumerate() {
        let mut totals = [[ZERO; 2]; ROWS];
        let (mut input, mut weights) = (inputs.as_ptr(), panel[..depth].as_ptr_range());
        while {
            // SAFETY: both pointers take `depth` steps, within the lengths checked above.
            unsafe {
                let pair: [F; 2] = from_fn(|half| in_order(&(*weights.start)[half]));
                for (row, totals) in totals.iter_mut().enumerate() {
                    let factor = in_order(&*input.add(row * INPUT_STRIDE)).in_lanes();
                    *totals = from_fn(|half| multiply_add::<FUSED>(factor, pair[half], totals[half]));
                }
                (input, weights.start) = (input.add(1), weights.start.add(1));
            }
            weights.start != weights.end
        } {}
        for (row, totals) in totals.iter().enumerate() {
            add_to_neighbours(&mut sums[row * stride + group], *totals);
        }
    }
}

/// Adds `a · b` to `sums`.
pub fn multiply(tuning: Tuning, a: &MatrixView, b: &MatrixView, sums: &mut Accumulators, scratch: &mut [f32]) {
    let ([inputs, in_lanes], room) = carve(scratch, INPUT_PARTS);
    let (stride, tile_rows, in_lanes) = (sums.stride, tuning.tile_rows(), cast_slice_mut::<_, F>(in_lanes));
    for terms in even_parts(a.columns, DEPTH) {
        let panels = Panels::pack(&b.part(terms.clone(), 0..b.columns), room, inputs);
        for rows in even_parts(a.rows, tile_rows) {
            let (tile, sums) =
                (a.part(rows.clone(), terms.clone()), &mut Accumulators { values: sums.rows(rows), stride });
            if !RELAXED
                && tile.rows == BROADCAST_ROWS
                && tile_rows == BROADCAST_ROWS
                && b.columns >= LEAST_BROADCAST_COLUMNS
            {
                for (row, in_lanes) in in_lanes.as_chunks_mut::<INPUT_STRIDE>().0.iter_mut().enumerate() {
                    tile.load_row(row, inputs);
                    for (to, from) in
                        in_lanes.as_chunks_mut().0.iter_mut().zip(vectors(&inputs[..tile.columns.next_multiple_of(4)]))
                    {
                        *to = from.map(broadcast);
                    }
                }
                kernel::<F, false, BROADCAST_ROWS>(in_lanes, &panels, sums);
            } else {
                (0..tile.rows).for_each(|row| tile.load_row(row, &mut inputs[row * INPUT_STRIDE..]));
                panels.accumulate(tuning, inputs, tile.rows, sums);
            }
        }
    }
}
