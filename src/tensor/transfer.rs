//! Getting values into and out of tensors.

use super::storage::Snapshot;
use super::{Device, Target, Tensor};
use crate::cpu::cast::{Cast, first_overflow};
use crate::error::{ensure, error};
use crate::layout::{self, List};
use crate::{DType, Element, FloatType, Result, Saturate};
use bytemuck::{cast_slice, cast_slice_mut};
use std::fmt;
use std::ops::Range;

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

pub(crate) fn check_count(count: usize, shape: &[usize]) -> Result<()> {
    ensure!(
        count == layout::size(shape),
        ShapeMismatch,
        "{count} values do not fill shape {}; correct one of them",
        List(shape)
    );
    Ok(())
}

/// Casts the elements of an upload from `start` on, and refuses to make a finite one infinite.
#[inline(never)]
pub(super) fn convert(
    source: &[u8],
    from: DType,
    target: &mut [u8],
    dtype: FloatType,
    saturate: Saturate,
    start: usize,
) -> Result<()> {
    Cast { from, to: DType::Float(dtype), saturate }.apply_in_parallel(source, target);
    let may_overflow = saturate == Saturate::No && (dtype.is_half() || from == DType::Float64);
    match may_overflow.then(|| first_overflow(source, from, target, dtype)).flatten() {
        None => Ok(()),
        Some((index, value)) => Err(error!(
            Overflow,
            "element {} is {}, beyond the range of {dtype}; use a wider dtype, or set saturate",
            start + index,
            Large(value)
        )),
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
        check_count(count, shape)?;
        Self::unwritten(shape, target.check(shape, device)?, device, true)
    }

    /// Fills part of a tensor from `for_upload`. Every part but the last has an even number of elements.
    #[inline(never)]
    pub(crate) fn write(&self, start: usize, source: &[u8], from: DType, saturate: Saturate) -> Result<()> {
        let (dtype, size) = (self.dtype, self.dtype.size());
        if from == DType::Float(dtype) && saturate == Saturate::No {
            return self.storage.write(start * size, source);
        }
        let range = start * size..(start + source.len() / from.size()) * size;
        self.storage.write_with(range, &|target| convert(source, from, target, dtype, saturate, start))
    }

    /// Where a contiguous tensor lies within its storage.
    pub(super) fn byte_range(&self) -> Range<usize> {
        let size = self.dtype().size();
        let start = if self.size() == 0 { 0 } else { self.layout.offset * size };
        start..start + self.size() * size
    }

    /// Where a contiguous CPU tensor's elements start in memory.
    pub(crate) fn address(&self) -> Option<usize> {
        Some(self.storage.address().filter(|_| self.layout.is_contiguous())? + self.byte_range().start)
    }

    /// Hands `consume` the stored bytes as they are now, in row-major order.
    pub(crate) fn read<T, F: FnOnce(Snapshot) -> Result<T>>(
        &self,
        consume: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        let reading = self.contiguous().map(|dense| dense.storage.read(dense.byte_range(), consume));
        async { reading?.await }
    }

    /// The values as they are now, cast to `T`.
    pub fn to_vec<T: Element>(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        let (cast, size) = (Cast { from: DType::Float(self.dtype), to: T::DTYPE, saturate: Saturate::No }, self.size());
        self.read(move |stored| {
            let mut values = vec![T::zeroed(); size];
            cast.apply_in_parallel(stored.bytes(), cast_slice_mut(&mut values));
            Ok(values)
        })
    }

    /// A copy of the values as they are now, on any device.
    pub fn to(&self, device: &Device) -> impl Future<Output = Result<Self>> + use<> {
        let (shape, dtype, device) = (self.layout.shape, self.dtype, device.clone());
        self.read(move |stored| {
            let moved = Self::unwritten(&shape, dtype, &device, true)?;
            stored.write_to(&moved.storage).map(|()| moved)
        })
    }

    /// Submits pending work, and returns the buffer and the bytes within it that hold a contiguous GPU tensor.
    #[cfg(feature = "gpu")]
    pub fn gpu_view(&self) -> Result<(&wgpu::Buffer, Range<usize>)> {
        let buffer = self.storage.share()?;
        ensure!(self.layout.is_contiguous(), InvalidArgument, "the tensor is a strided view; copy() it first");
        Ok((buffer, self.byte_range()))
    }
}
