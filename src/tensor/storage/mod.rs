//! The bytes behind tensors. With `device.rs`, this is the only place that tells the two devices apart.

mod blocks;

use super::device::Device;
use crate::cpu::memory::Buffer;
use crate::job::{Data, Job, Output};
use crate::layout::Layout;
use crate::{FloatType, Result, cpu};
use std::cell::{Cell, RefCell};
use std::ops::Range;
#[cfg(feature = "gpu")]
use {crate::error::error, crate::gpu};

enum Memory {
    Cpu(RefCell<Buffer>),
    #[cfg(feature = "gpu")]
    Gpu(gpu::Buffer),
}

pub(crate) struct Storage {
    memory: Memory,
    pub bytes: usize,
    /// Set on the copy that `reshape` makes, where a write would never reach the original.
    pub is_stand_in: Cell<bool>,
    /// For float16 on the CPU: whether all of it is finite, once that has been looked up.
    is_finite: Cell<Option<bool>>,
}

/// Bytes that were read, for as long as the reader's callback runs.
pub(crate) enum Snapshot<'a> {
    Bytes(&'a [u8]),
    #[cfg(feature = "gpu")]
    Mapped(gpu::Mapped<'a>),
}

impl Snapshot<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            #[cfg(feature = "gpu")]
            Self::Mapped(mapped) => mapped.bytes(),
        }
    }

    /// Makes them the whole contents of a storage that was made for an upload.
    pub fn write_to(&self, storage: &Storage) -> Result<()> {
        match self {
            Self::Bytes(bytes) => storage.write(0, bytes),
            #[cfg(feature = "gpu")]
            Self::Mapped(mapped) => storage.write_with(0..storage.bytes, &|target| {
                mapped.copy_to(target);
                Ok(())
            }),
        }
    }

    /// A view for JavaScript, which must copy what it wants before anything else runs.
    #[cfg(all(target_arch = "wasm32", feature = "bindings"))]
    pub fn to_js(&self) -> js_sys::Uint8Array {
        match self {
            Self::Bytes(bytes) => (*bytes).into(),
            Self::Mapped(mapped) => mapped.to_js(),
        }
    }
}

impl Storage {
    /// It holds anything at first. Only one made for an upload can be written to other than by a job.
    #[cfg_attr(not(feature = "gpu"), allow(unused_variables))]
    pub fn new(device: &Device, bytes: usize, is_upload: bool) -> Result<Self> {
        let with = |memory| Self { memory, bytes, is_stand_in: Cell::new(false), is_finite: Cell::new(None) };
        #[cfg(feature = "gpu")]
        if let Some(gpu) = device.gpu() {
            return gpu::Buffer::new(gpu, bytes, is_upload).map(Memory::Gpu).map(with);
        }
        Ok(with(Memory::Cpu(RefCell::new(Buffer::new(bytes)?))))
    }

    fn on_cpu(&self) -> Option<&RefCell<Buffer>> {
        match &self.memory {
            Memory::Cpu(buffer) => Some(buffer),
            #[cfg(feature = "gpu")]
            Memory::Gpu(_) => None,
        }
    }

    /// Fails if a GPU failure is known to have spoiled it.
    pub fn check_intact(&self) -> Result<()> {
        match &self.memory {
            Memory::Cpu(_) => Ok(()),
            #[cfg(feature = "gpu")]
            Memory::Gpu(buffer) => buffer.check(),
        }
    }

