//! Casts between any type and a float type, by way of float32 blocks that stay in the first-level cache.

mod inspect;
mod kernels;

pub use inspect::{Inspection, are_finite, are_finite_within, first_overflow};

use super::{disjoint::Disjoint, math, memory, pool::Team};
use crate::{DType, FloatType, Saturate};
use bytemuck::{cast_slice, cast_slice_mut};
use kernels::{GROUP, Kernel};

const BLOCK: usize = 512;

/// One conversion. Of `from` and `to`, one is a float type or both are the same.
#[derive(Clone, Copy)]
pub struct Cast {
    pub from: DType,
    pub to: DType,
    pub saturate: Saturate,
}

impl Cast {
    pub fn widening(from: FloatType) -> Self {
        Self { from: DType::Float(from), to: DType::FLOAT32, saturate: Saturate::No }
    }

    /// Converts on the calling thread.
    #[inline(never)]
    pub fn apply(self, source: &[u8], target: &mut [u8]) {
        let Self { from, to, saturate } = self;
        match (from, to, saturate) {
            (DType::Float64, _, Saturate::Finite) | (_, DType::Float64, Saturate::All) => {
                self.saturating_float64(source, target)
            }
            (_, DType::Float(_) | DType::Float8(_), Saturate::All | Saturate::Finite) => self.in_blocks(source, target),
            _ if from == to => memory::copy(source, target),
            _ => match (self.decoder(), kernels::encoder(to)) {
                (Some(kernel), None) | (None, Some(kernel)) => run(kernel, source, from.size(), target, to.size()),
                _ => self.in_blocks(source, target),
            },
        }
    }

    /// Converts on as many threads as pay.
    pub fn apply_in_parallel(self, source: &[u8], target: &mut [u8]) {
        const TASK: usize = 8 * 1024;
        let (count, from_size, to_size) = (source.len() / self.from.size(), self.from.size(), self.to.size());
        let target = Disjoint::new(target);
        Team::new(count as u64).run(count.div_ceil(TASK), &|task, _| {
            let (start, end) = (task * TASK, count.min((task + 1) * TASK));
            // SAFETY: each task has its own range.
            let target = unsafe { target.part(start * to_size..end * to_size) };
            self.apply(&source[start * from_size..end * from_size], target);
        });
    }

    fn decoder(self) -> Option<Kernel> {
        kernels::decoder(self.from, self.to.float_max().is_some() && self.to.size() < 4)
    }

    #[inline(never)]
    fn in_blocks(self, source: &[u8], target: &mut [u8]) {
        let (from_size, to_size) = (self.from.size(), self.to.size());
        let copy: Kernel = memory::copy;
        let (decode, encode) = (self.decoder().unwrap_or(copy), kernels::encoder(self.to).unwrap_or(copy));
        let mut block = [0.0f32; BLOCK];
        for (source, target) in source.chunks(BLOCK * from_size).zip(target.chunks_mut(BLOCK * to_size)) {
            let count = source.len() / from_size;
            run(decode, source, from_size, cast_slice_mut(&mut block[..count]), 4);
            if let (Some(limit), Saturate::All | Saturate::Finite) = (self.to.float_max(), self.saturate) {
                math::saturate(&mut block[..count.next_multiple_of(4)], limit, self.saturate);
            }
            run(encode, cast_slice(&block[..count]), 4, target, to_size);
        }
    }

    /// Float32 can't stand in the middle here: it would turn large float64 values into infinities, and
    /// has no room for float64's largest value.
    #[inline(never)]
    fn saturating_float64(self, source: &[u8], target: &mut [u8]) {
        let plain = |from, to| Self { from, to, saturate: Saturate::No };
        let limit = self.to.float_max().map_or(f64::MAX, f64::from);
        let reach = if self.saturate == Saturate::All { f64::INFINITY } else { f64::MAX };
        let (mut wide, mut clamped) = ([0; BLOCK * 8], [0; BLOCK * 8]);
        for (source, target) in source.chunks(BLOCK * self.from.size()).zip(target.chunks_mut(BLOCK * self.to.size())) {
            let length = source.len() / self.from.size() * 8;
            plain(self.from, DType::Float64).apply(source, &mut wide[..length]);
            kernels::clamp_float64(&wide[..length], &mut clamped, limit, reach);
            plain(DType::Float64, self.to).apply(&clamped[..length], target);
        }
    }
}

/// Pads the last group, so that a tail goes through the same instructions as the body.
#[inline(never)]
fn run(kernel: Kernel, source: &[u8], from_size: usize, target: &mut [u8], to_size: usize) {
    let body = (source.len() >> from_size.trailing_zeros()) / GROUP * GROUP;
    let (source, source_tail) = source.split_at(body * from_size);
    let (target, target_tail) = target.split_at_mut(body * to_size);
    kernel(source, target);
    if !source_tail.is_empty() {
        let (mut from, mut to) = ([0; GROUP * 8], [0; GROUP * 8]);
        from[..source_tail.len()].copy_from_slice(source_tail);
        kernel(&from[..GROUP * from_size], &mut to[..GROUP * to_size]);
        target_tail.copy_from_slice(&to[..target_tail.len()]);
    }
}
