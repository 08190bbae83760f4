//! Exact float16 and bfloat16 casts and fast matrix products, on SIMD and on the GPU.
//!
//! [`cast`] and [`matmul`] work on slices of [`half`]'s types. [`Tensor`] keeps data on a [`Device`] between calls,
//! and adds views, arithmetic and model layers. Operands widen exactly, sums are float32, and a result is
//! rounded once.
//!
//! The default feature `gpu` brings in wgpu. Without it everything runs on the CPU.
#![cfg_attr(doctest, doc = include_str!("../docs/rust.md"))]
// `#[inline(never)]` stands on most functions that run once a call. Inlining them gains nothing that can be measured,
// and each copy adds to what every page downloads.
// Some items serve the JavaScript bindings alone; the build that has them still reports dead code.
#![cfg_attr(not(all(target_arch = "wasm32", feature = "bindings")), allow(dead_code))]

#[cfg(all(target_arch = "wasm32", feature = "cast-bindings"))]
mod bindings;
mod cpu;
mod elementwise;
mod error;
#[cfg(feature = "gpu")]
mod gpu;
mod job;
mod layout;
mod number;
mod quantized;
mod slices;
mod tensor;

pub use cpu::cast::Inspection;
pub use elementwise::Elementwise;
pub use error::{Error, ErrorKind, Result};
pub use half;
pub use job::{Activation, Reduction};
pub use layout::MAX_RANK;
pub use number::{DType, Element, Float, Float8Type, FloatInfo, FloatType, Saturate, round};
pub use quantized::{QuantizedType, WeightFormat};
pub use slices::*;
pub use tensor::{
    AttentionOptions, Device, Frequencies, MatmulOptions, Operand, RmsNorm, Rope, Target, Tensor, Weights,
};
#[cfg(feature = "gpu")]
pub use {gpu::Gpu, gpu::GpuOptions, wgpu};
