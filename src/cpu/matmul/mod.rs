//! Matrix products: cuts the result into blocks for the threads, and takes each through the epilogue.

mod axpy;
mod cut;
mod dot;
mod epilogue;
mod matrix;
mod pack;
pub(super) mod packed;
mod plan;
mod small;
mod split;
mod tuning;
mod widen;

pub(super) use cut::{Cut, even_parts};
pub(super) use epilogue::Finisher;
pub(super) use matrix::{Accumulators, MatrixView};
pub(super) use plan::Plan;
pub(super) use tuning::Tuning;
#[cfg(all(target_arch = "wasm32", feature = "bindings"))]
pub use tuning::allow_fused;

use super::pool::Team;
use super::scratch::{carve, carved_size};
use crate::Result;
use crate::job::Input;
use crate::layout::Layout;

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

pub(super) fn matmul(left: &Input, right: &Input, right_is_finite: bool, finish: &Finisher) -> Result<()> {
    let (a, b) = (MatrixView::of(left), MatrixView::of(right).assuming_finite(right_is_finite));
    let (a_batches, b_batches) = (left.layout.leading(2), right.layout.leading(2));
    let (m, k, n, batches) = (a.rows, a.columns, b.columns, a_batches.size());
    if small::suits(batches, [m, k, n]) {
        return small::matmul(left, right, batches, [m, k, n], finish);
    }
    if batches == 1 && split::suits(&a, &b) {
        let partial = split::PartialSums::new(&a, &b, team_for(1, [m, k, n]))?;
        let ((ones, parts), single) = (partial.as_product(), Layout::default());
        return in_blocks((ones, &single), (parts, &single), finish);
    }
    in_blocks((a, &a_batches), (b, &b_batches), finish)
}

fn team_for(batches: usize, [m, k, n]: [usize; 3]) -> Team {
    Team::new((batches * n) as u64 * (m as u64 + 1) * (k as u64 + 8) / 8 + batches as u64 * 200)
}

/// Each operand comes with the places of its batch's matrices.
#[inline(never)]
fn in_blocks(
    (a, a_batches): (MatrixView, &Layout),
    (b, b_batches): (MatrixView, &Layout),
    finish: &Finisher,
) -> Result<()> {
    let (m, k, n, batches) = (a.rows, a.columns, b.columns, a_batches.size());
    let (plan, team) = (Plan::for_operands(&a, &b), team_for(batches, [m, k, n]));
    let (row_cut, column_cut) = cut(&plan, m, n, batches, team.threads);
    let stride = Accumulators::stride(column_cut.longest());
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
            plan.multiply(&a, &b, Accumulators { values: sums, stride }, scratch);

            let bias = finish.bias.as_ref().map(|bias| bias.view(columns.start, b.columns, bias_spare));
            for (row, sums) in rows.zip(sums.chunks_exact_mut(stride)) {
                // SAFETY: each block belongs to one task.
                unsafe { finish.store((batch * m + row) * n + columns.start, b.columns, sums, bias, spare) };
            }
        }
    })
}
