//! Where tensors live.

#[cfg(feature = "gpu")]
use crate::Gpu;
use crate::cpu;
use std::any::Any;
use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

/// Where tensors live and their arithmetic runs.
#[derive(Clone)]
pub struct Device(Rc<State>);

#[derive(Default)]
struct State {
    #[cfg(feature = "gpu")]
    gpu: Option<Gpu>,
    cache: OnceCell<Box<dyn Any>>,
}

impl Device {
    /// The SIMD kernels.
    pub fn cpu() -> Self {
        Self(Rc::default())
    }

    #[cfg(feature = "gpu")]
    pub(super) fn on(gpu: Gpu) -> Self {
        Self(Rc::new(State { gpu: Some(gpu), ..State::default() }))
    }

    /// The GPU, if this device is one.
    #[cfg(feature = "gpu")]
    pub fn gpu(&self) -> Option<&Gpu> {
        self.0.gpu.as_ref()
    }

    #[cfg(not(feature = "gpu"))]
    fn gpu(&self) -> Option<std::convert::Infallible> {
        None
    }

    /// Whether this is the CPU.
    pub fn is_cpu(&self) -> bool {
        self.gpu().is_none()
    }

    /// The size of the largest tensor.
    pub fn max_tensor_bytes(&self) -> usize {
        #[cfg(feature = "gpu")]
        if let Some(gpu) = self.gpu() {
            return gpu.max_buffer_bytes();
        }
        cpu::memory::MAX_BYTES
    }

    /// State that a layer above keeps for as long as the device lives. There is room for one type of it.
    pub(super) fn cache<T: Any + Default>(&self) -> &T {
        self.0.cache.get_or_init(|| Box::new(T::default())).downcast_ref().expect("it is always the same type")
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.gpu() == other.gpu()
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_cpu() { "Cpu" } else { "Gpu" })
    }
}
