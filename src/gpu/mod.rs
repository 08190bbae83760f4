//! The GPU device, through wgpu. Jobs are recorded as dispatches, and submitted in batches.
//!
//! Each module uses only those listed before it: `contain`, `link`, `outcome`, `template`, `tiles`, `variant`,
//! `pipelines`, `pool`, `batch`, `scheduler`, `device`, `buffer`, `readback`, `dispatch`, `kernels`.

mod batch;
mod buffer;
mod contain;
mod device;
mod dispatch;
mod kernels;
mod link;
mod outcome;
mod pipelines;
mod pool;
mod readback;
mod scheduler;
mod template;
mod tiles;
mod variant;

pub(crate) use buffer::Buffer;
pub use device::{Gpu, GpuOptions};
pub(crate) use kernels::{quantize, run};
pub(crate) use readback::{Mapped, Readback};
