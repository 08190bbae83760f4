//! The rotary embedding, a row at a time.

use super::access::{Sink, Source};
use super::math::vectors;
use super::scratch::{carve, carved_size};
use super::{memory, pool::Team, simd::*};
use crate::Result;
use crate::job::{Input, Rotation};
use bytemuck::{cast, cast_slice, cast_slice_mut};

/// Rotates one token's row in place. `partners` has room for the row.
#[inline(never)]
pub fn rotate(rotation: &Rotation, token: usize, row: &mut [f32], partners: &mut [f32]) {
    let rotated = rotation.table.layout.axis_from_end(1).0;
    let (cosines, sines) =
        cast_slice::<_, f32>(rotation.table.data.bytes())[token * 2 * rotated..][..2 * rotated].split_at(rotated);
    let (row, partners) = (&mut row[..rotated], &mut partners[..rotated]);
    if rotation.interleaved {
        for (to, from) in partners.as_chunks_mut().0.iter_mut().zip(row.as_chunks::<2>().0) {
            *to = [from[1], from[0]];
        }
    } else {
        let (first, second) = partners.split_at_mut(rotated / 2);
        memory::copy(cast_slice(&row[rotated / 2..]), cast_slice_mut(first));
        memory::copy(cast_slice(&row[..rotated / 2]), cast_slice_mut(second));
    }
    let factors = vectors(cosines).iter().zip(vectors(sines));
    for ((x, partner), (cosine, sine)) in row.as_chunks_mut::<4>().0.iter_mut().zip(vectors(partners)).zip(factors) {
        let [own, partner, cosine, sine] = [*x, *partner, *cosine, *sine].map(cast::<_, F>);
        *x = (own * cosine + partner * sine).lanes();
    }
    for column in rotated / 4 * 4..rotated {
        row[column] = row[column] * cosines[column] + partners[column] * sines[column];
    }
}

pub fn rope(x: &Input, rotation: &Rotation, sink: &Sink) -> Result<()> {
    /// The elements that a task loads, rotates and stores together.
    const BLOCK: usize = 2048;
    let (source, [_, tokens, dim]) = (Source::flat(x), x.layout.last_three());
    let rows = source.layout.size() / dim;
    let per_task = (BLOCK / dim).clamp(1, rows);
    let parts = [per_task * dim, dim];
    Team::new((rows * dim) as u64).run_with_scratch(rows.div_ceil(per_task), carved_size(&parts), &|task, scratch| {
        let (([values, partners], _), first) = (carve(scratch, parts), task * per_task);
        let values = &mut values[..per_task.min(rows - first) * dim];
        source.load(first * dim, values);
        for (index, row) in (first..).zip(values.chunks_exact_mut(dim)) {
            rotate(rotation, index % tokens, row, partners);
        }
        // SAFETY: each task has its own rows.
        unsafe { sink.store(first * dim, values) };
    })
}
