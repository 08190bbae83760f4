//! Reading a buffer back.

use super::buffer::Buffer;
use super::outcome::{Outcome, Step};
use super::pool::Purpose;
use crate::Result;
use std::future::poll_fn;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::task::Poll;

/// A copy of some bytes that is on its way to the CPU.
pub struct Readback {
    staging: Buffer,
    /// The bytes that were asked for, within the whole words that are copied.
    wanted: Range<usize>,
    copied: u64,
    /// Whether the mapping succeeded, once the device has said.
    is_mapped: Arc<OnceLock<bool>>,
}

/// Bytes that have arrived.
pub struct Mapped<'a> {
    view: &'a wgpu::BufferView,
    range: Range<usize>,
}

impl Mapped<'_> {
    /// On the web this first copies them into wasm memory, which the other two spare.
    pub fn bytes(&self) -> &[u8] {
        &self.view[self.range.clone()]
    }

    #[cfg(target_arch = "wasm32")]
    pub fn to_js(&self) -> js_sys::Uint8Array {
        self.view.as_uint8array().subarray(self.range.start as u32, self.range.end as u32)
    }

    pub fn copy_to(&self, target: &mut [u8]) {
        #[cfg(target_arch = "wasm32")]
        self.to_js().copy_to(target);
        #[cfg(not(target_arch = "wasm32"))]
        target.copy_from_slice(self.bytes());
    }
}

impl Readback {
    pub fn new(source: &Buffer, range: Range<usize>) -> Result<Self> {
        let (gpu, link, skipped) = (&source.gpu, source.gpu.link(), range.start % 4);
        let copied = (skipped + range.len()).max(1).next_multiple_of(4);
        let staging = Buffer::for_purpose(gpu, copied, Purpose::Readback)?;
        let (copied, outcome) = (copied as u64, Rc::new(Outcome::default()));
        // The copy is a submission of its own, so that an unrelated failure in the open batch can't void it.
        gpu.scheduler().submit_last(link);
        outcome.build_on(&source.written.borrow());
        outcome.build_on(&staging.written.replace(outcome.clone()));

        let is_mapped = Arc::new(OnceLock::new());
        let (answer, signal, raw) = (is_mapped.clone(), link.signal.clone(), &staging.block.raw);
        gpu.scheduler().outcomes.watch(link, Step::Work, outcome, || {
            let mut encoder = link.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&source.block.raw, (range.start - skipped) as u64, raw, 0, copied);
            link.queue.submit([encoder.finish()]);
            raw.map_async(wgpu::MapMode::Read, ..copied, move |result| {
                answer.get_or_init(|| result.is_ok());
                signal.wake_all();
            });
        })?;
        Ok(Self { staging, wanted: skipped..skipped + range.len(), copied, is_mapped })
    }

    /// Waits for the mapping, and for word on `outcome`.
    async fn arrival(&self, outcome: &Outcome) {
        let (gpu, link) = (&self.staging.gpu, self.staging.gpu.link());
        #[cfg(not(target_arch = "wasm32"))]
        if link.device.poll(wgpu::PollType::wait_indefinitely()).is_err() {
            link.lose();
        }
        poll_fn(|context| {
            gpu.scheduler().settle(link);
            let is_done = self.is_mapped.get().is_some() && outcome.is_settled();
            if is_done || link.check().is_err() {
                return Poll::Ready(());
            }
            link.signal.listen(context.waker());
            Poll::Pending
        })
        .await
    }

    /// Waits for the bytes, and hands them to `consume`.
    pub async fn finish<T>(self, consume: impl FnOnce(Mapped) -> T) -> Result<T> {
        let (gpu, link, raw) = (&self.staging.gpu, self.staging.gpu.link(), &self.staging.block.raw);
        let outcome = self.staging.written.borrow().clone();
        self.arrival(&outcome).await;
        if outcome.check().is_err() {
            // Firefox reports a lost device's errors before its loss. Only on a lost one is an empty buffer invalid.
            let probe = Rc::<Outcome>::default();
            let empty = wgpu::BufferDescriptor {
                label: None,
                size: 0,
                usage: wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            };
            let use_empty = || link.queue.write_buffer(&link.device.create_buffer(&empty), 0, &[]);
            gpu.scheduler().outcomes.watch(link, Step::Work, probe.clone(), use_empty)?;
            self.arrival(&probe).await;
            if probe.check().is_err_and(|error| error.kind() != crate::ErrorKind::OutOfMemory) {
                link.lose();
            }
        }
        self.staging.check()?;
        let mapped =
            link.call(|| (self.is_mapped.get() == Some(&true)).then(|| raw.get_mapped_range(..self.copied).ok()))?;
        // With no error to explain it, only a loss stops a mapping; word of that may come later.
        Ok(consume(Mapped { view: &mapped.flatten().ok_or_else(|| link.lose())?, range: self.wanted.clone() }))
    }
}

impl Drop for Readback {
    fn drop(&mut self) {
        if self.is_mapped.get() != Some(&false) {
            let (link, raw) = (self.staging.gpu.link(), &self.staging.block.raw);
            _ = self.staging.gpu.scheduler().outcomes.watch(link, Step::Work, Rc::default(), || raw.unmap());
        }
    }
}
