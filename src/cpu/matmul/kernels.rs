//! The table of kernels, with and without fused multiply-adds.

use super::weights::{BFloat16, Float16, Float32, TinyFloat16};
use super::{axpy, dot, packed};
use crate::cpu::simd::{RELAXED, has_few_registers};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FUSED: AtomicBool = AtomicBool::new(RELAXED);

/// Allows or forbids fused multiply-adds, the only arithmetic whose bits differ between processors.
/// Returns whether they are now in use.
pub fn allow_fused(allowed: bool) -> bool {
    FUSED.store(RELAXED && allowed, Relaxed);
    RELAXED && allowed
}

static SUBNORMALS_ARE_FAST: AtomicBool = AtomicBool::new(false);

/// Says that multiplying a subnormal costs this processor no more than other numbers do. It changes no result.
pub fn trust_subnormals() {
    SUBNORMALS_ARE_FAST.store(true, Relaxed);
}

pub fn subnormals_are_fast() -> bool {
    SUBNORMALS_ARE_FAST.load(Relaxed) || cfg!(target_arch = "aarch64")
}

pub struct Kernels {
    fused: bool,
    /// By the weights' `Encoding`.
    pub streaming: [Streaming; 4],
    /// By the number of rows.
    pub packed: [packed::Kernel; packed::MAX_ROWS],
}

pub struct Streaming {
    /// By the number of rows.
    pub dot: [dot::Kernel; dot::MAX_ROWS],
    /// For one row, for several, and for the last few terms of a sum.
    pub axpy: [axpy::Kernel; 3],
}

/// Dot kernels are rows × streams. Eight or more sums at once hide the latency of an addition; with more
/// constants to keep in registers, float16 makes do with fewer.
macro_rules! streaming {
    ($weights:ty: $($rows:literal x $streams:literal),*) => {
        Streaming {
            dot: [$(dot::kernel::<$weights, FUSED, $rows, $streams>),*],
            axpy: [
                axpy::kernel::<$weights, FUSED, 1, { axpy::STREAMS }>,
                axpy::kernel::<$weights, FUSED, 0, { axpy::STREAMS }>,
                axpy::kernel::<$weights, FUSED, 0, 1>,
            ],
        }
    };
}

macro_rules! tiles {
    ($($rows:literal)*) => {
        [$(packed::kernel::<FUSED, $rows>),*]
    };
}

impl Kernels {
    const fn new<const FUSED: bool>() -> Self {
        Self {
            fused: FUSED,
            streaming: [
                streaming!(Float16: 1 x 2, 2 x 1, 3 x 2, 4 x 1, 5 x 1),
                streaming!(BFloat16: 1 x 4, 2 x 2, 3 x 3, 4 x 2, 5 x 2),
                streaming!(Float32: 1 x 4, 2 x 2, 3 x 3, 4 x 2, 5 x 2),
                streaming!(TinyFloat16: 1 x 4, 2 x 2, 3 x 2, 4 x 2, 5 x 2),
            ],
            packed: tiles!(1 2 3 4 5 6 7 8),
        }
    }

    pub fn current() -> &'static Self {
        if RELAXED && FUSED.load(Relaxed) { &const { Self::new::<RELAXED>() } } else { &const { Self::new::<false>() } }
    }

    /// The tallest packed tile whose sums stay in registers. An unfused multiply-add needs one more for its product,
    /// and Node 20 loads every row's factor before it multiplies. The choice changes no sum's order.
    pub fn tile_rows(&self) -> usize {
        match (has_few_registers(), self.fused) {
            (true, true) => 6,
            (true, false) => 4,
            (false, _) => packed::MAX_ROWS,
        }
    }
}
