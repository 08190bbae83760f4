//! The CPU device: SIMD kernels, on one thread or several.

mod access;
mod attention;
pub mod cast;
mod disjoint;
mod halves;
mod map;
mod math;
pub mod matmul;
pub mod memory;
mod normalize;
pub mod pool;
mod reduce;
pub mod simd;
mod strided;
mod topk;

use crate::job::{Input, Job, Output};
use crate::{Result, Saturate};
use access::Sink;
pub use math::map_loop;

pub fn run(job: Job, inputs: &[Input<[u8]>], output: Output<&mut [u8]>) -> Result<()> {
    let size = output.layout.size();
    let sink = |output| Sink::new(output, Saturate::No);
    match job {
        Job::Map { op, saturate } => map::map(op, saturate, inputs, output),
        Job::Matmul { activation, saturate, finite_weights } => {
            matmul::matmul(activation, finite_weights, inputs, &Sink::new(output, saturate))
        }
        Job::Reduce { op, kept } => reduce::reduce(op, kept, &inputs[0], &sink(output)),
        Job::Normalize { kind, eps } => normalize::normalize(kind, eps, inputs, &sink(output)),
        Job::Attention { causal, scale } => attention::attention(causal, scale, inputs, &sink(output)),
        Job::Take { rows } => map::take(&inputs[0], rows, &sink(output), size),
        Job::TopK { k } => topk::topk(k, &inputs[0], &sink(output)),
    }
}

/// How much scratch `carve` takes for these parts.
#[inline(never)]
fn carved_size(lengths: &[usize]) -> usize {
    lengths.iter().fold(0, |total: usize, length| total.saturating_add(length.saturating_add(15) / 16 * 16))
}

/// Cuts parts that each start on a cache line from `scratch`, and returns the rest with them.
#[inline(always)]
fn carve<const N: usize>(mut scratch: &mut [f32], lengths: [usize; N]) -> ([&mut [f32]; N], &mut [f32]) {
    let parts = lengths.map(|length| {
        let part;
        (part, scratch) = std::mem::take(&mut scratch).split_at_mut(length.next_multiple_of(16));
        part
    });
    (parts, scratch)
}
