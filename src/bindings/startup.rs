//! Opening the GPU, and setting up the CPU.

use super::state::state;
use crate::error::error;
use crate::{Device, Gpu, GpuOptions, Result, cpu};
use js_sys::{Array, Function, Promise};
use std::{cell::Cell, future::poll_fn, pin::pin, task::Poll};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

async fn reuse_or_open(only_if_fast: bool) -> Result<()> {
    let open = state().gpu.clone();
    if let Some(device) = &open
        && let Some(gpu) = device.gpu()
    {
        // Word of a loss may still be on its way, so try the device itself.
        if device.answers().await.is_ok() {
            return if only_if_fast { gpu.check_fast() } else { Ok(()) };
        }
    }
    let device = Device::open_gpu(GpuOptions { only_if_fast, ..Default::default() }).await?;
    state().gpu = Some(device);
    Ok(())
}

/// Opens a GPU unless a working one is open. With `only_if_fast` it rejects where wasm would serve better.
/// It gives up when `deadline` resolves, so that a late answer changes nothing.
#[wasm_bindgen]
pub async fn open_gpu(only_if_fast: bool, deadline: Promise) -> Result<()> {
    let (mut opening, mut deadline) = (pin!(reuse_or_open(only_if_fast)), pin!(JsFuture::from(deadline)));
    poll_fn(|context| match opening.as_mut().poll(context) {
        Poll::Pending => {
            deadline.as_mut().poll(context).map(|_| Err(error!(Unsupported, "WebGPU did not answer in time")))
        }
        done => done,
    })
    .await
}

/// How many submissions and compilations the open GPU has been given.
#[wasm_bindgen]
pub fn gpu_steps() -> u32 {
    state().gpu.as_ref().and_then(Device::gpu).map_or(0, Gpu::steps)
}

/// Gives up on the open GPU, so that its reads fail.
#[wasm_bindgen]
pub fn lose_gpu() {
    state().gpu.as_ref().and_then(Device::gpu).map(Gpu::lose);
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
