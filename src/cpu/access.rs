//! Reading and writing tensors as float32. Element types and strides end here: kernels above see plain slices.

use super::strided::{self, for_each_run};
use super::{cast::Cast, disjoint::Disjoint, memory};
use crate::job::{Input, Output};
use crate::layout::Layout;
use crate::{DType, FloatType, Saturate};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

/// Halves that are scattered in memory pass through a buffer of this many, so that they convert as vectors.
const STAGE: usize = 1024;

#[inline(never)]
fn gather<T: Pod>(values: &[T], layout: &Layout, start: usize, into: &mut [T]) {
    for_each_run(layout, start, into.len(), |run| {
        run.check(into.len(), values.len());
        // SAFETY: in bounds by the check, and the slices are distinct.
        unsafe {
            strided::copy(
                values.as_ptr().add(run.offset),
                run.stride,
                into.as_mut_ptr().add(run.index),
                run.step,
                run.length,
            )
        }
    });
}

/// # Safety
/// As for `Sink::store`.
#[inline(never)]
unsafe fn scatter<T: Pod>(bytes: &Disjoint<u8>, layout: &Layout, start: usize, values: &[T]) {
    let (stored, length) = (bytes.whole().cast::<T>(), bytes.whole().len() / size_of::<T>());
    assert!(stored.is_aligned());
    for_each_run(layout, start, values.len(), |run| {
        run.check(values.len(), length);
        // SAFETY: in bounds by the check, and the caller owns these elements.
        unsafe {
            strided::copy(values.as_ptr().add(run.index), run.step, stored.add(run.offset), run.stride, run.length)
        }
    });
}

/// Where `count` elements from `start` lie, if they lie side by side.
#[inline(never)]
fn dense_offset(layout: &Layout, start: usize, count: usize) -> Option<usize> {
    if let ([_], [1]) = (&*layout.shape, &*layout.strides) {
        return Some(layout.offset + start);
    }
    let (width, stride) = layout.axis_from_end(1);
    ((stride == 1 || count == 1) && start % width + count <= width).then(|| layout.locate(start))
}

/// A tensor's elements, numbered in row-major order.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub bytes: &'a [u8],
    pub dtype: FloatType,
    pub layout: Layout,
}

impl<'a> Source<'a> {
    #[inline(never)]
    pub fn new(input: &Input<'a>) -> Self {
        Self { bytes: input.data.bytes(), dtype: input.dtype, layout: *input.layout }
    }

    /// The same elements, in runs as long as can be.
    #[inline(never)]
    pub fn flat(input: &Input<'a>) -> Self {
        Self { bytes: input.data.bytes(), dtype: input.dtype, layout: input.layout.merged() }
    }

    /// One run along the last axis.
    pub fn row(&self, index: usize) -> Self {
        let rank = self.layout.rank();
        let layout = Layout { offset: self.layout.leading(1).locate(index), ..self.layout.axes(rank - 1..rank) };
        Self { layout, ..*self }
    }

    /// The bytes of `count` elements from `start`, if they lie side by side.
    fn dense(&self, start: usize, count: usize) -> Option<&'a [u8]> {
        let size = self.dtype.size();
        dense_offset(&self.layout, start, count).map(|offset| &self.bytes[offset * size..][..count * size])
    }

    /// Collects the stored bytes of the elements from `start` on.
    fn gather(&self, start: usize, into: &mut [u8]) {
        match self.dtype {
            FloatType::Float16 | FloatType::BFloat16 => {
                gather::<u16>(cast_slice(self.bytes), &self.layout, start, cast_slice_mut(into))
            }
            FloatType::Float32 => gather::<u32>(cast_slice(self.bytes), &self.layout, start, cast_slice_mut(into)),
        }
    }

    /// Fills `into` with the elements from `start` on.
    #[inline(never)]
    pub fn load(&self, start: usize, into: &mut [f32]) {
        let widen = Cast::widening(self.dtype);
        if let Some(bytes) = self.dense(start, into.len()) {
            widen.apply(bytes, cast_slice_mut(into));
        } else if self.dtype == FloatType::Float32 {
            self.gather(start, cast_slice_mut(into));
        } else {
            let mut stage = [0u16; STAGE];
            for (index, into) in into.chunks_mut(STAGE).enumerate() {
                let stage = cast_slice_mut(&mut stage[..into.len()]);
                self.gather(start + index * STAGE, stage);
                widen.apply(stage, cast_slice_mut(into));
            }
        }
    }

    /// `count` elements from `start`, padded with anything to whole vectors: in place if they can be, else in `spare`.
    #[inline(never)]
    pub fn view<'b>(&'b self, start: usize, count: usize, spare: &'b mut [f32]) -> &'b [f32] {
        let padded = count.next_multiple_of(4);
        if self.dtype == FloatType::Float32
            && let Some(offset) = dense_offset(&self.layout, start, count)
            && let Some(values) = cast_slice(self.bytes).get(offset..offset + padded)
        {
            return values;
        }
        self.load(start, &mut spare[..count]);
        &spare[..padded]
    }
}

