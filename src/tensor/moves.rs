//! Operations that move elements, and change them only to round them.

use super::{Target, Tensor};
use crate::error::{ensure, error};
use crate::job::Job;
use crate::{Elementwise, FloatType, Result, Saturate};

impl Tensor {
    /// A contiguous copy, of the same type unless the target names another.
    pub fn copy(&self, target: Target) -> Result<Self> {
        self.cast(Saturate::No, target)
    }

    /// As [`copy`](Self::copy), with a choice of what becomes of values beyond the target's range.
    pub fn cast(&self, saturate: Saturate, target: Target) -> Result<Self> {
        let job = Job::Map { op: Elementwise::Copy, saturate };
        target.or(self.dtype()).run(job, &[self.argument()], self.shape(), &self.device)
    }

    /// Joins tensors along an axis. The result has their type, or float32 if they differ.
    pub fn concat(parts: &[&Self], axis: i64, target: Target) -> Result<Self> {
        let first = parts.first().ok_or_else(|| error!(InvalidArgument, "there are no tensors; pass at least one"))?;
        let axis = first.axis(axis)?;
        let (mut shape, mut total, mut dtype) = (first.layout.shape, 0usize, first.dtype());
        for part in parts {
            shape[axis] = part.shape().get(axis).copied().unwrap_or(shape[axis]);
            part.require_shape("one of the tensors", &shape)?;
            total = total.saturating_add(shape[axis]);
            dtype = if part.dtype() == dtype { dtype } else { FloatType::Float32 };
        }
        ensure!(
            total <= i32::MAX as usize,
            OutOfMemory,
            "axis {axis} would be longer than 2147483647; join fewer tensors"
        );
        shape[axis] = total;
        target.or(dtype).fill(&shape, &first.device, &mut parts.iter().copied(), true, &|result| {
            let mut end = 0;
            parts.iter().try_for_each(|part| {
                let start = end;
                end += part.shape()[axis];
                result.view(result.layout.slice(axis, start..end)).copy_from(part)
            })
        })
    }

    /// The given positions of the first axis, as float32 unless the target names another type.
    pub fn take(&self, rows: &[u32], target: Target) -> Result<Self> {
        self.require_rank("the table", 1)?;
        let mut shape = self.layout.shape;
        let count = std::mem::replace(&mut shape[0], rows.len());
        if let Some(row) = rows.iter().find(|&&row| row as usize >= count) {
            return Err(error!(InvalidArgument, "row {row} is out of range; use rows below {count}"));
        }
        target.run(Job::Take { rows }, &[self.argument()], &shape, &self.device)
    }
}
