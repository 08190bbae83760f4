//! The CPU device: SIMD kernels, on one thread or several.

mod access;
mod attention;
pub mod cast;
mod clock;
mod disjoint;
mod halves;
mod map;
mod math;
pub mod matmul;
pub mod memory;
mod minifloat;
mod normalize;
pub mod pool;
mod product;
pub mod quantized;
mod reduce;
mod rope;
mod scratch;
pub mod simd;
mod strided;
mod topk;

use crate::job::{Factor, Job, Output};
use crate::{Result, Saturate};
use access::Sink;
pub use math::map_loop;

pub fn run(job: &Job, output: Output<&mut [u8]>) -> Result<()> {
    let layout = output.layout;
    let sink = |output| Sink::new(output, Saturate::No);
    match job {
        Job::Map { op, saturate, operands } => map::map(*op, *saturate, operands, output),
        Job::Matmul(product) => product::product(product, &Sink::new(output, product.epilogue.saturate)),
        Job::Reduce { op, x, kept } => reduce::reduce(*op, *kept, x, &sink(output)),
        Job::Normalize { x, how } => normalize::normalize(x, how, &sink(output)),
        Job::Rope { x, rotation } => rope::rope(x, rotation, &sink(output)),
        Job::Attention(attention) => attention::attention(attention, &sink(output)),
        Job::Take { table: Factor::Quantized(table), rows } => quantized::take(table, rows, &sink(output)),
        Job::Take { table: Factor::Strided { input, .. }, rows } => {
            map::take(input, rows, &sink(output), layout.size())
        }
        Job::TopK { x, k } => topk::topk(*k, x, &sink(output)),
    }
}
