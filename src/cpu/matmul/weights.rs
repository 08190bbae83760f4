//! How the streaming kernels widen eight weights in registers.

use crate::FloatType;
use crate::cpu::halves::{self, Half};
use crate::cpu::{math, simd::*};
use bytemuck::cast;

pub trait Weights: Copy {
    const SIZE: usize;
    /// Eight weights as they lie in memory.
    type Stored: Copy;

    fn new() -> Self;

    /// Two vectors: for a half type the even and the odd weights, for float32 the first and the last four.
    fn widen(self, stored: Self::Stored) -> [F; 2];

    /// Zeroes all but the last `count` weights.
    fn keep_last(stored: Self::Stored, count: usize) -> Self::Stored;

    /// Whether `widen_ordinary` is right for all of these.
    #[inline(always)]
    fn are_ordinary<const N: usize>(self, _stored: &[Self::Stored; N]) -> bool {
        true
    }

    #[inline(always)]
    fn widen_ordinary(self, stored: Self::Stored) -> [F; 2] {
        self.widen(stored)
    }
}

/// A mask for the last `count` of eight elements of `size` bytes.
#[inline(always)]
fn last_elements<T: bytemuck::Pod>(count: usize, size: usize) -> T {
    static EDGE: [[u8; 32]; 2] = [[0; 32], [0xff; 32]];
    bytemuck::pod_read_unaligned(&EDGE.as_flattened()[32 - (8 - count) * size..][..size_of::<T>()])
}

#[derive(Clone, Copy)]
pub struct Float32;

impl Weights for Float32 {
    const SIZE: usize = 4;
    type Stored = [I; 2];

    fn new() -> Self {
        Self
    }

    #[inline(always)]
    fn widen(self, stored: [I; 2]) -> [F; 2] {
        cast(stored)
    }

    #[inline(always)]
    fn keep_last(stored: [I; 2], count: usize) -> [I; 2] {
        let mask: [I; 2] = last_elements(count, 4);
        [stored[0] & mask[0], stored[1] & mask[1]]
    }
}

pub use halves::BFloat16;

impl Weights for BFloat16 {
    const SIZE: usize = 2;
    type Stored = I;

    #[inline(always)]
    fn new() -> Self {
        Half::new()
    }

    #[inline(always)]
    fn widen(self, stored: I) -> [F; 2] {
        self.widen_split(stored)
    }

    #[inline(always)]
    fn keep_last(stored: I, count: usize) -> I {
        stored & last_elements(count, 2)
    }
}

/// Widens to 2^112 times the value, because that takes two instructions a vector: move the bits into place,
/// and set the exponent's top three. It is right for all but zeros and subnormals, and makes no float32 subnormal.
#[derive(Clone, Copy)]
pub struct ScaledFloat16 {
    even: I,
    odd: I,
    top_bits: I,
    exponents: I,
}

impl Weights for ScaledFloat16 {
    const SIZE: usize = 2;
    type Stored = I;

    #[inline(always)]
    fn new() -> Self {
        Self { even: ints(1 << 13), odd: ints(1 << 29), top_bits: ints(0x7000_0000), exponents: ints(0x7c00_7c00) }
    }

    /// A subnormal came out with a leading 1 that it lacks. Without that and doubled it is right, while
    /// the same steps make no other value smaller.
    #[inline(always)]
    fn widen(self, stored: I) -> [F; 2] {
        self.widen_ordinary(stored).map(|x| {
            let fraction = x - from_bits(bits(x) & ints(0xf000_0000_u32 as i32));
            from_bits(min_unsigned(bits(x), bits(fraction + fraction)))
        })
    }

    #[inline(always)]
    fn keep_last(stored: I, count: usize) -> I {
        BFloat16::keep_last(stored, count)
    }

    #[inline(always)]
    fn are_ordinary<const N: usize>(self, stored: &[I; N]) -> bool {
        none_zero_16(stored[1..].iter().fold(stored[0] & self.exponents, |least, &x| min_16(least, x & self.exponents)))
    }

    #[inline(always)]
    fn widen_ordinary(self, stored: I) -> [F; 2] {
        [self.even, self.odd].map(|shift| from_bits(dot_16(stored, shift) | self.top_bits))
    }
}

const fn two_to(exponent: i32) -> f32 {
    f32::from_bits(((127 + exponent) as u32) << 23)
}

/// The longest sum that `scale_inputs` keeps from overflowing.
pub const MAX_DEPTH: usize = 1 << 13;

/// Scales inputs to suit weights of this type, and returns the factor that restores the sums.
/// Powers of two change no rounding, but only within a range; for inputs beyond it there is no factor.
pub fn scale_inputs(inputs: &mut [f32], weights: FloatType) -> Option<f32> {
    if weights != FloatType::Float16 {
        return Some(1.0);
    }
    let mut beyond = ints(0);
    math::update(inputs, |x| {
        let magnitude = bits(x) & ints(i32::MAX);
        let too_small = above(bits(splat(two_to(-92))), magnitude) & above(magnitude, ints(0));
        beyond = beyond | too_small | above(magnitude, bits(splat(two_to(19))));
        x * two_to(-34)
    });
    (!any(beyond)).then_some(two_to(34 - 112))
}
