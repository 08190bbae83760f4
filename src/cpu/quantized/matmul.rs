//! Products with quantised weights. The activations are rounded to 16-bit blocks once, and tasks then share out
//! blocks of the result.

use super::byte_kernel;
use super::inputs::{INPUT_FORMAT, InputBlock, TILE_ROWS, quantize_inputs};
use super::kernel::{Run, kernels};
use super::panels::{MAX_BLOCK, PANEL_ROWS, PanelLayout};
use crate::cpu::cast::are_finite;
use crate::cpu::matmul::{Accumulators, Cut, Finisher};
use crate::cpu::pool::Team;
use crate::cpu::scratch::{carve, carved_size};
use crate::job::{Input, QuantizedInput};
use crate::{FloatType, Result};
use bytemuck::cast_slice;
use std::ops::Range;

/// The blocks of activations in one pass. That much of a panel stays in the first-level cache while all tiles go by.
const PASS_BLOCKS: usize = 6;

/// A task's activations for one pass, and its sums, stay in the second-level cache.
const TASK_ROWS: usize = 192;
const TASK_COLUMNS: usize = 128;
const ONE_ROW_COLUMNS: usize = 4096;

struct Operands<'a> {
    inputs: &'a [InputBlock],
    blocks_per_tile: usize,
    layout: PanelLayout,
    weights: &'a [u8],
}

impl Operands<'_> {
    fn tile_of(&self, row: usize) -> &[InputBlock] {
        &self.inputs[row / TILE_ROWS * self.blocks_per_tile..][..self.blocks_per_tile]
    }

    /// Adds these rows times these panels to `sums`.
    fn multiply(&self, rows: Range<usize>, panels: Range<usize>, sums: &mut Accumulators) {
        let (layout, stride) = (self.layout, sums.stride);
        let (format, k) = (layout.blocks.format, layout.blocks.columns);
        let kernels = if layout.byte_dot().is_some() { byte_kernel::KERNELS } else { kernels(format) };
        let run = |panel: usize, terms: Range<usize>, partner: usize| Run {
            bytes: &self.weights[layout.start(panel, terms.start / format.block())..],
            width: layout.width(panel),
            panel_stride: layout.start(partner, 0),
            sums_per_panel: partner * PANEL_ROWS,
            terms: terms.len(),
        };
        let mut left = panels.clone();
        if rows.len() == 1 {
            // The two panels lie far apart, so that each stream runs straight through memory.
            let half = (panels.end.min(layout.blocks.rows / PANEL_ROWS).max(panels.start) - panels.start) / 2;
            for index in 0..half {
                (kernels.one_row_two_panels)(
                    self.tile_of(rows.start),
                    0,
                    &run(panels.start + index, 0..k, half),
                    &mut sums.values[index * PANEL_ROWS..],
                    stride,
                );
            }
            left.start += 2 * half;
        }
        let depth = PASS_BLOCKS * INPUT_FORMAT.block();
        for panel in left {
            for first in (0..k).step_by(depth) {
                let run = run(panel, first..k.min(first + depth), 0);
                let mut row = rows.start;
                while row < rows.end {
                    let (kernel, height) = match rows.end - row {
                        1 => (kernels.one_row, 1),
                        2 | 3 => (kernels.two_rows, 2),
                        _ => (kernels.four_rows, TILE_ROWS),
                    };
                    let sums = &mut sums.values[(row - rows.start) * stride + (panel - panels.start) * PANEL_ROWS..];
                    kernel(&self.tile_of(row)[first / INPUT_FORMAT.block()..], row % TILE_ROWS, &run, sums, stride);
                    row += height;
                }
            }
        }
    }

    /// With weights beyond about 1e33 the kernel overflows before it applies the activations' scale. So every sum
    /// that is not finite is made again in float64, which for a real NaN ends at the block that holds it.
    #[cold]
    fn redo_overflows(&self, row: usize, first_column: usize, sums: &mut [f32]) {
        let (blocks, weights) = (self.layout.blocks, &mut [0.0; MAX_BLOCK]);
        let (tile, is_split) = (self.tile_of(row), self.layout.byte_dot().is_some());
        if tile.iter().any(|block| block.scales[row % TILE_ROWS].is_nan()) {
            return;
        }
        for (column, sum) in (first_column..).zip(sums).filter(|(_, sum)| !sum.is_finite()) {
            let mut total = 0.0;
            for (block, first) in (0..blocks.columns).step_by(blocks.format.block()).enumerate() {
                let (scale, input) =
                    (self.layout.block_as_floats(self.weights, column, block, weights), &tile[first / MAX_BLOCK]);
                let integer = |term: usize| input.integer(row % TILE_ROWS, first % MAX_BLOCK + term, is_split);
                let terms = (0..blocks.format.block()).map(|term| f64::from(integer(term)) * f64::from(weights[term]));
                total += terms.sum::<f64>() * f64::from(scale) * f64::from(input.scales[row % TILE_ROWS]);
                if total.is_nan() {
                    break;
                }
            }
            *sum = total as f32;
        }
    }
}

/// `a` is `[..., K]`, and all its rows meet the same weights.
pub fn matmul(a: &Input, b: &QuantizedInput, finish: &Finisher) -> Result<()> {
    let (m, k, n) = (a.layout.leading(1).size(), b.blocks.columns, b.blocks.rows);
    let layout = PanelLayout::new(b.blocks);
    let inputs = quantize_inputs(a, m, k, layout.byte_dot())?;
    let blocks_per_tile = k.div_ceil(INPUT_FORMAT.block());
    let operands = Operands { inputs: cast_slice(&inputs), blocks_per_tile, layout, weights: b.data.bytes() };

    let (team, panels) = (Team::new(n as u64 * (m as u64 + 1) * (k as u64 + 16) / 14), n.div_ceil(PANEL_ROWS));
    let column_parts = n.div_ceil(if m == 1 { ONE_ROW_COLUMNS } else { TASK_COLUMNS }).next_multiple_of(team.threads);
    let column_cut = Cut::new(panels, 1, column_parts);
    let row_cut = Cut::new(m, TILE_ROWS, m.div_ceil(TASK_ROWS).max(team.threads.div_ceil(column_cut.count)));
    let stride = Accumulators::stride(column_cut.longest() * PANEL_ROWS);
    let parts = [row_cut.longest() * stride, stride, stride];

    team.run_with_scratch(row_cut.count * column_cut.count, carved_size(&parts), &|task, scratch| {
        let ([values, bias_spare, spare], _) = carve(scratch, parts);
        let (rows, panels) = (row_cut.part(task / column_cut.count), column_cut.part(task % column_cut.count));
        let (first, sums) = (panels.start * PANEL_ROWS, &mut Accumulators { values, stride });
        let count = n.min(panels.end * PANEL_ROWS) - first;
        sums.clear(rows.len());
        operands.multiply(rows.clone(), panels, sums);

        let bias = finish.bias.as_ref().map(|bias| bias.view(first, count, bias_spare));
        for (row, sums) in rows.zip(sums.values.chunks_exact_mut(stride)) {
            if !are_finite(cast_slice(&sums[..count]), FloatType::Float32) {
                operands.redo_overflows(row, first, &mut sums[..count]);
            }
            // SAFETY: each block belongs to one task.
            unsafe { finish.store(row * n + first, count, sums, bias, spare) };
        }
    })
}
