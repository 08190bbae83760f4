//! Milliseconds since some fixed moment. Only callers read the clock: on the web a worker can call no JavaScript.

#[cfg(not(target_arch = "wasm32"))]
pub fn now() -> f64 {
    static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
    START.elapsed().as_secs_f64() * 1e3
}

#[cfg(all(target_arch = "wasm32", feature = "bindings"))]
#[wasm_bindgen::prelude::wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    pub fn now() -> f64;
}

/// Bare wasm has no clock. It has no workers either, and no comparison with NaN finds anything fast.
#[cfg(all(target_arch = "wasm32", not(feature = "bindings")))]
pub fn now() -> f64 {
    f64::NAN
}
