//! Turns each job into dispatches.

mod attention;
mod map;
mod matmul;
mod reduce;
mod rows;
mod tiles;

use super::{Buffer, Gpu};
use crate::job::{Data, Input, Job, Output};
use crate::layout::Layout;
use crate::{FloatType, Result};

pub fn run(job: Job, inputs: &[Input<Buffer>], output: Output<&Buffer>) -> Result<()> {
    match job {
        Job::Map { op, saturate } => map::map(op, saturate, inputs, &output),
        Job::Normalize { kind, eps } => rows::normalize(kind, eps, inputs, &output),
        Job::Attention { causal, scale } => attention::attention(causal, scale, inputs, &output),
        Job::Matmul { activation, saturate, .. } => return matmul::matmul(activation, saturate, inputs, &output),
        Job::Reduce { op, kept } => return reduce::reduce(op, kept, &inputs[0], &output),
        Job::Take { rows } => return map::take(&inputs[0], rows, &output),
        Job::TopK { k } => return rows::topk(k, &inputs[0], None, 1, &output),
    }
    Ok(())
}

/// Float32 values between two dispatches.
struct Temporary {
    buffer: Buffer,
    layout: Layout,
}

impl Temporary {
    #[inline(never)]
    fn new(gpu: &Gpu, layout: Layout, is_upload: bool) -> Result<Self> {
        Ok(Self { buffer: gpu.allocate(layout.size().saturating_mul(4), is_upload)?, layout })
    }

    fn input(&self) -> Input<'_, Buffer> {
        Input { data: Data::Buffer(&self.buffer), dtype: FloatType::Float32, layout: &self.layout }
    }

    fn output(&self) -> Output<'_, &Buffer> {
        Output { buffer: &self.buffer, dtype: FloatType::Float32, layout: &self.layout }
    }
}

/// Whether every run along the last axis is contiguous and starts at a multiple of four elements.
#[inline(never)]
fn starts_on_quads(layout: &Layout) -> bool {
    let outer = layout.leading(1);
    let mut axes = outer.shape.iter().zip(outer.strides.iter());
    layout.axis_from_end(1).1 == 1
        && layout.offset.is_multiple_of(4)
        && axes.all(|(&length, stride)| length == 1 || stride.is_multiple_of(4))
}
