//! Batches of products so small that planning each would cost more than its arithmetic. Many at a time are
//! widened into plain float32 matrices, and multiplied by one loop.

use super::Finish;
use crate::Result;
use crate::cpu::access::Source;
use crate::cpu::{carve, carved_size, pool, simd::*};
use crate::job::Input;
use bytemuck::cast;

/// About this many elements of each operand and of the result stay in the first-level cache.
const BLOCK: usize = 2048;

pub fn suits(batches: usize, [m, k, n]: [usize; 3]) -> bool {
    batches > 1 && k > 0 && m.max(k).max(n) <= 32 && m * k * n <= 2048
}

/// Whole vectors run past a row's end, into padding or into sums that are yet to be written.
fn multiply(a: &[f32], b: &[f32], sums: &mut [f32], count: usize, [m, k, n]: [usize; 3]) {
    assert!(a.len() >= count * m * k && b.len() >= count * k * n + 3 && sums.len() >= count * m * n + 3);
    for (index, (a, sums)) in
        a.chunks_exact(k).zip((0..).step_by(n).map(|at| sums.as_mut_ptr().wrapping_add(at))).take(count * m).enumerate()
    {
        let b = b.as_ptr().wrapping_add(index / m * k * n);
        for column in (0..n).step_by(4) {
            let (mut total, mut weights) = (ZERO, b.wrapping_add(column));
            for &input in a {
                // SAFETY: at most three elements past the last matrix, as asserted above.
                total = total + broadcast(input) * cast::<_, F>(unsafe { weights.cast::<[f32; 4]>().read() });
                weights = weights.wrapping_add(n);
            }
            // SAFETY: as above.
            unsafe { sums.add(column).cast::<[f32; 4]>().write(total.lanes()) };
        }
    }
}

pub fn matmul(inputs: &[Input<[u8]>], batches: usize, shape @ [m, k, n]: [usize; 3], finish: &Finish) -> Result<()> {
    let (a, b) = (Source::flat(&inputs[0]), Source::flat(&inputs[1]));
    let per_task = (BLOCK / (m * k).max(k * n).max(m * n)).min(batches);
    let parts = [m * k, k * n, m * n, m * n, m * n].map(|size| per_task * size + 3);
    // The bias of every element of a task's results.
    let bias = finish.bias.map(|bias| Source { layout: bias.layout.broadcast_to(&[per_task * m, n]), ..bias });
    let threads = pool::threads_for(batches as u64 * (m * k * n.div_ceil(4) + 8) as u64);
    pool::run_with_scratch(batches.div_ceil(per_task), threads, carved_size(&parts), &|task, scratch| {
        let ([a_values, b_values, sums, bias_spare, spare], _) = carve(scratch, parts);
        let (first, count) = (task * per_task, per_task.min(batches - task * per_task));
        a.load(first * m * k, &mut a_values[..count * m * k]);
        b.load(first * k * n, &mut b_values[..count * k * n]);
        multiply(a_values, b_values, sums, count, shape);
        let bias = bias.as_ref().map(|bias| bias.view(0, count * m * n, bias_spare));
        // SAFETY: each task has its own matrices.
        unsafe { finish.store(first * m * n, count * m * n, sums, bias, spare) };
    })
}
