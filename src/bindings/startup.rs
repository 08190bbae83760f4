//! Opening the GPU, and setting up the CPU.

use super::state::state;
use crate::{Device, GpuOptions, Result, cpu};
use js_sys::{Array, Function};
use std::cell::Cell;
use wasm_bindgen::prelude::*;

/// Opens a GPU unless a working one is open. With `only_if_fast` it rejects where wasm would serve better.
#[wasm_bindgen]
pub async fn open_gpu(only_if_fast: bool) -> Result<()> {
    let open = state().gpu.clone();
    // Word of a loss may still be on its way, so try the device itself.
    if let Some(device) = open
        && device.passes_check().await.is_ok()
    {
        return device.gpu().filter(|_| only_if_fast).map_or(Ok(()), |gpu| gpu.check_fast());
    }
    let device = Device::open_gpu(GpuOptions { only_if_fast, ..Default::default() }).await?;
    state().gpu = Some(device);
    Ok(())
}

/// The `GPUDevice` and whether it runs f16 shaders, unless none is open or it is lost.
#[wasm_bindgen]
pub fn gpu_facts() -> Option<Array> {
    let state = state();
    let gpu = state.gpu.as_ref()?.gpu().filter(|gpu| gpu.check().is_ok())?;
    Some(Array::of2(gpu.device().as_webgpu()?, &gpu.has_f16().into()))
}

#[wasm_bindgen]
pub fn max_tensor_bytes(on_gpu: bool) -> Result<usize> {
    Ok(state().device(on_gpu)?.max_tensor_bytes())
}

/// Returns whether the relaxed-SIMD kernels run.
#[wasm_bindgen]
pub fn configure_cpu(threads: usize, deterministic: bool) -> bool {
    cpu::pool::set_limit(threads);
    cpu::matmul::allow_fused(!deterministic)
}

/// Multiplies this many subnormals, for JavaScript to time.
#[wasm_bindgen]
pub fn multiply_subnormals(count: usize) -> f32 {
    let factor = std::hint::black_box(-1.0);
    (0..count).fold(1e-40, |product, _| product * factor)
}

#[wasm_bindgen]
pub fn trust_subnormals() {
    cpu::matmul::trust_subnormals();
}

/// What a worker runs. It never returns, and calls no JavaScript.
#[wasm_bindgen]
pub fn serve() {
    cpu::pool::serve()
}

/// What a worker runs if `serve` traps.
#[wasm_bindgen]
pub fn retire() {
    cpu::pool::retire();
}

#[wasm_bindgen]
pub fn lost_workers() -> usize {
    cpu::pool::lost_workers()
}

/// `stop` ends every worker.
#[wasm_bindgen]
pub fn on_unresponsive_workers(stop: Function) {
    thread_local!(static STOP: Cell<Option<Function>> = const { Cell::new(None) });
    STOP.set(Some(stop));
    cpu::pool::on_unresponsive_workers(|| _ = STOP.take().map(|stop| stop.call0(&JsValue::NULL)));
}
