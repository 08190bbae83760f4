//! A product's activations, rounded to 16-bit blocks and laid out for the kernels.

use super::quantize::{CHUNK, quantize_row};
use crate::cpu::access::Source;
use crate::cpu::disjoint::Disjoint;
use crate::cpu::{memory::Buffer, pool::Team, simd::*};
use crate::job::Input;
use crate::{QuantizedType, Result};
use bytemuck::{cast_slice, cast_slice_mut};

/// The rows of activations in a tile.
pub const TILE_ROWS: usize = 4;

/// Activations are always 16-bit.
pub const INPUT_FORMAT: QuantizedType = QuantizedType::Q16;

/// The blocks of `q8` weights that meet one block of activations.
pub const Q8_BLOCKS: usize = INPUT_FORMAT.block() / QuantizedType::Q8.block();

/// One block of a tile's activations.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct InputBlock {
    pub integers: [[I; INPUT_FORMAT.block() / 8]; TILE_ROWS],
    pub scales: [f32; TILE_ROWS],
    /// Once a row is split: for each block of weights, what cancels their offset's share of the sum.
    pub corrections: [[i32; Q8_BLOCKS]; TILE_ROWS],
}

impl InputBlock {
    /// Turns each four of the first `terms` integers into four low and four high bytes from -127 to 127, with
    /// `integer = 255 × high + low`. `ByteDot` forbids -128, so the base cannot be 256.
    fn split(&mut self, row: usize, terms: usize, ByteDot { offset }: ByteDot) {
        let vectors = self.integers[row][..terms.div_ceil(8)].chunks_mut(QuantizedType::Q8.block() / 8);
        for (vectors, correction) in vectors.zip(&mut self.corrections[row]) {
            let mut sums = ints(0);
            for integers in vectors {
                sums = sums + dot_16(*integers, ints(0x0001_0001));
                // 1. Raising both digits by 127 makes the integer unsigned.
                let unsigned = add_16(*integers, ints(0x0001_0001 * (255 * 127 + 127)));
                // 2. This divides by 255, which gives the high digit.
                let high = shift_right_16(add_16(add_16(unsigned, shift_right_16(unsigned, 8)), ints(0x0001_0001)), 8);
                // 3. Adding that once more makes it 256 × high + low: a digit in each byte. Both are lowered again.
                *integers = group_bytes(sub_8(add_16(unsigned, high), ints(0x0101_0101 * 127)));
            }
            *correction = -i32::from(offset) * sums.lanes().iter().sum::<i32>();
        }
    }

    /// One activation, before its scale.
    pub fn integer(&self, row: usize, index: usize, is_split: bool) -> i32 {
        let bytes: &[i8] = cast_slice(&self.integers[row]);
        let first = index / 4 * 8 + index % 4;
        if is_split {
            i32::from(bytes[first]) + 255 * i32::from(bytes[first + 4])
        } else {
            cast_slice::<_, i16>(bytes)[index].into()
        }
    }
}

/// `m` rows as `[tile][block]`, split into bytes if the kernel multiplies those.
pub fn quantize_inputs(a: &Input, m: usize, k: usize, byte_dot: Option<ByteDot>) -> Result<Buffer> {
    let (source, per_tile, tiles) = (Source::flat(a), k.div_ceil(INPUT_FORMAT.block()), m.div_ceil(TILE_ROWS));
    let mut buffer = Buffer::new(tiles.saturating_mul(per_tile).saturating_mul(size_of::<InputBlock>()))?;
    let (all, tiles_per_task) =
        (Disjoint::<InputBlock>::new(cast_slice_mut(&mut buffer)), (32 / per_tile.max(1)).max(1));
    Team::new(m as u64 * k as u64).run_with_scratch(tiles.div_ceil(tiles_per_task), CHUNK, &|task, spare| {
        for row in task * tiles_per_task * TILE_ROWS..m.min((task + 1) * tiles_per_task * TILE_ROWS) {
            let (tile, lane) = (row / TILE_ROWS, row % TILE_ROWS);
            // SAFETY: each task has its own tiles.
            let blocks = unsafe { all.part(tile * per_tile..(tile + 1) * per_tile) };
            let mut unwritten = blocks.iter_mut();
            quantize_row(INPUT_FORMAT, (&source, row * k, k), spare, &mut |_| {
                let block = unwritten.next().expect("there is one for each block");
                (&mut block.integers[lane], &mut block.scales[lane])
            });
            if let Some(byte_dot) = byte_dot.filter(|_| RELAXED) {
                for (first, block) in (0..k).step_by(INPUT_FORMAT.block()).zip(blocks) {
                    block.split(lane, INPUT_FORMAT.block().min(k - first), byte_dot);
                }
            }
        }
    })?;
    Ok(buffer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use bytemuck::Zeroable;

    #[test]
    fn every_activation_splits_into_bytes_that_stand_for_it() {
        let all: Vec<i16> = (-INPUT_FORMAT.max() as i16..=INPUT_FORMAT.max() as i16).collect();
        for integers in all.chunks(QuantizedType::Q8.block()) {
            let mut block = InputBlock::zeroed();
            cast_slice_mut(&mut block.integers[1])[..integers.len()].copy_from_slice(integers);
            block.split(1, integers.len(), ByteDot { offset: 128 });
            assert!(!cast_slice(&block.integers[1]).contains(&i8::MIN));
            assert!(
                integers.iter().enumerate().all(|(index, &integer)| block.integer(1, index, true) == integer.into())
            );
            assert_eq!(block.corrections[1][0], integers.iter().map(|&integer| -128 * i32::from(integer)).sum());
        }
    }
}
