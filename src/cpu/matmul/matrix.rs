//! The operands and the result of one product.

use super::tuning::subnormals_are_fast;
use super::widen::Widening;
use crate::FloatType;
use crate::cpu::access::Source;
use crate::cpu::cast::Cast;
use crate::cpu::{memory::CACHE_LINE, simd::in_order};
use crate::job::Input;
use crate::layout::Layout;
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

/// Offsets and strides count elements.
#[derive(Clone, Copy)]
pub struct MatrixView<'a> {
    pub bytes: &'a [u8],
    pub dtype: FloatType,
    /// How kernels widen it as their weights.
    pub widening: Widening,
    pub offset: usize,
    pub rows: usize,
    pub columns: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

impl<'a> MatrixView<'a> {
    /// The first matrix in an input's last two axes.
    #[inline(never)]
    pub fn of(input: &Input<'a>) -> Self {
        let (bytes, Input { dtype, layout, .. }) = (input.data.bytes(), input);
        let ((rows, row_stride), (columns, column_stride)) = (layout.axis_from_end(2), layout.axis_from_end(1));
        let widening = Widening::of(*dtype);
        Self { bytes, dtype: *dtype, widening, offset: layout.offset, rows, columns, row_stride, column_stride }
    }

    /// Switches to the cheaper way to widen float16, if the matrix is known to be finite.
    pub fn assuming_finite(self, is_finite: bool) -> Self {
        if is_finite && subnormals_are_fast() { Self { widening: Widening::ScaledFloat16, ..self } } else { self }
    }

    pub fn dense(values: &'a [f32], rows: usize, columns: usize, row_stride: usize) -> Self {
        Self {
            bytes: cast_slice(values),
            dtype: FloatType::Float32,
            widening: Widening::Float32,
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

    /// Reads a byte of each cache line, if its rows or its columns are contiguous. Wasm has no prefetch instruction, but
    /// the processor overlaps many such loads, where a kernel's own would wait for memory a few at a time.
    #[inline(never)]
    pub fn prefetch(&self) {
        let (lines, size) = (if self.row_stride == 1 { self.transposed() } else { *self }, self.dtype.size());
        let span = self.span();
        for row in (0..lines.rows).take_while(|_| lines.column_stride == 1 && lines.columns * size >= CACHE_LINE) {
            let (bytes, mut at) = (&span[row * lines.row_stride * size..][..lines.columns * size], 0);
            while let Some(byte) = bytes.get(at) {
                in_order(byte);
                at += CACHE_LINE;
            }
        }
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
pub struct Accumulators<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
}

impl Accumulators<'_> {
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
