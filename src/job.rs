//! The plain description of a checked call, which is all that a device sees.

use crate::layout::Layout;
use crate::{Elementwise, FloatType, Saturate};

/// A function applied to a product before it is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Activation {
    Relu,
    /// The erf form.
    Gelu,
    Silu,
}

impl Activation {
    pub(crate) fn elementwise(self) -> Elementwise {
        [Elementwise::Relu, Elementwise::Gelu, Elementwise::Silu][self as usize]
    }
}

/// A way to make one value of many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reduction {
    Sum,
    Prod,
    Mean,
    Min,
    Max,
}

impl Reduction {
    /// The value that changes nothing when it is combined with another.
    pub(crate) fn identity(self) -> f32 {
        [0.0, 1.0, 0.0, f32::INFINITY, f32::NEG_INFINITY][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Normalization {
    Softmax,
    Layer,
    Rms,
}

/// Operands are already broadcast. The output is never empty and shares no storage with them;
/// it is contiguous for every job but `Map`.
#[derive(Clone, Copy)]
pub(crate) enum Job<'a> {
    /// Operands have the output's shape.
    Map { op: Elementwise, saturate: Saturate },
    /// Operands `[..., m, k]`, `[..., k, n]` and perhaps a bias `[n]`.
    /// `finite_weights` says that the second is float16 and known to hold no infinity or NaN.
    Matmul { activation: Option<Activation>, saturate: Saturate, finite_weights: bool },
    /// One operand, whose first `kept` axes are the output's and whose others, never empty, are reduced.
    Reduce { op: Reduction, kept: usize },
    /// Operand `[..., n]`; then a weight `[n]` for both norms, and a bias `[n]` for the layer norm.
    Normalize { kind: Normalization, eps: f32 },
    /// Queries, keys and values as `[..., heads, tokens, dim]`, and perhaps a mask `[..., heads, queries, keys]`.
    Attention { causal: bool, scale: f32 },
    /// One operand, whose first axis `rows` index.
    Take { rows: &'a [u32] },
    /// Operand `[..., n]`. The float32 output holds `k` pairs a row: an index's bits, and a value.
    TopK { k: usize },
}

pub(crate) enum Data<'a, B: ?Sized> {
    Buffer(&'a B),
    /// Only `Map` takes these.
    Number(&'a f32),
}

/// An operand, in a device's own kind of buffer.
pub(crate) struct Input<'a, B: ?Sized> {
    pub data: Data<'a, B>,
    pub dtype: FloatType,
    pub layout: &'a Layout,
}

impl<B: ?Sized> Clone for Data<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<B: ?Sized> Copy for Data<'_, B> {}

impl<B: ?Sized> Clone for Input<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<B: ?Sized> Copy for Input<'_, B> {}

/// Where a result goes.
pub(crate) struct Output<'a, B> {
    pub buffer: B,
    pub dtype: FloatType,
    pub layout: &'a Layout,
}
