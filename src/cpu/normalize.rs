//! Softmax and the two norms, a row at a time.

use super::access::{Sink, Source};
use super::math::{self, update, update_with, vectors};
use super::{pool::Team, reduce::along, simd::*};
use crate::job::{Input, Normalization};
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

/// `row` holds `width` values and padding.
fn normalize_row(kind: Normalization, eps: f32, row: &mut [f32], width: usize) {
    if kind == Normalization::Softmax {
        row[width..].fill(f32::NEG_INFINITY);
        math::weigh_scores(row, math::largest(row, f32::NEG_INFINITY));
        return math::scale(row, share_factor(along(Reduction::Sum, 0.0, row) as f32));
    }
    if kind == Normalization::Layer {
        // In two parts, so that a mean far from zero costs the differences no digits.
        let mean = along(Reduction::Sum, 0.0, &row[..width]) / width as f64;
        let (high, low) = (mean as f32, (mean - f64::from(mean as f32)) as f32);
        update(row, |x| x - high - low);
    }
    row[width..].fill(0.0);
    math::scale(row, (sum_of_squares(row) / width as f64 + f64::from(eps)).sqrt().recip() as f32);
}

pub fn normalize(kind: Normalization, eps: f32, inputs: &[Input<[u8]>], sink: &Sink) -> Result<()> {
    let source = Source::flat(&inputs[0]);
    let (size, width) = (source.layout.size(), inputs[0].layout.axis_from_end(1).0);
    let (rows, padded) = (size / width, width.next_multiple_of(4));
    let team = Team::new(size as u64 * 2);
    let span = rows.div_ceil(if team.threads == 1 { 1 } else { team.threads * 4 });

    team.run_with_scratch(rows.div_ceil(span), padded.saturating_mul(inputs.len()), &|task, scratch| {
        let (row, parameters) = scratch.split_at_mut(padded);
        for (input, values) in inputs[1..].iter().zip(parameters.chunks_mut(padded)) {
            Source::new(input).load(0, &mut values[..width]);
        }
        for index in task * span..rows.min((task + 1) * span) {
            source.load(index * width, &mut row[..width]);
            normalize_row(kind, eps, row, width);
            if kind != Normalization::Softmax {
                update_with(row, parameters, |x, weight| x * weight);
            }
            if kind == Normalization::Layer {
                update_with(row, &parameters[padded..], |x, bias| x + bias);
            }
            // SAFETY: each task has its own rows.
            unsafe { sink.store(index * width, &row[..width]) };
        }
    })
}
