//! Chooses how to multiply. The choice rests on shapes and layouts alone, never on the thread count or the
//! processor, because it fixes the order of each sum.

use super::kernels::Kernels;
use super::matrix::{Matrix, Sums};
use super::{axpy, dot, packed};

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Dot,
    Axpy,
    Packed,
}

#[derive(Clone, Copy)]
pub struct Plan {
    method: Method,
    kernels: &'static Kernels,
    rows: usize,
    k: usize,
    weight_size: usize,
}

/// Up to here, reading the weights in place beats packing them.
const MAX_DOT_ROWS: usize = 16;
const MAX_AXPY_ROWS: usize = 16;

/// The widest packed block that stays in the second-level cache beside its sums.
const PACKED_COLUMNS: usize = 256;
const PACKED_ROWS: usize = 264;

impl Plan {
    pub fn new(rows: usize, b: &Matrix) -> Self {
        let method = if rows <= MAX_DOT_ROWS && b.row_stride == 1 && b.rows >= 8 {
            Method::Dot
        } else if rows <= MAX_AXPY_ROWS && b.column_stride == 1 && b.columns >= 8 {
            Method::Axpy
        } else {
            Method::Packed
        };
        Self { method, kernels: Kernels::current(), rows, k: b.rows, weight_size: b.dtype.size() }
    }

    /// The most rows and columns for one call of `multiply`.
    pub fn block(&self) -> (usize, usize) {
        let columns = match self.method {
            // Several groups of rows pass over the weights, which should then stay in the second-level cache.
            Method::Dot if self.rows > 4 => (256 * 1024 / (dot::depth(self.rows, self.k) * self.weight_size)).min(1024),
            Method::Dot => 8192,
            // The sums stay in the first-level cache.
            Method::Axpy => (6144 / self.rows).max(512),
            Method::Packed => PACKED_COLUMNS,
        };
        (self.rows.min(PACKED_ROWS), columns.max(16))
    }

    /// Whether blocks are costly enough to be worth more than one for each thread, which evens out their loads.
    pub fn is_packed(&self) -> bool {
        self.method == Method::Packed
    }

    /// The scratch for a product with up to this many columns.
    pub fn scratch(&self, columns: usize) -> usize {
        let streaming = match self.method {
            Method::Dot => dot::scratch(self.rows, self.k),
            Method::Axpy => axpy::scratch(self.rows, self.k, columns),
            Method::Packed => 0,
        };
        streaming.max(packed::scratch(self.k, columns.min(PACKED_COLUMNS + 8)))
    }

    /// Overwrites `sums` with `a · b`, which may be smaller than planned.
    pub fn multiply(&self, a: &Matrix, b: &Matrix, mut sums: Sums, scratch: &mut [f32]) {
        let streamed = |sums: &mut Sums, scratch: &mut [f32]| match self.method {
            Method::Dot if b.rows >= 8 => dot::multiply(self.kernels, a, b, sums, scratch),
            Method::Axpy if b.columns >= 8 => axpy::multiply(self.kernels, a, b, sums, scratch),
            _ => None,
        };
        sums.rows(0..a.rows).fill(0.0);
        if b.rows == 0 || streamed(&mut sums, scratch).is_some() {
            return;
        }
        if self.method != Method::Packed {
            sums.rows(0..a.rows).fill(0.0);
        }
        let mut first = 0;
        while first < b.columns {
            let end = if b.columns - first <= PACKED_COLUMNS + 8 { b.columns } else { first + PACKED_COLUMNS };
            let part = &mut Sums { values: &mut sums.values[first..], stride: sums.stride };
            packed::multiply(self.kernels, a, &b.part(0..b.rows, first..end), part, scratch);
            first = end;
        }
    }
}
