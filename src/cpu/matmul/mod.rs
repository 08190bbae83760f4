//! Matrix products: cuts the result into blocks for the threads, and finishes each with its bias and activation.

mod axpy;
mod dot;
mod kernels;
mod matrix;
mod pack;
mod packed;
mod plan;
mod small;
mod split;
mod weights;

#[cfg(all(target_arch = "wasm32", feature = "bindings"))]
pub use kernels::{allow_fused, trust_subnormals};
pub(super) use matrix::{Matrix, Sums};
pub(super) use plan::Plan;

use super::access::{Sink, Source};
use super::{carve, carved_size, math, pool::Team};
use crate::job::Input;
use crate::layout::Layout;
use crate::{Activation, Result};
use std::ops::Range;

/// Cuts a length into `count` parts at multiples of `unit`. The last takes the remainder, so none is below a unit.
#[derive(Clone, Copy)]
struct Cut {
    length: usize,
    unit: usize,
    count: usize,
}

impl Cut {
    fn new(length: usize, unit: usize, count: usize) -> Self {
        Self { length, unit, count: count.min(length / unit).max(1) }
    }

    fn longest(self) -> usize {
        (self.length / self.unit).div_ceil(self.count) * self.unit + self.length % self.unit
    }

    #[inline(never)]
    fn part(self, index: usize) -> Range<usize> {
        let edge = |index: usize| match index {
            0 => 0,
            _ if index == self.count => self.length,
            _ => ((self.length / self.unit) as u64 * index as u64 / self.count as u64) as usize * self.unit,
        };
        edge(index)..edge(index + 1)
    }
}

/// Blocks that fit the caches, in a number that the threads can share evenly.
fn cut(plan: &Plan, m: usize, n: usize, batches: usize, threads: usize) -> (Cut, Cut) {
    let (most_rows, most_columns) = plan.block();
    let (mut row_parts, mut column_parts) = (m.div_ceil(most_rows), n.div_ceil(most_columns));
    if threads > 1 && batches * row_parts * column_parts < threads * 8 {
        let wanted = (if plan.has_many_rows() { threads * 2 } else { threads }).div_ceil(batches);
        // Columns first: threads that share columns would each pack them.
        column_parts = column_parts.next_multiple_of(wanted.div_ceil(row_parts)).min((n / 32).max(column_parts));
        if plan.has_many_rows() {
            row_parts = row_parts.max(wanted.div_ceil(column_parts).min(m / 24));
        }
    }
    (Cut::new(m, 1, row_parts), Cut::new(n, 8, column_parts))
}

/// What happens to finished sums.
struct Finish<'a> {
    bias: Option<Source<'a>>,
    activation: Option<Activation>,
    sink: &'a Sink<'a>,
}

impl Finish<'_> {
    /// Makes `count` elements of the result, from `start` on, out of `sums`. All slices are padded to whole vectors.
    ///
    /// # Safety
    /// As for `Sink::store`.
    #[inline(never)]
    unsafe fn store(&self, start: usize, count: usize, sums: &mut [f32], bias: Option<&[f32]>, spare: &mut [f32]) {
        let mut values = &mut sums[..count.next_multiple_of(4)];
        if let Some(bias) = bias {
            math::update_with(values, bias, |sum, bias| sum + bias);
        }
        if let Some(activation) = self.activation {
            math::map_loop(activation.elementwise())(&[values], &mut spare[..values.len()]);
            values = spare;
        }
        // SAFETY: the caller's promise.
        unsafe { self.sink.store(start, &values[..count]) };
    }
}

pub(super) fn matmul<'a>(
    activation: Option<Activation>,
    finite_weights: bool,
    inputs: &[Input<'a, [u8]>],
    sink: &'a Sink<'a>,
) -> Result<()> {
    let (a, mut b) = (Matrix::of(&inputs[0]), Matrix::of(&inputs[1]));
    if finite_weights && kernels::subnormals_are_fast() {
        b.encoding = weights::Encoding::TinyFloat16;
    }
    let (a_batches, b_batches) = (inputs[0].layout.leading(2), inputs[1].layout.leading(2));
    let (m, k, n, batches) = (a.rows, a.columns, b.columns, a_batches.size());
    let finish = Finish { bias: inputs.get(2).map(Source::new), activation, sink };
    if small::suits(batches, [m, k, n]) {
        return small::matmul(inputs, batches, [m, k, n], &finish);
    }
    if batches == 1 && split::suits(&a, &b) {
        let partial = split::PartialSums::new(&a, &b, team_for(1, [m, k, n]))?;
        let ((ones, parts), single) = (partial.as_product(), Layout::default());
        return in_blocks((ones, &single), (parts, &single), &finish);
    }
    in_blocks((a, &a_batches), (b, &b_batches), &finish)
}

fn team_for(batches: usize, [m, k, n]: [usize; 3]) -> Team {
    Team::new((batches * n) as u64 * (m as u64 + 1) * (k as u64 + 8) / 8 + batches as u64 * 200)
}

/// Each operand comes with the places of its batch's matrices.
#[inline(never)]
fn in_blocks((a, a_batches): (Matrix, &Layout), (b, b_batches): (Matrix, &Layout), finish: &Finish) -> Result<()> {
    let (m, k, n, batches) = (a.rows, a.columns, b.columns, a_batches.size());
    let (plan, team) = (Plan::for_operands(&a, &b), team_for(batches, [m, k, n]));
    let (row_cut, column_cut) = cut(&plan, m, n, batches, team.threads);
    let stride = Sums::stride(column_cut.longest());
    let parts = [row_cut.longest() * stride, stride, stride];
    let scratch = carved_size(&parts) + plan.scratch(column_cut.longest());

    let blocks = row_cut.count * column_cut.count;
    // Small products go to a thread many at a time.
    let per_task = (batches * blocks).div_ceil(team.threads * 64);
    team.run_with_scratch((batches * blocks).div_ceil(per_task), scratch, &|task, scratch| {
        let ([sums, bias_spare, spare], scratch) = carve(scratch, parts);
        for index in task * per_task..(batches * blocks).min((task + 1) * per_task) {
            let (batch, block) = (index / blocks, index % blocks);
            let (rows, columns) = (row_cut.part(block / column_cut.count), column_cut.part(block % column_cut.count));
            let a = a.at(a_batches.locate(batch)).part(rows.clone(), 0..k);
            let b = b.at(b_batches.locate(batch)).part(0..k, columns.clone());
            plan.multiply(&a, &b, Sums { values: sums, stride }, scratch);

            let bias = finish.bias.as_ref().map(|bias| bias.view(columns.start, b.columns, bias_spare));
            for (row, sums) in rows.zip(sums.chunks_exact_mut(stride)) {
                // SAFETY: each block belongs to one task.
                unsafe { finish.store((batch * m + row) * n + columns.start, b.columns, sums, bias, spare) };
            }
        }
    })
}
