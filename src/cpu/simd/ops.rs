//! Each vector operation as a wasm instruction, and as the same thing lane by lane.

use super::*;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
use core::arch::wasm32::*;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Sub};

macro_rules! either {
    ($wasm:expr, $lanes:expr) => {{
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        let result = $wasm;
        #[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
        let result = $lanes;
        result
    }};
}

#[allow(dead_code, reason = "wasm has instructions for these")]
mod portable {
    use super::{Pod, cast};

    #[inline(always)]
    pub fn zip<const N: usize, L: Pod, M: Pod, V: Pod, W: Pod>(a: V, b: V, f: impl Fn(L, L) -> M) -> W
    where
        [L; N]: Pod,
        [M; N]: Pod,
    {
        let (a, b): ([L; N], [L; N]) = (cast(a), cast(b));
        cast(std::array::from_fn::<M, N, _>(|lane| f(a[lane], b[lane])))
    }
}

/// Lane by lane over `$a` and `$b`, whose lanes have type `$lane`.
#[allow(unused_macros, reason = "wasm has instructions for these")]
macro_rules! lanes {
    ($lane:ty, |$a:ident| $value:expr) => {
        portable::zip::<{ 16 / size_of::<$lane>() }, $lane, _, _, _>($a, $a, |$a, _| $value)
    };
    ($lane:ty, |$a:ident, $b:ident| $value:expr) => {
        portable::zip::<{ 16 / size_of::<$lane>() }, $lane, _, _, _>($a, $b, |$a, $b| $value)
    };
}

macro_rules! functions {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty = $wasm:expr, $lanes:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($($arg: $type),*) -> $result {
            either!($wasm, $lanes)
        }
    )*};
}

