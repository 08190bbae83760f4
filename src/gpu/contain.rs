//! wgpu lets the exceptions of a browser's WebGPU pass, or turns them into traps. Either would cut short every Rust
//! call in progress. Calling wgpu by way of JavaScript gives them a place to be caught.

use std::future::poll_fn;
use std::task::Poll;

#[cfg(target_arch = "wasm32")]
#[wasm_bindgen::prelude::wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = Reflect, js_name = apply)]
    fn call_and_catch(
        action: &wasm_bindgen::closure::ScopedClosure<dyn FnMut()>,
        this: &wasm_bindgen::JsValue,
        arguments: &js_sys::Array,
    ) -> Result<(), wasm_bindgen::JsValue>;
}

#[inline(never)]
fn run(#[allow(unused_mut)] mut action: &mut dyn FnMut()) {
    #[cfg(target_arch = "wasm32")]
    drop(call_and_catch(
        &wasm_bindgen::closure::ScopedClosure::borrow_mut_aborting(&mut action),
        &wasm_bindgen::JsValue::UNDEFINED,
        &js_sys::Array::new(),
    ));
    #[cfg(not(target_arch = "wasm32"))]
    action();
}

/// None if `action` was cut short. Its own values are then leaked, so it must hold no lock or `RefCell` borrow.
pub fn contain<T>(action: impl FnOnce() -> T) -> Option<T> {
    let (mut action, mut result) = (Some(action), None);
    run(&mut || result = action.take().map(|action| action()));
    result
}

/// As `contain`, for a future. One that was cut short is leaked, since it is in no state to be dropped.
pub async fn contain_future<T>(future: impl Future<Output = T>) -> Option<T> {
    let mut future = Some(Box::pin(future));
    poll_fn(|context| match contain(|| future.as_mut().map(|future| future.as_mut().poll(context))).flatten() {
        Some(progress) => progress.map(Some),
        None => {
            std::mem::forget(future.take());
            Poll::Ready(None)
        }
    })
    .await
}
