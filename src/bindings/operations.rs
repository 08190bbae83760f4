//! Functions that compute a tensor. Each ends with the result's dtype and `out`.

#![allow(clippy::too_many_arguments, reason = "a plain argument is far cheaper than a key read from an object")]

use super::SATURATIONS;
use super::state::{State, state};
use super::tensors::Integers;
use crate::{Activation, AttentionOptions, Elementwise, MatmulOptions, Operand, Reduction, Result, Target, Tensor};
use wasm_bindgen::prelude::wasm_bindgen;

#[inline(always)]
fn produce(dtype: i32, out: i32, compute: impl FnOnce(&State, Target) -> Result<Tensor>) -> Result<i32> {
    let state = &mut *state();
    let result = compute(state, state.target(dtype, out));
    state.adopt(result, out)
}

/// The names of the elementwise operations, in the order of their numbers, each followed by a space.
#[wasm_bindgen]
pub fn elementwise_names() -> String {
    Elementwise::ALL.iter().flat_map(|op| [op.name(), " "]).collect()
}

/// Each operand is a handle, or else the number after it. With numbers alone, `on_gpu` picks the device.
#[wasm_bindgen]
pub fn map(
    op: usize,
    a: i32,
    x: f32,
    b: i32,
    y: f32,
    c: i32,
    z: f32,
    on_gpu: bool,
    dtype: i32,
    out: i32,
) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let op = Elementwise::ALL[op];
        let operands = [(a, x), (b, y), (c, z)]
            .map(|(handle, number)| state.find(handle).map_or(Operand::Number(number), Operand::Tensor));
        let device =
            state.find(a.max(b).max(c).max(out)).map_or_else(|| state.device(on_gpu), |tensor| Ok(tensor.device()))?;
        device.map(op, &operands[..op.operands().len()], target)
    })
}

#[wasm_bindgen]
pub fn cast(x: i32, saturate: usize, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| state.get(x).cast(SATURATIONS[saturate], target))
}

#[wasm_bindgen]
pub fn matmul(
    a: i32,
    b: i32,
    transpose_a: bool,
    transpose_b: bool,
    bias: i32,
    activation: i32,
    saturate: usize,
    dtype: i32,
    out: i32,
) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let activation = [Activation::Relu, Activation::Gelu, Activation::Silu].get(activation as usize).copied();
        let options = MatmulOptions {
            transpose_a,
            transpose_b,
            bias: state.find(bias),
            activation,
            saturate: SATURATIONS[saturate],
        };
        state.get(a).matmul(state.get(b), options, target)
    })
}

/// The axes are in the window; a count of -1 means all.
#[wasm_bindgen]
pub fn reduce(op: usize, x: i32, axes: i32, keep_dims: bool, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let op = [Reduction::Sum, Reduction::Prod, Reduction::Mean, Reduction::Min, Reduction::Max][op];
        state.get(x).reduce(op, Integers::read(state, axes).as_ref().map(Integers::as_slice), keep_dims, target)
    })
}

/// The handles are in the window.
#[wasm_bindgen]
pub fn concat(count: usize, axis: f64, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let parts: Vec<_> = state.list(count).iter().map(|&handle| state.get(handle)).collect();
        Tensor::concat(&parts, axis as i64, target)
    })
}

/// The rows are in the window.
#[wasm_bindgen]
pub fn take(table: i32, count: usize, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| state.get(table).take(state.list(count), target))
}

#[wasm_bindgen]
pub fn topk_pairs(x: i32, k: f64) -> Result<i32> {
    produce(-1, -1, |state, _| state.get(x).topk_pairs(k as usize))
}

/// A layer norm with a weight and a bias, an RMS norm with a weight alone, and a softmax with neither.
#[wasm_bindgen]
pub fn normalize(x: i32, weight: i32, bias: i32, eps: f32, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| match (state.get(x), state.find(weight), state.find(bias)) {
        (x, Some(weight), Some(bias)) => x.layer_norm(weight, bias, eps, target),
        (x, Some(weight), None) => x.rms_norm(weight, eps, target),
        (x, None, _) => x.softmax(target),
    })
}

#[wasm_bindgen]
pub fn rope(x: i32, theta: f64, offset: f64, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| state.get(x).rope(theta, offset as u64, target))
}

/// A `scale` of NaN is the default.
#[wasm_bindgen]
pub fn attention(q: i32, k: i32, v: i32, causal: bool, mask: i32, scale: f32, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let options = AttentionOptions { causal, mask: state.find(mask), scale: (!scale.is_nan()).then_some(scale) };
        state.get(q).attention(state.get(k), state.get(v), options, target)
    })
}
