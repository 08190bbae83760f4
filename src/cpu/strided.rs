//! Copies between a dense slice and elements that a layout scatters.

use super::memory;
use crate::layout::Layout;
use bytemuck::{Pod, cast_slice, cast_slice_mut};

/// `length` elements: `step` apart from `index` on in the dense slice, and `stride` apart from `offset` on in storage.
#[derive(Clone, Copy)]
pub struct Run {
    pub index: usize,
    pub step: usize,
    pub offset: usize,
    pub stride: usize,
    pub length: usize,
}

impl Run {
    /// Panics unless the run lies within a dense slice and a storage of these lengths.
    #[inline(always)]
    pub fn check(self, dense: usize, stored: usize) {
        assert!(
            self.index + (self.length - 1) * self.step < dense
                && self.offset + (self.length - 1) * self.stride < stored
        );
    }
}

/// Covers `count` elements from `start` with runs, which go down the columns where rows are short or far-flung.
#[inline(always)]
pub fn for_each_run(layout: &Layout, start: usize, count: usize, mut visit: impl FnMut(Run)) {
    let ((width, stride), (height, row_stride)) = (layout.axis_from_end(1), layout.axis_from_end(2));
    let mut index = 0;
    while index < count {
        let (column, row, offset) =
            ((start + index) % width, (start + index) / width % height, layout.locate(start + index));
        let rows = if column == 0 { ((count - index) / width).min(height - row) } else { 0 };
        let (run, runs, index_step, offset_step) = if rows == 0 {
            (Run { index, step: 1, offset, stride, length: (width - column).min(count - index) }, 1, 0, 0)
        } else if (width < 12 && rows > width) || (stride > 8 && row_stride == 1 && rows >= 8) {
            (Run { index, step: width, offset, stride: row_stride, length: rows }, width, 1, stride)
        } else {
            (Run { index, step: 1, offset, stride, length: width }, rows, width, row_stride)
        };
        (0..runs).for_each(|n| visit(Run { index: index + n * index_step, offset: offset + n * offset_step, ..run }));
        index += runs * run.length;
    }
}

/// Copies `length` elements, which lie at the given distances.
///
/// # Safety
/// All of them must be valid to read and to write, and the two sets must not overlap.
#[inline(always)]
pub unsafe fn copy<T: Pod>(mut from: *const T, from_step: usize, mut to: *mut T, to_step: usize, length: usize) {
    /// Below this length a loop beats a bulk copy's fixed cost.
    const BULK: usize = 12;
    // SAFETY: the caller's promise.
    unsafe {
        if to_step == 1 && length >= BULK && from_step <= 1 {
            let to = std::slice::from_raw_parts_mut(to, length);
            return match from_step {
                0 => to.fill(*from),
                _ => memory::copy(cast_slice(std::slice::from_raw_parts(from, length)), cast_slice_mut(to)),
            };
        }
        let mut step = || {
            *to = *from;
            (from, to) = (from.wrapping_add(from_step), to.wrapping_add(to_step));
        };
        (0..length / 4).for_each(|_| (0..4).for_each(|_| step()));
        (0..length % 4).for_each(|_| step());
    }
}
