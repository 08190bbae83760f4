//! Quantised weights on the CPU: making them, their layout, and their product.

mod byte_kernel;
mod inputs;
mod kernel;
mod matmul;
mod panels;
mod quantize;

pub(super) use matmul::matmul;
pub use panels::PanelLayout;
pub(super) use panels::take;
pub use quantize::quantize_rows;
