//! Reading a buffer back.

use super::Buffer;
use super::outcome::{Outcome, Step, Watch};
use super::pool::Purpose;
use crate::Result;
use std::future::poll_fn;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::task::Poll;

const WAITING: u8 = 0;
const MAPPED: u8 = 1;
const FAILED: u8 = 2;

/// A copy of some bytes that is on its way to the CPU.
pub struct Readback {
    staging: Buffer,
    /// The bytes that were asked for, within the whole words that are copied.
    wanted: Range<usize>,
    copied: u64,
    mapping: Arc<AtomicU8>,
}

impl Buffer {
    pub fn read(&self, range: Range<usize>) -> Result<Readback> {
        let (gpu, skipped) = (&*self.gpu.0, range.start % 4);
        let copied = (skipped + range.len()).max(1).next_multiple_of(4);
        let staging = self.gpu.buffer(copied, Purpose::Readback)?;
        let (copied, outcome) = (copied as u64, Rc::new(Outcome::default()));
        // The copy is a submission of its own, so that an unrelated failure in the open batch can't void it.
        self.gpu.submit();
        outcome.build_on(&self.written.borrow());
        outcome.build_on(&staging.written.replace(outcome.clone()));

        let watch = Watch::begin(&gpu.device);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.block.raw, (range.start - skipped) as u64, &staging.block.raw, 0, copied);
        gpu.queue.submit([encoder.finish()]);
        let mapping = Arc::new(AtomicU8::new(WAITING));
        let (state, signal) = (mapping.clone(), gpu.signal.clone());
        staging.block.raw.map_async(wgpu::MapMode::Read, ..copied, move |result| {
            state.store(if result.is_ok() { MAPPED } else { FAILED }, Relaxed);
            signal.wake_all();
        });
        gpu.state.borrow_mut().outcomes.record(watch, Step::Work, outcome);
        Ok(Readback { staging, wanted: skipped..skipped + range.len(), copied, mapping })
    }
}

impl Readback {
    async fn arrival(&self) {
        let gpu = &*self.staging.gpu.0;
        #[cfg(not(target_arch = "wasm32"))]
        if gpu.device.poll(wgpu::PollType::wait_indefinitely()).is_err() {
            gpu.signal.report_loss();
        }
        poll_fn(|context| {
            gpu.state.borrow_mut().settle(gpu);
            let is_done = self.mapping.load(Relaxed) != WAITING && self.staging.written.borrow().is_settled();
            if is_done || gpu.signal.check().is_err() {
                return Poll::Ready(());
            }
            gpu.signal.listen(context.waker());
            Poll::Pending
        })
        .await
    }

    /// Waits for the bytes, and hands `consume` the mapping and their place in it.
    pub async fn finish<T>(self, consume: impl FnOnce(&wgpu::BufferView, Range<usize>) -> T) -> Result<T> {
        self.arrival().await;
        self.staging.check()?;
        let is_mapped = self.mapping.load(Relaxed) == MAPPED;
        match is_mapped.then(|| self.staging.block.raw.get_mapped_range(..self.copied).ok()).flatten() {
            Some(mapped) => Ok(consume(&mapped, self.wanted.clone())),
            // With no error to explain it, only a loss stops a mapping; word of that may come later.
            None => {
                self.staging.gpu.0.signal.report_loss();
                Err(self.staging.gpu.check().unwrap_err())
            }
        }
    }
}

impl Drop for Readback {
    fn drop(&mut self) {
        if self.mapping.load(Relaxed) != FAILED {
            self.staging.block.raw.unmap();
        }
    }
}
