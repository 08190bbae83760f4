//! What a cast loses.

use super::{BLOCK, Cast};
use crate::cpu::simd::*;
use crate::layout::Layout;
use crate::number::exact_value;
use crate::{DType, FloatType, Saturate};
use bytemuck::{cast, cast_slice_mut};

/// Counts of what a cast would do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Inspection {
    /// Finite values that become infinite, or NaN in a type without infinity.
    pub overflow: u64,
    /// Nonzero values that become zero.
    pub underflow: u64,
    /// Finite values that change, the two kinds above included.
    pub inexact: u64,
    /// NaNs in the source.
    pub nan: u64,
    /// Infinities in the source.
    pub infinite: u64,
    /// The largest absolute error among finite results.
    pub max_error: f64,
}

impl Inspection {
    pub(crate) fn add(&mut self, source: &[u8], from: DType, to: DType) {
        let (mut narrow, mut results) = ([0; BLOCK * 4], [0.0f32; BLOCK]);
        for block in source.chunks(BLOCK * from.size()) {
            let count = block.len() / from.size();
            let narrow = &mut narrow[..count * to.size()];
            Cast { from, to, saturate: Saturate::No }.apply(block, narrow);
            Cast { from: to, to: DType::FLOAT32, saturate: Saturate::No }
                .apply(narrow, cast_slice_mut(&mut results[..count]));
            // Naming the usual types lets their loops compile without a branch on the type.
            match from {
                DType::FLOAT32 => self.tally(block, DType::FLOAT32, &results),
                DType::Float64 => self.tally(block, DType::Float64, &results),
                _ => self.tally(block, from, &results),
            }
        }
    }

    #[inline(always)]
    fn tally(&mut self, source: &[u8], from: DType, results: &[f32]) {
        let mut totals = *self;
        for (bytes, &result) in source.chunks_exact(from.size()).zip(results) {
            let (value, rest) = exact_value(bytes, from);
            let error = (value - f64::from(result) + rest).abs();
            if error < f64::INFINITY {
                totals.inexact += u64::from(error != 0.0);
                totals.underflow += u64::from((result == 0.0) & (error != 0.0));
                totals.max_error = if error > totals.max_error { error } else { totals.max_error };
            } else {
                totals.nan += u64::from(value.is_nan());
                totals.infinite += u64::from(value.is_infinite());
                totals.overflow += u64::from(value.is_finite());
                totals.inexact += u64::from(value.is_finite());
            }
        }
        *self = totals;
    }
}

/// Whether no element is infinite or NaN.
pub fn are_finite(bytes: &[u8], dtype: FloatType) -> bool {
    let exponents = ints(match dtype {
        FloatType::Float16 => 0x7c00_7c00,
        FloatType::BFloat16 => 0x7f80_7f80,
        FloatType::Float32 => 0x7f80_0000,
    });
    // The low half of a float32 has no exponent, and must not look like a full one.
    let full = exponents | ints(i32::from(dtype == FloatType::Float32));
    let (vectors, tail) = bytes.as_chunks::<16>();
    let slack = vectors.iter().fold(ints(-1), |slack, x| min_16(slack, (cast::<_, I>(*x) & exponents) ^ full));
    none_zero_16(slack)
        && (0..tail.len() / dtype.size()).all(|index| element_at(tail, DType::Float(dtype), index).is_finite())
}

/// As `are_finite`, for the elements of a view and perhaps some between them.
pub fn are_finite_within(bytes: &[u8], dtype: FloatType, layout: &Layout) -> bool {
    let (layout, size) = (layout.merged(), dtype.size());
    let (rows, (width, stride)) = (layout.leading(1), layout.axis_from_end(1));
    (0..rows.size())
        .all(|row| are_finite(&bytes[rows.locate(row) * size..][..((width - 1) * stride + 1) * size], dtype))
}

/// The index and value of the first finite element of `source` that is infinite in its conversion `target`.
pub fn first_overflow(source: &[u8], from: DType, target: &[u8], to: FloatType) -> Option<(usize, f64)> {
    (0..if are_finite(target, to) { 0 } else { target.len() / to.size() })
        .filter(|&index| element_at(target, DType::Float(to), index).is_infinite())
        .map(|index| (index, element_at(source, from, index)))
        .find(|(_, value)| value.is_finite())
}

#[inline(never)]
fn element_at(bytes: &[u8], dtype: DType, index: usize) -> f64 {
    let (value, rest) = exact_value(&bytes[index * dtype.size()..][..dtype.size()], dtype);
    value + rest
}
