//! Opening an adapter, and the state that all of its tensors share.

use super::contain::contain_future;
use super::link::Link;
use super::scheduler::Scheduler;
use super::tiles::Traits;
use crate::Result;
use crate::error::{ensure, error};
use std::cell::{Cell, RefCell, RefMut};
use std::fmt;
use std::rc::Rc;
use wgpu::Features;

/// How to open a GPU.
#[derive(Clone, Copy, Debug, Default)]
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
pub struct Gpu(Rc<State>);

struct State {
    link: Link,
    traits: Cell<Traits>,
    is_software: bool,
    max_buffer_bytes: usize,
    scheduler: RefCell<Scheduler>,
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Gpu").field("has_f16", &self.has_f16()).finish_non_exhaustive()
    }
}

fn check_fast(is_software: bool, has_f16: bool) -> Result<()> {
    ensure!(!is_software, Unsupported, "the only WebGPU adapter is a software fallback");
    ensure!(has_f16, Unsupported, "the WebGPU adapter has no shader-f16");
    Ok(())
}

/// The multiply-adds in one submission. Windows resets a GPU whose work it cannot interrupt for two seconds, and some
/// phones lose the device sooner. Each figure is a few tenths of a second for a slow adapter of its kind.
fn work_budget(is_software: bool, is_desktop: bool) -> u64 {
    match (is_software, is_desktop) {
        (true, _) => 1 << 28,
        (false, false) => 1 << 32,
        (false, true) => 1 << 34,
    }
}

impl Gpu {
    pub(crate) async fn open(options: GpuOptions) -> Result<Self> {
        let opening = contain_future(Self::request(options)).await;
        opening.unwrap_or_else(|| Err(error!(Unsupported, "WebGPU threw an exception while it opened a device")))
    }

    async fn request(options: GpuOptions) -> Result<Self> {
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

        let link = Link::new(device, queue)?;
        let scheduler = RefCell::new(Scheduler::new(&link, max_buffer_bytes, work_budget(is_software, is_desktop))?);
        let subgroups = features.contains(Features::SUBGROUP);
        let traits = Cell::new(Traits { f16, subgroups, exact_widening: true, is_desktop, forced_tile: None });
        Ok(Self(Rc::new(State { link, traits, is_software, max_buffer_bytes, scheduler })))
    }

    pub(super) fn link(&self) -> &Link {
        &self.0.link
    }

    #[inline(never)]
    pub(super) fn scheduler(&self) -> RefMut<'_, Scheduler> {
        self.0.scheduler.borrow_mut()
    }

    pub(super) fn traits(&self) -> Traits {
        self.0.traits.get()
    }

    /// The device, for your own passes. Their errors reach wgpu's handler, as on any device.
    pub fn device(&self) -> &wgpu::Device {
        &self.link().device
    }

    /// Whether products load float16 through f16 shaders.
    pub fn has_f16(&self) -> bool {
        self.traits().f16
    }

    /// Whether sums use subgroup operations.
    pub fn has_subgroups(&self) -> bool {
        self.traits().subgroups
    }

    /// Submits pending work.
    pub fn submit(&self) {
        self.scheduler().submit(self.link());
    }

    /// Fails once the device is known to be lost.
    pub fn check(&self) -> Result<()> {
        self.link().check()
    }

    /// Fails if [`GpuOptions::only_if_fast`] would have refused this GPU.
    pub(crate) fn check_fast(&self) -> Result<()> {
        check_fast(self.0.is_software, self.has_f16())
    }

    /// Gives the device up: its tensors and waiting reads fail from now on.
    pub(crate) fn lose(&self) {
        self.link().lose();
    }

    /// How many submissions and compilations the GPU has been given.
    pub(crate) fn steps(&self) -> u32 {
        self.scheduler().steps
    }

    pub(crate) fn max_buffer_bytes(&self) -> usize {
        self.0.max_buffer_bytes
    }

    /// Stops relying on how float16 subnormals widen, which WGSL leaves open, and on subgroups.
    pub(crate) fn be_cautious(&self) {
        self.0.traits.update(|traits| Traits { exact_widening: false, subgroups: false, ..traits });
    }
}

/// For the crate's own tests and benchmarks.
#[doc(hidden)]
impl Gpu {
    /// Whether the GPU failed its first check, and runs slower kernels for that.
    pub fn is_cautious(&self) -> bool {
        !self.traits().exact_widening
    }

    /// A description of each product kernel in the table.
    pub fn tiles() -> Vec<String> {
        super::tiles::Tile::all().map(|tile| format!("{tile:?}")).collect()
    }

    /// Makes every product use one of [`Gpu::tiles`], whatever its shape.
    pub fn force_tile(&self, forced_tile: Option<usize>) {
        self.0.traits.update(|traits| Traits { forced_tile, ..traits });
    }

    /// Records `work` as one submission however long it is, with timestamps around it in the first two queries.
    pub fn submit_timed(&self, queries: &wgpu::QuerySet, work: impl FnOnce()) {
        self.submit();
        let budget = self.scheduler().lift_limits();
        work();
        self.scheduler().batch.timestamps = Some(queries.clone());
        self.submit();
        self.scheduler().work_budget = budget;
    }
}
