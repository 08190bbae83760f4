//! How kernels widen eight weights in registers.

use crate::FloatType;
use crate::cpu::halves::Half;
use crate::cpu::{math, simd::*};
use bytemuck::{Pod, cast};

pub use crate::cpu::halves::BFloat16;

/// Names the implementations of `Widen`, for choosing a kernel at run time.
#[derive(Clone, Copy, PartialEq)]
pub enum Widening {
    Float16,
    BFloat16,
    Float32,
    ScaledFloat16,
}

pub trait Widen: Copy {
    /// Eight weights as they lie in memory.
    type Stored: Pod;
    const SIZE: usize = size_of::<Self::Stored>() / 8;

    fn new() -> Self;

    /// Two vectors: for a half type the even and the odd weights, for float32 the first and the last four.
    fn widen(self, stored: Self::Stored) -> [F; 2];

    /// Undoes any scaling in `widen`.
    #[inline(always)]
    fn restore(self, widened: F) -> F {
        widened
    }
}

/// Zeroes all but the last `count` weights.
#[inline(always)]
pub fn keep_last<Stored: Pod>(mut stored: Stored, count: usize) -> Stored {
    static EDGE: [[u8; 32]; 2] = [[0; 32], [0xff; 32]];
    let masks = EDGE.as_flattened()[32 - (8 - count) * size_of::<Stored>() / 8..].as_chunks::<16>().0;
    for (part, mask) in bytemuck::bytes_of_mut(&mut stored).as_chunks_mut::<16>().0.iter_mut().zip(masks) {
        *part = cast(cast::<_, I>(*part) & cast(*mask));
    }
    stored
}

#[derive(Clone, Copy)]
pub struct Float32;

impl Widen for Float32 {
    type Stored = [F; 2];

    fn new() -> Self {
        Self
    }

    #[inline(always)]
    fn widen(self, stored: [F; 2]) -> [F; 2] {
        stored
    }
}

impl Widen for BFloat16 {
    type Stored = I;

    #[inline(always)]
    fn new() -> Self {
        Half::new()
    }

    #[inline(always)]
    fn widen(self, stored: I) -> [F; 2] {
        [from_bits(shift_left(stored, 16)), self.widen_upper(stored)]
    }
}

/// A float32 has this many more fraction bits than a float16.
const EXTRA_FRACTION_BITS: u32 = 13;

/// A float32 has this many more exponent bits. They lie just below its sign.
const EXTRA_EXPONENT_BITS: u32 = 3;
const EXTRA_EXPONENT: i32 = 0x7000_0000;
const SIGN: i32 = i32::MIN;

/// The two types' exponent biases differ by 112.
const SCALE: f32 = (1u128 << 112) as f32;

/// Moves eight float16 so that sign, exponent and fraction lie where a float32 has its own. Each 32-bit lane holds an
/// even weight in its low half and an odd one in its high half.
///
/// - The even one is multiplied, with its sign, by 2^13, and the odd one by 0.
/// - The odd one is shifted down by 3, which leaves some of the even one's bits below its fraction.
///
/// Either way the extra exponent bits end up as copies of the sign. A multiply and a shift run side by side.
#[inline(always)]
fn shifted(stored: I) -> [I; 2] {
    [dot_16(stored, ints(1 << EXTRA_FRACTION_BITS)), shift_right(stored, EXTRA_EXPONENT_BITS)]
}

/// For any float16. It multiplies no subnormal, which is very slow on Intel's cores.
#[derive(Clone, Copy)]
pub struct Float16;

impl Widen for Float16 {
    type Stored = I;

    fn new() -> Self {
        Self
    }

    #[inline(always)]
    fn widen(self, stored: I) -> [F; 2] {
        let [even, odd] = shifted(stored);
        [even, odd & ints(-1 << EXTRA_FRACTION_BITS)].map(|shifted| {
            // 1. Setting the extra exponent bits gives SCALE times a normal value, and keeps infinity and NaN.
            let scaled = shifted | ints(EXTRA_EXPONENT);
            // 2. A subnormal has gained a leading 1 from that. Take it away, and double for the exponent that is 1 short.
            let fraction = from_bits(scaled) - from_bits(scaled & ints(SIGN | EXTRA_EXPONENT));
            let subnormal = fraction + fraction;
            // 3. Step 2 makes only subnormals smaller in magnitude, so the smaller of the two is always the right one.
            from_bits(min_unsigned(scaled, bits(subnormal))) * (1.0 / SCALE)
        })
    }
}

/// For finite float16 on a processor that multiplies subnormals at full speed. Clearing the extra exponent bits gives
/// the value divided by `SCALE`, subnormals included, in under a third of the instructions. The inputs are scaled up
/// to match, so every sum has the same bits either way.
#[derive(Clone, Copy)]
pub struct ScaledFloat16;

impl Widen for ScaledFloat16 {
    type Stored = I;

    fn new() -> Self {
        Self
    }

    #[inline(always)]
    fn widen(self, stored: I) -> [F; 2] {
        shifted(stored).map(|shifted| from_bits(shifted & ints(!EXTRA_EXPONENT & -1 << EXTRA_FRACTION_BITS)))
    }

    #[inline(always)]
    fn restore(self, widened: F) -> F {
        widened * SCALE
    }
}

impl Widening {
    /// The one place that says how the CPU's products read each float type.
    pub fn of(dtype: FloatType) -> Self {
        match dtype {
            FloatType::Float16 => Self::Float16,
            FloatType::BFloat16 => Self::BFloat16,
            FloatType::Float32 => Self::Float32,
        }
    }

    /// Scales inputs up by as much as the weights are scaled down, and returns the widening to multiply them with.
    pub fn suit_inputs(self, inputs: &mut [f32]) -> Self {
        if self != Self::ScaledFloat16 {
            return self;
        }
        let magnitudes = math::vectors(inputs).iter().map(|x| cast::<_, I>(*x) & ints(i32::MAX));
        if any(above(magnitudes.fold(ints(0), max_unsigned), bits(splat(f32::MAX / SCALE)))) {
            return Self::Float16;
        }
        math::scale(inputs, SCALE);
        self
    }
}
