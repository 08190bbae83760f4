//! Softmax and the norms.

use super::call::Call;
use super::{Target, Tensor};
use crate::Result;
use crate::error::ensure;
use crate::job::{Job, Normalization, RowFunction};
use crate::layout::Dims;

impl Call<'_> {
    /// Describes a function of rows of this width.
    #[inline(never)]
    pub(super) fn normalization<'b>(
        &'b self,
        function: RowFunction,
        width: usize,
        eps: f32,
        weight: Option<&'b Tensor>,
        bias: Option<&'b Tensor>,
    ) -> Result<Normalization<'b>> {
        ensure!(
            eps >= 0.0 && eps.is_finite(),
            InvalidArgument,
            "eps is negative or not finite; pass the model's own, such as 1e-5"
        );
        weight.map_or(Ok(()), |weight| weight.require_shape("weight", &[width]))?;
        bias.map_or(Ok(()), |bias| bias.require_shape("bias", &[width]))?;
        Ok(Normalization { function, eps: eps.abs(), weight: self.optional(weight)?, bias: self.optional(bias)? })
    }
}

impl Tensor {
    /// Softmax over the last axis. A score of -∞ has weight 0, and a row of them gives zeros.
    pub fn softmax(&self, target: Target) -> Result<Self> {
        self.map_rows(RowFunction::Softmax, 0.0, None, None, target)
    }

    /// As [`softmax`](Self::softmax), over any axis.
    pub fn softmax_along(&self, axis: i64, target: Target) -> Result<Self> {
        let (axis, mut order) = (self.axis(axis)?, Dims::default());
        (0..self.rank()).for_each(|axis| order.push(axis));
        order.swap(axis, self.rank() - 1);
        let swapped = |tensor: &Self| tensor.view(tensor.layout.select(&order));
        let call = Call::new(&self.device, target);
        call.fill(self.shape(), true, &|result| swapped(self).softmax(Target::out(&swapped(result))).map(drop))
    }

    /// `x / max(‖x‖, eps)` over the last axis.
    pub fn normalize(&self, eps: f32, target: Target) -> Result<Self> {
        self.map_rows(RowFunction::UnitLength, eps, None, None, target)
    }

    /// `(x - mean) / √(variance + eps) · weight + bias` over the last axis. The bias may be `None`.
    pub fn layer_norm<'a>(
        &self,
        weight: &Self,
        bias: impl Into<Option<&'a Self>>,
        eps: f32,
        target: Target,
    ) -> Result<Self> {
        self.map_rows(RowFunction::LayerNorm, eps, Some(weight), bias.into(), target)
    }

    /// `x / √(mean(x²) + eps) · weight` over the last axis.
    pub fn rms_norm(&self, weight: &Self, eps: f32, target: Target) -> Result<Self> {
        self.map_rows(RowFunction::RmsNorm, eps, Some(weight), None, target)
    }

    #[inline(never)]
    fn map_rows(
        &self,
        function: RowFunction,
        eps: f32,
        weight: Option<&Self>,
        bias: Option<&Self>,
        target: Target,
    ) -> Result<Self> {
        self.require_rank("x", 1)?;
        let call = Call::new(&self.device, target);
        let how = &call.normalization(function, self.layout.axis_from_end(1).0, eps, weight, bias)?;
        call.run(&Job::Normalize { x: call.input(self)?, how }, self.shape())
    }
}