functions! {
    /// For a value that changes within a loop; see `ints` for one that doesn't.
    fn broadcast(x: f32) -> F = F(f32x4_splat(x)), cast([x; 4]);
    fn broadcast_int(x: i32) -> I = I(i32x4_splat(x)), cast([x; 4]);

    fn sqrt(x: F) -> F = F(f32x4_sqrt(x.0)), lanes!(f32, |x| x.sqrt());
    fn round(x: F) -> F = F(f32x4_nearest(x.0)), lanes!(f32, |x| x.round_ties_even());
    /// `a` if either is NaN.
    fn min(a: F, b: F) -> F = if RELAXED { pick(below(b, a), b, a) } else { F(f32x4_pmin(a.0, b.0)) }, pick(below(b, a), b, a);
    /// `a` if either is NaN. Where it may, the compiler turns `pmin` and `pmax` into relaxed forms that lose NaN.
    fn max(a: F, b: F) -> F = if RELAXED { pick(below(a, b), b, a) } else { F(f32x4_pmax(a.0, b.0)) }, pick(below(a, b), b, a);
    fn below(a: F, b: F) -> I = I(f32x4_lt(a.0, b.0)), lanes!(f32, |a, b| -i32::from(a < b));
    fn at_most(a: F, b: F) -> I = I(f32x4_le(a.0, b.0)), lanes!(f32, |a, b| -i32::from(a <= b));
    fn equal(a: F, b: F) -> I = I(f32x4_eq(a.0, b.0)), lanes!(f32, |a, b| -i32::from(a == b));
    fn to_float(x: I) -> F = F(f32x4_convert_i32x4(x.0)), lanes!(i32, |x| x as f32);
    /// Toward zero, clamped, with NaN as 0.
    fn truncate(x: F) -> I = I(i32x4_trunc_sat_f32x4(x.0)), lanes!(f32, |x| x as i32);

    fn promote_low(x: F) -> D = D(f64x2_promote_low_f32x4(x.0)), cast([x.lanes()[0] as f64, x.lanes()[1] as f64]);
    fn demote_low(x: D) -> F =
        F(f32x4_demote_f64x2_zero(x.0)), cast([x.lanes()[0] as f32, x.lanes()[1] as f32, 0.0, 0.0]);
    fn round_64(x: D) -> D = D(f64x2_nearest(x.0)), lanes!(f64, |x| x.round_ties_even());
    fn below_64(a: D, b: D) -> I = I(f64x2_lt(a.0, b.0)), lanes!(f64, |a, b| -i64::from(a < b));
    /// Passes NaN on, and orders -0 below +0.
    fn minimum_64(a: D, b: D) -> D =
        D(f64x2_min(a.0, b.0)), lanes!(f64, |a, b| if a.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b });
    fn maximum_64(a: D, b: D) -> D =
        D(f64x2_max(a.0, b.0)), lanes!(f64, |a, b| if a.is_nan() || a > b || (a == b && b.is_sign_negative()) { a } else { b });
    fn add_64(a: I, b: I) -> I = I(i64x2_add(a.0, b.0)), lanes!(i64, |a, b| a.wrapping_add(b));

    fn shift_left(x: I, by: u32) -> I = I(i32x4_shl(x.0, by)), lanes!(i32, |x| x << by);
    /// Copies the sign in.
    fn shift_right(x: I, by: u32) -> I = I(i32x4_shr(x.0, by)), lanes!(i32, |x| x >> by);
    fn above(a: I, b: I) -> I = I(i32x4_gt(a.0, b.0)), lanes!(i32, |a, b| -i32::from(a > b));
    fn min_signed(a: I, b: I) -> I = I(i32x4_min(a.0, b.0)), lanes!(i32, |a, b| a.min(b));
    fn max_signed(a: I, b: I) -> I = I(i32x4_max(a.0, b.0)), lanes!(i32, |a, b| a.max(b));
    fn min_unsigned(a: I, b: I) -> I = I(u32x4_min(a.0, b.0)), lanes!(u32, |a, b| a.min(b));
    fn max_unsigned(a: I, b: I) -> I = I(u32x4_max(a.0, b.0)), lanes!(u32, |a, b| a.max(b));
    fn select(mask: I, a: I, b: I) -> I = I(v128_bitselect(a.0, b.0, mask.0)), b ^ ((a ^ b) & mask);
    fn any(x: I) -> bool = v128_any_true(x.0), cast::<I, u128>(x) != 0;

    fn add_16(a: I, b: I) -> I = I(u16x8_add(a.0, b.0)), lanes!(u16, |a, b| a.wrapping_add(b));
    /// Shifts zeros in.
    fn shift_right_16(x: I, by: u32) -> I = I(u16x8_shr(x.0, by)), lanes!(u16, |x| x >> by);
    fn sub_8(a: I, b: I) -> I = I(u8x16_sub(a.0, b.0)), lanes!(u8, |a, b| a.wrapping_sub(b));
    /// Of each four 16-bit lanes, first the low bytes and then the high ones.
    fn group_bytes(x: I) -> I = I(u8x16_shuffle::<0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15>(x.0, x.0)),
        lanes!([u8; 8], |x| [0, 2, 4, 6, 1, 3, 5, 7].map(|byte| x[byte]));
    fn min_8(a: I, b: I) -> I = I(u8x16_min(a.0, b.0)), lanes!(u8, |a, b| a.min(b));
    fn min_16(a: I, b: I) -> I = I(u16x8_min(a.0, b.0)), lanes!(u16, |a, b| a.min(b));
    fn none_zero_16(x: I) -> bool = i16x8_all_true(x.0), cast::<I, [u16; 8]>(x).iter().all(|&lane| lane != 0);
    /// Multiplies signed 16-bit lanes, and adds each pair of products into a 32-bit lane.
    fn dot_16(a: I, b: I) -> I = I(i32x4_dot_i16x8(a.0, b.0)),
        lanes!([i16; 2], |a, b| (a[0] as i32 * b[0] as i32).wrapping_add(a[1] as i32 * b[1] as i32));
    /// Eight signed 16-bit lanes as 32-bit lanes.
    fn extend_16(x: I) -> [I; 2] = [I(i32x4_extend_low_i16x8(x.0)), I(i32x4_extend_high_i16x8(x.0))],
        cast(cast::<I, [i16; 8]>(x).map(i32::from));
    fn extend_unsigned_16(x: I) -> [I; 2] = [I(u32x4_extend_low_u16x8(x.0)), I(u32x4_extend_high_u16x8(x.0))],
        cast(cast::<I, [u16; 8]>(x).map(u32::from));
    /// Eight 32-bit lanes, clamped to signed 16-bit lanes.
    fn narrow_16(low: I, high: I) -> I = I(i16x8_narrow_i32x4(low.0, high.0)),
        cast(cast::<_, [i32; 8]>([low, high]).map(|lane| lane.clamp(-0x8000, 0x7fff) as i16));
    fn narrow_unsigned_16(low: I, high: I) -> I = I(u16x8_narrow_i32x4(low.0, high.0)),
        cast(cast::<_, [i32; 8]>([low, high]).map(|lane| lane.clamp(0, 0xffff) as u16));
    /// Sixteen signed 16-bit lanes, clamped to bytes.
    fn narrow_8(low: I, high: I) -> I = I(i8x16_narrow_i16x8(low.0, high.0)),
        cast(cast::<_, [i16; 16]>([low, high]).map(|lane| lane.clamp(-0x80, 0x7f) as i8));
    fn narrow_unsigned_8(low: I, high: I) -> I = I(u8x16_narrow_i16x8(low.0, high.0)),
        cast(cast::<_, [i16; 16]>([low, high]).map(|lane| lane.clamp(0, 0xff) as u8));
    /// Sixteen signed bytes as 16-bit lanes.
    fn extend_8(x: I) -> [I; 2] = [I(i16x8_extend_low_i8x16(x.0)), I(i16x8_extend_high_i8x16(x.0))],
        cast(cast::<I, [i8; 16]>(x).map(i16::from));
    fn extend_unsigned_8(x: I) -> [I; 2] = [I(u16x8_extend_low_u8x16(x.0)), I(u16x8_extend_high_u8x16(x.0))],
        cast(cast::<I, [u8; 16]>(x).map(u16::from));
}

