//! One row against large `[k, n]` weights. Threads that shared out the columns would each read short pieces of every
//! row, which defeats the prefetcher, so they share out the sum. Its parts are the same at every thread count.

use super::cut::Cut;
use super::matrix::{Accumulators, MatrixView};
use super::plan::Plan;
use crate::Result;
use crate::cpu::{disjoint::Disjoint, memory::Buffer, pool::Team};
use bytemuck::{cast_slice, cast_slice_mut};

const PARTS: usize = 8;

pub fn suits(a: &MatrixView, b: &MatrixView) -> bool {
    a.rows == 1 && b.column_stride == 1 && b.rows >= 256 * PARTS && (256..=16384).contains(&b.columns)
}

/// One row of sums for each part.
pub struct PartialSums {
    values: Buffer,
    columns: usize,
}

impl PartialSums {
    #[inline(never)]
    pub fn new(a: &MatrixView, b: &MatrixView, team: Team) -> Result<Self> {
        let (plan, stride) = (Plan::new(1, b), Accumulators::stride(b.columns));
        let cut = Cut::new(b.rows, b.rows / PARTS, PARTS);
        let mut values = Buffer::words(PARTS * stride)?;
        let rows = Disjoint::new(cast_slice_mut(&mut values));
        team.run_with_scratch(PARTS, plan.scratch(b.columns), &|part, scratch| {
            let terms = cut.part(part);
            // SAFETY: each task has its own row.
            let sums = Accumulators { values: unsafe { rows.part(part * stride..(part + 1) * stride) }, stride };
            plan.multiply(&a.part(0..1, terms.clone()), &b.part(terms, 0..b.columns), sums, scratch);
        })?;
        Ok(Self { values, columns: b.columns })
    }

    /// The operands of a product that adds the parts up.
    pub fn as_product(&self) -> (MatrixView<'_>, MatrixView<'_>) {
        let parts =
            MatrixView::dense(cast_slice(&self.values), PARTS, self.columns, Accumulators::stride(self.columns));
        (MatrixView::dense(&[1.0; PARTS], 1, PARTS, PARTS), parts)
    }
}
