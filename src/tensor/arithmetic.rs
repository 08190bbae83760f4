//! Elementwise operations and reductions.

use super::call::Call;
use super::{Device, Target, Tensor, check_rank};
use crate::elementwise::with_table;
use crate::error::{ensure, error};
use crate::job::{Data, Input, Job};
use crate::layout::{self, Dims, Layout, List};
use crate::{Elementwise, FloatType, Reduction, Result, Saturate};

/// An operand of elementwise arithmetic: a `&Tensor` or an `f32`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Operand<'a> {
    Tensor(&'a Tensor),
    Number(f32),
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<f32> for Operand<'_> {
    fn from(number: f32) -> Self {
        Self::Number(number)
    }
}

/// One method for each row of the table that names one.
macro_rules! methods {
    ($($variant:ident $($method:ident)? : $name:literal ($first:ident $(, $operand:ident)*) => $formula:expr;)*) => {
        impl Tensor {
            $(methods!(@ $variant $($method)? ($($operand)*));)*
        }
    };
    (@ $variant:ident ($($operand:ident)*)) => {};
    (@ $variant:ident $method:ident ($($operand:ident)*)) => {
        #[doc = concat!("[`Elementwise::", stringify!($variant), "`] with this tensor as the first operand, as a new float32 tensor.")]
        #[allow(clippy::should_implement_trait, clippy::extra_unused_lifetimes, reason = "it can fail, and may take no operand")]
        pub fn $method<'a>(&self, $($operand: impl Into<Operand<'a>>),*) -> Result<Self> {
            self.device.map(Elementwise::$variant, &[self.into(), $($operand.into()),*], Target::default())
        }
    };
}
with_table!(methods);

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
        for operand in operands {
            if let Operand::Tensor(tensor) = operand {
                shape = broadcast(&shape, tensor.shape())?;
            }
        }
        self.map_to(&shape, op, operands, target)
    }

    #[inline(never)]
    fn map_to(&self, shape: &[usize], op: Elementwise, operands: &[Operand], target: Target) -> Result<Tensor> {
        let (call, lone) = (Call::new(self, target), Layout::default());
        let mut layouts = [lone; Elementwise::MAX_OPERANDS];
        let mut inputs =
            [Input { data: Data::Number(&0.0), dtype: FloatType::Float32, layout: &lone }; Elementwise::MAX_OPERANDS];
        for ((input, layout), operand) in inputs.iter_mut().zip(&mut layouts).zip(operands) {
            *input = match operand {
                Operand::Tensor(tensor) => {
                    *layout = tensor.layout.broadcast_to(shape);
                    call.input_as(tensor, layout)?
                }
                Operand::Number(number) => {
                    *layout = lone.broadcast_to(shape);
                    Input { data: Data::Number(number), dtype: FloatType::Float32, layout }
                }
            };
        }
        call.run(&Job::Map { op, saturate: Saturate::No, operands: &inputs[..operands.len()] }, shape)
    }

    fn full(&self, value: f32, shape: &[usize], target: Target) -> Result<Tensor> {
        check_rank(shape.len())?;
        self.map_to(shape, Elementwise::Copy, &[value.into()], target)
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
            self.check_intact()?;
            return self.device.full(if op == Reduction::Mean { f32::NAN } else { op.identity() }, &shape, target);
        }
        let layout = self.layout.select(&kept.and(&reduced));
        let call = Call::new(&self.device, target);
        call.run(&Job::Reduce { op, x: call.input_as(self, &layout)?, kept: kept.len() }, &shape)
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
        let call = Call::new(&self.device, Target::default());
        call.run(&Job::TopK { x: call.input(self)?, k }, &[self.layout.leading(1).size(), k, 2])
    }
}
