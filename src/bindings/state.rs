//! The table of live tensors, the devices, and the memory shared with JavaScript.

use super::FLOAT_TYPES;
use crate::cpu::memory::Buffer;
use crate::error::error;
use crate::layout::MAX_RANK;
use crate::{Device, Result, Target, Tensor};
use std::cell::{Cell, RefCell, RefMut};
use wasm_bindgen::prelude::wasm_bindgen;

/// The window's usual size; js/runtime.ts streams arrays through it in parts.
const WINDOW_BYTES: usize = 1 << 20;

enum Slot {
    Live(Tensor),
    /// Holds the next free handle.
    Free(usize),
}

pub struct State {
    slots: Vec<Slot>,
    first_free: usize,
    /// The bytes behind all handles, with each storage counted once.
    live_bytes: u64,
    pub cpu: Device,
    pub gpu: Option<Device>,
    pub window: Buffer,
    /// The newest tensor's dtype, whether it is on the GPU, its rank and its shape.
    description: Box<[usize; 3 + MAX_RANK]>,
}

thread_local! {
    static STATE: Cell<Option<&'static RefCell<State>>> = const { Cell::new(None) };
}

#[inline(never)]
pub fn state() -> RefMut<'static, State> {
    STATE.get().expect("JavaScript calls `start` first").borrow_mut()
}

fn install(state: State) {
    STATE.set(Some(Box::leak(Box::new(RefCell::new(state)))));
}

#[wasm_bindgen]
pub fn start() -> Result<()> {
    let (window, description) = (Buffer::new(WINDOW_BYTES)?, Box::new([0; _]));
    install(State {
        slots: Vec::new(),
        first_free: 0,
        live_bytes: 0,
        cpu: Device::cpu(),
        gpu: None,
        window,
        description,
    });
    Ok(())
}

/// Makes the module usable again after a trap or an exception has cut a call short, with no destructor run.
#[wasm_bindgen]
pub fn recover() {
    crate::cpu::pool::end_abandoned_round();
    if let Some(stuck) = STATE.get().filter(|state| state.try_borrow_mut().is_err()) {
        // SAFETY: the call that borrowed the state is gone, and its old cell is never used again.
        install(unsafe { stuck.as_ptr().read() });
    }
}

impl State {
    pub fn find(&self, handle: i32) -> Option<&Tensor> {
        if let Some(Slot::Live(tensor)) = self.slots.get(handle as usize) { Some(tensor) } else { None }
    }

    #[inline(never)]
    pub fn get(&self, handle: i32) -> &Tensor {
        self.find(handle).expect("JavaScript passes live handles")
    }

    #[inline(never)]
    pub fn target(&self, dtype: i32, out: i32) -> Target<'_> {
        Target { dtype: FLOAT_TYPES.get(dtype as usize).copied(), out: self.find(out) }
    }

    pub fn device(&self, on_gpu: bool) -> Result<&Device> {
        let refusal = || {
            error!(Unsupported, "no WebGPU device is open; call init({{ device: \"webgpu\" }}) first, or use \"wasm\"")
        };
        if on_gpu { self.gpu.as_ref().ok_or_else(refusal) } else { Ok(&self.cpu) }
    }

    /// The first `count` values in the window.
    pub fn list<T: bytemuck::Pod>(&self, count: usize) -> &[T] {
        bytemuck::cast_slice(&self.window[..count * size_of::<T>()])
    }

    /// The handle of a result: `out` if there is one, else a new handle, whose tensor is then described.
    #[inline(never)]
    pub fn adopt(&mut self, result: Result<Tensor>, out: i32) -> Result<i32> {
        let tensor = result?;
        if out >= 0 {
            return Ok(out);
        }
        let handle = self.first_free;
        if handle == self.slots.len() {
            self.slots
                .try_reserve(1)
                .map_err(|_| error!(OutOfMemory, "no room for more than {handle} tensors; dispose of some"))?;
            self.slots.push(Slot::Free(handle + 1));
        }
        self.live_bytes += tensor.unshared_bytes() as u64;
        let dtype = FLOAT_TYPES.iter().position(|&dtype| dtype == tensor.dtype());
        let facts =
            [dtype.expect("the table has every type"), (!tensor.device().is_cpu()).into(), tensor.shape().len()];
        self.description.iter_mut().zip(facts.iter().chain(tensor.shape())).for_each(|(slot, fact)| *slot = *fact);
        if let Slot::Free(next) = std::mem::replace(&mut self.slots[handle], Slot::Live(tensor)) {
            self.first_free = next;
        }
        Ok(handle as i32)
    }
}

#[wasm_bindgen]
pub fn release(handle: usize) {
    let state = &mut *state();
    state.live_bytes -= state.get(handle as i32).unshared_bytes() as u64;
    state.slots[handle] = Slot::Free(std::mem::replace(&mut state.first_free, handle));
}

#[wasm_bindgen]
pub fn live_bytes() -> f64 {
    state().live_bytes as f64
}

#[wasm_bindgen]
pub fn description_address() -> usize {
    state().description.as_ptr().expose_provenance()
}

/// Gives the window at least this size, or its usual one if that is enough, and returns its address.
#[wasm_bindgen]
pub fn resize_window(bytes: usize) -> Result<usize> {
    let mut state = state();
    if state.window.len() != bytes.max(WINDOW_BYTES) {
        state.window = Buffer::new(bytes.max(WINDOW_BYTES))?;
    }
    Ok(state.window.as_mut_ptr().expose_provenance())
}
