//! Getting values into and out of tensors.

use super::device::Memory;
use super::{Device, Target, Tensor};
use crate::cpu::cast::{Cast, first_overflow};
use crate::error::{ensure, error};
use crate::layout::{self, List};
use crate::{DType, Element, FloatType, Result, Saturate, cpu, gpu};
use bytemuck::{cast_slice, cast_slice_mut};
use std::fmt;
use std::ops::Range;

/// A tensor's stored bytes, as they were at the call.
pub(crate) enum Reading {
    /// A contiguous CPU tensor, and its bytes within its storage. Use it before anything else runs.
    Ready(Tensor, Range<usize>),
    Pending(gpu::Readback),
}

/// Writes a number of at least 1 to six digits, without the 10 kB that formatting a float would cost.
struct Large(f64);

impl fmt::Display for Large {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (mut digits, mut exponent) = (self.0, 0i64);
        while self.0.abs() >= 1e15 && digits.abs() >= 1e6 {
            (digits, exponent) = (digits / 10.0, exponent + 1);
        }
        let (digits, whole) = (digits.round_ties_even() as i64, 100_000);
        if exponent == 0 {
            write!(f, "{digits}")
        } else {
            write!(f, "{}.{:05}e{}", digits / whole, digits.abs() % whole, exponent + 5)
        }
    }
}

impl Tensor {
    /// Stores `values` as `dtype`. Without `saturate`, a finite value that would become infinite is an error.
    pub fn from_slice<T: Element>(
        values: &[T],
        shape: &[usize],
        dtype: FloatType,
        saturate: Saturate,
        device: &Device,
    ) -> Result<Self> {
        let tensor = Self::for_upload(values.len(), shape, Target::dtype(dtype), device)?;
        tensor.write(0, cast_slice(values), T::DTYPE, saturate)?;
        Ok(tensor)
    }

    /// A new tensor to `write` `count` values to, and then perhaps to copy to the target's `out`.
    pub(crate) fn for_upload(count: usize, shape: &[usize], target: Target, device: &Device) -> Result<Self> {
        ensure!(
            count == layout::size(shape),
            ShapeMismatch,
            "{count} values do not fill shape {}; correct one of them",
            List(shape)
        );
        Self::unwritten(shape, target.check(shape, device)?, device, true)
    }

    /// Fills part of a tensor from `for_upload`. Every part but the last has an even number of elements.
    #[inline(never)]
    pub(crate) fn write(&self, start: usize, source: &[u8], from: DType, saturate: Saturate) -> Result<()> {
        let (dtype, count) = (self.dtype(), source.len() / from.size());
        let (cast, at, length) =
            (Cast { from, to: DType::Float(dtype), saturate }, start * dtype.size(), count * dtype.size());
        let convert = |target: &mut [u8]| {
            cast.apply_in_parallel(source, target);
            let may_overflow =
                saturate == Saturate::No && from != cast.to && (dtype.size() == 2 || from == DType::Float64);
            match may_overflow.then(|| first_overflow(source, from, target, dtype)).flatten() {
                None => Ok(()),
                Some((index, value)) => Err(error!(
                    Overflow,
                    "element {} is {}, beyond the range of {dtype}; use a wider dtype, or set saturate",
                    start + index,
                    Large(value)
                )),
            }
        };
        match &self.storage.memory {
            Memory::Cpu(buffer) => convert(&mut buffer.borrow_mut()[at..at + length]),
            Memory::Gpu(buffer) if from == cast.to && saturate == Saturate::No => buffer.write(at, source),
            Memory::Gpu(buffer) => {
                let mut converted = cpu::memory::Buffer::new(length)?;
                convert(&mut converted)?;
                buffer.write(at, &converted)
            }
        }
    }

    /// Where a contiguous tensor lies within its storage.
    fn byte_range(&self) -> Range<usize> {
        let size = self.dtype().size();
        let start = if self.size() == 0 { 0 } else { self.layout.offset * size };
        start..start + self.size() * size
    }

    #[inline(never)]
    pub(crate) fn read(&self) -> Result<Reading> {
        self.check_intact()?;
        let dense = if self.layout.is_contiguous() { self.clone() } else { self.copy(Target::default())? };
        let range = dense.byte_range();
        match &dense.storage.memory {
            Memory::Cpu(_) => Ok(Reading::Ready(dense, range)),
            Memory::Gpu(buffer) => buffer.read(range).map(Reading::Pending),
        }
    }

    /// The values as they are now, cast to `T`.
    pub fn to_vec<T: Element>(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        let cast = Cast { from: DType::Float(self.dtype()), to: T::DTYPE, saturate: Saturate::No };
        let mut values = vec![T::zeroed(); self.size()];
        let reading = self.read();
        if let Ok(Reading::Ready(tensor, range)) = &reading
            && let Memory::Cpu(buffer) = &tensor.storage.memory
        {
            cast.apply_in_parallel(&buffer.borrow()[range.clone()], cast_slice_mut(&mut values));
        }
        async move {
            if let Reading::Pending(readback) = reading? {
                readback.finish(|mapped, range| cast.apply(&mapped[range], cast_slice_mut(&mut values))).await?;
            }
            Ok(values)
        }
    }

    /// Submits pending work, and returns the buffer and the bytes within it that hold a contiguous GPU tensor.
    pub fn gpu_view(&self) -> Result<(&wgpu::Buffer, Range<usize>)> {
        let buffer = self
            .storage
            .gpu()
            .ok_or_else(|| error!(InvalidArgument, "the tensor is on wasm; move it with to(\"webgpu\")"))?;
        ensure!(self.layout.is_contiguous(), InvalidArgument, "the tensor is a strided view; copy() it first");
        Ok((buffer.share()?, self.byte_range()))
    }
}
