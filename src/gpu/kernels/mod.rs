//! Turns each job into dispatches.

mod attention;
mod map;
mod matmul;
mod reduce;
mod rows;
mod temporary;

pub use map::quantize;

use super::buffer::Buffer;
use crate::Result;
use crate::job::{Job, Output};

pub fn run(job: &Job, output: &Output<&Buffer>) -> Result<()> {
    match job {
        Job::Map { op, saturate, operands } => map::map(*op, *saturate, operands, output),
        Job::Matmul(product) => matmul::matmul(product, output),
        Job::Reduce { op, x, kept } => reduce::reduce(*op, x, *kept, output),
        Job::Normalize { x, how } => rows::normalize(x, how, output),
        Job::Rope { x, rotation } => map::rope(x, rotation, output),
        Job::Attention(attention) => attention::attention(attention, output),
        Job::Take { table, rows } => map::take(table, rows, output),
        Job::TopK { x, k } => rows::topk(x, *k, None, 1, output),
    }
}
