//! One value at a time.

use super::{DType, Float8Type, FloatType};
use bytemuck::pod_read_unaligned as read;
use half::{bf16, f16};

/// Drops the low `count` bits, and sets the lowest kept bit if any of them was set. After this
/// "round to odd", a rounding that keeps at least two bits fewer is the same as rounding the original.
#[inline(always)]
fn round_to_odd(bits: u64, count: u32) -> u64 {
    let dropped = (1 << count) - 1;
    (bits | ((bits & dropped) + dropped)) & !dropped
}

/// Rounds to odd: a float32 that rounds to either half type as `value` itself does. Thirteen bits are enough for float16,
/// and few enough to be exact as a float32 wherever bfloat16 has subnormals.
#[inline(always)]
pub fn odd_f32(value: f64) -> f32 {
    f64::from_bits(round_to_odd(value.to_bits(), 40)) as f32
}

/// Rounds to odd: a magnitude that is exact as a float64, and rounds to every float type as `magnitude` does.
#[inline(always)]
pub fn odd_f64(magnitude: u64) -> f64 {
    (if magnitude >> 53 == 0 { magnitude } else { round_to_odd(magnitude, 11) }) as f64
}

/// The value of type `to` nearest to `value`, with ties to even.
pub fn round(value: f64, to: FloatType) -> f32 {
    match to {
        FloatType::Float16 => f16::from_f32(odd_f32(value)).to_f32(),
        FloatType::BFloat16 => bf16::from_f32(odd_f32(value)).to_f32(),
        FloatType::Float32 => value as f32,
    }
}

/// One element's value as a sum of two numbers; the second holds what a float64 would lose of a 64-bit integer.
#[inline(always)]
pub fn exact_value(bytes: &[u8], dtype: DType) -> (f64, f64) {
    let split = |high: f64, low: u64| (high * 4294967296.0, f64::from(low as u32));
    let value = match dtype {
        DType::Float(FloatType::Float16) => read::<f16>(bytes).to_f32().into(),
        DType::Float(FloatType::BFloat16) => read::<bf16>(bytes).to_f32().into(),
        DType::Float(FloatType::Float32) => read::<f32>(bytes).into(),
        DType::Float8(Float8Type::E5M2) => f16::from_bits(u16::from(bytes[0]) << 8).to_f32().into(),
        DType::Float8(Float8Type::E4M3Fn) if bytes[0] & 0x7f == 0x7f => f64::NAN,
        // As a float16 with the same exponent and fraction fields, whose bias is larger by 8.
        DType::Float8(Float8Type::E4M3Fn) => {
            f64::from(f16::from_bits((i16::from(bytes[0] as i8) << 7) as u16 & 0xbfff).to_f32()) * 256.0
        }
        DType::Float64 => read(bytes),
        DType::Bool => (bytes[0] != 0).into(),
        DType::Int8 => read::<i8>(bytes).into(),
        DType::Uint8 => bytes[0].into(),
        DType::Int16 => read::<i16>(bytes).into(),
        DType::Uint16 => read::<u16>(bytes).into(),
        DType::Int32 => read::<i32>(bytes).into(),
        DType::Uint32 => read::<u32>(bytes).into(),
        DType::Int64 => return split((read::<i64>(bytes) >> 32) as f64, read(bytes)),
        DType::Uint64 => return split((read::<u64>(bytes) >> 32) as f64, read(bytes)),
    };
    (value, 0.0)
}
