//! The table of kernels, with and without fused multiply-adds.

use super::weights::{BFloat16, Float32, ScaledFloat16, Weights};
use super::{axpy, dot, packed};
use crate::cpu::simd::{RELAXED, has_few_registers};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FUSED: AtomicBool = AtomicBool::new(RELAXED);

/// Allows or forbids fused multiply-adds, the only arithmetic whose bits differ between processors.
/// Returns whether they are now in use.
#[cfg_attr(not(all(target_arch = "wasm32", feature = "bindings")), allow(dead_code))]
pub fn allow_fused(allowed: bool) -> bool {
    FUSED.store(RELAXED && allowed, Relaxed);
    RELAXED && allowed
}

/// Indexed by the weights' type where there is an array of three, and then by the number of rows.
pub struct Kernels {
    fused: bool,
    pub dot: [&'static [dot::Kernel]; 3],
    /// For one row, for several, and for the last few terms of a sum.
    pub axpy: [[axpy::Kernel; 3]; 3],
    pub packed: [packed::Kernel; packed::MAX_ROWS],
}

struct Streaming<W, const FUSED: bool>(W);

impl<W: Weights, const FUSED: bool> Streaming<W, FUSED> {
    const AXPY: [axpy::Kernel; 3] = [
        axpy::kernel::<W, FUSED, 1, { axpy::STREAMS }>,
        axpy::kernel::<W, FUSED, 0, { axpy::STREAMS }>,
        axpy::kernel::<W, FUSED, 0, 1>,
    ];
}

/// Dot kernels as rows × streams. Eight or more sums at once hide the latency of an addition.
macro_rules! dots {
    ($weights:ty: $($rows:literal x $streams:literal),*) => {
        &[$(dot::kernel::<$weights, FUSED, $rows, $streams>),*]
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
            dot: [
                dots!(ScaledFloat16: 1 x 3, 2 x 2, 3 x 1, 4 x 1),
                dots!(BFloat16: 1 x 4, 2 x 2, 3 x 1, 4 x 1, 5 x 1),
                dots!(Float32: 1 x 4, 2 x 2, 3 x 1, 4 x 1, 5 x 1),
            ],
            axpy: [
                Streaming::<ScaledFloat16, FUSED>::AXPY,
                Streaming::<BFloat16, FUSED>::AXPY,
                Streaming::<Float32, FUSED>::AXPY,
            ],
            packed: tiles!(1 2 3 4 5 6 7 8),
        }
    }

    pub fn current() -> &'static Self {
        if RELAXED && FUSED.load(Relaxed) { &const { Self::new::<RELAXED>() } } else { &const { Self::new::<false>() } }
    }

    /// The tallest packed tile whose sums stay in registers. An unfused multiply-add needs one more for its product.
    /// The choice changes no sum's order.
    pub fn tile_rows(&self) -> usize {
        match (has_few_registers(), self.fused) {
            (true, true) => 6,
            (true, false) => 5,
            (false, _) => packed::MAX_ROWS,
        }
    }
}
