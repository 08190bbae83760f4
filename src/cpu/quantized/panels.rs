//! How the CPU stores quantised weights: in the order in which its kernel reads them.
//!
//! Sixteen rows of the matrix form a panel, and the last panel has the rest. A panel holds its blocks one after
//! another. Each is its rows' scales, and then steps: one step has a group of neighbouring integers from each row,
//! which is what one multiply of the kernel takes. That is two, or four for the kernel that multiplies bytes.

use crate::cpu::access::Sink;
use crate::cpu::simd::{ByteDot, RELAXED};
use crate::cpu::{cast::Cast, math, pool::Team};
use crate::job::QuantizedInput;
use crate::quantized::Blocks;
use crate::{DType, QuantizedType, Result, Saturate};
use bytemuck::{cast_slice, cast_slice_mut};

pub const PANEL_ROWS: usize = 16;

/// The kernel reads sixteen rows' worth even from a narrower panel, and ignores the lanes beyond it.
const SLACK_BYTES: usize = PANEL_ROWS * 4;

#[derive(Clone, Copy)]
pub struct PanelLayout {
    pub blocks: Blocks,
    /// Present if these weights are for the kernel that multiplies bytes.
    byte_dot: Option<ByteDot>,
    /// The bytes that one row takes within its panel.
    row_bytes: usize,
}

/// Where one block of one row lies, in bytes.
struct Place {
    scale: usize,
    first_group: usize,
    groups: usize,
    /// The rows in its panel, and so the groups from one of its own to the next.
    width: usize,
}

impl PanelLayout {
    pub fn new(blocks: Blocks) -> Self {
        let byte_dot = match blocks.format {
            QuantizedType::Q16 => None,
            QuantizedType::Q8 => ByteDot::probe(),
        };
        let layout = Self { blocks, byte_dot, row_bytes: 0 };
        let integers = blocks.columns.next_multiple_of(layout.group());
        Self { row_bytes: integers * blocks.format.size() + blocks.per_row() * 4, ..layout }
    }

    /// In a build without relaxed SIMD, the compiler sees that there is none.
    #[inline(always)]
    pub fn byte_dot(self) -> Option<ByteDot> {
        if RELAXED { self.byte_dot } else { None }
    }

    /// The integers in a group.
    #[inline(always)]
    fn group(self) -> usize {
        if self.byte_dot().is_some() { 4 } else { 2 }
    }

    /// Copies groups between places that are the given numbers of groups apart, and adds or removes their offset.
    #[inline(never)]
    fn copy_groups(self, count: usize, (from, from_step): (&[u8], usize), (to, to_step): (&mut [u8], usize)) {
        // The offset is 0 or 128, and adding either to a byte is the same as flipping its bit.
        let flip = u32::from_le_bytes([self.byte_dot().map_or(0, |dot| dot.offset); 4]);
        match self.group() * self.blocks.format.size() {
            2 => (0..count).for_each(|i| to.as_chunks_mut::<2>().0[i * to_step] = from.as_chunks().0[i * from_step]),
            _ => (0..count).for_each(|i| {
                let group = u32::from_le_bytes(from.as_chunks().0[i * from_step]);
                to.as_chunks_mut().0[i * to_step] = (group ^ flip).to_le_bytes();
            }),
        }
    }

    pub fn bytes(self) -> usize {
        self.blocks.rows.saturating_mul(self.row_bytes).saturating_add(SLACK_BYTES)
    }

    pub fn width(self, panel: usize) -> usize {
        PANEL_ROWS.min(self.blocks.rows - panel * PANEL_ROWS)
    }

    /// Where a block of a panel starts.
    pub fn start(self, panel: usize, block: usize) -> usize {
        let format = self.blocks.format;
        panel * PANEL_ROWS * self.row_bytes + block * self.width(panel) * (4 + format.block() * format.size())
    }

    #[inline(always)]
    fn place(self, row: usize, block: usize) -> Place {
        let (Blocks { format, columns, .. }, lane) = (self.blocks, row % PANEL_ROWS);
        let (start, width) = (self.start(row / PANEL_ROWS, block), self.width(row / PANEL_ROWS));
        let (terms, group) = (format.block().min(columns - block * format.block()), self.group());
        let first_group = start + width * 4 + lane * group * format.size();
        Place { scale: start + lane * 4, first_group, groups: terms.div_ceil(group), width }
    }

    /// Stores `count` rows, which `source` holds in the row-major layout, from the row `first` on.
    pub fn store_rows(self, panels: &mut [u8], first: usize, count: usize, source: &[u8]) {
        let (from, format) = (self.blocks.with_rows(count), self.blocks.format);
        for row in 0..count {
            let integers = source[from.integer_bytes(row..row + 1)].chunks(format.block() * format.size());
            for (block, (integers, scale)) in
                integers.zip(source[from.scale_bytes(row..row + 1)].as_chunks::<4>().0).enumerate()
            {
                let place = self.place(first + row, block);
                panels[place.scale..][..4].copy_from_slice(scale);
                self.copy_groups(place.groups, (integers, 1), (&mut panels[place.first_group..], place.width));
            }
        }
    }

    /// Copies one block of a row to `integers`, and returns its scale.
    #[inline(never)]
    pub fn load_block(self, panels: &[u8], row: usize, block: usize, integers: &mut [u8]) -> f32 {
        let place = self.place(row, block);
        self.copy_groups(place.groups, (&panels[place.first_group..], place.width), (integers, 1));
        bytemuck::pod_read_unaligned(&panels[place.scale..][..4])
    }

    /// Writes all rows to `target` in the row-major layout.
    pub fn load_rows(self, panels: &[u8], target: &mut [u8]) {
        let (to, format) = (self.blocks, self.blocks.format);
        target.fill(0);
        for (row, block) in (0..to.rows).flat_map(|row| (0..to.per_row()).map(move |block| (row, block))) {
            let integers = &mut target[to.integer_bytes(row..row + 1).start + block * format.block() * format.size()..];
            let scale = self.load_block(panels, row, block, integers);
            target[to.scale_bytes(row..row + 1)][block * 4..][..4].copy_from_slice(&scale.to_le_bytes());
        }
    }

    /// One block of a row as whole numbers, and its scale.
    pub fn block_as_floats(self, panels: &[u8], row: usize, block: usize, values: &mut [f32; MAX_BLOCK]) -> f32 {
        let (mut integers, format) = ([0i16; MAX_BLOCK], self.blocks.format);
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
        (PanelLayout::new(table.blocks), table.data.bytes(), table.blocks);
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
