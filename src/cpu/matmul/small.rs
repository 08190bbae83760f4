//! Batches of products so small that planning each would cost more than its arithmetic. Many at a time are
//! widened into plain float32 matrices, and multiplied by one small tile.

use super::epilogue::Finisher;
use crate::Result;
use crate::cpu::access::Source;
use crate::cpu::scratch::{carve, carved_size};
use crate::cpu::{pool::Team, simd::*};
use crate::job::Input;
use std::array::from_fn;

/// About this many elements of each operand and of the result stay in the first-level cache.
const BLOCK: usize = 2048;

/// How far the widest tile can reach past a row.
const PADDING: usize = 7;

pub fn suits(batches: usize, [m, k, n]: [usize; 3]) -> bool {
    batches > 1 && k > 0 && m.max(k).max(n) <= 32
}

/// Writes `ROWS` rows of sums, `VECTORS` vectors wide.
///
/// # Safety
/// Those rows of `a` and `sums`, and `k` rows of `b`, must be in bounds at that width.
#[inline(always)]
unsafe fn tile<const ROWS: usize, const VECTORS: usize>(
    a: *const f32,
    b: *const f32,
    sums: *mut f32,
    k: usize,
    n: usize,
) {
    let (mut totals, mut input, mut weights) = ([[ZERO; VECTORS]; ROWS], a, b);
    // SAFETY: the caller's promise.
    unsafe {
        while input != a.add(k) {
            let vectors = weights.cast::<[F; VECTORS]>().read_unaligned();
            for (row, totals) in totals.iter_mut().enumerate() {
                let factor = broadcast(in_order(&*input.add(row * k)));
                *totals = from_fn(|vector| totals[vector] + factor * vectors[vector]);
            }
            (input, weights) = (input.add(1), weights.wrapping_add(n));
        }
        for (row, totals) in totals.into_iter().enumerate() {
            sums.add(row * n).cast::<[F; VECTORS]>().write_unaligned(totals);
        }
    }
}

/// Tiles run past a row's end, into padding or the next row. They go from right to left, which overwrites that.
#[inline(never)]
fn multiply<const VECTORS: usize>(a: &[f32], b: &[f32], sums: &mut [f32], count: usize, [m, k, n]: [usize; 3]) {
    assert!(a.len() >= count * m * k && b.len() >= count * k * n + PADDING && sums.len() >= count * m * n + PADDING);
    for matrix in 0..count {
        let (mut row, end) = (matrix * m, (matrix + 1) * m);
        while row < end {
            let is_tall = end - row >= 4;
            for column in (0..n.div_ceil(4 * VECTORS)).rev().map(|tile| tile * 4 * VECTORS) {
                // SAFETY: at most `PADDING` elements past the last matrix, as asserted above.
                unsafe {
                    let (a, b) = (a.as_ptr().add(row * k), b.as_ptr().add(matrix * k * n + column));
                    let sums = sums.as_mut_ptr().add(row * n + column);
                    if is_tall { tile::<4, VECTORS>(a, b, sums, k, n) } else { tile::<1, VECTORS>(a, b, sums, k, n) }
                }
            }
            row += if is_tall { 4 } else { 1 };
        }
    }
}

pub fn matmul(a: &Input, b: &Input, batches: usize, shape @ [m, k, n]: [usize; 3], finish: &Finisher) -> Result<()> {
    let (a, b) = (Source::flat(a), Source::flat(b));
    let per_task = (BLOCK / (m * k).max(k * n).max(m * n)).min(batches);
    let parts = [m * k, k * n, m * n, m * n, m * n].map(|size| per_task * size + PADDING);
    // The bias of every element of a task's results.
    let bias = finish.bias.map(|bias| Source { layout: bias.layout.broadcast_to(&[per_task * m, n]), ..bias });
    let team = Team::new(batches as u64 * (m * k * n.div_ceil(4) + 8) as u64);
    team.run_with_scratch(batches.div_ceil(per_task), carved_size(&parts), &|task, scratch| {
        let ([a_values, b_values, sums, bias_spare, spare], _) = carve(scratch, parts);
        let (first, count) = (task * per_task, per_task.min(batches - task * per_task));
        a.load(first * m * k, &mut a_values[..count * m * k]);
        b.load(first * k * n, &mut b_values[..count * k * n]);
        let multiply = if n > 4 { multiply::<2> } else { multiply::<1> };
        multiply(a_values, b_values, sums, count, shape);
        let bias = bias.as_ref().map(|bias| bias.view(0, count * m * n, bias_spare));
        // SAFETY: each task has its own matrices.
        unsafe { finish.store(first * m * n, count * m * n, sums, bias, spare) };
    })
}
