//! Elementwise operations and reductions.

use super::target::COPY;
use super::{Device, Operand, Target, Tensor, check_rank};
use crate::elementwise::MAX_OPERANDS;
use crate::error::{ensure, error};
use crate::job::Job;
use crate::layout::{self, Dims, Layout, List};
use crate::{Elementwise, FloatType, Reduction, Result, Saturate};

/// The shape that both broadcast to.
#[inline(never)]
pub(super) fn broadcast(a: &[usize], b: &[usize]) -> Result<Dims> {
    layout::broadcast(a, b).ok_or_else(|| {
        error!(
            ShapeMismatch,
            "shapes {} and {} do not broadcast; counted from the end, lengths must be equal or 1",
            List(a),
            List(b)
        )
    })
}

impl Device {
    /// Applies an operation to operands that broadcast to one shape.
    pub fn map(&self, op: Elementwise, operands: &[Operand], target: Target) -> Result<Tensor> {
        let count = op.operands().len();
        ensure!(operands.len() == count, InvalidArgument, "got {} operands; pass {count}", operands.len());
        let mut shape = Dims::default();
        for tensor in operands.iter().filter_map(|operand| operand.tensor()) {
            shape = broadcast(&shape, tensor.shape())?;
        }
        let number = Layout::default();
        let (mut layouts, mut arguments) = ([number; MAX_OPERANDS], [(Operand::Number(0.0), &number); MAX_OPERANDS]);
        for ((argument, layout), &operand) in arguments.iter_mut().zip(&mut layouts).zip(operands) {
            *layout = operand.tensor().map_or(&number, |tensor| &tensor.layout).broadcast_to(&shape);
            *argument = (operand, layout);
        }
        target.run(Job::Map { op, saturate: Saturate::No }, &arguments[..count], &shape, self)
    }

    fn full(&self, value: f32, shape: &[usize], target: Target) -> Result<Tensor> {
        check_rank(shape.len())?;
        target.run(COPY, &[(Operand::Number(value), &Layout::default().broadcast_to(shape))], shape, self)
    }
}

impl Tensor {
    /// A tensor of zeros.
    pub fn zeros(shape: &[usize], dtype: FloatType, device: &Device) -> Result<Self> {
        device.full(0.0, shape, Target::dtype(dtype))
    }

    /// Reduces the given axes, or all of them.
    pub fn reduce(&self, op: Reduction, axes: Option<&[i64]>, keep_dims: bool, target: Target) -> Result<Self> {
        let named = axes.map(|axes| self.distinct_axes(axes)).transpose()?;
        let (mut kept, mut reduced, mut shape) = (Dims::default(), Dims::default(), Dims::default());
        for (axis, &length) in self.shape().iter().enumerate() {
            let is_reduced = named.as_ref().is_none_or(|named| named.contains(&axis));
            (if is_reduced { &mut reduced } else { &mut kept }).push(axis);
            if keep_dims || !is_reduced {
                shape.push(if is_reduced { 1 } else { length });
            }
        }
        if self.size() == 0 {
            self.device.admit(self)?;
            return self.device.full(if op == Reduction::Mean { f32::NAN } else { op.identity() }, &shape, target);
        }
        let layout = self.layout.select(&kept.and(&reduced));
        target.run(Job::Reduce { op, kept: kept.len() }, &[(Operand::Tensor(self), &layout)], &shape, &self.device)
    }

    /// The indices and values of the `k` largest elements of each run along the last axis: largest first,
    /// NaN before all, and ties to the lower index.
    pub fn topk(&self, k: usize) -> impl Future<Output = Result<Vec<(u32, f32)>>> + use<> {
        let pairs = self.topk_pairs(k).map(|pairs| pairs.to_vec::<f32>());
        async { Ok(pairs?.await?.chunks(2).map(|pair| (pair[0].to_bits(), pair[1])).collect()) }
    }

    pub(crate) fn topk_pairs(&self, k: usize) -> Result<Self> {
        self.require_rank("x", 1)?;
        let width = self.layout.axis_from_end(1).0;
        ensure!(k <= width, InvalidArgument, "k is {k}; it can be at most {width}, the length of the last axis");
        Target::default().run(Job::TopK { k }, &[self.argument()], &[self.layout.leading(1).size(), k, 2], &self.device)
    }
}
