//! Rounding to, and widening from, the floats whose exponent is shorter than float32's.

use super::simd::*;

pub const MAGNITUDE: i32 = 0x7fff_ffff;
pub const INFINITY: i32 = 0x7f80_0000;

#[derive(Clone, Copy)]
pub struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    /// What the first pattern that is not finite would be worth if it were.
    ceiling: f32,
}

pub const FLOAT16: Minifloat = Minifloat { exponent_bits: 5, fraction_bits: 10, ceiling: 65536.0 };
pub const E5M2: Minifloat = Minifloat { exponent_bits: 5, fraction_bits: 2, ceiling: 65536.0 };
pub const E4M3FN: Minifloat = Minifloat { exponent_bits: 4, fraction_bits: 3, ceiling: 480.0 };

impl Minifloat {
    /// The float32 exponent field of the smallest normal value.
    #[inline(always)]
    fn least_exponent(self) -> i32 {
        129 - (1 << (self.exponent_bits - 1))
    }

    /// Widens the patterns at the top of each lane. It multiplies nothing, so no subnormal can slow it.
    #[inline(always)]
    pub fn widen(self, patterns: I) -> F {
        let fields = MAGNITUDE & (-1 << (31 - self.exponent_bits - self.fraction_bits));
        let magnitude = shift_right(patterns & ints(fields), 8 - self.exponent_bits);
        let (least, rebias) = (ints(self.least_exponent() << 23), (self.least_exponent() - 1) << 23);
        // Right for subnormals, and never below `normal` for the rest.
        let (normal, subnormal) = (magnitude + ints(rebias), from_bits(magnitude + least) - from_bits(least));
        let not_finite = above(magnitude, ints(self.ceiling.to_bits() as i32 - rebias - 1)) & ints(INFINITY);
        from_bits(min_unsigned(normal, bits(subnormal)) | not_finite | (patterns & ints(!MAGNITUDE)))
    }

    /// Adds a power of two so large that the processor rounds off the surplus bits. The sum's low bits are the
    /// rounded significand. With its exponent above them, less `surplus`, they make the pattern.
    #[inline(always)]
    pub fn carried(self, magnitude: I) -> I {
        let clamped = min_unsigned(magnitude, bits(splat(self.ceiling)));
        let exponent = max_unsigned(clamped & ints(INFINITY), ints(self.least_exponent() << 23));
        bits(from_bits(clamped) + from_bits(exponent + ints((23 - self.fraction_bits as i32) << 23)))
    }

    #[inline(always)]
    pub fn surplus(self) -> i32 {
        (self.least_exponent() + 23 - self.fraction_bits as i32) << self.fraction_bits
    }

    #[inline(always)]
    pub fn widen_bytes(self, patterns: I) -> [[F; 2]; 2] {
        let [[a, b], [c, d]] = extend_8(patterns).map(extend_16);
        let [a, b, c, d] = [shift_left(a, 24), shift_left(b, 24), shift_left(c, 24), shift_left(d, 24)];
        [[self.widen(a), self.widen(b)], [self.widen(c), self.widen(d)]]
    }

    #[inline(always)]
    fn unsigned_byte(self, x: I) -> I {
        let magnitude = x & ints(MAGNITUDE);
        let sum = self.carried(magnitude);
        let pattern = (sum + shift_right(sum, 23 - self.fraction_bits) - ints(self.surplus())) & ints(0x7f);
        // NaN was clamped to the ceiling, which may be infinity.
        pattern | (above(magnitude, ints(INFINITY)) & ints(1 << (self.fraction_bits - 1)))
    }

    #[inline(always)]
    pub fn narrow_to_bytes(self, [a, b, c, d]: [I; 4]) -> I {
        let low = narrow_16(self.unsigned_byte(a), self.unsigned_byte(b));
        let high = narrow_16(self.unsigned_byte(c), self.unsigned_byte(d));
        narrow_8(low, high) | (narrow_8(narrow_16(a, b), narrow_16(c, d)) & ints(0x8080_8080_u32 as i32))
    }
}
