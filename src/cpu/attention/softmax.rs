//! The running softmax of one query, which meets its keys a block at a time.

use crate::cpu::math::{self, update};
use crate::cpu::normalize::share_factor;
use crate::cpu::simd::*;
use std::f32::consts::LOG2_E;

#[derive(Clone, Copy)]
pub struct RunningSoftmax {
    top: f32,
    weight_sum: f64,
}

/// e^x for x up to 0, in half the instructions of `exp`: a weight needs no digits below 2^-126, and none beyond
/// those of its own argument.
#[inline(always)]
#[allow(clippy::approx_constant, reason = "the fit's first term is near ln 2")]
fn weight_of(x: F) -> F {
    /// Adding this rounds to a whole number, and leaves that number as a biased exponent in the lowest bits.
    const ROUNDER: f32 = 12582912.0 + 127.0;
    let exponent = max(x * LOG2_E, splat(-127.0));
    let rounded = exponent + ROUNDER;
    let f = exponent - (rounded - ROUNDER);
    let square = f * f;
    // A minimax fit of 2^f between -1/2 and 1/2.
    let high = (0.009618437 + f * 0.0013398874) + square * 0.00015353362;
    let fraction = (1.0 + f * 0.6931472) + square * ((0.24022648 + f * 0.055503324) + square * high);
    fraction * from_bits(shift_left(bits(rounded), 23))
}

impl RunningSoftmax {
    pub const EMPTY: Self = Self { top: f32::NEG_INFINITY, weight_sum: 0.0 };

    /// Turns a block's scores into weights, and fades `totals`, the weighted values so far, to match them.
    #[inline(never)]
    pub fn advance(&mut self, scores: &mut [f32], totals: &mut [f32]) {
        let top = math::largest(scores, self.top);
        // While every key is hidden there is no top to subtract.
        let base = if top == f32::NEG_INFINITY { 0.0 } else { top };
        if top != self.top {
            let fade = weight_of(broadcast(self.top - base)).lanes()[0];
            math::scale(totals, fade);
            (self.top, self.weight_sum) = (top, self.weight_sum * f64::from(fade));
        }
        let (base, mut sum) = (splat(base), ZERO);
        update(scores, |score| {
            let weight = weight_of(score - base);
            sum = sum + weight;
            weight
        });
        self.weight_sum += f64::from(lane_sum(sum));
    }

    /// Turns `totals` into the query's result.
    pub fn finish(self, totals: &mut [f32]) {
        match share_factor(self.weight_sum as f32) {
            0.0 => totals.fill(0.0),
            factor => math::scale(totals, factor),
        }
    }
}
