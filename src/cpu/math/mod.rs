//! The elementary functions of `shaders/math.wgsl` as SIMD code, and loops over them.

// WGSL needs `return`, and has no named constants to offer.
#![allow(clippy::needless_return, clippy::excessive_precision, clippy::approx_constant)]

mod loops;
mod primitives;

pub use loops::*;

use super::simd::*;
use primitives::*;

include!("../../../shaders/math.wgsl");
