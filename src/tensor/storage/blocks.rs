//! Storage that holds quantised weights, in each device's own layout.

use super::{Memory, Storage};
use crate::cpu::quantized::{PanelLayout, quantize_rows};
use crate::job::Input;
use crate::quantized::Blocks;
use crate::{Device, Result};
use std::rc::Rc;

impl Storage {
    pub fn for_blocks(device: &Device, blocks: Blocks, is_upload: bool) -> Result<Self> {
        Self::new(device, if device.is_cpu() { PanelLayout::new(blocks).bytes() } else { blocks.bytes() }, is_upload)
    }

    /// Stores `count` rows from `first` on, which `source` holds in the row-major layout.
    #[inline(never)]
    pub fn write_blocks(&self, blocks: Blocks, first: usize, count: usize, source: &[u8]) -> Result<()> {
        if let Some(buffer) = self.on_cpu() {
            PanelLayout::new(blocks).store_rows(&mut buffer.borrow_mut(), first, count, source);
            return Ok(());
        }
        let (integers, scales) = source.split_at(count * blocks.row_stride());
        self.write(blocks.integer_bytes(first..first).start, integers)?;
        self.write(blocks.scale_bytes(first..first).start, scales)
    }

    /// Fills it from a matrix on the same device. The CPU takes about `part` elements at a time.
    pub fn quantize(&self, x: &Input, blocks: Blocks, part: usize) -> Result<()> {
        match &self.memory {
            _ if x.layout.size() == 0 => Ok(()),
            Memory::Cpu(_) => {
                let step = (part / blocks.columns).max(1);
                (0..blocks.rows).step_by(step).try_for_each(|first| {
                    let count = step.min(blocks.rows - first);
                    self.write_blocks(blocks, first, count, &quantize_rows(x, first, blocks.with_rows(count))?)
                })
            }
            #[cfg(feature = "gpu")]
            Memory::Gpu(buffer) => crate::gpu::quantize(x, blocks, buffer),
        }
    }

    /// Itself if it has the row-major layout, and else a copy that does.
    pub fn in_row_major(self: Rc<Self>, blocks: Blocks) -> Result<Rc<Self>> {
        let Some(panels) = self.on_cpu() else { return Ok(self) };
        let copy = Self::new(&Device::cpu(), blocks.bytes(), true)?;
        copy.write_with(0..blocks.bytes(), &|target| {
            PanelLayout::new(blocks).load_rows(&panels.borrow(), target);
            Ok(())
        })?;
        Ok(Rc::new(copy))
    }
}
