//! Exact float16 and bfloat16 casts and fast matrix products, on SIMD and on the GPU.
//!
//! [`cast`] and [`matmul`] work on slices of [`half`]'s types. [`Tensor`] keeps data on a [`Device`] between calls,
//! and adds views, arithmetic and model layers. Operands widen exactly, sums are float32, and a result is
//! rounded once.
#![cfg_attr(doctest, doc = include_str!("../docs/rust.md"))]
// Some items serve the JavaScript bindings alone; the build that has them still reports dead code.
#![cfg_attr(not(all(target_arch = "wasm32", feature = "bindings")), allow(dead_code))]

#[cfg(all(target_arch = "wasm32", feature = "bindings"))]
mod bindings;
mod cpu;
mod elementwise;
mod error;
mod gpu;
mod job;
mod layout;
mod number;
mod slices;
mod tensor;

pub use cpu::cast::Inspection;
pub use elementwise::Elementwise;
pub use error::{Error, ErrorKind, Result};
pub use gpu::{Gpu, GpuOptions};
pub use job::{Activation, Reduction};
pub use layout::MAX_RANK;
pub use number::{DType, Element, Float, FloatType, Saturate, round};
pub use slices::*;
pub use tensor::{AttentionOptions, Device, MatmulOptions, Operand, Target, Tensor};
pub use {half, wgpu};
