//! One call's way to its device. It lends the operands to a job, and finds the result a place: a new tensor, or the
//! caller's, which may be a view and may overlap an operand.

use super::storage::Storage;
use super::{Device, Tensor};
use crate::error::ensure;
use crate::job::{Input, Job, QuantizedInput};
use crate::layout::Layout;
use crate::quantized::Blocks;
use crate::{Elementwise, FloatType, Result, Saturate};
use std::cell::Cell;

/// Where a result goes. The default is a new tensor of the call's usual type.
#[derive(Clone, Copy, Debug, Default)]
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
        check_usable(&out.storage, &out.device, device)?;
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
}

#[inline(never)]
fn check_usable(storage: &Storage, home: &Device, device: &Device) -> Result<()> {
    storage.check_intact()?;
    check_same_device(home, device)
}

pub(super) fn check_same_device(home: &Device, device: &Device) -> Result<()> {
    ensure!(
        home == device,
        InvalidArgument,
        "the call mixes two devices, such as wasm and webgpu; move its tensors to one with to()"
    );
    Ok(())
}

pub(super) struct Call<'a> {
    device: &'a Device,
    target: Target<'a>,
    /// An operand shares its storage with `out`, so the result must go through a temporary.
    overlaps_out: Cell<bool>,
}

impl<'a> Call<'a> {
    pub fn new(device: &'a Device, target: Target<'a>) -> Self {
        Self { device, target, overlaps_out: Cell::new(false) }
    }

    /// Notes that the call reads this storage, which lives on the device `home`.
    #[inline(never)]
    pub fn reads(&self, storage: &Storage, home: &Device) -> Result<()> {
        if self.target.out.is_some_and(|out| std::ptr::eq(&*out.storage, storage)) {
            self.overlaps_out.set(true);
        }
        check_usable(storage, home, self.device)
    }

    /// An operand for this call's job, which reads it in the given layout.
    #[inline(never)]
    pub fn input_as<'b>(&'b self, tensor: &'b Tensor, layout: &'b Layout) -> Result<Input<'b>> {
        self.reads(&tensor.storage, &tensor.device)?;
        // SAFETY: the only write before the input's one use is the job's own, and `fill` keeps that off this storage.
        Ok(Input { data: unsafe { tensor.storage.data() }, dtype: tensor.dtype, layout })
    }

    /// Quantised weights on this call's device.
    pub fn quantized<'b>(&'b self, storage: &'b Storage, blocks: Blocks) -> Result<QuantizedInput<'b>> {
        storage.check_intact()?;
        // SAFETY: nothing writes to quantised weights once they are made.
        Ok(QuantizedInput { data: unsafe { storage.data() }, blocks })
    }

    pub fn input<'b>(&'b self, tensor: &'b Tensor) -> Result<Input<'b>> {
        self.input_as(tensor, &tensor.layout)
    }

    #[inline(never)]
    pub fn optional<'b>(&'b self, tensor: Option<&'b Tensor>) -> Result<Option<Input<'b>>> {
        tensor.map(|tensor| self.input(tensor)).transpose()
    }

    /// Has `write` fill a tensor that shares no storage with the operands, and that is contiguous unless `any_strides`.
    #[inline(never)]
    pub fn fill(&self, shape: &[usize], any_strides: bool, write: &dyn Fn(&Tensor) -> Result<()>) -> Result<Tensor> {
        let (out, dtype) = (self.target.out, self.target.check(shape, self.device)?);
        let direct = out.filter(|out| !self.overlaps_out.get() && (any_strides || out.layout.is_contiguous()));
        let result = direct.cloned().map_or_else(|| Tensor::unwritten(shape, dtype, self.device, false), Ok)?;
        write(&result)?;
        if out.is_some() && direct.is_none() { result.copy(self.target) } else { Ok(result) }
    }

    #[inline(never)]
    pub fn run(&self, job: &Job, shape: &[usize]) -> Result<Tensor> {
        self.fill(shape, job.writes_any_strides(), &|result| result.storage.compute(job, result.dtype, &result.layout))
    }
}

impl Tensor {
    /// A contiguous copy, of the same type unless the target names another.
    pub fn copy(&self, target: Target) -> Result<Self> {
        self.cast(Saturate::No, target)
    }

    /// As [`copy`](Self::copy), with a choice of what becomes of values beyond the target's range.
    #[inline(never)]
    pub fn cast(&self, saturate: Saturate, target: Target) -> Result<Self> {
        let call = Call::new(&self.device, target.or(self.dtype));
        call.run(&Job::Map { op: Elementwise::Copy, saturate, operands: &[call.input(self)?] }, self.shape())
    }

    /// Itself if it is contiguous, and else a copy.
    #[inline(never)]
    pub(super) fn contiguous(&self) -> Result<Self> {
        if self.layout.is_contiguous() { Ok(self.clone()) } else { self.copy(Target::default()) }
    }
}
