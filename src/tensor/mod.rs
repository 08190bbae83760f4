//! Tensors. Each call is checked here, once, and handed to a device as a plain [`Job`](crate::job::Job).

mod arithmetic;
mod attention;
mod call;
mod device;
mod layers;
mod matmul;
mod moves;
mod rope;
#[cfg(feature = "gpu")]
mod startup;
mod storage;
mod transfer;
mod views;
mod weights;

pub use arithmetic::Operand;
pub use attention::AttentionOptions;
pub use call::Target;
pub use device::Device;
pub use matmul::{MatmulOptions, RmsNorm};
pub use rope::{Frequencies, Rope};
pub use weights::Weights;

use crate::error::ensure;
use crate::layout::{self, Layout, List, MAX_RANK};
use crate::{FloatType, Result};
use std::fmt;
use std::rc::Rc;
use storage::Storage;

/// A row-major array of floats on a device. A clone or a view shares its storage.
#[derive(Clone)]
pub struct Tensor {
    storage: Rc<Storage>,
    layout: Layout,
    dtype: FloatType,
    device: Device,
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Tensor({} {} on {:?})", self.dtype, self.layout.shape, self.device)
    }
}

impl Tensor {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    /// What it stores.
    pub fn dtype(&self) -> FloatType {
        self.dtype
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The size of its storage if no other tensor shares that, and otherwise 0.
    pub(crate) fn unshared_bytes(&self) -> usize {
        if Rc::strong_count(&self.storage) == 1 { self.storage.bytes } else { 0 }
    }

    fn is_finite_float16(&self) -> bool {
        self.storage.is_finite_float16(self.dtype)
    }

    fn rank(&self) -> usize {
        self.layout.rank()
    }

    #[inline(never)]
    fn view(&self, layout: Layout) -> Self {
        Self { storage: self.storage.clone(), layout, dtype: self.dtype, device: self.device.clone() }
    }

    fn over(storage: Rc<Storage>, shape: &[usize], dtype: FloatType, device: &Device) -> Self {
        Self { storage, layout: Layout::contiguous(shape), dtype, device: device.clone() }
    }

    /// Fails if a GPU failure is known to have spoiled this tensor.
    pub(crate) fn check_intact(&self) -> Result<()> {
        self.storage.check_intact()
    }

    /// A tensor whose every element the caller goes on to write.
    #[inline(never)]
    fn unwritten(shape: &[usize], dtype: FloatType, device: &Device, is_upload: bool) -> Result<Self> {
        check_rank(shape.len())?;
        let (bytes, limit) = (layout::size(shape).saturating_mul(dtype.size()), device.max_tensor_bytes());
        ensure!(
            bytes <= limit,
            OutOfMemory,
            "a {dtype} tensor of shape {} is above this device's limit of {limit} bytes; split it into smaller tensors",
            List(shape)
        );
        Ok(Self::over(Rc::new(Storage::new(device, bytes, is_upload)?), shape, dtype, device))
    }

    /// The position of an axis that may count from the end.
    #[inline(never)]
    fn axis(&self, axis: i64) -> Result<usize> {
        let rank = self.rank() as i64;
        ensure!(
            (-rank..rank).contains(&axis),
            InvalidArgument,
            "axis {axis} is out of range; use one of the {rank} axes of shape {}",
            self.layout.shape
        );
        Ok((if axis < 0 { axis + rank } else { axis }) as usize)
    }

    #[inline(never)]
    fn require_rank(&self, name: &str, least: usize) -> Result<()> {
        let shape = self.layout.shape;
        ensure!(self.rank() >= least, ShapeMismatch, "{name} has shape {shape}; give it at least {least} axes");
        Ok(())
    }

    #[inline(never)]
    fn require_shape(&self, name: &str, expected: &[usize]) -> Result<()> {
        let shape = self.layout.shape;
        ensure!(*shape == *expected, ShapeMismatch, "{name} has shape {shape}; it must have shape {}", List(expected));
        Ok(())
    }
}

#[inline(never)]
fn check_rank(rank: usize) -> Result<()> {
    ensure!(rank <= MAX_RANK, InvalidArgument, "a tensor cannot have {rank} axes; merge them into at most {MAX_RANK}");
    Ok(())
}
