//! Functions that compute a tensor. Each ends with the result's dtype and `out`.

#![allow(clippy::too_many_arguments, reason = "a plain argument is far cheaper than a key read from an object")]

use super::state::{State, state};
use super::tensors::Integers;
use super::value::Value;
use super::{FORMATS, SATURATIONS};
use crate::error::error;
use crate::{
    Activation, AttentionOptions, Elementwise, Frequencies, MatmulOptions, Operand, Reduction, Result, RmsNorm, Rope,
    Saturate, Target, Tensor, WeightFormat, Weights,
};
use wasm_bindgen::prelude::wasm_bindgen;

#[inline(always)]
fn produce(dtype: i32, out: i32, compute: impl FnOnce(&State, Target) -> Result<Tensor>) -> Result<i32> {
    let state = &mut *state();
    let result = compute(state, state.target(dtype, out)?);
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
        let operand =
            |handle, number| state.find(handle).map(|found| found.map_or(Operand::Number(number), Operand::Tensor));
        let operands = [operand(a, x)?, operand(b, y)?, operand(c, z)?];
        let device =
            state.find(a.max(b).max(c).max(out))?.map_or_else(|| state.device(on_gpu), |tensor| Ok(tensor.device()))?;
        device.map(op, &operands[..op.operands().len()], target)
    })
}

#[wasm_bindgen]
pub fn copy(x: i32, saturate: usize, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| state.get(x)?.cast(SATURATIONS[saturate], target))
}

/// As `copy`, from and to any format.
#[wasm_bindgen]
pub fn cast(x: i32, saturate: usize, format: usize, out: i32) -> Result<i32> {
    let state = &mut *state();
    let (saturate, format, out_tensor) = (SATURATIONS[saturate], FORMATS[format], state.find(out)?);
    let result: Value = match (state.value(x), format) {
        (Value::Tensor(x), WeightFormat::Float(dtype)) => {
            x.cast(saturate, Target { dtype: Some(dtype), out: out_tensor })?.into()
        }
        (Value::Weights(x), WeightFormat::Float(dtype)) if !Weights::needs_shards(x.shape(), dtype, x.device()) => {
            let target = Target { dtype: Some(dtype), out: out_tensor };
            if saturate == Saturate::No {
                x.to_tensor(target)
            } else {
                x.to_tensor(Target::default())?.cast(saturate, target)
            }?
            .into()
        }
        _ if out >= 0 => {
            return Err(error!(
                Unsupported,
                "a cast to {format} of this shape makes a read-only tensor; leave out out"
            ));
        }
        (Value::Tensor(x), WeightFormat::Quantized(format)) if saturate == Saturate::All => {
            x.cast(saturate, Target::default())?.quantize(format)?.into()
        }
        (Value::Tensor(x), WeightFormat::Quantized(format)) => x.quantize(format)?.into(),
        (Value::Weights(x), _) => x.cast(format, saturate)?.into(),
    };
    if out >= 0 { Ok(out) } else { state.insert(result) }
}

#[wasm_bindgen]
pub fn matmul(
    a: i32,
    b: i32,
    transpose_a: bool,
    transpose_b: bool,
    norm_weight: i32,
    eps: f32,
    bias: i32,
    activation: i32,
    gate: i32,
    residual: i32,
    saturate: usize,
    dtype: i32,
    out: i32,
) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let activation = [Activation::Relu, Activation::Gelu, Activation::GeluTanh, Activation::Silu]
            .get(activation as usize)
            .copied();
        let options = MatmulOptions {
            transpose_a,
            transpose_b,
            rms_norm: state.find(norm_weight)?.map(|weight| RmsNorm { weight, eps }),
            bias: state.find(bias)?,
            activation,
            gate: state.find(gate)?,
            residual: state.find(residual)?,
            saturate: SATURATIONS[saturate],
        };
        match state.value(b) {
            Value::Tensor(b) => state.get(a)?.matmul(b, options, target),
            Value::Weights(b) => state.get(a)?.matmul_weights(b, options, target),
        }
    })
}

/// The axes are in the window; a count of -1 means all.
#[wasm_bindgen]
pub fn reduce(op: usize, x: i32, axes: i32, keep_dims: bool, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let op = [Reduction::Sum, Reduction::Prod, Reduction::Mean, Reduction::Min, Reduction::Max][op];
        state.get(x)?.reduce(op, Integers::read(state, axes).as_ref().map(Integers::as_slice), keep_dims, target)
    })
}

/// The handles are in the window.
#[wasm_bindgen]
pub fn concat(count: usize, axis: f64, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let mut parts = Vec::new();
        for &handle in state.list(count) {
            parts.push(state.get(handle)?);
        }
        Tensor::concat(&parts, axis as i64, target)
    })
}

/// The rows are in the window.
#[wasm_bindgen]
pub fn take(table: i32, count: usize, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| match state.value(table) {
        Value::Tensor(table) => table.take(state.list(count), target),
        Value::Weights(table) => table.take(state.list(count), target),
    })
}

#[wasm_bindgen]
pub fn topk_pairs(x: i32, k: f64) -> Result<i32> {
    produce(-1, -1, |state, _| state.get(x)?.topk_pairs(k as usize))
}

#[wasm_bindgen]
pub fn softmax(x: i32, axis: f64, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| match axis {
        -1.0 => state.get(x)?.softmax(target),
        _ => state.get(x)?.softmax_along(axis as i64, target),
    })
}

#[wasm_bindgen]
pub fn normalize(x: i32, eps: f32, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| state.get(x)?.normalize(eps, target))
}

#[wasm_bindgen]
pub fn layer_norm(x: i32, weight: i32, bias: i32, eps: f32, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| state.get(x)?.layer_norm(state.get(weight)?, state.find(bias)?, eps, target))
}

#[wasm_bindgen]
pub fn rms_norm(x: i32, weight: i32, eps: f32, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| state.get(x)?.rms_norm(state.get(weight)?, eps, target))
}

/// The window holds `count` float64: the offset, whether pairs interleave, theta or else NaN, and any frequencies.
fn rope_in_window(state: &State, count: usize) -> Option<Rope<'_>> {
    let (&[offset, interleaved, theta], given) = state.list::<f64>(count).split_first_chunk()?;
    let frequencies = if theta.is_nan() { Frequencies::Given(given) } else { Frequencies::Theta(theta) };
    Some(Rope { frequencies, offset: offset as u64, interleaved: interleaved != 0.0 })
}

#[wasm_bindgen]
pub fn rope(x: i32, rope_count: usize, dtype: i32, out: i32) -> Result<i32> {
    produce(dtype, out, |state, target| {
        state.get(x)?.rope_with(rope_in_window(state, rope_count).expect("JavaScript passes one"), target)
    })
}

/// NaN leaves a number out.
#[wasm_bindgen]
pub fn attention(
    q: i32,
    k: i32,
    v: i32,
    causal: bool,
    window: f64,
    mask: i32,
    visible: i32,
    scale: f32,
    softcap: f32,
    rope_count: usize,
    dtype: i32,
    out: i32,
) -> Result<i32> {
    produce(dtype, out, |state, target| {
        let options = AttentionOptions {
            causal,
            window: (!window.is_nan()).then_some(window as usize),
            mask: state.find(mask)?,
            visible: state.find(visible)?,
            scale: (!scale.is_nan()).then_some(scale),
            softcap: (!softcap.is_nan()).then_some(softcap),
            query_rope: rope_in_window(state, rope_count),
        };
        state.get(q)?.attention(state.get(k)?, state.get(v)?, options, target)
    })
}
