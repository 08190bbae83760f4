//! One run of a kernel: its inputs, its axes and its parameters.

use super::batch::{Blocks, Recorded};
use super::buffer::Buffer;
use super::pipelines::PARAMETER_BYTES;
use super::variant::{Kernel, Load, MAX_INPUTS, Role, Variant};
use crate::job::{Data, Input, Output, QuantizedInput};
use crate::layout::{CAPACITY, Layout};
use crate::{FloatType, Result, Saturate};
use bytemuck::{Pod, Zeroable};

/// Mirrors `Axis` in `shaders/entry.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Axis {
    strides: [u32; 4],
    length: u32,
    out_stride: u32,
    padding: [u32; 2],
}

/// Mirrors `Call` in `shaders/entry.wgsl`, with which every kernel's parameters start.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Call {
    first_group: u32,
    end_group: u32,
    rank: u32,
    out_offset: u32,
    out_limit: u32,
    out_reach: u32,
    padding: [u32; 2],
    inputs: [[u32; 4]; MAX_INPUTS],
    axes: [Axis; CAPACITY],
}

/// The rest of a kernel's `struct Parameters`, as `parameters!` writes it.
pub struct Parameters<'a> {
    pub values: &'a [usize],
    /// How the shader must declare them. Only debug builds keep this, to check it.
    pub declaration: &'static str,
}

/// Gives the values of a shader's `struct Parameters`, by name and in its order.
macro_rules! parameters {
    ($($name:ident $(: $value:expr)?),* $(,)?) => {
        $crate::gpu::dispatch::Parameters {
            values: &[$({ $(let $name = $value;)? $name }),*],
            declaration: if cfg!(debug_assertions) {
                concat!("struct Parameters {\ncall:Call,\n", $(stringify!($name), ":u32,\n",)* "}")
            } else {
                ""
            },
        }
    };
}
pub(super) use parameters;

/// A float's bits, as a parameter.
pub fn bits(value: f32) -> usize {
    value.to_bits() as usize
}

/// What an invocation that computes a few elements costs, in multiply-adds.
const WORK_PER_INVOCATION: u64 = 64;

pub struct Dispatch<'a> {
    variant: Variant,
    call: Call,
    out: &'a Buffer,
    buffers: [Option<&'a Buffer>; MAX_INPUTS],
    inputs: usize,
}

impl<'a> Dispatch<'a> {
    /// `in_quads` says that the kernel writes four aligned elements at a time, counted from the output's start.
    #[inline(never)]
    pub fn new(kernel: Kernel, output: &Output<&'a Buffer>, in_quads: bool) -> Self {
        let variant = Variant {
            kernel,
            output: output.dtype,
            in_quads: in_quads && output.layout.offset.is_multiple_of(4),
            subgroups: output.buffer.gpu.has_subgroups() && kernel.gains_from_subgroups(),
            inputs: [None; _],
        };
        let call =
            Call { out_offset: output.layout.offset as u32, out_limit: output.dtype.max().to_bits(), ..Call::zeroed() };
        Self { variant, call, out: output.buffer, buffers: [None; _], inputs: 0 }
    }

    pub fn saturate(&mut self, saturate: Saturate) -> &mut Self {
        self.call.out_reach = saturate.reach();
        self
    }

    /// Binds an input, which is read exactly.
    #[inline(never)]
    pub fn input(&mut self, role: Role, input: &Input<'a>) -> &mut Self {
        let load = match input.dtype {
            FloatType::Float16 => Load::Float16,
            FloatType::BFloat16 => Load::BFloat16,
            FloatType::Float32 => Load::Float32,
        };
        self.bind(role, load, input.data, input.layout)
    }

    #[inline(never)]
    pub fn optional(&mut self, role: Role, input: &Option<Input<'a>>) -> &mut Self {
        input.as_ref().map(|input| self.input(role, input));
        self
    }

    /// Binds a factor of a product, whose float16 the GPU may widen itself, since NaN payloads don't matter.
    #[inline(never)]
    pub fn factor(&mut self, role: Role, input: &Input<'a>) -> &mut Self {
        let traits = self.out.gpu.traits();
        if input.dtype != FloatType::Float16 || !traits.exact_widening {
            return self.input(role, input);
        }
        self.bind(role, if traits.f16 { Load::NativeFloat16 } else { Load::UnpackedFloat16 }, input.data, input.layout)
    }