/// A result's elements, numbered in row-major order, which several threads write at once.
pub struct Sink<'a> {
    bytes: Disjoint<'a, u8>,
    layout: Layout,
    dtype: FloatType,
    cast: Cast,
}

impl<'a> Sink<'a> {
    #[inline(never)]
    pub fn new(output: Output<'_, &'a mut [u8]>, saturate: Saturate) -> Self {
        let cast = Cast { from: DType::FLOAT32, to: DType::Float(output.dtype), saturate };
        Self { bytes: Disjoint::new(output.buffer), layout: output.layout.merged(), dtype: output.dtype, cast }
    }

    /// Whether it stores values of this type as they are.
    pub fn keeps(&self, dtype: FloatType) -> bool {
        self.cast.to == DType::Float(dtype) && self.cast.saturate == Saturate::No
    }

    /// The elements themselves, if they are plain float32 values side by side.
    ///
    /// # Safety
    /// As for `store`, for as long as the slice is in use.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn in_place(&self, start: usize, count: usize) -> Option<&mut [f32]> {
        // SAFETY: the caller owns these elements.
        unsafe { self.dense(start, count) }.filter(|_| self.keeps(FloatType::Float32)).map(cast_slice_mut)
    }

    /// The bytes of `count` elements from `start`, if they lie side by side.
    ///
    /// # Safety
    /// As for `in_place`.
    #[allow(clippy::mut_from_ref)]
    unsafe fn dense(&self, start: usize, count: usize) -> Option<&mut [u8]> {
        let (offset, size) = (dense_offset(&self.layout, start, count)?, self.cast.to.size());
        // SAFETY: the caller owns these elements.
        Some(unsafe { self.bytes.part(offset * size..(offset + count) * size) })
    }

    /// Writes bytes of the result's own type to the elements from `start` on.
    ///
    /// # Safety
    /// As for `store`.
    unsafe fn scatter(&self, start: usize, bytes: &[u8]) {
        // SAFETY: the caller owns these elements.
        unsafe {
            match self.dtype {
                FloatType::Float16 | FloatType::BFloat16 => {
                    scatter::<u16>(&self.bytes, &self.layout, start, cast_slice(bytes))
                }
                FloatType::Float32 => scatter::<u32>(&self.bytes, &self.layout, start, cast_slice(bytes)),
            }
        }
    }

    /// Rounds `values` into the elements from `start` on.
    ///
    /// # Safety
    /// No other task of the job may write these elements.
    #[inline(never)]
    pub unsafe fn store(&self, start: usize, values: &[f32]) {
        // SAFETY: the caller owns these elements.
        unsafe {
            if let Some(target) = self.dense(start, values.len()) {
                return self.cast.apply(cast_slice(values), target);
            }
            if self.keeps(FloatType::Float32) {
                return self.scatter(start, cast_slice(values));
            }
            let mut stage = [0u32; STAGE];
            for (index, values) in values.chunks(STAGE).enumerate() {
                let stage = &mut cast_slice_mut(&mut stage)[..values.len() * self.cast.to.size()];
                self.cast.apply(cast_slice(values), stage);
                self.scatter(start + index * STAGE, stage);
            }
        }
    }

    /// Copies `count` elements from `start` out of a source whose type it `keeps`, without widening them.
    ///
    /// # Safety
    /// As for `store`.
    #[inline(never)]
    pub unsafe fn copy(&self, source: &Source, start: usize, count: usize, spare: &mut [f32]) {
        // SAFETY: the caller owns these elements.
        unsafe {
            match (source.dense(start, count), self.dense(start, count)) {
                (Some(bytes), Some(target)) => memory::copy(bytes, target),
                (Some(bytes), None) => self.scatter(start, bytes),
                (None, Some(target)) => source.gather(start, target),
                (None, None) => {
                    let stage = &mut cast_slice_mut(spare)[..count * source.dtype.size()];
                    source.gather(start, stage);
                    self.scatter(start, stage);
                }
            }
        }
    }
}
