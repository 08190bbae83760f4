//! Chooses how to multiply. The choice rests on shapes and layouts alone, never on the thread count or the
//! processor, because it fixes the order of each sum.

use super::matrix::{Accumulators, MatrixView};
use super::tuning::Tuning;
use super::{axpy, dot, packed};
use crate::FloatType;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Dot,
    /// `Dot` on the transposed product.
    Thin,
    Axpy,
    Packed,
}

#[derive(Clone, Copy)]
pub struct Plan {
    method: Method,
    tuning: Tuning,
    rows: usize,
    k: usize,
    weight_size: usize,
}

/// Up to how many rows reading the weights in place beats packing them.
fn max_dot_rows(b: &MatrixView) -> usize {
    // Each sum ends by adding up its lanes, which a short one cannot afford. Float16 costs more to widen again
    // for each few rows.
    (b.rows / 8).clamp(4, if b.dtype == FloatType::Float16 { 12 } else { 32 })
}

const MAX_AXPY_ROWS: usize = 40;
const MAX_THIN_COLUMNS: usize = 12;

/// The widest packed block that stays in the second-level cache beside its sums.
const PACKED_COLUMNS: usize = 256;
const PACKED_ROWS: usize = 264;

impl Plan {
    pub fn new(rows: usize, b: &MatrixView) -> Self {
        let method = if rows <= max_dot_rows(b) && b.row_stride == 1 && b.rows >= 8 {
            Method::Dot
        } else if rows <= MAX_AXPY_ROWS && b.column_stride == 1 && b.columns >= 8 && b.rows > 0 {
            Method::Axpy
        } else {
            Method::Packed
        };
        Self { method, tuning: Tuning::current(), rows, k: b.rows, weight_size: b.dtype.size() }
    }

    /// As `new`, but many rows against a few columns, which would leave a tile mostly empty, change sides.
    pub fn for_operands(a: &MatrixView, b: &MatrixView) -> Self {
        let is_thin = b.columns <= max_dot_rows(&a.transposed()).min(MAX_THIN_COLUMNS)
            && a.rows > b.columns.max(dot::MAX_ROWS)
            && a.column_stride == 1
            && a.columns >= 8;
        let plan = Self::new(a.rows, b);
        if is_thin { Self { method: Method::Thin, ..plan } } else { plan }
    }

    /// The most rows and columns for one call of `multiply`.
    pub fn block(&self) -> (usize, usize) {
        let columns = match self.method {
            // Several groups of rows pass over the weights, which should then stay in the second-level cache.
            Method::Dot if self.rows > 4 => (256 * 1024 / (dot::depth(self.rows, self.k) * self.weight_size)).min(1024),
            Method::Dot => 65536,
            // The sums stay in the first-level cache.
            Method::Axpy if self.rows == 1 => 65536,
            Method::Axpy => (6144 / self.rows).max(256),
            Method::Packed | Method::Thin => PACKED_COLUMNS,
        };
        (self.rows.min(PACKED_ROWS), columns.max(16))
    }

    /// Whether blocks are costly enough to be worth more than one for each thread, which evens out their loads.
    pub fn has_many_rows(&self) -> bool {
        matches!(self.method, Method::Packed | Method::Thin)
    }

    /// The scratch for a product with up to this many columns.
    pub fn scratch(&self, columns: usize) -> usize {
        // A block too small for a streaming kernel's vectors is packed after all.
        match self.method {
            Method::Dot => dot::scratch(self.rows, self.k).max(packed::scratch(7, columns)),
            Method::Thin => dot::thin_scratch(self.rows.min(PACKED_ROWS), self.k, columns),
            Method::Axpy => axpy::scratch(self.rows, self.k, columns).max(packed::scratch(self.k, 7)),
            Method::Packed => packed::scratch(self.k, columns),
        }
    }

    /// Overwrites `sums` with `a · b`. The sum may be shorter than planned, and the columns fewer.
    pub fn multiply(&self, a: &MatrixView, b: &MatrixView, mut sums: Accumulators, scratch: &mut [f32]) {
        if self.method == Method::Axpy && b.columns >= 8 {
            return axpy::multiply(self.tuning, a, b, &mut sums, scratch);
        }
        if self.method == Method::Thin {
            return dot::multiply_thin(self.tuning, a, b, &mut sums, scratch);
        }
        sums.clear(a.rows);
        let multiply = if self.method == Method::Dot && b.rows >= 8 { dot::multiply } else { packed::multiply };
        multiply(self.tuning, a, b, &mut sums, scratch);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn method(m: usize, k: usize, n: usize, b_is_transposed: bool) -> Method {
        let b = if b_is_transposed {
            MatrixView::dense(&[], n, k, k).transposed()
        } else {
            MatrixView::dense(&[], k, n, n)
        };
        Plan::for_operands(&MatrixView::dense(&[], m, k, k), &b).method
    }

    #[test]
    fn few_rows_stream_the_weights_and_many_pack_them() {
        assert!(method(1, 768, 768, true) == Method::Dot && method(1, 768, 768, false) == Method::Axpy);
        assert!(method(200, 768, 768, true) == Method::Packed && method(200, 768, 768, false) == Method::Packed);
        assert!(method(2000, 768, 3, true) == Method::Thin);
    }

    #[test]
    fn what_is_shorter_than_a_kernels_vectors_is_packed() {
        assert!(method(1, 7, 768, true) == Method::Packed && method(1, 768, 7, false) == Method::Packed);
    }
}
