//! Matrix products with NumPy's shapes.

use super::arithmetic::broadcast;
use super::{Operand, Target, Tensor};
use crate::error::ensure;
use crate::job::Job;
use crate::layout::Layout;
use crate::{Activation, Result, Saturate};

/// The options of [`Tensor::matmul`].
#[derive(Clone, Copy, Default)]
pub struct MatmulOptions<'a> {
    /// Swaps the last two axes of the left operand.
    pub transpose_a: bool,
    /// Swaps the last two axes of the right operand, as a checkpoint's `[n, k]` weights need.
    pub transpose_b: bool,
    /// Added to each row; of shape `[n]`.
    pub bias: Option<&'a Tensor>,
    /// Applied after the bias.
    pub activation: Option<Activation>,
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

impl Tensor {
    /// `activation(self · b + bias)`, with float32 sums. Shapes follow `numpy.matmul`.
    pub fn matmul(&self, b: &Self, options: MatmulOptions, target: Target) -> Result<Self> {
        self.require_rank("a", 1)?;
        b.require_rank("b", 1)?;
        let mut shape = broadcast(&self.layout.leading(2).shape, &b.layout.leading(2).shape)?;
        let (mut left, mut right) = (stacked(&self.layout, &shape), stacked(&b.layout, &shape));
        if options.transpose_a && self.rank() > 1 {
            left = left.transposed();
        }
        if options.transpose_b || b.rank() == 1 {
            right = right.transposed();
        }
        let [m, k, b_k, n] =
            [(&left, 2), (&left, 1), (&right, 2), (&right, 1)].map(|(side, back)| side.axis_from_end(back).0);
        ensure!(
            k == b_k,
            ShapeMismatch,
            "shapes {} and {} have inner lengths {k} and {b_k}; make them equal, or set transposeA or transposeB",
            self.layout.shape,
            b.layout.shape
        );
        for (operand, length) in [(self, m), (b, n)] {
            if operand.rank() > 1 {
                shape.push(length);
            }
        }
        let bias = options.bias.map(|bias| bias.require_shape("bias", &[n]).map(|()| bias)).transpose()?;

        (left, right) = as_one_product(&left, &right).unwrap_or((left, right));
        let mut operands = [self, b];
        // One column lies in memory as one row does, and the streaming kernels want it on the left.
        if n == 1 {
            (left, right, operands) = (right.transposed(), left.transposed(), [b, self]);
        }
        let bias_layout = bias.map_or(right, |bias| bias.layout.broadcast_to(&[right.axis_from_end(1).0]));
        let arguments = [(operands[0], &left), (operands[1], &right), (bias.unwrap_or(b), &bias_layout)];
        let arguments = arguments.map(|(tensor, layout)| (Operand::Tensor(tensor), layout));
        let finite_weights = operands[1].is_known_finite_float16();
        let job = Job::Matmul { activation: options.activation, saturate: options.saturate, finite_weights };
        target.run(job, &arguments[..2 + usize::from(bias.is_some())], &shape, &self.device)
    }
}
