//! Rounds float32 values to blocks of integers.

use crate::cpu::access::Source;
use crate::cpu::disjoint::Disjoint;
use crate::cpu::math::{self, update, vectors};
use crate::cpu::{memory::Buffer, pool::Team, simd::*};
use crate::job::Input;
use crate::quantized::Blocks;
use crate::{QuantizedType, Result};
use bytemuck::{cast, cast_slice_mut};

/// The largest of the lanes, in each of them.
#[inline(always)]
fn spread_max(x: I) -> I {
    let pairs = max_signed(x, shuffle::<2, 3, 0, 1>(x, x));
    max_signed(pairs, shuffle::<1, 0, 3, 2>(pairs, pairs))
}

/// Writes one block's integers, and returns its scale. The block is padded with zeros to whole vectors of integers.
#[inline(always)]
fn quantize_block(format: QuantizedType, values: &[f32], integers: &mut [I]) -> f32 {
    let pairs = vectors(values).as_chunks::<2>().0.iter().map(|pair| cast::<_, [F; 2]>(*pair));
    let tops = pairs
        .clone()
        .fold([ints(0); 2], |tops, x| [0, 1].map(|half| max_signed(tops[half], bits(x[half]) & ints(i32::MAX))));
    let top = from_bits(spread_max(max_signed(tops[0], tops[1])));
    let squares = match format {
        QuantizedType::Q8 => 0.0,
        QuantizedType::Q16 => {
            let unit = math::block::unit(top);
            let sums =
                pairs.fold([ZERO; 2], |sums, x| [0, 1].map(|half| sums[half] + (x[half] * unit) * (x[half] * unit)));
            lane_sum(sums[0] + sums[1])
        }
    };
    let [scale, factor] = math::block::scale_and_factor(top, broadcast(squares), splat(format.max()));
    let whole = |x: &[f32; 4]| math::block::integers(cast(*x), factor);
    match format {
        QuantizedType::Q16 => {
            for (to, [a, b]) in integers.iter_mut().zip(vectors(values).as_chunks().0) {
                *to = narrow_16(whole(a), whole(b));
            }
        }
        QuantizedType::Q8 => {
            for (to, [a, b, c, d]) in integers.iter_mut().zip(vectors(values).as_chunks().0) {
                *to = narrow_8(narrow_16(whole(a), whole(b)), narrow_16(whole(c), whole(d)));
            }
        }
    }
    scale.lanes()[0]
}

/// As many columns as are widened at once. It is a whole number of blocks of either format.
pub const CHUNK: usize = 1024;

/// Quantises `columns` elements from `start` on, as one row. `destination` gives each block's integers and its scale.
#[inline(never)]
pub fn quantize_row<'a>(
    format: QuantizedType,
    (source, start, columns): (&Source, usize, usize),
    spare: &mut [f32],
    destination: &mut dyn FnMut(usize) -> (&'a mut [I], &'a mut f32),
) {
    for first in (0..columns).step_by(CHUNK) {
        let count = CHUNK.min(columns - first);
        let padded = count.next_multiple_of(16 / format.size());
        let values = if count == padded {
            source.view(start + first, count, spare)
        } else {
            update(&mut spare[count / 4 * 4..padded], |_| splat(0.0));
            source.load(start + first, &mut spare[..count]);
            &spare[..padded]
        };
        for (block, values) in (first / format.block()..).zip(values.chunks(format.block())) {
            let (integers, scale) = destination(block);
            // Naming the format lets each one's loops compile without a branch on it.
            *scale = match format {
                QuantizedType::Q16 => quantize_block(QuantizedType::Q16, values, integers),
                QuantizedType::Q8 => quantize_block(QuantizedType::Q8, values, integers),
            };
        }
    }
}

/// The rows of `x` from `first` on, in the row-major layout of `blocks`.
pub fn quantize_rows(x: &Input, first: usize, blocks: Blocks) -> Result<Buffer> {
    let (source, mut result, Blocks { format, rows, columns }) =
        (Source::flat(x), Buffer::new(blocks.bytes())?, blocks);
    let (bytes, rows_per_task) = (Disjoint::new(&mut result), (8192 / columns.max(1)).max(1));
    Team::new((rows * columns) as u64).run_with_scratch(rows.div_ceil(rows_per_task), CHUNK, &|task, spare| {
        for row in task * rows_per_task..rows.min((task + 1) * rows_per_task) {
            // SAFETY: each task has its own rows.
            let (integers, scales) = unsafe {
                (bytes.part(blocks.integer_bytes(row..row + 1)), bytes.part(blocks.scale_bytes(row..row + 1)))
            };
            let mut destinations =
                cast_slice_mut(integers).chunks_mut(format.block() * format.size() / 16).zip(cast_slice_mut(scales));
            let mut next = |_| destinations.next().expect("there is one for each block");
            quantize_row(format, (&source, (first + row) * columns, columns), spare, &mut next);
        }
    })?;
    Ok(result)
}
