//! The table of live tensors, the devices, and the memory shared with JavaScript.

use super::WINDOW_BYTES;
use super::value::Value;
use super::{FLOAT_TYPES, FORMATS};
use crate::cpu::memory::Buffer;
use crate::error::error;
use crate::layout::MAX_RANK;
use crate::{Device, Result, Target, Tensor};
use std::cell::{Cell, RefCell, RefMut};
use wasm_bindgen::prelude::wasm_bindgen;

enum Slot {
    Live(Value),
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
    /// The newest value's format, whether it is on the GPU, whether it is `Weights`, its rank and its shape.
    description: Box<[usize; 4 + MAX_RANK]>,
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
    #[inline(never)]
    pub fn value(&self, handle: i32) -> &Value {
        let Slot::Live(value) = &self.slots[handle as usize] else { unreachable!("JavaScript passes live handles") };
        value
    }

    #[inline(never)]
    pub fn get(&self, handle: i32) -> Result<&Tensor> {
        self.value(handle).tensor()
    }

    /// None for a negative handle.
    #[inline(never)]
    pub fn find(&self, handle: i32) -> Result<Option<&Tensor>> {
        (handle >= 0).then(|| self.get(handle)).transpose()
    }

    #[inline(never)]
    pub fn target(&self, dtype: i32, out: i32) -> Result<Target<'_>> {
        Ok(Target { dtype: FLOAT_TYPES.get(dtype as usize).copied(), out: self.find(out)? })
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

    /// The handle of a result: `out` if there is one, else a new one.
    #[inline(never)]
    pub fn adopt(&mut self, result: Result<Tensor>, out: i32) -> Result<i32> {
        let tensor = result?;
        if out >= 0 { Ok(out) } else { self.insert(tensor.into()) }
    }

    /// Gives a value a handle, and describes it.
    #[inline(never)]
    pub fn insert(&mut self, value: Value) -> Result<i32> {
        let handle = self.first_free;
        if handle == self.slots.len() {
            self.slots
                .try_reserve(1)
                .map_err(|_| error!(OutOfMemory, "no room for more than {handle} tensors; dispose of some"))?;
            self.slots.push(Slot::Free(handle + 1));
        }
        self.live_bytes += value.own_bytes();
        let (format, device, shape) = value.describe();
        let format = FORMATS.iter().position(|&known| known == format).expect("the table has every format");
        let facts = [format, (!device.is_cpu()).into(), matches!(value, Value::Weights(_)).into(), shape.len()];
        self.description.iter_mut().zip(facts.iter().chain(shape)).for_each(|(slot, fact)| *slot = *fact);
        if let Slot::Free(next) = std::mem::replace(&mut self.slots[handle], Slot::Live(value)) {
            self.first_free = next;
        }
        Ok(handle as i32)
    }
}

#[wasm_bindgen]
pub fn release(handle: usize) {
    let state = &mut *state();
    state.live_bytes -= state.value(handle as i32).own_bytes();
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
