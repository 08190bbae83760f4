//! What the kernels may assume of this processor.

use crate::cpu::clock::now;
use crate::cpu::simd::{RELAXED, has_few_registers};
use std::hint::black_box;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FUSED: AtomicBool = AtomicBool::new(RELAXED);

/// Allows or forbids fused multiply-adds, the only arithmetic whose bits differ between processors.
/// Returns whether they are now in use.
pub fn allow_fused(allowed: bool) -> bool {
    FUSED.store(RELAXED && allowed, Relaxed);
    RELAXED && allowed
}

/// Intel's cores take some 150 cycles to multiply a subnormal, and others about 4. Where it is quick, float16 has
/// cheaper kernels, with the same results. Only a caller may ask, since this reads the clock.
pub fn subnormals_are_fast() -> bool {
    /// Browsers' clocks tick as slowly as once a millisecond.
    const LIMIT_MS: f64 = 2.0;
    fn is_within_limit() -> bool {
        let (start, factor) = (now(), black_box(-1.0f32));
        (0..10).all(|_| {
            black_box((0..15_000).fold(1e-40, |product, _| product * factor));
            now() - start < LIMIT_MS
        })
    }
    // The first try may have been interrupted.
    static ARE_FAST: LazyLock<bool> = LazyLock::new(|| is_within_limit() || is_within_limit());
    *ARE_FAST
}

#[derive(Clone, Copy)]
pub struct Tuning {
    fused: bool,
}

impl Tuning {
    pub fn current() -> Self {
        Self { fused: FUSED.load(Relaxed) }
    }

    /// Whether to use the kernels with fused multiply-adds. In a build without any, the compiler sees that it is false.
    #[inline(always)]
    pub fn is_fused(self) -> bool {
        RELAXED && self.fused
    }

    /// The tallest packed tile whose accumulators stay in registers. An unfused multiply-add needs one more for its
    /// product, and older V8 loads every row's factor before it multiplies. The choice changes no sum's order.
    pub fn tile_rows(self) -> usize {
        match (has_few_registers(), self.is_fused()) {
            (true, true) => 6,
            (true, false) => 4,
            (false, _) => 8,
        }
    }
}
