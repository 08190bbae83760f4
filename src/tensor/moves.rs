//! Operations that move elements, and change them only to round them.

use super::call::Call;
use super::{Target, Tensor};
use crate::error::{ensure, error};
use crate::job::{Factor, Job};
use crate::{FloatType, Result};

pub(super) fn check_rows(rows: &[u32], count: usize) -> Result<()> {
    let beyond = rows.iter().find(|&&row| row as usize >= count);
    beyond.map_or(Ok(()), |row| Err(error!(InvalidArgument, "row {row} is out of range; use rows below {count}")))
}

impl Tensor {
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
        let call = Call::new(&first.device, target.or(dtype));
        parts.iter().try_for_each(|part| call.reads(&part.storage, &part.device))?;
        call.fill(&shape, true, &|result| {
            let mut end = 0;
            parts.iter().try_for_each(|part| {
                let start = end;
                end += part.shape()[axis];
                part.copy(Target::out(&result.view(result.layout.slice(axis, start..end)))).map(drop)
            })
        })
    }

    /// The given positions of the first axis, as float32 unless the target names another type.
    pub fn take(&self, rows: &[u32], target: Target) -> Result<Self> {
        self.require_rank("the table", 1)?;
        let mut shape = self.layout.shape;
        let count = std::mem::replace(&mut shape[0], rows.len());
        check_rows(rows, count)?;
        let call = Call::new(&self.device, target);
        call.run(&Job::Take { table: Factor::Strided { input: call.input(self)?, is_finite: false }, rows }, &shape)
    }
}
