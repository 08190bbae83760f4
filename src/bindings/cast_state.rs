//! All the state of the module behind `halfmat/cast`: the window.

use super::WINDOW_BYTES;
use std::cell::{RefCell, RefMut};
use wasm_bindgen::prelude::wasm_bindgen;

pub struct State {
    pub window: Vec<u8>,
}

thread_local! {
    static STATE: &'static RefCell<State> = Box::leak(Box::new(RefCell::new(State { window: vec![0; WINDOW_BYTES] })));
}

pub fn state() -> RefMut<'static, State> {
    STATE.with(|state| state.borrow_mut())
}

#[wasm_bindgen]
pub fn window_address() -> usize {
    state().window.as_mut_ptr().expose_provenance()
}