#[inline(always)]
pub fn relaxed_multiply_add(a: F, b: F, sum: F) -> F {
    #[cfg(target_feature = "relaxed-simd")]
    return F(f32x4_relaxed_madd(a.0, b.0, sum.0));
    #[cfg(not(target_feature = "relaxed-simd"))]
    return sum + a * b;
}

/// Multiplies bytes, and adds each four products to a 32-bit lane of `sum`. Those of `a` are signed; `ByteDot` says what
/// becomes of those of `b`. Without relaxed SIMD it adds nothing, and so fails that type's probe.
#[inline(always)]
#[cfg_attr(not(target_feature = "relaxed-simd"), allow(unused_variables))]
pub fn relaxed_dot_8(a: I, b: I, sum: I) -> I {
    #[cfg(target_feature = "relaxed-simd")]
    return I(i32x4_relaxed_dot_i8x16_i7x16_add(a.0, b.0, sum.0));
    #[cfg(not(target_feature = "relaxed-simd"))]
    return sum;
}

/// Eight signed bytes as 16-bit lanes.
///
/// # Safety
/// They must be valid to read.
#[inline(always)]
pub unsafe fn load_extend_8(bytes: *const u8) -> I {
    // SAFETY: the caller's promise.
    unsafe { either!(I(i16x8_load_extend_i8x8(bytes.cast())), cast(bytes.cast::<[i8; 8]>().read().map(i16::from))) }
}

/// Picks four of the eight lanes of `a` and `b`.
#[inline(always)]
pub fn shuffle<const W: usize, const X: usize, const Y: usize, const Z: usize>(a: I, b: I) -> I {
    either!(I(i32x4_shuffle::<W, X, Y, Z>(a.0, b.0)), cast([W, X, Y, Z].map(|lane| cast::<_, [u32; 8]>([a, b])[lane])))
}

macro_rules! operators {
    ($vector:ident, $lane:ty: $($trait:ident $method:ident $wasm:ident $lanes:ident),*) => {$(
        impl $trait for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let (a, b) = (self, other);
                either!($vector($wasm(a.0, b.0)), lanes!($lane, |a, b| a.$lanes(b)))
            }
        }
    )*};
}

/// Arithmetic that also takes a plain number on either side, as WGSL's does.
macro_rules! float_operators {
    ($vector:ident, $lane:ty, $splat:ident: $($trait:ident $method:ident $wasm:ident),*) => {$(
        operators!($vector, $lane: $trait $method $wasm $method);
        impl $trait<$lane> for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $lane) -> Self {
                self.$method($splat(other))
            }
        }
        impl $trait<$vector> for $lane {
            type Output = $vector;
            #[inline(always)]
            fn $method(self, other: $vector) -> $vector {
                $splat(self).$method(other)
            }
        }
    )*};
}

float_operators!(F, f32, splat: Add add f32x4_add, Sub sub f32x4_sub, Mul mul f32x4_mul, Div div f32x4_div);
float_operators!(D, f64, doubles: Add add f64x2_add, Sub sub f64x2_sub, Mul mul f64x2_mul, Div div f64x2_div);
operators!(I, i32: Add add i32x4_add wrapping_add, Sub sub i32x4_sub wrapping_sub);
operators!(I, i32: BitAnd bitand v128_and bitand, BitOr bitor v128_or bitor, BitXor bitxor v128_xor bitxor);