    /// Its contents, for a job to read.
    ///
    /// # Safety
    /// Nothing may write to the storage while the result is in use.
    pub unsafe fn data(&self) -> Data<'_> {
        match &self.memory {
            // SAFETY: the caller's promise.
            Memory::Cpu(buffer) => Data::Bytes(unsafe { buffer.try_borrow_unguarded() }.expect("no job is writing it")),
            #[cfg(feature = "gpu")]
            Memory::Gpu(buffer) => Data::Buffer(buffer),
        }
    }

    /// Runs a job whose result goes to these elements.
    #[inline(never)]
    pub fn compute(&self, job: &Job, dtype: FloatType, layout: &Layout) -> Result<()> {
        match &self.memory {
            _ if layout.size() == 0 => Ok(()),
            Memory::Cpu(buffer) => {
                let (was_finite, buffer) = (self.is_finite.take(), &mut buffer.borrow_mut()[..]);
                cpu::run(job, Output { buffer, dtype, layout })?;
                // A key-value cache gains a few rows between its uses, and only those need a look.
                if let Some(was_finite) = was_finite.filter(|_| layout.size() < self.bytes / 32) {
                    self.is_finite.set(Some(was_finite && cpu::cast::are_finite_within(buffer, dtype, layout)));
                }
                Ok(())
            }
            #[cfg(feature = "gpu")]
            Memory::Gpu(buffer) => gpu::run(job, &Output { buffer, dtype, layout }),
        }
    }

    /// Whether it is known to hold only finite values of this type. Only the CPU's float16 kernels gain from that.
    pub fn is_finite_float16(&self, dtype: FloatType) -> bool {
        let Some(buffer) = self.on_cpu().filter(|_| dtype == FloatType::Float16) else { return false };
        let is_finite = self.is_finite.get().unwrap_or_else(|| cpu::cast::are_finite(&buffer.borrow(), dtype));
        self.is_finite.set(Some(is_finite));
        is_finite
    }

    /// `at` is a multiple of 4.
    pub fn write(&self, at: usize, bytes: &[u8]) -> Result<()> {
        match &self.memory {
            Memory::Cpu(buffer) => cpu::memory::copy(bytes, &mut buffer.borrow_mut()[at..at + bytes.len()]),
            #[cfg(feature = "gpu")]
            Memory::Gpu(buffer) => buffer.write(at, bytes)?,
        }
        Ok(())
    }

    /// As `write`, with the bytes that `fill` makes.
    #[inline(never)]
    pub fn write_with(&self, range: Range<usize>, fill: &dyn Fn(&mut [u8]) -> Result<()>) -> Result<()> {
        if let Some(buffer) = self.on_cpu() {
            return fill(&mut buffer.borrow_mut()[range]);
        }
        let mut bytes = Buffer::new(range.len())?;
        fill(&mut bytes)?;
        self.write(range.start, &bytes)
    }

    /// Hands `consume` some bytes as they are now: at once on the CPU, and else when they have arrived.
    pub fn read<T, F: FnOnce(Snapshot) -> Result<T>>(
        &self,
        range: Range<usize>,
        consume: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        enum Progress<T, F> {
            Done(Result<T>, std::marker::PhantomData<F>),
            #[cfg(feature = "gpu")]
            Waiting(Result<gpu::Readback>, F),
        }
        let progress = match &self.memory {
            Memory::Cpu(buffer) => {
                Progress::<T, F>::Done(consume(Snapshot::Bytes(&buffer.borrow()[range])), Default::default())
            }
            #[cfg(feature = "gpu")]
            Memory::Gpu(buffer) => {
                Progress::Waiting(buffer.check().and_then(|()| gpu::Readback::new(buffer, range)), consume)
            }
        };
        async {
            match progress {
                Progress::Done(result, _) => result,
                #[cfg(feature = "gpu")]
                Progress::Waiting(readback, consume) => {
                    readback?.finish(|mapped| consume(Snapshot::Mapped(mapped))).await?
                }
            }
        }
    }

    /// Where its bytes start in the CPU's memory, for JavaScript to copy them in and out.
    pub fn address(&self) -> Option<usize> {
        self.on_cpu().map(|buffer| buffer.borrow_mut().as_mut_ptr().expose_provenance())
    }

    /// Its GPU buffer, with all work on it submitted.
    #[cfg(feature = "gpu")]
    pub fn share(&self) -> Result<&wgpu::Buffer> {
        match &self.memory {
            Memory::Cpu(_) => Err(error!(InvalidArgument, "the tensor is not on webgpu; move it there with to()")),
            Memory::Gpu(buffer) => buffer.share(),
        }
    }
}
