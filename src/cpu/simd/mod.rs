//! 128-bit vectors: the only home of intrinsics. Off wasm they are arrays, which the compiler vectorises.

mod ops;

pub use ops::*;

use bytemuck::{Pod, Zeroable, cast};
use std::hint::black_box;
use std::sync::LazyLock;

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
type Raw = core::arch::wasm32::v128;
#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
type Raw = [u32; 4];

/// Whether this build has fused multiply-adds, whose rounding varies between processors.
pub const RELAXED: bool = cfg!(target_feature = "relaxed-simd");

macro_rules! vectors {
    ($($(#[$doc:meta])* $name:ident: $lane:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(Raw);

        // SAFETY: sixteen plain bytes, for which every pattern is valid.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}

        impl $name {
            #[inline(always)]
            pub fn lanes(self) -> [$lane; 16 / size_of::<$lane>()] {
                cast(self)
            }
        }
    )*};
}

vectors! {
    /// Four float32 lanes.
    F: f32;
    /// Two float64 lanes.
    D: f64;
    /// Bits: four 32-bit lanes, unless a function's name gives another width.
    I: i32;
}

#[inline(always)]
pub fn bits(x: F) -> I {
    cast(x)
}

#[inline(always)]
pub fn from_bits(x: I) -> F {
    cast(x)
}

pub const ZERO: F = F(bytemuck::must_cast([0u32; 4]));

/// `a` where the mask is set, `b` elsewhere.
#[inline(always)]
pub fn pick(mask: I, a: F, b: F) -> F {
    from_bits(select(mask, bits(a), bits(b)))
}

#[inline(always)]
pub fn multiply_add<const FUSED: bool>(a: F, b: F, sum: F) -> F {
    if FUSED { relaxed_multiply_add(a, b, sum) } else { sum + a * b }
}

/// Four lanes as two pairs of float64.
#[inline(always)]
pub fn promote(x: F) -> [D; 2] {
    [promote_low(x), promote_low(from_bits(shuffle::<2, 3, 2, 3>(bits(x), bits(x))))]
}

#[inline(always)]
pub fn demote([low, high]: [D; 2]) -> F {
    from_bits(shuffle::<0, 1, 4, 5>(bits(demote_low(low)), bits(demote_low(high))))
}

/// `a0 b0 a1 b1` and `a2 b2 a3 b3`.
#[inline(always)]
pub fn interleave(a: I, b: I) -> [I; 2] {
    [shuffle::<0, 4, 1, 5>(a, b), shuffle::<2, 6, 3, 7>(a, b)]
}

#[inline(always)]
pub fn transpose([a, b, c, d]: [I; 4]) -> [I; 4] {
    let join = |x, y| [shuffle::<0, 1, 4, 5>(x, y), shuffle::<2, 3, 6, 7>(x, y)];
    let ([ab_low, ab_high], [cd_low, cd_high]) = (interleave(a, b), interleave(c, d));
    cast([join(ab_low, cd_low), join(ab_high, cd_high)])
}

#[inline(always)]
pub fn lane_sum(x: F) -> f32 {
    let pairs = x + from_bits(shuffle::<2, 3, 2, 3>(bits(x), bits(x)));
    (pairs + from_bits(shuffle::<1, 1, 1, 1>(bits(pairs), bits(pairs)))).lanes()[0]
}

/// Engines rebuild a vector constant, in three instructions, wherever it is used. Mixing in a zero that the
/// compiler cannot see through makes it a value that is computed once, before the loop.
#[inline(always)]
fn hoisted<T: Pod, V: Pod>(lanes: T) -> V {
    #[used]
    static mut UNKNOWN: [u32; 4] = [0; 4];
    // SAFETY: nothing writes it.
    let zero = if cfg!(target_arch = "wasm32") { unsafe { UNKNOWN } } else { [0; 4] };
    cast(cast::<T, I>(lanes) ^ cast(zero))
}

#[inline(always)]
pub fn ints(x: i32) -> I {
    hoisted([x; 4])
}

#[inline(always)]
pub fn longs(x: i64) -> I {
    hoisted([x; 2])
}

#[inline(always)]
pub fn splat(x: f32) -> F {
    hoisted([x; 4])
}

#[inline(always)]
pub fn doubles(x: f64) -> D {
    hoisted([x; 2])
}

/// A load that the compiler leaves where it is written.
#[inline(always)]
pub fn in_order<T: Copy>(value: &T) -> T {
    // SAFETY: a reference is valid to read.
    unsafe { std::ptr::read_volatile(value) }
}

/// Adds to neighbouring vectors, with all loads before all stores. V8 can join two neighbouring stores into one of 256
/// bits, and with them the whole loop that computed their values, but only if no other access to memory comes between.
#[inline(always)]
pub fn add_to_neighbours<const N: usize>(sums: &mut [F; N], values: [F; N]) {
    let new: [F; N] = std::array::from_fn(|index| in_order(&sums[index]) + values[index]);
    for (sum, new) in sums.iter_mut().zip(new) {
        // SAFETY: a reference is valid to write.
        unsafe { std::ptr::write_volatile(sum, new) }
    }
}

/// Whether the processor has x86's sixteen vector registers, not Arm's thirty-two. WebAssembly does not say,
/// but only x86 gives the NaN of an invalid operation a negative sign.
pub fn has_few_registers() -> bool {
    let infinity = broadcast(black_box(f32::INFINITY));
    bits(infinity * broadcast(black_box(0.0))).lanes()[0] < 0
}

/// Proof that `relaxed_dot_8` is exact for any bytes in `b`, as long as none in `a` is -128. WebAssembly fixes its result
/// only where those of `b` have seven bits. Beyond that it depends on the instructions behind it:
///
/// - x86's VNNI reads `b` as unsigned, and is exact. Without VNNI, sums of two products saturate.
/// - Arm reads `b` as signed. Where sums of two products pass through 16 bits, as in V8's first tier but not its second,
///   only twice -128 × -128 overflows.
#[derive(Clone, Copy)]
pub struct ByteDot {
    /// What to add to signed bytes, so that `b` reads them in order: 128 or 0.
    pub offset: u8,
}

impl ByteDot {
    /// The answer never changes, since weights are laid out by it.
    pub fn probe() -> Option<Self> {
        static FOUND: LazyLock<Option<ByteDot>> = LazyLock::new(|| {
            let (offset, reading) = if has_few_registers() { (128, 128 + 64) } else { (0, -64) };
            let [a, b] = black_box([[-127i8; 16], [-64; 16]].map(cast));
            (relaxed_dot_8(a, b, bits(ZERO)).lanes()[0] == 4 * -127 * reading).then_some(ByteDot { offset })
        });
        if RELAXED { *FOUND } else { None }
    }
}
