//! A whole product: its norm, and then the kernels for its weights' format.

use super::access::Sink;
use super::matmul::{self, Finisher};
use super::{memory::Buffer, normalize::normalize, quantized};
use crate::job::{Data, Factor, Input, Output, Product};
use crate::layout::Layout;
use crate::{FloatType, Result, Saturate};

pub fn product<'a>(product: &Product<'a>, sink: &'a Sink<'a>) -> Result<()> {
    let Some(norm) = &product.norm else { return multiply(&product.a, product, sink) };
    let (dtype, layout) = (FloatType::Float32, &Layout::contiguous(&product.a.layout.shape));
    let mut normalized = Buffer::words(layout.size())?;
    normalize(&product.a, norm, &Sink::new(Output { buffer: &mut normalized, dtype, layout }, Saturate::No))?;
    multiply(&Input { data: Data::Bytes(&normalized), dtype, layout }, product, sink)
}

/// `a` stands in for the product's own.
#[inline(never)]
fn multiply<'a>(a: &Input, product: &Product<'a>, sink: &'a Sink<'a>) -> Result<()> {
    let finish = &Finisher::new(&product.epilogue, sink);
    match &product.b {
        Factor::Strided { input, is_finite } => matmul::matmul(a, input, *is_finite, finish),
        Factor::Quantized(weights) => quantized::matmul(a, weights, finish),
    }
}
