//! How the CPU stores quantised weights: in the order in which its kernel reads them.
//!
//! Sixteen rows of the matrix form a panel, and the last panel has the rest. A panel holds its blocks one after
//! another. Each is its rows' scales, and then steps: one step has two neighbouring integers from each row, which is
//! what one multiply of the kernel takes.

use crate::cpu::access::Sink;
use crate::cpu::{cast::Cast, math, pool::Team, strided};
use crate::job::QuantizedInput;
use crate::quantized::Blocks;
use crate::{DType, QuantizedType, Result, Saturate};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

pub const PANEL_ROWS: usize = 16;

/// The kernel reads sixteen rows' worth even from a narrower panel, and ignores the lanes beyond it.
const SLACK_BYTES: usize = PANEL_ROWS * 4;

#[derive(Clone, Copy)]
pub struct PanelLayout(pub Blocks);

/// Where one block of one row lies, in bytes.
struct Place {
    scale: usize,
    first_pair: usize,
    pairs: usize,
    /// The rows in its panel, and so the pairs from one of its own to the next.
    width: usize,
}

/// Copies `count` pairs of integers between places that are the given numbers of pairs apart.
#[inline(never)]
fn copy_pairs(
    format: QuantizedType,
    count: usize,
    (from, from_step): (&[u8], usize),
    (to, to_step): (&mut [u8], usize),
) {
    fn copy<T: Pod>(count: usize, from: &[u8], from_step: usize, to: &mut [u8], to_step: usize) {
        let end = |step: usize| ((count - 1) * step + 1) * size_of::<T>();
        let (from, to): (&[T], &mut [T]) =
            (cast_slice(&from[..end(from_step)]), cast_slice_mut(&mut to[..end(to_step)]));
        // SAFETY: both slices were just cut to hold these elements.
        unsafe { strided::copy(from.as_ptr(), from_step, to.as_mut_ptr(), to_step, count) }
    }
    match format {
        QuantizedType::Q16 => copy::<[i16; 2]>(count, from, from_step, to, to_step),
        QuantizedType::Q8 => copy::<[i8; 2]>(count, from, from_step, to, to_step),
    }
}

impl PanelLayout {
    /// The bytes that one row takes within its panel.
    fn row_bytes(self) -> usize {
        self.0.columns.next_multiple_of(2) * self.0.format.size() + self.0.per_row() * 4
    }

    pub fn bytes(self) -> usize {
        self.0.rows.saturating_mul(self.row_bytes()).saturating_add(SLACK_BYTES)
    }

    pub fn width(self, panel: usize) -> usize {
        PANEL_ROWS.min(self.0.rows - panel * PANEL_ROWS)
    }

    /// Where a block of a panel starts.
    pub fn start(self, panel: usize, block: usize) -> usize {
        let format = self.0.format;
        panel * PANEL_ROWS * self.row_bytes() + block * self.width(panel) * (4 + format.block() * format.size())
    }

    #[inline(always)]
    fn place(self, row: usize, block: usize) -> Place {
        let (Blocks { format, columns, .. }, lane) = (self.0, row % PANEL_ROWS);
        let (start, width) = (self.start(row / PANEL_ROWS, block), self.width(row / PANEL_ROWS));
        let pairs = format.block().min(columns - block * format.block()).div_ceil(2);
        Place { scale: start + lane * 4, first_pair: start + width * 4 + lane * 2 * format.size(), pairs, width }
    }

    /// Stores `count` rows, which `source` holds in the row-major layout, from the row `first` on.
    pub fn store_rows(self, panels: &mut [u8], first: usize, count: usize, source: &[u8]) {
        let (from, format) = (self.0.with_rows(count), self.0.format);
        for row in 0..count {
            let integers = source[from.integer_bytes(row..row + 1)].chunks(format.block() * format.size());
            for (block, (integers, scale)) in
                integers.zip(source[from.scale_bytes(row..row + 1)].as_chunks::<4>().0).enumerate()
            {
                let place = self.place(first + row, block);
                panels[place.scale..][..4].copy_from_slice(scale);
                copy_pairs(format, place.pairs, (integers, 1), (&mut panels[place.first_pair..], place.width));
            }
        }
    }

    /// Copies one block of a row to `integers`, and returns its scale.
    #[inline(never)]
    pub fn load_block(self, panels: &[u8], row: usize, block: usize, integers: &mut [u8]) -> f32 {
        let place = self.place(row, block);
        copy_pairs(self.0.format, place.pairs, (&panels[place.first_pair..], place.width), (integers, 1));
        bytemuck::pod_read_unaligned(&panels[place.scale..][..4])
    }

    /// Writes all rows to `target` in the row-major layout.
    pub fn load_rows(self, panels: &[u8], target: &mut [u8]) {
        let (to, format) = (self.0, self.0.format);
        target.fill(0);
        for (row, block) in (0..to.rows).flat_map(|row| (0..to.per_row()).map(move |block| (row, block))) {
            let integers = &mut target[to.integer_bytes(row..row + 1).start + block * format.block() * format.size()..];
            let scale = self.load_block(panels, row, block, integers);
            target[to.scale_bytes(row..row + 1)][block * 4..][..4].copy_from_slice(&scale.to_le_bytes());
        }
    }

    /// One block of a row as whole numbers, and its scale.
    pub fn block_as_floats(self, panels: &[u8], row: usize, block: usize, values: &mut [f32; MAX_BLOCK]) -> f32 {
        let (mut integers, format) = ([0i16; MAX_BLOCK], self.0.format);
        let scale = self.load_block(panels, row, block, cast_slice_mut(&mut integers));
        let from = match format {
            QuantizedType::Q16 => DType::Int16,
            QuantizedType::Q8 => DType::Int8,
        };
        let cast = Cast { from, to: DType::FLOAT32, saturate: Saturate::No };
        cast.apply(
            &cast_slice(&integers)[..format.block() * format.size()],
            cast_slice_mut(&mut values[..format.block()]),
        );
        scale
    }
}

pub const MAX_BLOCK: usize = QuantizedType::Q16.block();

pub fn take(table: &QuantizedInput, rows: &[u32], sink: &Sink) -> Result<()> {
    let (layout, panels, Blocks { format, columns, .. }) =
        (PanelLayout(table.blocks), table.data.bytes(), table.blocks);
    Team::new((rows.len() * columns) as u64 * 2).run(rows.len(), &|index, _| {
        let values = &mut [0.0; MAX_BLOCK];
        for (block, first) in (0..columns).step_by(format.block()).enumerate() {
            let scale = layout.block_as_floats(panels, rows[index] as usize, block, values);
            math::dequantize(&mut values[..format.block()], scale);
            // SAFETY: each task has its own row.
            unsafe { sink.store(index * columns + first, &values[..format.block().min(columns - first)]) };
        }
    });
    Ok(())
}
