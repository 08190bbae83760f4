//! The one place that knows that there are two devices.

use super::{Operand, Tensor};
use crate::elementwise::MAX_OPERANDS;
use crate::error::ensure;
use crate::job::{Data, Input, Job, Output};
use crate::layout::Layout;
use crate::{FloatType, Gpu, Result, cpu, gpu};
use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

/// Where tensors live and their arithmetic runs.
#[derive(Clone)]
pub struct Device(Rc<State>);

struct State {
    gpu: Option<Gpu>,
    rotations: RefCell<Option<super::layers::Rotations>>,
}

pub(crate) enum Memory {
    Cpu(RefCell<cpu::memory::Buffer>),
    Gpu(gpu::Buffer),
}

pub(crate) struct Storage {
    pub memory: Memory,
    pub dtype: FloatType,
    pub bytes: usize,
    /// Set on the copy that `reshape` makes, where a write would never reach the original.
    pub is_stand_in: Cell<bool>,
    /// Whether all of it is finite, once that has been looked up since the last write.
    is_finite: Cell<Option<bool>>,
}

impl Device {
    /// The SIMD kernels.
    pub fn cpu() -> Self {
        Self::on(None)
    }

    pub(super) fn on(gpu: Option<Gpu>) -> Self {
        Self(Rc::new(State { gpu, rotations: RefCell::new(None) }))
    }

    /// The GPU, if this device is one.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.0.gpu.as_ref()
    }

    /// The size of the largest tensor.
    pub fn max_tensor_bytes(&self) -> usize {
        self.gpu().map_or(cpu::memory::MAX_BYTES, Gpu::max_buffer_bytes)
    }

    pub(super) fn rotations(&self) -> &RefCell<Option<super::layers::Rotations>> {
        &self.0.rotations
    }

    pub(super) fn allocate(&self, bytes: usize, dtype: FloatType, is_upload: bool) -> Result<Storage> {
        let memory = match self.gpu() {
            None => Memory::Cpu(RefCell::new(cpu::memory::Buffer::new(bytes)?)),
            Some(gpu) => Memory::Gpu(gpu.allocate(bytes, is_upload)?),
        };
        Ok(Storage { memory, dtype, bytes, is_stand_in: Cell::new(false), is_finite: Cell::new(None) })
    }

    /// Checks that a call on this device can use `tensor`.
    #[inline(never)]
    pub(super) fn admit(&self, tensor: &Tensor) -> Result<()> {
        tensor.check_intact()?;
        let same = self.gpu() == tensor.device.gpu();
        ensure!(same, InvalidArgument, "the call mixes the wasm and webgpu devices; move its tensors to one with to()");
        Ok(())
    }
}

impl Storage {
    fn cpu(&self) -> Option<&RefCell<cpu::memory::Buffer>> {
        if let Memory::Cpu(buffer) = &self.memory { Some(buffer) } else { None }
    }

    pub fn gpu(&self) -> Option<&gpu::Buffer> {
        if let Memory::Gpu(buffer) = &self.memory { Some(buffer) } else { None }
    }
}

/// An operand with the layout in which a job reads it.
pub(super) type Argument<'a> = (Operand<'a>, &'a Layout);

/// Describes `arguments` to a device whose buffers `buffer_of` finds. Spare entries are numbers.
#[inline(always)]
fn inputs<'a, B: ?Sized>(
    arguments: &'a [Argument],
    filler: &'a Layout,
    buffer_of: impl Fn(usize, &'a Tensor) -> Option<&'a B>,
) -> [Input<'a, B>; MAX_OPERANDS] {
    let mut inputs = [Input { data: Data::Number(&0.0), dtype: FloatType::Float32, layout: filler }; MAX_OPERANDS];
    for (index, (input, (operand, layout))) in inputs.iter_mut().zip(arguments).enumerate() {
        input.layout = layout;
        match operand {
            Operand::Number(number) => input.data = Data::Number(number),
            Operand::Tensor(tensor) => {
                input.data = Data::Buffer(buffer_of(index, tensor).expect("operands were admitted"));
                input.dtype = tensor.dtype();
            }
        }
    }
    inputs
}

impl Tensor {
    /// Fails if a GPU failure is known to have spoiled this tensor.
    pub(crate) fn check_intact(&self) -> Result<()> {
        self.storage.gpu().map_or(Ok(()), gpu::Buffer::check)
    }

    /// Looks only where that costs no more than reading this view a few times.
    pub(super) fn is_known_finite_float16(&self) -> bool {
        let storage = &*self.storage;
        let Some(buffer) = storage.cpu().filter(|_| storage.dtype == FloatType::Float16) else { return false };
        if storage.is_finite.get().is_none() && self.size() >= storage.bytes / 8 {
            storage.is_finite.set(Some(cpu::cast::are_finite(&buffer.borrow(), storage.dtype)));
        }
        storage.is_finite.get() == Some(true)
    }

    /// Runs a job whose result is this tensor.
    #[inline(never)]
    pub(super) fn compute(&self, job: Job, arguments: &[Argument]) -> Result<()> {
        let (dtype, layout, count) = (self.dtype(), &self.layout, arguments.len());
        match &self.storage.memory {
            _ if self.size() == 0 => Ok(()),
            Memory::Cpu(buffer) => {
                self.storage.is_finite.set(None);
                let mut borrowed: [Option<Ref<_>>; MAX_OPERANDS] = Default::default();
                for (slot, (operand, _)) in borrowed.iter_mut().zip(arguments) {
                    if let Operand::Tensor(tensor) = operand {
                        *slot = tensor.storage.cpu().map(RefCell::borrow);
                    }
                }
                let inputs = inputs(arguments, layout, |index, _| borrowed[index].as_deref().map(|bytes| &bytes[..]));
                cpu::run(job, &inputs[..count], Output { buffer: &mut buffer.borrow_mut(), dtype, layout })
            }
            Memory::Gpu(buffer) => {
                let inputs = inputs(arguments, layout, |_, tensor| tensor.storage.gpu());
                gpu::run(job, &inputs[..count], Output { buffer, dtype, layout })
            }
        }
    }
}
