//! The plain description of a checked call, which is all that a device sees.

use crate::layout::Layout;
use crate::quantized::Blocks;
use crate::{Elementwise, FloatType, Saturate};
use std::any::Any;
use std::ops::Range;

/// A function applied to a product before it is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// GELU in its erf form.
    Gelu,
    /// GELU in its tanh form.
    GeluTanh,
    /// `x · sigmoid(x)`.
    Silu,
}

impl Activation {
    pub(crate) fn elementwise(self) -> Elementwise {
        match self {
            Self::Relu => Elementwise::Relu,
            Self::Gelu => Elementwise::Gelu,
            Self::GeluTanh => Elementwise::GeluTanh,
            Self::Silu => Elementwise::Silu,
        }
    }
}

/// A way to make one value of many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
        match self {
            Self::Sum | Self::Mean => 0.0,
            Self::Prod => 1.0,
            Self::Min => f32::INFINITY,
            Self::Max => f32::NEG_INFINITY,
        }
    }
}

/// Operands are already broadcast. The output is never empty and shares no storage with them. It is contiguous for
/// every job but those that `writes_any_strides`.
#[derive(Clone, Copy)]
pub(crate) enum Job<'a> {
    /// The operands have the output's shape.
    Map {
        op: Elementwise,
        saturate: Saturate,
        operands: &'a [Input<'a>],
    },
    Matmul(&'a Product<'a>),
    /// The first `kept` axes of `x` are the output's. The others, never empty, are reduced.
    Reduce {
        op: Reduction,
        x: Input<'a>,
        kept: usize,
    },
    Normalize {
        x: Input<'a>,
        how: &'a Normalization<'a>,
    },
    /// `x` is `[..., tokens, dim]`.
    Rope {
        x: Input<'a>,
        rotation: Rotation<'a>,
    },
    Attention(&'a Attention<'a>),
    /// `rows` index the table's first axis.
    Take {
        table: Factor<'a>,
        rows: &'a [u32],
    },
    /// The float32 output holds `k` pairs for each run along the last axis: an index's bits, and a value.
    TopK {
        x: Input<'a>,
        k: usize,
    },
}

impl Job<'_> {
    pub fn writes_any_strides(&self) -> bool {
        matches!(self, Self::Map { .. } | Self::Rope { .. })
    }
}

/// `epilogue(norm(a) · b)`, for `a` of `[..., M, K]` and `b` of `[..., K, N]`.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a> {
    /// Always an RMS norm, along K.
    pub norm: Option<Normalization<'a>>,
    pub a: Input<'a>,
    pub b: Factor<'a>,
    pub epilogue: Epilogue<'a>,
}

/// Weights, in whichever format.
#[derive(Clone, Copy)]
pub(crate) enum Factor<'a> {
    Strided {
        input: Input<'a>,
        /// It is float16 and known to hold no infinity or NaN.
        is_finite: bool,
    },
    /// One matrix that lies as `[N, K]`, in its device's own layout.
    Quantized(QuantizedInput<'a>),
}

#[derive(Clone, Copy)]
pub(crate) struct QuantizedInput<'a> {
    pub data: Data<'a>,
    pub blocks: Blocks,
}

/// What follows a product's sums: `activation(sums + bias) · gate + residual`, and then the one rounding.
#[derive(Clone, Copy, Default)]
pub(crate) struct Epilogue<'a> {
    /// Of shape `[N]`.
    pub bias: Option<Input<'a>>,
    pub activation: Option<Activation>,
    /// Contiguous, and of the output's size.
    pub gate: Option<Input<'a>>,
    /// As `gate`.
    pub residual: Option<Input<'a>>,
    pub saturate: Saturate,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowFunction {
    Softmax,
    /// `x / max(‖x‖, eps)`.
    UnitLength,
    RmsNorm,
    LayerNorm,
}

/// A function of each run along the last axis, and then a weight and a bias of that length.
#[derive(Clone, Copy)]
pub(crate) struct Normalization<'a> {
    pub function: RowFunction,
    pub eps: f32,
    pub weight: Option<Input<'a>>,
    pub bias: Option<Input<'a>>,
}

/// Each of a token's first `rotated` columns becomes `itself · cosine + its partner · sine`.
#[derive(Clone, Copy)]
pub(crate) struct Rotation<'a> {
    /// Float32 `[tokens, 2, rotated]`: the cosines, and the sines, negated for the first of each pair.
    pub table: Input<'a>,
    /// Partners are neighbours, not `rotated / 2` apart.
    pub interleaved: bool,
}

/// `q`, `k` and `v` are `[..., heads, tokens, dim]`, and the mask `[..., heads, queries, keys]`.
#[derive(Clone, Copy)]
pub(crate) struct Attention<'a> {
    pub q: Input<'a>,
    pub k: Input<'a>,
    pub v: Input<'a>,
    /// `k` and `v` are float16 and known to hold no infinity or NaN.
    pub cache_is_finite: bool,
    pub mask: Option<Input<'a>>,
    /// Applied to the queries first.
    pub rotation: Option<Rotation<'a>>,
    pub causal: bool,
    /// The most keys that a query sees.
    pub window: usize,
    pub scale: f32,
    pub softcap: Option<f32>,
}

impl Attention<'_> {
    /// The keys that a query may see.
    pub fn visible(&self, query: usize) -> Range<usize> {
        let (queries, keys) = (self.q.layout.axis_from_end(2).0, self.k.layout.axis_from_end(2).0);
        let end = if self.causal { (query + 1 + keys).saturating_sub(queries) } else { keys };
        end.saturating_sub(self.window)..end
    }
}

/// Where an operand's elements are. A device is given only its own kind, and numbers.
#[derive(Clone, Copy)]
pub(crate) enum Data<'a> {
    Bytes(&'a [u8]),
    /// A buffer whose type only its device knows.
    Buffer(&'a dyn Any),
    Number(&'a f32),
}

// SAFETY: only the CPU shares its jobs between threads, and it is never given a `Buffer`.
unsafe impl Sync for Data<'_> {}

impl<'a> Data<'a> {
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Number(number) => bytemuck::bytes_of(number),
            Self::Buffer(_) => unreachable!("the CPU was given a GPU's operand"),
        }
    }

    pub fn buffer<B: Any>(self) -> Option<&'a B> {
        if let Self::Buffer(buffer) = self { buffer.downcast_ref() } else { None }
    }
}

/// An operand of floats.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub data: Data<'a>,
    pub dtype: FloatType,
    pub layout: &'a Layout,
}

/// Where a result goes, in a device's own kind of buffer.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a, B> {
    pub buffer: B,
    pub dtype: FloatType,
    pub layout: &'a Layout,
}
