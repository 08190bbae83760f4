//! Opening an adapter, and the state that all of its tensors share.

use super::batch::Batch;
use super::outcome::{Outcomes, Signal};
use super::pipelines::Pipelines;
use super::pool::Pool;
use crate::Result;
use crate::error::{ensure, error};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use wgpu::Features;

/// How to open a GPU.
#[derive(Clone, Copy, Default)]
pub struct GpuOptions {
    /// Refuses a software adapter, and one without f16 shaders.
    pub only_if_fast: bool,
    /// Holds the device to WebGPU's default limits.
    pub default_limits: bool,
    /// Features to do without, although the adapter has them.
    pub without: Features,
    /// Features that your own passes need.
    pub with: Features,
}

/// An open GPU.
#[derive(Clone)]
pub struct Gpu(pub(super) Rc<Shared>);

pub(super) struct Shared {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub signal: Arc<Signal>,
    pub traits: Cell<Traits>,
    is_software: bool,
    max_buffer_bytes: usize,
    pub state: RefCell<State>,
}

/// What the kernels may rely on.
#[derive(Clone, Copy)]
pub(super) struct Traits {
    pub f16: bool,
    pub subgroups: bool,
    /// The GPU's own widening of float16 keeps subnormals.
    pub exact_widening: bool,
    /// Guessed from the limits, which browsers report more freely than names.
    pub is_desktop: bool,
    pub forced_tile: Option<usize>,
}

pub(super) struct State {
    pub batch: Batch,
    pub outcomes: Outcomes,
    pub pipelines: Pipelines,
    pub pool: Pool,
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

fn check_fast(is_software: bool, has_f16: bool) -> Result<()> {
    ensure!(!is_software, Unsupported, "the only WebGPU adapter is a software fallback");
    ensure!(has_f16, Unsupported, "the WebGPU adapter has no shader-f16");
    Ok(())
}

impl Gpu {
    pub(crate) async fn open(options: GpuOptions) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let wish = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter =
            instance.request_adapter(&wish).await.map_err(|_| error!(Unsupported, "WebGPU has no adapter here"))?;
        let features = adapter.features() & (Features::SHADER_F16 | Features::SUBGROUP).difference(options.without);
        let (is_software, f16) =
            (adapter.get_info().device_type == wgpu::DeviceType::Cpu, features.contains(Features::SHADER_F16));
        if options.only_if_fast {
            check_fast(is_software, f16)?;
        }

        let limits = if options.default_limits { wgpu::Limits::default() } else { adapter.limits() };
        // Offsets are 32-bit numbers in the shaders, and in wasm.
        let max_buffer_bytes =
            limits.max_buffer_size.min(limits.max_storage_buffer_binding_size).min(i32::MAX as u64) as usize / 16 * 16;
        let is_desktop =
            limits.max_compute_invocations_per_workgroup >= 1024 && limits.max_storage_buffer_binding_size >= 1 << 30;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: features | options.with,
            required_limits: limits,
            ..Default::default()
        };
        let (device, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|_| error!(Unsupported, "the WebGPU adapter gave no device"))?;

        let signal = Arc::new(Signal::default());
        let on_loss = signal.clone();
        device.set_device_lost_callback(move |_, _| on_loss.report_loss());
        // Natively an error outside a scope panics. Ours all surface at a read, through the submission that they void.
        #[cfg(not(target_arch = "wasm32"))]
        device.on_uncaptured_error(Arc::new(|_| {}));

        let subgroups = features.contains(Features::SUBGROUP);
        let traits = Cell::new(Traits { f16, subgroups, exact_widening: true, is_desktop, forced_tile: None });
        let state = State {
            batch: Batch::new(&device),
            outcomes: Outcomes::default(),
            pipelines: Pipelines::new(&device),
            pool: Pool::default(),
        };
        Ok(Self(Rc::new(Shared {
            device,
            queue,
            signal,
            traits,
            is_software,
            max_buffer_bytes,
            state: RefCell::new(state),
        })))
    }

    /// The device, for your own passes.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.device
    }

    /// Whether products load float16 through f16 shaders.
    pub fn has_f16(&self) -> bool {
        self.0.traits.get().f16
    }

    /// Whether products use subgroup operations.
    pub fn has_subgroups(&self) -> bool {
        self.0.traits.get().subgroups
    }

    /// Submits pending work.
    pub fn submit(&self) {
        self.0.state.borrow_mut().submit(&self.0);
    }

    /// Fails once the device is known to be lost.
    pub fn check(&self) -> Result<()> {
        self.0.signal.check()
    }

    /// Fails if [`GpuOptions::only_if_fast`] would have refused this GPU.
    pub fn check_fast(&self) -> Result<()> {
        check_fast(self.0.is_software, self.has_f16())
    }

    pub(crate) fn max_buffer_bytes(&self) -> usize {
        self.0.max_buffer_bytes
    }

    /// Stops relying on what WGSL leaves open: how float16 subnormals widen, and how subgroups tile a workgroup.
    pub(crate) fn be_cautious(&self) {
        self.0.traits.update(|traits| Traits { exact_widening: false, subgroups: false, ..traits });
    }

    /// Whether the GPU failed its first check, and runs slower kernels for that.
    pub fn is_cautious(&self) -> bool {
        !self.0.traits.get().exact_widening
    }
}
