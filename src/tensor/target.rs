//! Where a result goes: a new tensor, or the caller's, which may be a view and may overlap an operand.

use super::device::Argument;
use super::{Device, Operand, Tensor};
use crate::error::ensure;
use crate::job::Job;
use crate::{Elementwise, FloatType, Result, Saturate};
use std::rc::Rc;

/// Where a result goes. The default is a new tensor of the call's usual type.
#[derive(Clone, Copy, Default)]
pub struct Target<'a> {
    /// The type to round to.
    pub dtype: Option<FloatType>,
    /// A tensor of the result's shape to write to and return.
    pub out: Option<&'a Tensor>,
}

impl<'a> Target<'a> {
    /// A new tensor of this type.
    pub fn dtype(dtype: FloatType) -> Self {
        Self { dtype: Some(dtype), out: None }
    }

    /// An existing tensor.
    pub fn out(out: &'a Tensor) -> Self {
        Self { dtype: None, out: Some(out) }
    }

    pub(super) fn or(self, usual: FloatType) -> Self {
        Self { dtype: self.dtype.or(self.out.is_none().then_some(usual)), ..self }
    }

    /// Checks `out` against the result, and returns the result's type.
    #[inline(never)]
    pub(super) fn check(self, shape: &[usize], device: &Device) -> Result<FloatType> {
        let Some(out) = self.out else { return Ok(self.dtype.unwrap_or(FloatType::Float32)) };
        device.admit(out)?;
        out.require_shape("out", shape)?;
        let (stored, asked) = (out.dtype(), self.dtype.unwrap_or(out.dtype()));
        ensure!(stored == asked, InvalidArgument, "out holds {stored} but the dtype is {asked}; make them agree");
        ensure!(
            !out.storage.is_stand_in.get(),
            InvalidArgument,
            "out is a copy that reshape had to make, so the write would be lost; pass a view, or reshape the result instead"
        );
        Ok(stored)
    }

    /// Has `write` fill a tensor that shares no storage with `operands`, and that is contiguous unless `any_strides`.
    #[inline(never)]
    pub(super) fn fill(
        self,
        shape: &[usize],
        device: &Device,
        operands: &mut dyn Iterator<Item = &Tensor>,
        any_strides: bool,
        write: &dyn Fn(&Tensor) -> Result<()>,
    ) -> Result<Tensor> {
        let mut direct = self.out.filter(|out| any_strides || out.layout.is_contiguous());
        for operand in operands {
            device.admit(operand)?;
            direct = direct.filter(|out| !Rc::ptr_eq(&out.storage, &operand.storage));
        }
        let dtype = self.check(shape, device)?;
        let result = direct.cloned().map_or_else(|| Tensor::unwritten(shape, dtype, device, false), Ok)?;
        write(&result)?;
        match self.out {
            Some(out) if direct.is_none() => out.copy_from(&result).map(|()| out.clone()),
            _ => Ok(result),
        }
    }

    /// Runs one job.
    #[inline(never)]
    pub(super) fn run(self, job: Job, arguments: &[Argument], shape: &[usize], device: &Device) -> Result<Tensor> {
        let mut tensors = arguments.iter().filter_map(|(operand, _)| operand.tensor());
        self.fill(shape, device, &mut tensors, matches!(job, Job::Map { .. }), &|result| result.compute(job, arguments))
    }
}

impl<'a> Operand<'a> {
    pub(super) fn tensor(self) -> Option<&'a Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }
}

pub(super) const COPY: Job = Job::Map { op: Elementwise::Copy, saturate: Saturate::No };

impl Tensor {
    pub(super) fn argument(&self) -> Argument<'_> {
        (Operand::Tensor(self), &self.layout)
    }

    /// `source` has this shape and other storage.
    pub(super) fn copy_from(&self, source: &Tensor) -> Result<()> {
        self.compute(COPY, &[source.argument()])
    }
}
