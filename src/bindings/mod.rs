//! The exports that `js/` calls, and the only code that sees a `JsValue`.
//!
//! Exports take plain numbers: handles, positions in the tables below, and -1 for "none". Arrays travel through
//! one window in wasm memory, and each new tensor's description through a small block beside it.

mod casts;
#[cfg(feature = "bindings")]
mod operations;
#[cfg(feature = "bindings")]
mod startup;
#[cfg_attr(not(feature = "bindings"), path = "cast_state.rs")]
mod state;
#[cfg(feature = "bindings")]
mod tensors;
#[cfg(feature = "bindings")]
mod value;

use crate::{DType, Error, ErrorKind, Float8Type, FloatType, QuantizedType, Saturate, WeightFormat};
use wasm_bindgen::JsValue;

const FLOAT_TYPES: [FloatType; 3] = [FloatType::Float16, FloatType::BFloat16, FloatType::Float32];

/// What a handle may store: `STORED_TYPES` in js/dtypes.ts.
const FORMATS: [WeightFormat; 5] = {
    use WeightFormat::*;
    let [a, b, c] = FLOAT_TYPES;
    [Float(a), Float(b), Float(c), Quantized(QuantizedType::Q16), Quantized(QuantizedType::Q8)]
};

/// The window's usual size; js/runtime.ts streams arrays through it in parts.
const WINDOW_BYTES: usize = 1 << 20;

const SATURATIONS: [Saturate; 3] = [Saturate::No, Saturate::All, Saturate::Finite];

/// In the order of `DTYPES` in js/dtypes.ts.
const DTYPES: [DType; 15] = {
    use DType::*;
    let [a, b, c] = FLOAT_TYPES;
    let [d, e] = [Float8(Float8Type::E4M3Fn), Float8(Float8Type::E5M2)];
    [Float(a), Float(b), Float(c), Float64, Bool, Int8, Uint8, Int16, Uint16, Int32, Uint32, Int64, Uint64, d, e]
};

/// JavaScript catches the pair, and adds the call's name.
impl From<Error> for JsValue {
    #[inline(never)]
    fn from(error: Error) -> Self {
        let (code, remedy) = match error.kind() {
            ErrorKind::InvalidArgument => ("invalid-argument", ""),
            ErrorKind::ShapeMismatch => ("shape-mismatch", ""),
            ErrorKind::Unsupported => ("unsupported", ""),
            ErrorKind::OutOfMemory => ("out-of-memory", ""),
            ErrorKind::DeviceLost => ("device-lost", ", which init() opens"),
            ErrorKind::Overflow => ("overflow", ""),
        };
        js_sys::Array::of2(&code.into(), &format!("{error}{remedy}").into()).into()
    }
}
