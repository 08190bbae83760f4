//! A tensor's storage on the GPU.

use super::device::Gpu;
use super::outcome::{Outcome, Step};
use super::pool::{Block, Purpose};
use crate::Result;
use crate::error::ensure;
use std::cell::RefCell;
use std::rc::Rc;

pub struct Buffer {
    pub(super) gpu: Gpu,
    pub(super) block: Rc<Block>,
    /// The outcome on which its contents rest.
    pub(super) written: RefCell<Rc<Outcome>>,
}

impl Buffer {
    /// A buffer that holds anything. Only one made for an upload may be written from the CPU, and only before its first use.
    pub fn new(gpu: &Gpu, bytes: usize, is_upload: bool) -> Result<Self> {
        Self::for_purpose(gpu, bytes, if is_upload { Purpose::Upload } else { Purpose::Result })
    }

    #[inline(never)]
    pub(super) fn for_purpose(gpu: &Gpu, bytes: usize, purpose: Purpose) -> Result<Self> {
        gpu.check()?;
        let limit = gpu.max_buffer_bytes();
        ensure!(
            bytes <= limit,
            OutOfMemory,
            "the work needs a buffer of {bytes} bytes, above the limit of {limit}; split it"
        );
        let block = gpu.scheduler().take_block(gpu.link(), bytes, purpose)?;
        Ok(Self { gpu: gpu.clone(), written: RefCell::new(block.allocation.clone()), block })
    }

    /// Fails if the contents are known to be spoiled.
    #[inline(never)]
    pub fn check(&self) -> Result<()> {
        self.gpu.check()?;
        self.written.borrow().check()
    }

    /// `at` is a multiple of 4. A ragged end spills into the buffer's padding.
    pub fn write(&self, at: usize, bytes: &[u8]) -> Result<()> {
        self.check()?;
        let (link, mut scheduler, outcome) = (self.gpu.link(), self.gpu.scheduler(), Rc::<Outcome>::default());
        outcome.build_on(&self.written.replace(outcome.clone()));
        let (body, tail) = bytes.split_at(bytes.len() / 4 * 4);
        let mut last = [0; 4];
        last[..tail.len()].copy_from_slice(tail);
        scheduler.outcomes.watch(link, Step::Allocation, outcome, || {
            for (at, part) in [(at, body), (at + body.len(), &last[..tail.len().next_multiple_of(4)])] {
                if !part.is_empty() {
                    link.queue.write_buffer(&self.block.raw, at as u64, part);
                }
            }
        })?;
        scheduler.count_upload(link, bytes.len());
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
        self.gpu.scheduler().give_back(self.gpu.link(), self.block.clone());
    }
}
