//! How kernels widen eight weights in registers.

use crate::cpu::halves::Half;
use crate::cpu::{math, simd::*};
use bytemuck::{Pod, cast};

pub use crate::cpu::halves::BFloat16;

/// The implementations of `Weights`, as an index into tables of kernels. The first three match `FloatType`.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Float16,
    BFloat16,
    Float32,
    TinyFloat16,
}

pub trait Weights: Copy {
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

impl Weights for Float32 {
    type Stored = [F; 2];

    fn new() -> Self {
        Self
    }

    #[inline(always)]
    fn widen(self, stored: [F; 2]) -> [F; 2] {
        stored
    }
}

impl Weights for BFloat16 {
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

/// Eight float16 with their fractions where a float32 has its own, and three copies of the sign above the
/// exponent. The odd ones have stray bits below the fraction. One multiply and one shift, since those run side by side.
#[inline(always)]
fn shifted(stored: I) -> [I; 2] {
    [dot_16(stored, ints(1 << 13)), shift_right(stored, 3)]
}

const SCALE: f32 = (1u128 << 112) as f32;

/// For any float16. It multiplies no subnormal, which is very slow on Intel's cores.
#[derive(Clone, Copy)]
pub struct Float16;

impl Weights for Float16 {
    type Stored = I;

    fn new() -> Self {
        Self
    }

    /// Setting the exponent's top bits gives 2^112 times the value, except that a subnormal gains a leading 1.
    /// Without that and doubled it is right, while the same steps make no other value smaller.
    #[inline(always)]
    fn widen(self, stored: I) -> [F; 2] {
        let [even, odd] = shifted(stored);
        [even, odd & ints(-1 << 13)].map(|shifted| {
            let large = shifted | ints(0x7000_0000);
            let fraction = from_bits(large) - from_bits(large & ints(0xf000_0000_u32 as i32));
            from_bits(min_unsigned(large, bits(fraction + fraction))) * (1.0 / SCALE)
        })
    }
}

/// For finite float16 on a processor that multiplies subnormals at full speed: clearing the exponent's top bits
/// gives 2^-112 times the value, in under a third of the instructions. Every sum has the same bits either way.
#[derive(Clone, Copy)]
pub struct TinyFloat16;

impl Weights for TinyFloat16 {
    type Stored = I;

    fn new() -> Self {
        Self
    }

    #[inline(always)]
    fn widen(self, stored: I) -> [F; 2] {
        shifted(stored).map(|shifted| from_bits(shifted & ints(0x8fff_e000_u32 as i32)))
    }

    #[inline(always)]
    fn restore(self, widened: F) -> F {
        widened * SCALE
    }
}

impl Encoding {
    /// Scales inputs up by as much as the weights are scaled down, and returns the encoding to multiply them with.
    pub fn suit_inputs(self, inputs: &mut [f32]) -> Self {
        if self != Self::TinyFloat16 {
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
