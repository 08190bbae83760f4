//! Exact conversions between float32 and the half types, eight values at a time.
//!
//! A NaN keeps its sign and the top of its payload, so widening and narrowing again restores any pattern.

use super::minifloat::{FLOAT16, INFINITY, MAGNITUDE};
use super::simd::*;

/// A half type's conversions, with the constants that they keep in registers.
pub trait Half: Copy {
    fn new() -> Self;
    /// Widens the halves that fill the upper 16 bits of each lane; the lower bits are ignored.
    fn widen_upper(self, halves: I) -> F;
    fn narrow(self, values: [F; 2]) -> I;

    #[inline(always)]
    fn widen(self, halves: I) -> [F; 2] {
        extend_16(halves).map(|lanes| self.widen_upper(shift_left(lanes, 16)))
    }
}

/// Replaces the lanes of `rounded` where `x` is NaN by `payload`, or by `quiet` where that would be infinity.
#[cold]
#[inline(never)]
fn mend_nan(x: F, rounded: I, payload: I, fraction: i32) -> I {
    let quiet = above(ints(1), payload & ints(fraction)) & ints((fraction + 1) / 2);
    select(equal(x, x), rounded, payload | quiet)
}

#[derive(Clone, Copy)]
pub struct BFloat16 {
    upper: I,
}

impl Half for BFloat16 {
    #[inline(always)]
    fn new() -> Self {
        Self { upper: ints(-0x1_0000) }
    }

    #[inline(always)]
    fn widen_upper(self, halves: I) -> F {
        from_bits(halves & self.upper)
    }

    #[inline(always)]
    fn widen(self, halves: I) -> [F; 2] {
        extend_16(halves).map(|lanes| from_bits(shift_left(lanes, 16)))
    }

    #[inline(always)]
    fn narrow(self, [a, b]: [F; 2]) -> I {
        let round = |x: I| shift_right(x + ints(0x7fff) - shift_right(shift_left(x, 15), 31), 16);
        let (mut low, mut high) = (round(bits(a)), round(bits(b)));
        if any((equal(a, a) & equal(b, b)) ^ ints(-1)) {
            low = mend_nan(a, low, shift_right(bits(a), 16), 0x7f);
            high = mend_nan(b, high, shift_right(bits(b), 16), 0x7f);
        }
        narrow_16(low, high)
    }
}

#[derive(Clone, Copy)]
pub struct Float16;

impl Half for Float16 {
    #[inline(always)]
    fn new() -> Self {
        Self
    }

    #[inline(always)]
    fn widen_upper(self, halves: I) -> F {
        FLOAT16.widen(halves)
    }

    #[inline(always)]
    fn narrow(self, [a, b]: [F; 2]) -> I {
        // The sum's low half is the significand, and its high half the exponent times 128.
        let round = |magnitude: I| dot_16(FLOAT16.carried(magnitude), ints(8 << 16 | 1)) - ints(FLOAT16.surplus());
        let magnitudes = [bits(a) & ints(MAGNITUDE), bits(b) & ints(MAGNITUDE)];
        let [mut low, mut high] = magnitudes.map(round);
        if any(above(max_unsigned(magnitudes[0], magnitudes[1]), ints(INFINITY))) {
            low = mend_nan(a, low, shift_right(bits(a), 13) & ints(0x7fff), 0x3ff);
            high = mend_nan(b, high, shift_right(bits(b), 13) & ints(0x7fff), 0x3ff);
        }
        narrow_16(low, high) | (narrow_16(bits(a), bits(b)) & ints(0x8000_8000_u32 as i32))
    }
}
