//! Making, viewing and reading tensors.

use super::state::{State, state};
use super::value::Value;
use super::{DTYPES, FLOAT_TYPES, FORMATS, SATURATIONS};
use crate::layout::MAX_RANK;
use crate::{Result, Tensor};
use bytemuck::cast_slice;
use js_sys::{Array, Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

/// Whole numbers that JavaScript left in the window as float64. It passes at most `MAX_RANK`.
pub struct Integers([i64; MAX_RANK], usize);

impl Integers {
    /// None for a negative count.
    #[inline(never)]
    pub fn read(state: &State, count: i32) -> Option<Self> {
        let mut integers = Self([0; MAX_RANK], usize::try_from(count).ok()?);
        integers.0.iter_mut().zip(state.list::<f64>(integers.1)).for_each(|(slot, value)| *slot = *value as i64);
        Some(integers)
    }

    pub fn as_slice(&self) -> &[i64] {
        &self.0[..self.1]
    }
}

/// A tensor to fill with `count` values, of the shape in the window.
#[wasm_bindgen]
pub fn begin_upload(count: f64, rank: usize, format: i32, on_gpu: bool, out: i32) -> Result<i32> {
    let state = &mut *state();
    let (target, device) = (state.target(format, out)?, state.device(on_gpu)?);
    let value = Value::for_upload(count as usize, state.list(rank), FORMATS[format as usize], target, device)?;
    state.insert(value)
}

/// Stores `count` rows of `q8` from `first` on. The window holds their scales, and from `scale_bytes` on their integers.
#[wasm_bindgen]
pub fn write_q8(handle: i32, first: usize, count: usize, scale_bytes: usize) -> Result<()> {
    let state = state();
    let (scales, integers) = state.window.split_at(scale_bytes);
    state.value(handle).weights().write_q8(first, count, integers, scales)
}

/// Resolves with the bytes of the integers and of the scales.
#[wasm_bindgen]
pub fn read_q8(handle: i32) -> Promise {
    let reading = state().value(handle).weights().to_q8();
    future_to_promise(async {
        let (integers, scales) = reading.await?;
        let [integers, scales] = [cast_slice::<_, u8>(&integers), cast_slice(&scales)].map(Uint8Array::from);
        Ok(Array::of2(&integers, &scales).into())
    })
}

/// Converts `count` elements from the window into an upload.
#[wasm_bindgen]
pub fn write_window(handle: i32, start: usize, count: usize, from: usize, saturate: usize) -> Result<()> {
    let (state, from) = (state(), DTYPES[from]);
    state.value(handle).write(start, &state.window[..count * from.size()], from, SATURATIONS[saturate])
}

/// Where a contiguous wasm tensor's elements start, or 0 for any other tensor.
#[wasm_bindgen]
pub fn address_of(handle: i32) -> usize {
    match state().value(handle) {
        Value::Tensor(tensor) => tensor.address().unwrap_or(0),
        Value::Weights(_) => 0,
    }
}

#[wasm_bindgen]
pub fn check_intact(handle: i32) -> Result<()> {
    state().value(handle).check_intact()
}

#[wasm_bindgen]
pub fn zeros(rank: usize, dtype: usize, on_gpu: bool) -> Result<i32> {
    let state = &mut *state();
    let result = Tensor::zeros(state.list(rank), FLOAT_TYPES[dtype], state.device(on_gpu)?);
    state.adopt(result, -1)
}

#[wasm_bindgen]
pub fn reshape(handle: i32, rank: i32) -> Result<i32> {
    let state = &mut *state();
    let result = state.get(handle)?.reshape(Integers::read(state, rank).as_ref().map_or(&[], Integers::as_slice));
    state.adopt(result, -1)
}

#[wasm_bindgen]
pub fn transpose(handle: i32, axes: i32) -> Result<i32> {
    let state = &mut *state();
    let result = state.get(handle)?.transpose(Integers::read(state, axes).as_ref().map(Integers::as_slice));
    state.adopt(result, -1)
}

/// An `end` of NaN is the axis's end.
#[wasm_bindgen]
pub fn slice(handle: i32, axis: f64, start: f64, end: f64) -> Result<i32> {
    let state = &mut *state();
    let result = state.get(handle)?.slice(axis as i64, start as i64, (!end.is_nan()).then_some(end as i64));
    state.adopt(result, -1)
}

/// Reads a GPU tensor. `consume` gets its bytes, and gives the result.
#[wasm_bindgen]
pub fn read_gpu(handle: i32, consume: Function) -> Result<Promise> {
    let reading = state().get(handle)?.read(move |stored| Ok(consume.call1(&JsValue::NULL, &stored.to_js())));
    Ok(future_to_promise(async { reading.await? }))
}

/// Copies a tensor to a device. `adopt` gets the copy's handle while its description is fresh, and gives the result.
#[wasm_bindgen]
pub fn copy_to(handle: i32, on_gpu: bool, adopt: Function) -> Result<Promise> {
    let moving = {
        let state = state();
        state.value(handle).to(state.device(on_gpu)?)?
    };
    Ok(future_to_promise(async move {
        let moved = moving.await?;
        let handle = state().insert(moved)?;
        adopt.call1(&JsValue::NULL, &handle.into())
    }))
}

/// The buffer, and the offset and length of the tensor's bytes in it.
#[wasm_bindgen]
pub fn gpu_view(handle: i32) -> Result<Array> {
    let state = state();
    let (buffer, range) = state.get(handle)?.gpu_view()?;
    Ok(Array::of3(buffer.as_webgpu().map_or(&JsValue::NULL, AsRef::as_ref), &range.start.into(), &range.len().into()))
}
