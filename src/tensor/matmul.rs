//! Matrix products with NumPy's shapes.

use super::arithmetic::broadcast;
use super::call::Call;
use super::{Target, Tensor};
use crate::error::ensure;
use crate::job::{Epilogue, Factor, Input, Job, Product, RowFunction};
use crate::layout::{Dims, Layout, List};
use crate::{Activation, Result, Saturate};

/// An RMS norm that a product applies to its left operand first.
#[derive(Clone, Copy, Debug)]
pub struct RmsNorm<'a> {
    /// Of shape `[k]`.
    pub weight: &'a Tensor,
    /// The model's own value.
    pub eps: f32,
}

/// The options of [`Tensor::matmul`].
#[derive(Clone, Copy, Debug, Default)]
pub struct MatmulOptions<'a> {
    /// Swaps the last two axes of the left operand.
    pub transpose_a: bool,
    /// Swaps the last two axes of the right operand, as a checkpoint's `[n, k]` weights need.
    pub transpose_b: bool,
    /// As [`Tensor::rms_norm`] before the product, and on a GPU mostly within the same kernel.
    pub rms_norm: Option<RmsNorm<'a>>,
    /// Added to each row; of shape `[n]`.
    pub bias: Option<&'a Tensor>,
    /// Applied after the bias.
    pub activation: Option<Activation>,
    /// Of the result's shape; multiplies it after the activation.
    pub gate: Option<&'a Tensor>,
    /// Of the result's shape; added last.
    pub residual: Option<&'a Tensor>,
    /// What becomes of results beyond the target's range.
    pub saturate: Saturate,
}

/// The matrices of `layout`, one for each place in `batch`. A vector is one row.
#[inline(never)]
fn stacked(layout: &Layout, batch: &[usize]) -> Layout {
    let mut stack = layout.leading(2).broadcast_to(batch);
    for back in [2, 1] {
        let (length, stride) = layout.axis_from_end(back);
        stack.push(length, stride);
    }
    stack
}

/// Where every batch has the same right operand, the left ones as one tall matrix, if strides allow.
#[inline(never)]
fn as_one_product(a: &Layout, b: &Layout) -> Option<(Layout, Layout)> {
    if a.rank() == 2 || b.leading(2).strides.iter().any(|&stride| stride != 0) {
        return None;
    }
    let tall = a.reshaped(&[a.leading(1).size(), a.axis_from_end(1).0])?;
    Some((tall, b.axes(b.rank() - 2..b.rank())))
}

impl MatmulOptions<'_> {
    pub(super) fn check(&self, shape: &Dims, n: usize) -> Result<()> {
        for (tensor, name, shape) in
            [(self.bias, "bias", &[n][..]), (self.gate, "gate", shape), (self.residual, "residual", shape)]
        {
            tensor.map_or(Ok(()), |tensor| tensor.require_shape(name, shape))?;
        }
        Ok(())
    }
}

#[inline(never)]
pub(super) fn check_inner_lengths(a: &[usize], b: &[usize], k: usize, b_k: usize) -> Result<()> {
    ensure!(
        k == b_k,
        ShapeMismatch,
        "shapes {} and {} have inner lengths {k} and {b_k}; make them equal, or set transposeA or transposeB",
        List(a),
        List(b)
    );
    Ok(())
}

impl Call<'_> {
    /// Runs a product whose shapes have been checked.
    #[inline(never)]
    pub(super) fn multiply(&self, a: Input, b: Factor, options: &MatmulOptions, shape: &[usize]) -> Result<Tensor> {
        let k = a.layout.axis_from_end(1).0;
        let n = match &b {
            Factor::Strided { input, .. } => input.layout.axis_from_end(1).0,
            Factor::Quantized(weights) => weights.blocks.rows,
        };
        let bias = options.bias.map(|bias| bias.view(bias.layout.broadcast_to(&[n])));
        let (gate, residual) =
            (options.gate.map(Tensor::contiguous).transpose()?, options.residual.map(Tensor::contiguous).transpose()?);
        let epilogue = Epilogue {
            bias: self.optional(bias.as_ref())?,
            activation: options.activation,
            gate: self.optional(gate.as_ref())?,
            residual: self.optional(residual.as_ref())?,
            saturate: options.saturate,
        };
        let norm = |RmsNorm { weight, eps }| self.normalization(RowFunction::RmsNorm, k, eps, Some(weight), None);
        let norm = options.rms_norm.map(norm).transpose()?.filter(|_| k > 0);
        self.run(&Job::Matmul(&Product { norm, a, b, epilogue }), shape)
    }
}

impl Tensor {
    /// `activation(self · b + bias) · gate + residual`, with float32 sums. Shapes follow `numpy.matmul`.
    pub fn matmul(&self, b: &Self, options: MatmulOptions, target: Target) -> Result<Self> {
        self.require_rank("a", 1)?;
        b.require_rank("b", 1)?;
        let (mut shape, mut left, mut right) = (Dims::default(), self.layout, b.layout);
        if self.rank() != 2 || b.rank() != 2 {
            shape = broadcast(&left.leading(2).shape, &right.leading(2).shape)?;
            (left, right) = (stacked(&left, &shape), stacked(&right, &shape));
        }
        if options.transpose_a && self.rank() > 1 {
            left = left.transposed();
        }
        if options.transpose_b || b.rank() == 1 {
            right = right.transposed();
        }
        let [m, k, b_k, n] =
            [(&left, 2), (&left, 1), (&right, 2), (&right, 1)].map(|(side, back)| side.axis_from_end(back).0);
        check_inner_lengths(self.shape(), b.shape(), k, b_k)?;
        for (operand, length) in [(self, m), (b, n)] {
            if operand.rank() > 1 {
                shape.push(length);
            }
        }
        options.check(&shape, n)?;

        if let Some(single) = as_one_product(&left, &right) {
            (left, right) = single;
        }
        let (mut a, mut b) = (self, b);
        // One column lies in memory as one row does, and the streaming kernels want it on the left.
        if n == 1 && options.rms_norm.is_none() {
            (left, right, a, b) = (right.transposed(), left.transposed(), b, a);
        }
        let call = Call::new(&self.device, target);
        let weights = Factor::Strided { input: call.input_as(b, &right)?, is_finite: b.is_finite_float16() };
        call.multiply(call.input_as(a, &left)?, weights, &options, &shape)
    }
}
