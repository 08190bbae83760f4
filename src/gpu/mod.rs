//! The GPU device, through wgpu. Jobs are recorded as dispatches, and submitted in batches.

mod batch;
mod buffer;
mod device;
mod dispatch;
mod kernels;
mod outcome;
mod pipelines;
mod pool;
mod readback;
mod source;

pub(crate) use buffer::Buffer;
pub use device::{Gpu, GpuOptions};
pub(crate) use kernels::run;
pub(crate) use readback::Readback;
