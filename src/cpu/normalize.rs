//! Softmax and the two norms, a row at a time.

use super::access::{Sink, Source};
use super::math::{self, update, update_with, vectors};
use super::scratch::{carve, carved_size};
use super::{pool::Team, reduce::along, simd::*};
use crate::job::{Input, Normalization, RowFunction};
use crate::{Reduction, Result};
use bytemuck::cast;

/// What turns softmax weights with this sum into shares of 1. A row with no weight at all stays zero.
pub fn share_factor(sum: f32) -> f32 {
    if sum == 0.0 { 0.0 } else { 1.0 / sum }
}

/// In float64, where no square overflows.
fn sum_of_squares(values: &[f32]) -> f64 {
    let [low, high] = vectors(values).iter().fold([doubles(0.0); 2], |sums, lanes| {
        let [low, high] = promote(cast(*lanes));
        [sums[0] + low * low, sums[1] + high * high]
    });
    (low + high).lanes().iter().sum()
}

/// Subtracts the row's mean, and returns what the row was multiplied by to keep the differences within range.
fn centre(row: &mut [f32], width: usize) -> f64 {
    let mean = along(Reduction::Sum, 0.0, &row[..width]) / width as f64;
    let shrink = if mean.abs() > 1e30 { 0.5 } else { 1.0 };
    // In two parts, so that a mean far from zero costs the differences no digits.
    let high = (mean * shrink) as f32;
    let low = (mean * shrink - f64::from(high)) as f32;
    update(row, |x| x * shrink as f32 - high - low);
    shrink
}

/// `row` holds `width` values and padding.
fn normalize_row(function: RowFunction, eps: f64, row: &mut [f32], width: usize) {
    let pad = |row: &mut [f32], value: f32| row[width..].iter_mut().take(3).for_each(|x| *x = value);
    if function == RowFunction::Softmax {
        pad(row, f32::NEG_INFINITY);
        math::weigh_scores(row, math::largest(row, f32::NEG_INFINITY));
        return math::scale(row, share_factor(along(Reduction::Sum, 0.0, row) as f32));
    }
    let eps = if function == RowFunction::LayerNorm { eps * centre(row, width).powi(2) } else { eps };
    pad(row, 0.0);
    let squares = sum_of_squares(row);
    let square = match function {
        RowFunction::UnitLength if squares < eps * eps => eps * eps,
        RowFunction::UnitLength => squares,
        _ => squares / width as f64 + eps,
    };
    let mut factor = square.sqrt().recip();
    // The factor for a row at either end of float32's range is itself beyond that range, so it is applied in two steps.
    if !(1e-30..1e30).contains(&factor) {
        let step = if factor > 1.0 { (1u64 << 60) as f32 } else { 1.0 / (1u64 << 60) as f32 };
        math::scale(row, step);
        factor /= f64::from(step);
    }
    math::scale(row, factor as f32);
}

pub fn normalize(x: &Input, how: &Normalization, sink: &Sink) -> Result<()> {
    /// Rows that need no padding are loaded and stored about this many elements at a time.
    const BLOCK: usize = 2048;
    let source = Source::flat(x);
    let (size, width) = (source.layout.size(), x.layout.axis_from_end(1).0);
    let (rows, padded) = (size / width, width.next_multiple_of(4));
    let team = Team::new(size as u64 * 2);
    let span = rows.div_ceil(if team.threads == 1 { 1 } else { team.threads * 4 });
    let together = if width == padded { (BLOCK / width).clamp(1, span) } else { 1 };
    let parts = [together * padded, how.weight.map_or(0, |_| padded), how.bias.map_or(0, |_| padded)];

    team.run_with_scratch(rows.div_ceil(span), carved_size(&parts), &|task, scratch| {
        let ([block, weight, bias], _) = carve(scratch, parts);
        for (input, values) in [(&how.weight, &mut *weight), (&how.bias, &mut *bias)] {
            input.as_ref().inspect(|input| Source::new(input).load(0, &mut values[..width]));
        }
        let end = rows.min((task + 1) * span);
        for first in (task * span..end).step_by(together) {
            let count = together.min(end - first);
            source.load(first * width, &mut block[..count * width]);
            for row in block.chunks_exact_mut(padded).take(count) {
                normalize_row(how.function, how.eps.into(), row, width);
                // Without a weight or a bias, its part of the scratch is empty.
                update_with(row, weight, |x, weight| x * weight);
                update_with(row, bias, |x, bias| x + bias);
            }
            // SAFETY: each task has its own rows.
            unsafe { sink.store(first * width, &block[..count * width]) };
        }
    })
}
