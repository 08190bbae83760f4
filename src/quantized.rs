//! Quantised weights as both devices understand them: integers, in blocks along each row that share a float32 scale.

use crate::FloatType;
use std::fmt;
use std::ops::Range;

/// A format of integers with one scale for each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QuantizedType {
    /// 16-bit integers in blocks of 128.
    Q16,
    /// 8-bit integers in blocks of 32.
    Q8,
}

/// How a matrix of weights is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum WeightFormat {
    Float(FloatType),
    Quantized(QuantizedType),
}

impl QuantizedType {
    /// How many neighbours in a row share a scale.
    pub const fn block(self) -> usize {
        match self {
            Self::Q16 => 128,
            Self::Q8 => 32,
        }
    }

    /// The size of one integer in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Q16 => 2,
            Self::Q8 => 1,
        }
    }

    /// The largest integer. That of `Q16` is the largest that splits into two bytes from -127 to 127.
    pub(crate) const fn max(self) -> f32 {
        match self {
            Self::Q16 => 32512.0,
            Self::Q8 => 127.0,
        }
    }
}

impl From<FloatType> for WeightFormat {
    fn from(dtype: FloatType) -> Self {
        Self::Float(dtype)
    }
}

impl From<QuantizedType> for WeightFormat {
    fn from(format: QuantizedType) -> Self {
        Self::Quantized(format)
    }
}

impl fmt::Display for WeightFormat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Float(dtype) => dtype.fmt(f),
            Self::Quantized(QuantizedType::Q16) => f.write_str("q16"),
            Self::Quantized(QuantizedType::Q8) => f.write_str("q8"),
        }
    }
}

/// The size of a quantised matrix, and its row-major layout: all rows of integers, each padded with zeros to whole
/// 16-byte vectors, and then all rows of scales. The GPU stores it so, and it travels so between devices.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    pub format: QuantizedType,
    pub rows: usize,
    pub columns: usize,
}

impl Blocks {
    pub fn with_rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    pub fn per_row(self) -> usize {
        self.columns.div_ceil(self.format.block())
    }

    /// The bytes from one row of integers to the next.
    pub fn row_stride(self) -> usize {
        (self.columns * self.format.size()).next_multiple_of(16)
    }

    pub fn integer_bytes(self, rows: Range<usize>) -> Range<usize> {
        rows.start * self.row_stride()..rows.end * self.row_stride()
    }

    pub fn scale_bytes(self, rows: Range<usize>) -> Range<usize> {
        let at = |row: usize| self.rows * self.row_stride() + row * self.per_row() * 4;
        at(rows.start)..at(rows.end)
    }

    /// Or `usize::MAX` if that is too many to count.
    pub fn bytes(self) -> usize {
        self.rows.saturating_mul(self.row_stride().saturating_add(self.per_row() * 4))
    }
}
