//! Reductions. Totals are kept in float64, so a long sum does not drift, and in an order that depends
//! on the layout alone.

use super::access::{Sink, Source};
use super::{math::vectors, pool::Team, simd::*};
use crate::job::Input;
use crate::layout::Layout;
use crate::{Reduction, Result};
use bytemuck::{cast, cast_slice_mut};

const BLOCK: usize = 1024;

/// Runs `$body` with `$combine` bound to the reduction's operation on two float64 vectors.
macro_rules! with_combine {
    ($op:expr, |$combine:ident| $body:expr) => {
        match $op {
            Reduction::Sum | Reduction::Mean => with_combine!(@ |a: D, b: D| a + b, $combine, $body),
            Reduction::Prod => with_combine!(@ |a: D, b: D| a * b, $combine, $body),
            Reduction::Min => with_combine!(@ minimum_64, $combine, $body),
            Reduction::Max => with_combine!(@ maximum_64, $combine, $body),
        }
    };
    (@ $operation:expr, $combine:ident, $body:expr) => {{
        let $combine = $operation;
        $body
    }};
}

/// Twelve of the values, among which are the smallest, the largest and any NaN: as integers, those are extremes too.
fn extremes(values: &[f32]) -> [f32; 12] {
    let start: I = cast(*values.last_chunk::<4>().unwrap_or(&[0.0; 4]));
    cast(vectors(values).iter().fold([start; 3], |[least, most, most_unsigned], x| {
        [min_signed(least, cast(*x)), max_signed(most, cast(*x)), max_unsigned(most_unsigned, cast(*x))]
    }))
}

/// Combines `total` with all of `values`.
#[inline(never)]
pub fn along(op: Reduction, total: f64, values: &[f32]) -> f64 {
    if matches!(op, Reduction::Min | Reduction::Max) && values.len() > 16 {
        return along(op, total, &extremes(values));
    }
    let (groups, rest) = values.as_chunks::<8>();
    let mut last = [op.identity(); 8];
    last.iter_mut().zip(rest).for_each(|(slot, value)| *slot = *value);
    with_combine!(op, |combine| {
        let step = |totals: [D; 4], group: &[f32; 8]| {
            let next: [D; 4] = cast(cast::<_, [F; 2]>(*group).map(promote));
            std::array::from_fn(|index| combine(totals[index], next[index]))
        };
        let [a, b, c, d] = groups.iter().fold(cast(cast::<_, [F; 2]>(last).map(promote)), step);
        let [even, odd] = combine(combine(a, b), combine(c, d)).lanes();
        combine(doubles(total), combine(doubles(even), doubles(odd))).lanes()[0]
    })
}

/// Combines each total with the value at its place.
fn across(op: Reduction, totals: &mut [[D; 2]], values: &[f32]) {
    with_combine!(op, |combine| {
        for (totals, values) in totals.iter_mut().zip(vectors(values)) {
            let [low, high] = promote(cast(*values));
            *totals = [combine(totals[0], low), combine(totals[1], high)];
        }
    })
}

/// Combines each total with one of the rows that lie one after another in `values`. Four rows at a time are turned
/// into columns, so `values` must go on to a multiple of four rows, and a vector beyond.
fn across_rows(op: Reduction, totals: &mut [[D; 2]], values: &[f32], width: usize) {
    with_combine!(op, |combine| {
        for (totals, first) in totals.iter_mut().zip((0..).step_by(4 * width)) {
            for column in (0..width).step_by(4) {
                let quad = |row: usize| {
                    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[first + row * width + column..][..4]))
                };
                for terms in transpose([0, 1, 2, 3].map(quad)).into_iter().take(width - column) {
                    let [low, high] = promote(from_bits(terms));
                    *totals = [combine(totals[0], low), combine(totals[1], high)];
                }
            }
        }
    })
}

pub fn reduce(op: Reduction, kept: usize, input: &Input, sink: &Sink) -> Result<()> {
    let (outer, inner) = (input.layout.axes(0..kept).merged(), input.layout.axes(kept..input.layout.rank()).merged());
    let (outputs, terms) = (outer.size(), inner.size());
    // Vectors run across the outputs when those lie closer together than the terms do, or the terms are few.
    let is_across = terms < 16 || (outputs >= 8 && outer.axis_from_end(1).1 < inner.axis_from_end(1).1);
    let short_rows = (terms < 16 && input.layout.is_contiguous()).then(|| Source::flat(input));
    let team = Team::new(outputs as u64 * terms as u64 / 2);
    let span = outputs.div_ceil(team.threads).next_multiple_of(4).min(BLOCK);

    team.run_with_scratch(outputs.div_ceil(span), 2 * span + BLOCK, &|task, scratch| {
        let (start, count) = (task * span, span.min(outputs - task * span));
        let (totals, spare) = scratch.split_at_mut(2 * span);
        let totals: &mut [f64] = cast_slice_mut(totals);
        totals.fill(op.identity().into());
        let (walked, stepped): (Layout, Layout) = if is_across { (outer, inner) } else { (inner, outer) };
        let mut source = Source { layout: walked, ..Source::new(input) };
        if let Some(rows) = &short_rows {
            let step = (BLOCK - 4) / terms / 4 * 4;
            for (first, totals) in (start..start + count).step_by(step).zip(totals.chunks_mut(step)) {
                rows.load(first * terms, &mut spare[..step.min(start + count - first) * terms]);
                across_rows(op, cast_slice_mut(totals), spare, terms);
            }
        } else if is_across {
            for term in 0..terms {
                source.layout.offset = stepped.locate(term);
                across(op, cast_slice_mut(totals), source.view(start, count, spare));
            }
        } else {
            for (output, total) in (start..start + count).zip(totals.iter_mut()) {
                source.layout.offset = stepped.locate(output);
                for first in (0..terms).step_by(BLOCK) {
                    let length = BLOCK.min(terms - first);
                    *total = along(op, *total, &source.view(first, length, spare)[..length]);
                }
            }
        }
        let divisor = if op == Reduction::Mean { terms as f64 } else { 1.0 };
        spare.iter_mut().zip(totals).for_each(|(result, total)| *result = (*total / divisor) as f32);
        // SAFETY: each task has its own outputs.
        unsafe { sink.store(start, &spare[..count]) };
    })
}
