//! The operands and the result of one product.

use super::weights::Encoding;
use crate::FloatType;
use crate::cpu::access::Source;
use crate::cpu::cast::Cast;
use crate::job::Input;
use crate::layout::Layout;
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

/// Offsets and strides count elements.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub bytes: &'a [u8],
    pub dtype: FloatType,
    /// How kernels widen it as their weights.
    pub encoding: Encoding,
    pub offset: usize,
    pub rows: usize,
    pub columns: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

impl<'a> Matrix<'a> {
    /// The first matrix in an input's last two axes.
    #[inline(never)]
    pub fn of(input: &Input<'a, [u8]>) -> Self {
        let (bytes, Input { dtype, layout, .. }) = (input.bytes(), input);
        let ((rows, row_stride), (columns, column_stride)) = (layout.axis_from_end(2), layout.axis_from_end(1));
        let encoding = [Encoding::Float16, Encoding::BFloat16, Encoding::Float32][*dtype as usize];
        Self { bytes, dtype: *dtype, encoding, offset: layout.offset, rows, columns, row_stride, column_stride }
    }

    pub fn dense(values: &'a [f32], rows: usize, columns: usize, row_stride: usize) -> Self {
        Self {
            bytes: cast_slice(values),
            dtype: FloatType::Float32,
            encoding: Encoding::Float32,
            offset: 0,
            rows,
            columns,
            row_stride,
            column_stride: 1,
        }
    }

    pub fn at(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self { offset: self.locate(rows.start, columns.start), rows: rows.len(), columns: columns.len(), ..self }
    }

    pub fn transposed(self) -> Self {
        let Self { rows, columns, row_stride, column_stride, .. } = self;
        Self { rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride, ..self }
    }

    pub fn locate(&self, row: usize, column: usize) -> usize {
        self.offset + row * self.row_stride + column * self.column_stride
    }

    /// The bytes from the first element to the end of the last. Taking them checks every read that a kernel makes.
    pub fn span(&self) -> &'a [u8] {
        let size = self.dtype.size();
        &self.bytes[self.offset * size..(self.locate(self.rows - 1, self.columns - 1) + 1) * size]
    }

    /// One row: in place if it can be, else widened into `spare`.
    #[inline(always)]
    pub fn row<'b>(&'b self, row: usize, spare: &'b mut [f32]) -> &'b [f32] {
        if self.dtype == FloatType::Float32 && self.column_stride == 1 {
            return &cast_slice(self.bytes)[self.locate(row, 0)..][..self.columns];
        }
        self.load_row(row, spare);
        &spare[..self.columns]
    }

    /// Widens one row into the start of `into`.
    #[inline(never)]
    pub fn load_row(&self, row: usize, into: &mut [f32]) {
        let (offset, size, into) = (self.locate(row, 0), self.dtype.size(), &mut into[..self.columns]);
        if self.column_stride == 1 || self.columns == 1 {
            return Cast::widening(self.dtype)
                .apply(&self.bytes[offset * size..][..self.columns * size], cast_slice_mut(into));
        }
        let mut layout = Layout { offset, ..Layout::default() };
        layout.push(self.columns, self.column_stride);
        Source { bytes: self.bytes, dtype: self.dtype, layout }.load(0, into);
    }
}

/// Float32 sums, row by row. Rows start on a vector, and kernels may write anything into their padding.
pub struct Sums<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
}

impl Sums<'_> {
    /// Whole groups of eight columns, and never a multiple of 4 kB, which would put every row in one cache set.
    pub fn stride(columns: usize) -> usize {
        let padded = columns.next_multiple_of(8).max(8);
        if padded.is_multiple_of(256) { padded + 16 } else { padded }
    }

    pub fn clear(&mut self, rows: usize) {
        // A loop that the compiler can't see to be a bulk fill, for the reasons at `memory::copy`.
        crate::cpu::math::update(self.rows(0..rows), |_| crate::cpu::simd::splat(0.0));
    }

    pub fn rows(&mut self, rows: Range<usize>) -> &mut [f32] {
        &mut self.values[rows.start * self.stride..rows.end * self.stride]
    }
}

/// Splits `total` into the fewest ranges of at most `most`, as even as can be.
pub fn even_parts(total: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let count = total.div_ceil(most);
    let (least, longer) = (total / count.max(1), total % count.max(1));
    (0..count).map(move |part| {
        let start = part * least + part.min(longer);
        start..start + least + usize::from(part < longer)
    })
}
