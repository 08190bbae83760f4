//! Element types, and the scalar rounding that every fast path must match.

mod scalar;

pub use scalar::round;
pub(crate) use scalar::{exact_value, odd_f32, odd_f64};

use half::{bf16, f16};
use std::fmt;

/// What a tensor stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloatType {
    /// IEEE 754 binary16.
    Float16,
    /// The upper half of a float32.
    BFloat16,
    /// IEEE 754 binary32.
    Float32,
}

/// The 8-bit floats, which casts convert and tensors do not store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Float8Type {
    /// Four exponent bits, three fraction bits, and NaN in the place of infinity.
    E4M3Fn,
    /// The upper half of a float16.
    E5M2,
}

/// What a cast converts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum DType {
    Float(FloatType),
    Float8(Float8Type),
    Float64,
    Bool,
    Int8,
    Uint8,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Int64,
    Uint64,
}

/// What becomes of values beyond a float type's range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Saturate {
    /// They become infinite, as in IEEE 754.
    #[default]
    No,
    /// They become the largest finite value, and so do infinities.
    All,
    /// They become the largest finite value, but infinities stay.
    Finite,
}

impl Saturate {
    /// The float32 bits of the largest magnitude that is clamped.
    pub(crate) fn reach(self) -> u32 {
        match self {
            Self::No => 0,
            Self::All => f32::INFINITY.to_bits(),
            Self::Finite => f32::MAX.to_bits(),
        }
    }
}

/// The limits of a float type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FloatInfo {
    /// The largest finite value.
    pub max: f64,
    /// The smallest positive value with full precision.
    pub smallest_normal: f64,
    /// The smallest positive value.
    pub smallest_subnormal: f64,
    /// The gap between 1 and the next value.
    pub eps: f64,
}

impl FloatInfo {
    const fn new(fraction_bits: i32, least_exponent: i32, max: f32) -> Self {
        const fn power_of_two(exponent: i32) -> f64 {
            f64::from_bits(((1023 + exponent) as u64) << 52)
        }
        let (eps, smallest_normal) = (power_of_two(-fraction_bits), power_of_two(least_exponent));
        Self { max: max as f64, smallest_normal, smallest_subnormal: smallest_normal * eps, eps }
    }
}

impl FloatType {
    /// The size of one element in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Float16 | Self::BFloat16 => 2,
            Self::Float32 => 4,
        }
    }

    pub(crate) const fn is_half(self) -> bool {
        match self {
            Self::Float16 | Self::BFloat16 => true,
            Self::Float32 => false,
        }
    }

    /// Its limits.
    pub const fn info(self) -> FloatInfo {
        match self {
            Self::Float16 => FloatInfo::new(10, -14, self.max()),
            Self::BFloat16 => FloatInfo::new(7, -126, self.max()),
            Self::Float32 => FloatInfo::new(23, -126, self.max()),
        }
    }

    /// The largest finite value.
    pub const fn max(self) -> f32 {
        match self {
            Self::Float16 => f16::MAX.to_f32_const(),
            Self::BFloat16 => bf16::MAX.to_f32_const(),
            Self::Float32 => f32::MAX,
        }
    }
}

impl DType {
    pub(crate) const FLOAT32: Self = Self::Float(FloatType::Float32);

    /// The largest finite value of a float type of at most 32 bits.
    pub(crate) const fn float_max(self) -> Option<f32> {
        match self {
            Self::Float(float) => Some(float.max()),
            Self::Float8(Float8Type::E4M3Fn) => Some(448.0),
            Self::Float8(Float8Type::E5M2) => Some(57344.0),
            _ => None,
        }
    }

    /// The size of one element in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Float(float) => float.size(),
            Self::Float8(_) | Self::Bool | Self::Int8 | Self::Uint8 => 1,
            Self::Int16 | Self::Uint16 => 2,
            Self::Int32 | Self::Uint32 => 4,
            Self::Float64 | Self::Int64 | Self::Uint64 => 8,
        }
    }
}

impl fmt::Display for FloatType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Float16 => "float16",
            Self::BFloat16 => "bfloat16",
            Self::Float32 => "float32",
        })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self {
            Self::Float(float) => return float.fmt(f),
            Self::Float8(Float8Type::E4M3Fn) => return f.write_str("float8_e4m3fn"),
            Self::Float8(Float8Type::E5M2) => return f.write_str("float8_e5m2"),
            Self::Bool => return f.write_str("bool"),
            Self::Float64 => "float",
            Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64 => "int",
            Self::Uint8 | Self::Uint16 | Self::Uint32 | Self::Uint64 => "uint",
        };
        write!(f, "{kind}{}", self.size() * 8)
    }
}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
}

/// A Rust type that casts convert.
pub trait Element: sealed::Sealed {
    /// Its name at run time.
    const DTYPE: DType;
}

/// A Rust type that tensors store.
pub trait Float: Element {
    /// Its name at run time.
    const FLOAT_TYPE: FloatType;
}

macro_rules! elements {
    ($($type:ty: $dtype:expr),*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const DTYPE: DType = $dtype;
        }
    )*};
}

macro_rules! floats {
    ($($type:ty: $name:ident),*) => {$(
        elements!($type: DType::Float(FloatType::$name));
        impl Float for $type {
            const FLOAT_TYPE: FloatType = FloatType::$name;
        }
    )*};
}

floats!(f16: Float16, bf16: BFloat16, f32: Float32);
elements!(f64: DType::Float64, i8: DType::Int8, u8: DType::Uint8, i16: DType::Int16, u16: DType::Uint16);
elements!(i32: DType::Int32, u32: DType::Uint32, i64: DType::Int64, u64: DType::Uint64);

/// The binary expansion of 1/π, from 32 places before the point, for reducing large angles.
pub(crate) const INVERSE_PI_BITS: [u32; 8] =
    [0, 0x517cc1b7, 0x27220a94, 0xfe13abe8, 0xfa9a6ee0, 0x6db14acc, 0x9e21c820, 0xff28b1d5];
