//! Shapes and strides: where each element of a tensor lies in its storage.

use std::fmt;
use std::ops::{Deref, DerefMut, Range};

/// The most axes that a tensor can have.
pub const MAX_RANK: usize = 8;

/// One more than a tensor has, for operations that split an axis.
pub(crate) const CAPACITY: usize = MAX_RANK + 1;

/// One number for each axis, held inline so that a call allocates nothing for it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dims {
    len: usize,
    items: [usize; CAPACITY],
}

impl Dims {
    #[inline(never)]
    pub fn new(items: &[usize]) -> Self {
        Self::default().and(items)
    }

    #[inline(never)]
    pub fn and(mut self, more: &[usize]) -> Self {
        more.iter().for_each(|&item| self.push(item));
        self
    }

    pub fn push(&mut self, item: usize) {
        self.items[self.len] = item;
        self.len += 1;
    }
}

impl Deref for Dims {
    type Target = [usize];
    fn deref(&self) -> &[usize] {
        &self.items[..self.len.min(CAPACITY)]
    }
}

impl DerefMut for Dims {
    fn deref_mut(&mut self) -> &mut [usize] {
        &mut self.items[..self.len.min(CAPACITY)]
    }
}

/// Writes numbers as `[2, 3]`.
pub(crate) struct List<'a, T>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for List<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("[")?;
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        f.write_str("]")
    }
}

impl fmt::Display for Dims {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        List(self).fmt(f)
    }
}

/// How many elements a shape has, or `usize::MAX` if that is too many to count.
#[inline(never)]
pub(crate) fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| size.saturating_mul(length))
}

/// The shape that both broadcast to, by NumPy's rule.
#[inline(never)]
pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Option<Dims> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = Dims::new(long);
    for (length, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *length == 1 {
            *length = other;
        } else if other != 1 && other != *length {
            return None;
        }
    }
    Some(shape)
}

/// Offsets and strides count elements. A stride of 0 repeats one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    pub offset: usize,
    pub shape: Dims,
    pub strides: Dims,
}

impl Layout {
    #[inline(never)]
    pub fn contiguous(shape: &[usize]) -> Self {
        let (mut layout, mut stride) = (Self::default(), 1);
        (layout.shape.len, layout.strides.len) = (shape.len(), shape.len());
        for (axis, &length) in shape.iter().enumerate().rev() {
            (layout.shape.items[axis], layout.strides.items[axis]) = (length, stride);
            // Only an empty shape can wrap, and its strides are never followed.
            stride = length.wrapping_mul(stride);
        }
        layout
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn size(&self) -> usize {
        size(&self.shape)
    }

    /// The length and stride of the axis `back` places from the end; a missing axis has length 1.
    #[inline(never)]
    pub fn axis_from_end(&self, back: usize) -> (usize, usize) {
        self.rank().checked_sub(back).map_or((1, 0), |axis| (self.shape[axis], self.strides[axis]))
    }

    /// The lengths of the last three axes.
    #[inline(never)]
    pub fn last_three(&self) -> [usize; 3] {
        [3, 2, 1].map(|back| self.axis_from_end(back).0)
    }

    #[inline(never)]
    pub fn push(&mut self, length: usize, stride: usize) {
        self.shape.push(length);
        self.strides.push(stride);
    }

    /// The given axes, in that order; the others stay at their first element.
    #[inline(never)]
    pub fn select(&self, axes: &[usize]) -> Self {
        let mut selected = Self { offset: self.offset, ..Self::default() };
        axes.iter().for_each(|&axis| selected.push(self.shape[axis], self.strides[axis]));
        selected
    }

    pub fn axes(&self, range: Range<usize>) -> Self {
        self.select(&[0, 1, 2, 3, 4, 5, 6, 7, 8][range])
    }

    /// All axes but the last `count`.
    #[inline(never)]
    pub fn leading(&self, count: usize) -> Self {
        let mut leading = *self;
        leading.shape.len = self.rank().saturating_sub(count);
        leading.strides.len = leading.shape.len;
        leading
    }

    /// With the last two axes swapped, if there are two.
    #[inline(never)]
    pub fn transposed(mut self) -> Self {
        if let Some(first) = self.rank().checked_sub(2) {
            self.shape.swap(first, first + 1);
            self.strides.swap(first, first + 1);
        }
        self
    }

    #[inline(never)]
    pub fn slice(mut self, axis: usize, range: Range<usize>) -> Self {
        self.shape[axis] = range.len();
        if self.size() > 0 {
            self.offset += range.start * self.strides[axis];
        }
        self
    }

    /// `shape` must be one that this layout broadcasts to.
    #[inline(never)]
    pub fn broadcast_to(&self, shape: &[usize]) -> Self {
        let mut stretched = Self { offset: self.offset, ..Self::default() };
        for (axis, &length) in shape.iter().enumerate() {
            let (own_length, stride) = self.axis_from_end(shape.len() - axis);
            stretched.push(length, if own_length == 1 { 0 } else { stride });
        }
        stretched
    }

    /// The same elements in the same order, on as few axes as can be.
    #[inline(never)]
    pub fn merged(&self) -> Self {
        let mut layouts = [*self];
        merge_axes(&mut layouts);
        layouts[0]
    }

    #[inline(never)]
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        let mut axes = self.shape.iter().zip(self.strides.iter()).rev();
        axes.all(|(&length, &stride)| {
            let fits = length == 1 || stride == expected;
            expected = length.wrapping_mul(expected);
            fits
        }) || self.size() == 0
    }