    #[inline(never)]
    fn bind(&mut self, role: Role, load: Load, data: Data<'a>, layout: &Layout) -> &mut Self {
        // A number's bits take the place of the offset.
        let (load, offset) = match data {
            Data::Number(number) => (Load::Number, bits(*number)),
            Data::Bytes(_) | Data::Buffer(_) => (load, layout.offset),
        };
        let [last, second_last] = [1, 2].map(|back| layout.axis_from_end(back).1);
        self.push(role, load, data, [offset, last, second_last])
    }

    pub fn quantized(&mut self, role: Role, QuantizedInput { data, blocks }: &QuantizedInput<'a>) -> &mut Self {
        let sizes = [blocks.scale_bytes(0..0).start / 4, blocks.per_row(), blocks.row_stride() / 16];
        self.push(role, Load::Quantized(blocks.format), *data, sizes)
    }

    /// `words` tell the input's reader where its elements lie.
    fn push(&mut self, role: Role, load: Load, data: Data<'a>, [x, y, z]: [usize; 3]) -> &mut Self {
        self.call.inputs[self.inputs] = [x, y, z, 0].map(|word| word as u32);
        (self.variant.inputs[self.inputs], self.buffers[self.inputs]) = (Some((role, load)), data.buffer());
        self.inputs += 1;
        self
    }

    /// Appends axes, with their strides in up to four inputs and perhaps in the output. The first gives the lengths.
    #[inline(never)]
    pub fn axes(&mut self, inputs: &[Layout], out: Option<&Layout>) -> &mut Self {
        for (index, &length) in inputs[0].shape.iter().enumerate() {
            let axis = &mut self.call.axes[self.call.rank as usize];
            (axis.length, axis.out_stride) = (length as u32, out.map_or(0, |out| out.strides[index] as u32));
            axis.strides.iter_mut().zip(inputs).for_each(|(stride, input)| *stride = input.strides[index] as u32);
            self.call.rank += 1;
        }
        self
    }

    /// As `run`, with as many workgroups as give each of `count` short tasks one invocation.
    #[inline(never)]
    pub fn run_invocations(&mut self, count: usize, parameters: Parameters) -> Result<()> {
        let threads = self.variant.kernel.threads();
        self.run(count.div_ceil(threads), threads as u64 * WORK_PER_INVOCATION, parameters)
    }

    /// Records `groups` workgroups, each of which costs about `work` multiply-adds. Where that is too much for one
    /// submission, they are spread over several.
    #[inline(never)]
    pub fn run(&mut self, groups: usize, work: u64, parameters: Parameters) -> Result<()> {
        let (link, mut scheduler) = (self.out.gpu.link(), self.out.gpu.scheduler());
        debug_assert!(self.variant.source()?.contains(parameters.declaration), "{}", parameters.declaration);
        let pipeline = scheduler.pipeline(link, &self.variant)?;
        let mut words = [0u32; PARAMETER_BYTES / 4];
        let own_words = &mut words[size_of::<Call>() / 4..][..parameters.values.len()];
        own_words.iter_mut().zip(parameters.values).for_each(|(word, value)| *word = *value as u32);

        let step = (scheduler.work_budget / work.max(1)).clamp(1, groups as u64) as usize;
        for first in (0..groups).step_by(step) {
            let count = step.min(groups - first);
            (self.call.first_group, self.call.end_group) = (first as u32, (first + count) as u32);
            words[..size_of::<Call>() / 4].copy_from_slice(bytemuck::cast_slice(&[self.call]));
            scheduler.reserve(link, count as u64 * work);

            let (outcome, mut blocks) = (&scheduler.batch.outcome, Blocks::default());
            // The output counts too: the rest of it may stay as it is.
            for (slot, buffer) in blocks.iter_mut().zip([&self.out].into_iter().chain(self.buffers.iter().flatten())) {
                outcome.build_on(&buffer.written.borrow());
                *slot = Some(buffer.block.clone());
            }
            self.out.written.replace(outcome.clone());
            let recorded = Recorded { pipeline: pipeline.clone(), blocks, groups: count as u32 };
            scheduler.record(link, recorded, bytemuck::cast_ref(&words));
        }
        link.check()
    }
}
