//! A tensor's storage on the GPU.

use super::Gpu;
use super::outcome::Outcome;
use super::pool::{Block, Purpose};
use crate::Result;
use std::cell::RefCell;
use std::rc::Rc;

pub struct Buffer {
    pub(super) gpu: Gpu,
    pub(super) block: Rc<Block>,
    /// The outcome on which its contents rest.
    pub(super) written: RefCell<Rc<Outcome>>,
}

impl Gpu {
    /// A buffer that holds anything. Only one made for an upload may be written from the CPU, and only before its first use.
    pub(crate) fn allocate(&self, bytes: usize, is_upload: bool) -> Result<Buffer> {
        self.buffer(bytes, if is_upload { Purpose::Upload } else { Purpose::Result })
    }

    #[inline(never)]
    pub(super) fn buffer(&self, bytes: usize, purpose: Purpose) -> Result<Buffer> {
        self.check()?;
        let limit = self.max_buffer_bytes();
        crate::error::ensure!(
            bytes <= limit,
            OutOfMemory,
            "the work needs a buffer of {bytes} bytes, above the limit of {limit}; split it"
        );
        let block = self.0.state.borrow_mut().take_block(&self.0, bytes, purpose, limit);
        Ok(Buffer { gpu: self.clone(), written: RefCell::new(block.allocation.clone()), block })
    }
}

impl Buffer {
    /// Fails if the contents are known to be spoiled.
    #[inline(never)]
    pub fn check(&self) -> Result<()> {
        self.gpu.check()?;
        self.written.borrow().check()
    }

    /// `at` is a multiple of 4. A ragged end spills into the buffer's padding.
    pub fn write(&self, at: usize, bytes: &[u8]) -> Result<()> {
        self.check()?;
        let (body, tail) = bytes.split_at(bytes.len() / 4 * 4);
        let mut last = [0; 4];
        last[..tail.len()].copy_from_slice(tail);
        for (at, part) in [(at, body), (at + body.len(), &last[..tail.len().next_multiple_of(4)])] {
            if !part.is_empty() {
                self.gpu.0.queue.write_buffer(&self.block.raw, at as u64, part);
            }
        }
        Ok(())
    }

    /// The buffer, with all work on it submitted.
    pub fn share(&self) -> Result<&wgpu::Buffer> {
        self.gpu.submit();
        self.check().map(|()| &self.block.raw)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.gpu.0.state.borrow_mut().give_back(&self.gpu.0, self.block.clone());
    }
}