    /// Whether every run along the last axis is contiguous and starts at a multiple of four elements.
    #[inline(never)]
    pub fn rows_start_on_quads(&self) -> bool {
        let outer = self.leading(1);
        let mut axes = outer.shape.iter().zip(outer.strides.iter());
        self.axis_from_end(1).1 == 1
            && self.offset.is_multiple_of(4)
            && axes.all(|(&length, stride)| length == 1 || stride.is_multiple_of(4))
    }

    /// The same elements under another shape of the same size, if strides can describe that.
    #[inline(never)]
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut result = Self { offset: self.offset, ..Self::contiguous(shape) };
        if self.is_contiguous() {
            return Some(result);
        }
        // Each new axis must divide one evenly strided run of the old ones.
        let runs = self.merged();
        let (mut back, mut left, mut stride) = (0, 1, 0);
        for (&length, new_stride) in shape.iter().zip(result.strides.iter_mut()).rev() {
            if left == 1 {
                back += 1;
                (left, stride) = runs.axis_from_end(back);
            }
            if !left.is_multiple_of(length) {
                return None;
            }
            (*new_stride, left, stride) = (stride, left / length, stride.wrapping_mul(length));
        }
        Some(result)
    }

    /// Where the element with this row-major index lies.
    #[inline(never)]
    pub fn locate(&self, mut index: usize) -> usize {
        let mut offset = self.offset;
        for (&length, &stride) in self.shape.iter().zip(self.strides.iter()).rev() {
            if index < length {
                return offset + index * stride;
            }
            offset += index % length * stride;
            index /= length;
        }
        offset
    }
}

/// Drops axes of length 1 from layouts of one shape, and joins neighbours that all of them walk as one.
#[inline(never)]
pub(crate) fn merge_axes(layouts: &mut [Layout]) {
    let shape = layouts[0].shape;
    let mut rank = 0;
    for (axis, &length) in shape.iter().enumerate().filter(|(_, length)| **length != 1) {
        let joins = rank > 0 && layouts.iter().all(|l| l.strides[rank - 1] == l.strides[axis].wrapping_mul(length));
        rank += usize::from(!joins);
        for layout in layouts.iter_mut() {
            layout.shape[rank - 1] = if joins { layout.shape[rank - 1].saturating_mul(length) } else { length };
            layout.strides[rank - 1] = layout.strides[axis];
        }
    }
    for layout in layouts {
        (layout.shape.len, layout.strides.len) = (rank, rank);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(layout: &Layout) -> Vec<usize> {
        (0..layout.size()).map(|index| layout.locate(index)).collect()
    }

    #[test]
    fn views_find_their_elements() {
        let matrix = Layout::contiguous(&[2, 3]);
        assert_eq!(places(&matrix.transposed()), [0, 3, 1, 4, 2, 5]);
        assert_eq!(places(&matrix.slice(1, 1..3)), [1, 2, 4, 5]);
        assert_eq!(places(&matrix.slice(1, 2..3).broadcast_to(&[2, 2, 2])), [2, 2, 5, 5, 2, 2, 5, 5]);
        assert!(matrix.slice(0, 1..2).is_contiguous() && !matrix.slice(1, 1..3).is_contiguous());
    }

    #[test]
    fn merging_and_reshaping_keep_the_order() {
        let cube = Layout::contiguous(&[2, 3, 4]);
        for view in [cube, cube.transposed(), cube.slice(1, 0..2), cube.slice(2, 1..3), cube.select(&[1, 0, 2])] {
            assert_eq!(places(&view.merged()), places(&view));
            for shape in [&[view.size()][..], &[2, view.size() / 2], &[view.size() / 2, 1, 2]] {
                assert!(view.reshaped(shape).is_none_or(|reshaped| places(&reshaped) == places(&view)));
            }
        }
        assert_eq!(cube.merged().rank(), 1);
        assert!(cube.slice(2, 1..3).reshaped(&[6, 2]).is_some() && cube.transposed().reshaped(&[24]).is_none());
    }
}
