//! The primitives of `shaders/math.wgsl` that the CPU has its own way to compute, mostly through float64.

use super::{absolute, exponent, is_finite, mantissa};
use crate::cpu::simd::*;
pub use crate::cpu::simd::{max as clip_below, min as clip_above};
use bytemuck::cast;
use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E, PI};

#[inline(always)]
pub fn sealed(x: F) -> F {
    x
}

#[inline(always)]
pub fn divide(a: F, b: F) -> F {
    a / b
}

#[inline(always)]
fn in_float64<const N: usize>(operands: [F; N], f: impl Fn([D; N]) -> D) -> F {
    let halves = operands.map(promote);
    demote([f(halves.map(|pair| pair[0])), f(halves.map(|pair| pair[1]))])
}

/// Whether the engine has a multiply-add, and fuses it. Rounding this product would lose all that the sum leaves.
#[inline(always)]
fn multiply_add_rounds_once() -> bool {
    const STEP: f32 = 1.0 / 4096.0;
    RELAXED && any(bits(relaxed_multiply_add(splat(1.0 + STEP), splat(1.0 + STEP), splat(-1.0 - 2.0 * STEP))))
}

/// One rounding, either way. The product is exact in float64, and rounding the sum twice matters only if it lands on a tie.
#[inline(always)]
pub fn fma(a: F, b: F, c: F) -> F {
    if multiply_add_rounds_once() {
        return relaxed_multiply_add(a, b, c);
    }
    let [a2, b2, c2] = [a, b, c].map(promote);
    let sums = [0, 1].map(|half| a2[half] * b2[half] + c2[half]);
    let (dropped, result) = (shift_left(shuffle::<0, 2, 4, 6>(cast(sums[0]), cast(sums[1])), 3), demote(sums));
    // A subnormal's ties lie elsewhere.
    let maybe_tie = above(ints(i32::MIN + 1), dropped) | at_most(absolute(result), splat(f32::MIN_POSITIVE));
    if any(maybe_tie) { fma_rounded_to_odd(a, b, c) } else { result }
}

#[inline(always)]
fn fma_rounded_to_odd(a: F, b: F, c: F) -> F {
    in_float64([a, b, c], |[a, b, c]| {
        let (product, zero) = (a * b, doubles(0.0));
        let sum = product + c;
        let c_part = sum - product;
        let outward_error = ((product - (sum - c_part)) + (c - c_part)) * sum;
        let (too_large, too_small) = (below_64(outward_error, zero), below_64(zero, outward_error));
        cast(add_64(cast(sum), too_large) | ((too_large | too_small) & longs(1)))
    })
}

pub fn positive_power(base: F, y: F) -> F {
    in_float64([exponent(base), mantissa(base), y], |[exponent, mantissa, y]| {
        let s = (mantissa - 1.0) / (mantissa + 1.0);
        let atanh = [11.0, 9.0, 7.0, 5.0, 3.0, 1.0].iter().fold(doubles(1.0 / 13.0), |sum, n| sum * (s * s) + 1.0 / n);
        let log2 = y * (exponent + s * atanh * (2.0 * LOG2_E));
        let clamp = |x: D, beyond: I, limit: f64| cast::<I, D>(select(beyond, cast(doubles(limit)), cast(x)));
        let log2 = clamp(log2, below_64(log2, doubles(-200.0)), -200.0);
        let log2 = clamp(log2, below_64(doubles(200.0), log2), 200.0);
        let whole = round_64(log2);
        let r = (log2 - whole) * LN_2;
        let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
        let fraction = factorials.iter().fold(doubles(1.0 / 362880.0), |sum, n| sum * r + 1.0 / n);
        // Adding 2^52 leaves the biased exponent in the low word, from where it moves into place.
        let biased = shift_left(cast(whole + (4503599627370496.0 + 1023.0)), 20);
        fraction * cast::<I, D>(shuffle::<0, 4, 0, 6>(ints(0), biased))
    })
}

/// An angle within ±π/2 whose sine is that of `x + quarters·π/2`.
#[inline(always)]
pub fn reduce_angle(x: F, quarters: u32) -> F {
    // π to 30 bits and the rest, so that multiples up to 2^22 of the first part are exact.
    const PI_HIGH: f64 = 3.141592651605606;
    const PI_LOW: f64 = 1.984187159361081e-9;
    let shift = f64::from(quarters) * 0.5;
    let near = in_float64([x], |[x]| {
        let turns = round_64(x * FRAC_1_PI + shift);
        let multiple = turns - shift + 0.0;
        let sign = 1.0 - 4.0 * cast::<I, D>(odd_half(turns));
        (x - multiple * PI_HIGH - multiple * PI_LOW) * sign
    });
    let far = below(splat(1e6), absolute(x)) & is_finite(x);
    if any(far) { pick(far, cast(x.lanes().map(|x| reduce_far_angle(x, quarters))), near) } else { near }
}

/// The bits of 0.5 for an odd number, and of 0 for an even one.
#[inline(always)]
fn odd_half(whole: D) -> I {
    cast::<D, I>(whole * 0.5 - round_64(whole * 0.5)) & longs(i64::MAX)
}

/// Payne and Hanek's reduction: only a 96-bit window of 1/π bears on the angle's last two half turns.
#[inline(never)]
fn reduce_far_angle(x: f32, quarters: u32) -> f32 {
    use crate::number::INVERSE_PI_BITS as WORDS;
    let start = (x.to_bits() >> 23 & 0xff).clamp(126, 254) as usize - 119;
    let word = |n: usize| {
        let pair = u64::from(WORDS[start / 32 + n]) << 32 | u64::from(WORDS[start / 32 + n + 1]);
        pair << (start % 32) >> 32
    };
    let significand = u64::from(x.to_bits() & 0x7f_ffff | 0x80_0000);
    // The angle as a fraction of a whole turn, in 64 bits.
    let mut turn = significand.wrapping_mul(word(0) << 32 | word(1)).wrapping_add((significand * word(2)) >> 32);
    turn = (if x < 0.0 { turn.wrapping_neg() } else { turn }).wrapping_add(u64::from(quarters) << 62);
    let within_half_turn = (turn << 1) as i64 as f64 * (PI / 18446744073709551616.0);
    (if turn.wrapping_add(1 << 62) >> 63 == 1 { -within_half_turn } else { within_half_turn }) as f32
}
