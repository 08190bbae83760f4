//! One run of a kernel, built up piece by piece. Constants shape the shader's text; parameters travel in
//! its uniform, whose WGSL struct is written from their names.

use super::Buffer;
use super::pipelines::Key;
use crate::elementwise::MAX_OPERANDS;
use crate::job::{Data, Input, Output};
use crate::layout::{CAPACITY, Layout};
use crate::{Elementwise, FloatType, Saturate};

pub const MAX_PARAMETERS: usize = 24;
const MAX_CONSTANTS: usize = 16;
const AXIS_WORDS: usize = 8;

pub struct Kernel {
    /// Tells it from the others in the pipeline cache.
    pub id: u16,
    pub files: &'static [&'static str],
    /// How many of its inputs are factors of a product.
    pub factors: usize,
}

/// How a shader reads an input.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Encoding {
    Float16,
    BFloat16,
    Float32,
    /// As `vec4<f16>`.
    NativeFloat16,
    /// By `unpack2x16float`.
    UnpackedFloat16,
    #[default]
    Number,
}

impl Encoding {
    pub fn flags(self) -> &'static [(&'static str, usize)] {
        match self {
            Self::Float16 => &[("PACKED", 1), ("FLOAT16", 1)],
            Self::BFloat16 => &[("PACKED", 1), ("BFLOAT16", 1)],
            Self::Float32 => &[("FLOAT32", 1)],
            Self::NativeFloat16 => &[("NATIVE", 1)],
            Self::UnpackedFloat16 => &[("PACKED", 1), ("UNPACK", 1)],
            Self::Number => &[("NUMBER", 1)],
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Bound<'a> {
    pub name: &'static str,
    pub encoding: Encoding,
    pub buffer: Option<&'a Buffer>,
}

pub struct Dispatch<'a> {
    pub kernel: &'static Kernel,
    pub formula: Elementwise,
    pub out_dtype: FloatType,
    out: &'a Buffer,
    inputs: ([Bound<'a>; MAX_OPERANDS], usize),
    constants: ([(&'static str, usize); MAX_CONSTANTS], usize),
    parameter_names: ([[&'static str; 2]; MAX_PARAMETERS], usize),
    words: [u32; MAX_PARAMETERS + CAPACITY * AXIS_WORDS],
    rank: usize,
}

#[inline(always)]
fn push<T, const N: usize>((items, count): &mut ([T; N], usize), item: T) {
    items[*count] = item;
    *count += 1;
}

// Out of line, since each kernel calls these a dozen times.
impl<'a> Dispatch<'a> {
    /// `in_quads` says that the kernel writes four aligned elements at a time, counted from the output's start.
    #[inline(never)]
    pub fn new(
        kernel: &'static Kernel,
        threads: usize,
        output: &Output<&'a Buffer>,
        in_quads: bool,
        saturate: Saturate,
    ) -> Self {
        let mut dispatch = Self {
            kernel,
            formula: Elementwise::Copy,
            out_dtype: output.dtype,
            out: output.buffer,
            inputs: Default::default(),
            constants: Default::default(),
            parameter_names: Default::default(),
            words: [0; _],
            rank: 0,
        };
        dispatch.constants_are(&[
            ("THREADS", threads),
            ("QUADS", (in_quads && output.layout.offset.is_multiple_of(4)).into()),
        ]);
        let (limit, reach) = (output.dtype.max().to_bits() as usize, saturate.reach() as usize);
        dispatch.parameters(&[("out_offset", output.layout.offset), ("out_limit", limit), ("out_reach", reach)]);
        dispatch
    }

    pub fn inputs(&self) -> &[Bound<'a>] {
        &self.inputs.0[..self.inputs.1]
    }

    pub fn constants(&self) -> &[(&'static str, usize)] {
        &self.constants.0[..self.constants.1]
    }

    pub fn parameter_names(&self) -> &[[&'static str; 2]] {
        &self.parameter_names.0[..self.parameter_names.1]
    }

    #[inline(never)]
    pub fn constants_are(&mut self, constants: &[(&'static str, usize)]) -> &mut Self {
        constants.iter().for_each(|&constant| push(&mut self.constants, constant));
        self
    }

    #[inline(never)]
    pub fn parameters(&mut self, parameters: &[(&'static str, usize)]) -> &mut Self {
        parameters.iter().for_each(|&(name, value)| self.parameter("", name, value));
        self
    }

    #[inline(never)]
    pub fn parameter(&mut self, owner: &'static str, name: &'static str, value: usize) {
        self.words[self.parameter_names.1] = value as u32;
        push(&mut self.parameter_names, [owner, name]);
    }

    /// Binds an input, with its offset as the parameter `<name>_offset`. A number's bits take the offset's place.
    #[inline(never)]
    pub fn input(&mut self, name: &'static str, input: &Input<'a, Buffer>) -> &mut Self {
        let traits = self.out.gpu.0.traits.get();
        let is_factor = self.inputs.1 < self.kernel.factors;
        let encoding = match input.dtype {
            FloatType::Float16 if is_factor && traits.exact_widening && traits.f16 => Encoding::NativeFloat16,
            FloatType::Float16 if is_factor && traits.exact_widening => Encoding::UnpackedFloat16,
            dtype => [Encoding::Float16, Encoding::BFloat16, Encoding::Float32][dtype as usize],
        };
        let (bound, offset) = match input.data {
            Data::Buffer(buffer) => (Bound { name, encoding, buffer: Some(buffer) }, input.layout.offset),
            Data::Number(number) => (Bound { name, ..Bound::default() }, number.to_bits() as usize),
        };
        push(&mut self.inputs, bound);
        self.parameter(name, "_offset", offset);
        self
    }

    /// Appends the axes of up to four inputs and then, if `has_output`, of the output. The first gives the lengths.
    #[inline(never)]
    pub fn axes(&mut self, layouts: &[Layout], has_output: bool) -> &mut Self {
        for (axis, &length) in layouts[0].shape.iter().enumerate() {
            let words = &mut self.words[MAX_PARAMETERS + self.rank * AXIS_WORDS..][..AXIS_WORDS];
            words[MAX_OPERANDS] = length as u32;
            for (index, layout) in layouts.iter().enumerate() {
                words[if has_output && index + 1 == layouts.len() { MAX_OPERANDS + 1 } else { index }] =
                    layout.strides[axis] as u32;
            }
            self.rank += 1;
        }
        self
    }

    /// Records the dispatch, with as many workgroups as give each of `count` tasks one invocation.
    pub fn run_invocations(&mut self, count: usize) {
        self.run(count.div_ceil(self.constants.0[0].1));
    }

    #[inline(never)]
    pub fn run(&mut self, groups: usize) {
        self.parameter("", "groups", groups);
        let mut key: Key = [0; _];
        let mut buffers = [None; 1 + MAX_OPERANDS];
        (key[0], key[1], key[2], buffers[0]) =
            (self.kernel.id, self.formula as u16, self.out_dtype as u16, Some(self.out));
        for (index, input) in self.inputs().iter().enumerate() {
            (key[3 + index], buffers[1 + index]) = (1 + input.encoding as u16, input.buffer);
        }
        key[3 + MAX_OPERANDS..].iter_mut().zip(self.constants()).for_each(|(slot, (_, value))| *slot = *value as u16);

        let gpu = &*self.out.gpu.0;
        let state = &mut *gpu.state.borrow_mut();
        let pipeline = state.pipeline(gpu, &key, buffers.iter().flatten().count() - 1, &|| self.source());
        let words = &self.words[..MAX_PARAMETERS + self.rank * AXIS_WORDS];
        state.record(gpu, pipeline, &buffers, bytemuck::cast_slice(words), groups as u32);
    }
}
