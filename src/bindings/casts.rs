//! Casts of JavaScript arrays, a window at a time.

use super::state::state;
use super::{DTYPES, FLOAT_TYPES, SATURATIONS};
use crate::{Inspection, Result, cast_bytes};
use wasm_bindgen::prelude::wasm_bindgen;

/// Converts `count` elements at the window's start to its byte `target`.
#[wasm_bindgen]
pub fn cast_window(count: usize, from: usize, to: usize, saturate: usize, target: usize) -> Result<()> {
    let (from, to, window) = (DTYPES[from], DTYPES[to], &mut state().window);
    let (source, target) = window.split_at_mut(target);
    cast_bytes(&source[..count * from.size()], from, &mut target[..count * to.size()], to, SATURATIONS[saturate])
}

/// Replaces `count` elements at the window's start by the six figures of their inspection, as float64.
#[wasm_bindgen]
pub fn inspect_window(count: usize, from: usize, to: usize) {
    let (from, window, mut found) = (DTYPES[from], &mut state().window, Inspection::default());
    found.add(&window[..count * from.size()], from, DTYPES[to]);
    let counts = [found.overflow, found.underflow, found.inexact, found.nan, found.infinite].map(|count| count as f64);
    window[..40].copy_from_slice(bytemuck::bytes_of(&counts));
    window[40..48].copy_from_slice(&found.max_error.to_le_bytes());
}

#[wasm_bindgen]
pub fn round_float16(value: f64) -> f32 {
    crate::round(value, FLOAT_TYPES[0])
}

#[wasm_bindgen]
pub fn round_bfloat16(value: f64) -> f32 {
    crate::round(value, FLOAT_TYPES[1])
}
