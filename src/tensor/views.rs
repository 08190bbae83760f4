//! Other ways to look at the same storage.

use super::{Target, Tensor, check_rank};
use crate::Result;
use crate::error::{ensure, error};
use crate::layout::{self, Dims, List};

impl Tensor {
    /// The same elements under another shape, in which one length may be -1. It is a view where strides allow,
    /// and otherwise a copy that cannot serve as an `out`.
    pub fn reshape(&self, lengths: &[i64]) -> Result<Self> {
        self.check_intact()?;
        check_rank(lengths.len())?;
        let open = lengths.iter().position(|&length| length == -1);
        let mut shape = Dims::default();
        for (axis, &length) in lengths.iter().enumerate() {
            let length =
                if open == Some(axis) { Ok(1) } else { i32::try_from(length) }.ok().filter(|length| *length >= 0);
            let refusal = || {
                error!(
                    InvalidArgument,
                    "shape {} is invalid; use lengths from 0 to 2147483647, and at most one -1",
                    List(lengths)
                )
            };
            shape.push(length.ok_or_else(refusal)? as usize);
        }
        let known = layout::size(&shape);
        if let Some(axis) = open {
            shape[axis] = self.size() / known.max(1);
        }
        ensure!(
            layout::size(&shape) == self.size() && (open.is_none() || known > 0),
            ShapeMismatch,
            "shape {} does not fit the elements of shape {}; keep their number",
            List(lengths),
            self.layout.shape
        );
        if let Some(layout) = self.layout.reshaped(&shape) {
            return Ok(self.view(layout));
        }
        let copy = self.copy(Target::default())?;
        copy.storage.is_stand_in.set(true);
        Ok(copy.view(layout::Layout::contiguous(&shape)))
    }

    /// A view with its axes in the given order, or by default with the last two swapped.
    pub fn transpose(&self, axes: Option<&[i64]>) -> Result<Self> {
        self.check_intact()?;
        let Some(axes) = axes else { return Ok(self.view(self.layout.transposed())) };
        let order = self.distinct_axes(axes)?;
        let shape = self.layout.shape;
        ensure!(
            order.len() == self.rank(),
            InvalidArgument,
            "axes {} do not cover shape {shape}; name each axis once",
            List(axes)
        );
        Ok(self.view(self.layout.select(&order)))
    }

    /// A view of positions `start..end` along an axis. Negative numbers count from the end.
    pub fn slice(&self, axis: i64, start: i64, end: Option<i64>) -> Result<Self> {
        self.check_intact()?;
        let axis = self.axis(axis)?;
        let length = self.shape()[axis] as i64;
        let end = end.unwrap_or(length);
        let [from, to] = [start, end].map(|bound| if bound < 0 { bound + length } else { bound });
        ensure!(
            0 <= from && from <= to && to <= length,
            InvalidArgument,
            "the range {start} to {end} is not within an axis of length {length}; use bounds in order from -{length} to {length}"
        );
        Ok(self.view(self.layout.slice(axis, from as usize..to as usize)))
    }

    pub(super) fn distinct_axes(&self, axes: &[i64]) -> Result<Dims> {
        let mut distinct = Dims::default();
        for &axis in axes {
            let axis = self.axis(axis)?;
            ensure!(
                distinct.iter().all(|&seen| seen != axis),
                InvalidArgument,
                "axes {} repeat; name each at most once",
                List(axes)
            );
            distinct.push(axis);
        }
        Ok(distinct)
    }
}
