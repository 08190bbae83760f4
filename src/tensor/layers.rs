//! Model layers over the last axis.

use super::device::Storage;
use super::{Operand, Target, Tensor};
use crate::error::ensure;
use crate::job::{Job, Normalization};
use crate::layout::Layout;
use crate::{DType, Elementwise, FloatType, Result, Saturate, cpu};
use std::f64::consts::TAU;
use std::rc::Rc;

/// The last table that `rope` made: every layer of a model asks for the same one.
pub(super) struct Rotations {
    key: (f64, u64, usize, usize),
    table: Rc<Storage>,
}

const MAX_CACHED_ROTATIONS: usize = 1 << 18;

/// The same elements with the last axis cut in two halves, `[..., 2, half]`, with the given step between them.
fn halves(layout: &Layout, start: usize, step: usize) -> Layout {
    let (dim, stride) = layout.axis_from_end(1);
    let mut split = Layout { offset: layout.offset + start * dim / 2 * stride, ..layout.leading(1) };
    split.push(2, step * dim / 2 * stride);
    split.push(dim / 2, stride);
    split
}

impl Tensor {
    /// Softmax over the last axis. A score of -∞ has weight 0, and a row of them gives zeros.
    pub fn softmax(&self, target: Target) -> Result<Self> {
        self.normalize(Normalization::Softmax, 0.0, &[], target)
    }

    /// `(x - mean) / √(variance + eps) · weight + bias`.
    pub fn layer_norm(&self, weight: &Self, bias: &Self, eps: f32, target: Target) -> Result<Self> {
        self.normalize(Normalization::Layer, eps, &[weight, bias], target)
    }

    /// `x / √(mean(x²) + eps) · weight`.
    pub fn rms_norm(&self, weight: &Self, eps: f32, target: Target) -> Result<Self> {
        self.normalize(Normalization::Rms, eps, &[weight], target)
    }

    #[inline(never)]
    fn normalize(&self, kind: Normalization, eps: f32, parameters: &[&Self], target: Target) -> Result<Self> {
        self.require_rank("x", 1)?;
        ensure!(
            eps >= 0.0 && eps.is_finite(),
            InvalidArgument,
            "eps is negative or not finite; pass the model's own, such as 1e-5"
        );
        let mut arguments = [self.argument(); 3];
        for ((argument, parameter), name) in arguments[1..].iter_mut().zip(parameters).zip(["weight", "bias"]) {
            parameter.require_shape(name, &self.shape()[self.rank() - 1..])?;
            *argument = parameter.argument();
        }
        target.run(Job::Normalize { kind, eps }, &arguments[..=parameters.len()], self.shape(), &self.device)
    }

    /// The rotary embedding of `[..., tokens, dim]` in the rotate-half convention, with the first token at `offset`.
    pub fn rope(&self, theta: f64, offset: u64, target: Target) -> Result<Self> {
        self.require_rank("x", 2)?;
        let dim = self.layout.axis_from_end(1).0;
        ensure!(dim.is_multiple_of(2), ShapeMismatch, "the last axis has length {dim}; it must be even");
        ensure!(
            theta > 0.0 && theta.is_finite(),
            InvalidArgument,
            "theta is not a positive number; pass the model's own, such as 10000"
        );
        target.fill(self.shape(), &self.device, &mut [self].into_iter(), true, &|result| {
            if result.size() == 0 {
                return Ok(());
            }
            // Both halves are `first · a + second · b`: with (cos, -sin) for the first, and (sin, cos) for the second.
            let (table, out) = (self.rotations(theta, offset)?, result.view(halves(&result.layout, 0, 1)));
            let factors = |first: usize| table.layout.slice(1, first..first + 2).broadcast_to(out.shape());
            let (x, table) = (Operand::Tensor(self), Operand::Tensor(&table));
            let arguments = [
                (x, &halves(&self.layout, 0, 0)),
                (table, &factors(1)),
                (x, &halves(&self.layout, 1, 0)),
                (table, &factors(0)),
            ];
            out.compute(Job::Map { op: Elementwise::SumOfProducts, saturate: Saturate::No }, &arguments)
        })
    }

    /// -sin, cos and sin of every angle, as `[tokens, 3, dim / 2]`. Angles are reduced in float64, so late
    /// positions are as accurate as early ones.
    fn rotations(&self, theta: f64, offset: u64) -> Result<Self> {
        let (tokens, half) = (self.layout.axis_from_end(2).0, self.layout.axis_from_end(1).0 / 2);
        let (key, shape) = ((theta, offset, tokens, half), [tokens, 3, half]);
        if let Some(cached) = self.device.rotations().borrow().as_ref().filter(|cached| cached.key == key) {
            let table =
                Self { storage: cached.table.clone(), layout: Layout::contiguous(&shape), device: self.device.clone() };
            if table.check_intact().is_ok() {
                return Ok(table);
            }
        }
        let table = Self::unwritten(&shape, FloatType::Float32, &self.device, true)?;
        let padded = half.next_multiple_of(4);
        let (mut values, mut angles) =
            (cpu::memory::Buffer::words(table.size() + 4)?, cpu::memory::Buffer::words(padded)?);
        let (values, angles): (&mut [f32], &mut [f32]) =
            (bytemuck::cast_slice_mut(&mut values), bytemuck::cast_slice_mut(&mut angles));
        let ratio = theta.powf(-1.0 / half as f64);
        for token in 0..tokens {
            let mut turns = (offset as f64 + token as f64) / TAU;
            for angle in angles.iter_mut() {
                (*angle, turns) = (((turns - turns.round_ties_even()) * TAU) as f32, turns * ratio);
            }
            let row = &mut values[token * 3 * half..];
            for (part, op) in [Elementwise::Sin, Elementwise::Cos, Elementwise::Sin].into_iter().enumerate() {
                cpu::map_loop(op)(&[angles], &mut row[part * half..][..padded]);
            }
            row[..half].iter_mut().for_each(|sine| *sine = -*sine);
        }
        table.write(0, bytemuck::cast_slice(&values[..table.size()]), DType::FLOAT32, Saturate::No)?;
        let cached = (table.size() <= MAX_CACHED_ROTATIONS).then(|| Rotations { key, table: table.storage.clone() });
        self.device.rotations().replace(cached);
        Ok(table)
    }
}
