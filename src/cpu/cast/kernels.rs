//! Loops that convert one type to or from float32. They take bytes at any alignment, in groups of sixteen elements.

use crate::cpu::halves::{BFloat16, Float16, Half};
use crate::cpu::minifloat::{E4M3FN, E5M2};
use crate::cpu::simd::*;
use crate::number::{odd_f32, odd_f64};
use crate::{DType, Float8Type, FloatType};
use bytemuck::{Pod, bytes_of, cast, pod_read_unaligned};

pub const GROUP: usize = 16;

pub type Kernel = fn(source: &[u8], target: &mut [u8]);

#[inline(always)]
fn each<S: Pod, T: Pod>(source: &[u8], target: &mut [u8], convert: impl Fn(S) -> T) {
    for (from, to) in source.chunks_exact(size_of::<S>()).zip(target.chunks_exact_mut(size_of::<T>())) {
        to.copy_from_slice(bytes_of(&convert(pod_read_unaligned(from))));
    }
}

fn widen<H: Half>(source: &[u8], target: &mut [u8]) {
    let half = H::new();
    each(source, target, |halves| half.widen(halves));
}

fn narrow<H: Half>(source: &[u8], target: &mut [u8]) {
    let half = H::new();
    each(source, target, |values| half.narrow(values));
}

/// `odd_f32`, two lanes at a time.
#[inline(always)]
fn odd_f32_lanes(pairs: [D; 2]) -> F {
    let dropped = longs((1 << 40) - 1);
    demote(pairs.map(|x| cast((cast::<D, I>(x) | add_64(cast::<D, I>(x) & dropped, dropped)) & (dropped ^ ints(-1)))))
}

#[inline(always)]
fn signed(value: i64) -> f64 {
    odd_f64(value.unsigned_abs()).copysign(value as f64)
}

#[inline(always)]
fn from_16(halves: [I; 2]) -> [[F; 2]; 2] {
    halves.map(|half| extend_16(half).map(to_float))
}

/// The loop into float32. With `for_half` it rounds so that a second rounding, to a narrower float, does no harm.
pub fn decoder(from: DType, for_half: bool) -> Option<Kernel> {
    Some(match (from, for_half) {
        (DType::Float(FloatType::Float32), _) => return None,
        (DType::Float(FloatType::Float16), _) => widen::<Float16>,
        (DType::Float(FloatType::BFloat16), _) => widen::<BFloat16>,
        (DType::Float8(Float8Type::E4M3Fn), _) => |s, t| each(s, t, |x| E4M3FN.widen_bytes(x)),
        (DType::Float8(Float8Type::E5M2), _) => |s, t| each(s, t, |x| E5M2.widen_bytes(x)),
        (DType::Bool, _) => |s, t| each(s, t, |x| from_16(extend_8(min_8(x, ints(0x0101_0101))))),
        (DType::Int8, _) => |s, t| each(s, t, |x| from_16(extend_8(x))),
        (DType::Uint8, _) => |s, t| each(s, t, |x| from_16(extend_unsigned_8(x))),
        (DType::Int16, _) => |s, t| each(s, t, |x: I| extend_16(x).map(to_float)),
        (DType::Uint16, _) => |s, t| each(s, t, |x: I| extend_unsigned_16(x).map(to_float)),
        (DType::Int32, false) => |s, t| each(s, t, to_float),
        (DType::Int32, true) => |s, t| each(s, t, |x: [i32; 4]| odd_f32_lanes(cast(x.map(f64::from)))),
        (DType::Uint32, false) => |s, t| each(s, t, |x: [u32; 4]| x.map(|x| x as f32)),
        (DType::Uint32, true) => |s, t| each(s, t, |x: [u32; 4]| odd_f32_lanes(cast(x.map(f64::from)))),
        (DType::Int64, false) => |s, t| each(s, t, |x: i64| x as f32),
        (DType::Int64, true) => |s, t| each(s, t, |x: i64| odd_f32(signed(x))),
        (DType::Uint64, false) => |s, t| each(s, t, |x: u64| x as f32),
        (DType::Uint64, true) => |s, t| each(s, t, |x: u64| odd_f32(odd_f64(x))),
        (DType::Float64, false) => |s, t| each(s, t, demote),
        (DType::Float64, true) => |s, t| each(s, t, odd_f32_lanes),
    })
}

/// Sixteen floats as bytes, by way of the integers that `whole` makes of them.
#[inline(always)]
fn to_bytes(values: [F; 4], whole: impl Fn(F) -> I, narrow: impl Fn(I, I) -> I) -> I {
    let [a, b, c, d] = values.map(whole);
    narrow(narrow_16(a, b), narrow_16(c, d))
}

/// The loop out of float32.
pub fn encoder(to: DType) -> Option<Kernel> {
    Some(match to {
        DType::Float(FloatType::Float32) => return None,
        DType::Float(FloatType::Float16) => narrow::<Float16>,
        DType::Float(FloatType::BFloat16) => narrow::<BFloat16>,
        DType::Float8(Float8Type::E4M3Fn) => |s, t| each(s, t, |x| E4M3FN.narrow_to_bytes(x)),
        DType::Float8(Float8Type::E5M2) => |s, t| each(s, t, |x| E5M2.narrow_to_bytes(x)),
        DType::Float64 => |s, t| each(s, t, promote),
        DType::Bool => |s, t| each(s, t, |x| to_bytes(x, |x| equal(x, ZERO) + ints(1), narrow_8)),
        DType::Int8 => |s, t| each(s, t, |x| to_bytes(x, truncate, narrow_8)),
        DType::Uint8 => |s, t| each(s, t, |x| to_bytes(x, truncate, narrow_unsigned_8)),
        DType::Int16 => |s, t| each(s, t, |[low, high]: [F; 2]| narrow_16(truncate(low), truncate(high))),
        DType::Uint16 => |s, t| each(s, t, |[low, high]: [F; 2]| narrow_unsigned_16(truncate(low), truncate(high))),
        DType::Int32 => |s, t| each(s, t, truncate),
        DType::Uint32 => |s, t| each(s, t, |x: [f32; 4]| x.map(|x| x as u32)),
        DType::Int64 => |s, t| each(s, t, |x: f32| x as i64),
        DType::Uint64 => |s, t| each(s, t, |x: f32| x as u64),
    })
}

/// Clamps float64 magnitudes from `limit` up to `reach` to `limit`.
pub fn clamp_float64(source: &[u8], target: &mut [u8], limit: f64, reach: f64) {
    each(source, target, |x: f64| if x.abs() > limit && x.abs() <= reach { limit.copysign(x) } else { x });
}
