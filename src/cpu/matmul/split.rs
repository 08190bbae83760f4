//! One row against large `[k, n]` weights. Threads that shared out the columns would each read short pieces of every
//! row, which defeats the prefetcher, so they share out the sum. Its parts are the same at every thread count.

use super::Cut;
use super::matrix::{Matrix, Sums};
use super::plan::Plan;
use crate::Result;
use crate::cpu::{disjoint::Disjoint, memory::Buffer, pool::Team};
use bytemuck::{cast_slice, cast_slice_mut};

const PARTS: usize = 8;

pub fn suits(a: &Matrix, b: &Matrix) -> bool {
    a.rows == 1 && b.column_stride == 1 && b.rows >= 256 * PARTS && (256..=16384).contains(&b.columns)
}

/// One row of sums for each part.
pub struct PartialSums {
    values: Buffer,
    columns: usize,
}

impl PartialSums {
    #[inline(never)]
    pub fn new(a: &Matrix, b: &Matrix, team: Team) -> Result<Self> {
        let (plan, stride) = (Plan::new(1, b), Sums::stride(b.columns));
        let cut = Cut::new(b.rows, b.rows / PARTS, PARTS);
        let mut values = Buffer::words(PARTS * stride)?;
        let rows = Disjoint::new(cast_slice_mut(&mut values));
        team.run_with_scratch(PARTS, plan.scratch(b.columns), &|part, scratch| {
            let terms = cut.part(part);
            // SAFETY: each task has its own row.
            let sums = Sums { values: unsafe { rows.part(part * stride..(part + 1) * stride) }, stride };
            plan.multiply(&a.part(0..1, terms.clone()), &b.part(terms, 0..b.columns), sums, scratch);
        })?;
        Ok(Self { values, columns: b.columns })
    }

    /// The operands of a product that adds the parts up.
    pub fn as_product(&self) -> (Matrix<'_>, Matrix<'_>) {
        let parts = Matrix::dense(cast_slice(&self.values), PARTS, self.columns, Sums::stride(self.columns));
        (Matrix::dense(&[1.0; PARTS], 1, PARTS, PARTS), parts)
    }
}
