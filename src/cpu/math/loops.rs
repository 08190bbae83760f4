//! Loops over float32 values, four at a time. Slices are padded to whole vectors by their callers.

use super::*;
use crate::Saturate;
use crate::elementwise::{Elementwise, with_table};
use bytemuck::cast;

/// Computes `out` from one slice for each operand, none shorter than it.
pub type MapLoop = fn(operands: &[&[f32]], out: &mut [f32]);

#[inline(always)]
pub fn vectors(values: &[f32]) -> &[[f32; 4]] {
    values.as_chunks().0
}

/// Replaces each vector by `f` of it.
#[inline(always)]
pub fn update(values: &mut [f32], mut f: impl FnMut(F) -> F) {
    for lanes in values.as_chunks_mut::<4>().0 {
        *lanes = f(cast(*lanes)).lanes();
    }
}

/// Replaces each vector by `f` of it and of the matching vector of `other`.
#[inline(always)]
pub fn update_with(values: &mut [f32], other: &[f32], f: impl Fn(F, F) -> F) {
    for (lanes, other) in values.as_chunks_mut::<4>().0.iter_mut().zip(vectors(other)) {
        *lanes = f(cast(*lanes), cast(*other)).lanes();
    }
}

macro_rules! loops {
    ($($variant:ident $($method:ident)? : $name:literal ($($operand:ident),*) => $formula:expr;)*) => {
        pub fn map_loop(op: Elementwise) -> MapLoop {
            match op { $(Elementwise::$variant => |operands, out| {
            let out = out.as_chunks_mut::<4>().0;
            let &[$($operand),*] = operands else { return };
            $(let $operand = &vectors($operand)[..out.len()];)*
            for index in 0..out.len() {
                $(let $operand: F = cast($operand[index]);)*
                out[index] = F::lanes($formula);
            }
        }),* }
        }
    };
}
with_table!(loops);

/// Clamps values to the range of `to`.
#[inline(never)]
pub fn saturate(values: &mut [f32], limit: f32, mode: Saturate) {
    let (limit, reach) = (bits(splat(limit)), ints(mode.reach() as i32));
    update(values, |x| saturate_to(x, limit, reach));
}

/// Ignores NaN, which reaches the result through its own weight.
#[inline(never)]
pub fn largest(values: &[f32], at_least: f32) -> f32 {
    let (quads, rest) = vectors(values).as_chunks::<4>();
    let tops = quads
        .iter()
        .fold([splat(at_least); 4], |tops, quad| std::array::from_fn(|index| max(tops[index], cast(quad[index]))));
    let top = rest.iter().fold(max(max(tops[0], tops[1]), max(tops[2], tops[3])), |top, x| max(top, cast(*x)));
    top.lanes().into_iter().fold(at_least, |top, x| if top < x { x } else { top })
}

/// Replaces scores by their softmax weights, not yet divided by the sum.
#[inline(never)]
pub fn weigh_scores(scores: &mut [f32], largest: f32) {
    update(scores, |score| weigh(score, splat(largest)));
}

#[inline(never)]
pub fn cap_scores(scores: &mut [f32], cap: f32) {
    update(scores, |score| soft_cap(score, splat(cap)));
}

pub fn add_mask(scores: &mut [f32], mask: &[f32]) {
    update_with(scores, mask, apply_mask);
}

#[inline(never)]
pub fn scale(values: &mut [f32], factor: f32) {
    update(values, |x| x * factor);
}

/// Integers that order as `topk` orders the values.
#[inline(always)]
pub fn rank_keys(values: F) -> I {
    rank_key(values)
}

/// Multiplies a block's integers by its scale.
pub fn dequantize(values: &mut [f32], scale: f32) {
    update(values, |integers| block_values(integers, splat(scale)));
}

/// The steps of quantising a block, which `shaders/math.wgsl` describes.
pub mod block {
    use super::{F, I};

    #[inline(always)]
    pub fn unit(top: F) -> F {
        super::block_unit(top)
    }

    #[inline(always)]
    pub fn scale_and_factor(top: F, squares: F, largest: F) -> [F; 2] {
        let scale = super::block_scale(top, squares, largest);
        [scale, super::block_factor(scale)]
    }

    #[inline(always)]
    pub fn integers(x: F, factor: F) -> I {
        super::block_integers(x, factor)
    }
}
