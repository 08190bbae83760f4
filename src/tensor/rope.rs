//! The rotary embedding, and its tables of cosines and sines.

use super::call::Call;
use super::storage::Storage;
use super::{Target, Tensor};
use crate::cpu::{self, memory::Buffer};
use crate::error::ensure;
use crate::job::{Job, Rotation};
use crate::{Elementwise, FloatType, Result};
use bytemuck::cast_slice_mut;
use std::cell::RefCell;
use std::f64::consts::TAU;
use std::rc::Rc;

/// The angles by which a token's pairs of columns turn, for each position.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Frequencies<'a> {
    /// `theta^(-2i / dim)` for the pair `i`.
    Theta(f64),
    /// PyTorch's `inv_freq`. Fewer than `dim / 2` of them rotate only the leading columns.
    Given(&'a [f64]),
}

/// A rotary embedding.
#[derive(Clone, Copy, Debug)]
pub struct Rope<'a> {
    /// How fast each pair turns.
    pub frequencies: Frequencies<'a>,
    /// The first token's position.
    pub offset: u64,
    /// Pairs neighbouring columns, in place of the two halves.
    pub interleaved: bool,
}

/// Every layer of a model asks for the same table, or for one of two, so each device keeps the last two.
type RecentTables = RefCell<[Option<Recent>; 2]>;

struct Recent {
    /// The offset, the pairing, and then theta or the frequencies.
    key: Vec<u64>,
    shape: [usize; 3],
    storage: Rc<Storage>,
}

const MAX_KEPT_ELEMENTS: usize = 1 << 18;

impl Rope<'_> {
    /// How many pairs it rotates in rows of this width.
    fn pairs(&self, dim: usize) -> Result<usize> {
        match self.frequencies {
            Frequencies::Theta(theta) => {
                ensure!(dim.is_multiple_of(2), ShapeMismatch, "the last axis has length {dim}; it must be even");
                ensure!(
                    theta > 0.0 && theta.is_finite(),
                    InvalidArgument,
                    "theta is not a positive number; pass the model's own, such as 10000"
                );
                Ok(dim / 2)
            }
            Frequencies::Given(given) => {
                let count = given.len();
                ensure!(count <= dim / 2, ShapeMismatch, "there are {count} frequencies; pass at most {}", dim / 2);
                ensure!(given.iter().all(|x| x.is_finite()), InvalidArgument, "a frequency is not finite; correct it");
                Ok(count)
            }
        }
    }

    /// The table that `Rotation` describes, for `x` of `[..., tokens, dim]`.
    pub(super) fn table(&self, x: &Tensor) -> Result<Tensor> {
        let [_, tokens, dim] = x.layout.last_three();
        let shape = [if x.size() == 0 { 0 } else { tokens }, 2, 2 * self.pairs(dim)?];
        let (kind, numbers) = match &self.frequencies {
            Frequencies::Theta(theta) => (0, std::slice::from_ref(theta)),
            Frequencies::Given(given) => (2, *given),
        };
        let key =
            || [self.offset, kind + u64::from(self.interleaved)].into_iter().chain(numbers.iter().map(|x| x.to_bits()));
        let recent = &mut *x.device.cache::<RecentTables>().borrow_mut();
        let serves = |known: &&Recent| {
            known.shape == shape && key().eq(known.key.iter().copied()) && known.storage.check_intact().is_ok()
        };
        if let Some(found) = recent.iter().flatten().find(serves) {
            return Ok(Tensor::over(found.storage.clone(), &shape, FloatType::Float32, &x.device));
        }
        let table = Tensor::unwritten(&shape, FloatType::Float32, &x.device, true)?;
        if table.size() > 0 {
            table
                .storage
                .write_with(0..table.storage.bytes, &|bytes| self.fill(cast_slice_mut(bytes), shape[2] / 2))?;
        }
        if table.size() <= MAX_KEPT_ELEMENTS {
            recent.swap(0, 1);
            recent[0] = Some(Recent { key: key().collect(), shape, storage: table.storage.clone() });
        }
        Ok(table)
    }

    /// Angles are reduced in float64, so late positions are as accurate as early ones.
    fn fill(&self, table: &mut [f32], pairs: usize) -> Result<()> {
        let padded = pairs.next_multiple_of(4);
        let mut scratch = Buffer::words(3 * padded)?;
        let (angles, results) = cast_slice_mut::<u8, f32>(&mut scratch).split_at_mut(padded);
        let (cosines, sines) = results.split_at_mut(padded);
        let (ratio, given) = match self.frequencies {
            Frequencies::Theta(theta) => (inverse_root(theta, pairs), &[][..]),
            Frequencies::Given(given) => (1.0, given),
        };
        for (token, row) in table.chunks_exact_mut(4 * pairs).enumerate() {
            let mut base = (self.offset as f64 + token as f64) / TAU;
            for (pair, angle) in angles.iter_mut().enumerate() {
                let turns = base * given.get(pair).unwrap_or(&1.0);
                (*angle, base) = (((turns - turns.round_ties_even()) * TAU) as f32, base * ratio);
            }
            cpu::map_loop(Elementwise::Cos)(&[angles], cosines);
            cpu::map_loop(Elementwise::Sin)(&[angles], sines);
            for pair in 0..pairs {
                let (first, second) = if self.interleaved { (2 * pair, 2 * pair + 1) } else { (pair, pairs + pair) };
                (row[first], row[second]) = (cosines[pair], cosines[pair]);
                (row[2 * pairs + first], row[2 * pairs + second]) = (-sines[pair], sines[pair]);
            }
        }
        Ok(())
    }
}

/// `x` to the power of −1/`n`, from a square root for each binary digit of 1/`n`, and a step of Newton's method.
/// `powf` would add more to the download than the rest of this file.
fn inverse_root(mut x: f64, n: usize) -> f64 {
    let (given, mut digits, mut root) = (x, 1.0 / n as f64, 1.0);
    for _ in 0..48 {
        if digits >= 1.0 {
            (digits, root) = (digits - 1.0, root / x);
        }
        (digits, x) = (digits * 2.0, x.sqrt());
    }
    let excess = (0..n).fold(given, |power, _| power * root) - 1.0;
    root - root * excess / n as f64
}

impl Tensor {
    /// The rotary embedding of `[..., tokens, dim]` in the rotate-half convention, with the first token at `offset`.
    pub fn rope(&self, theta: f64, offset: u64, target: Target) -> Result<Self> {
        self.rope_with(Rope { frequencies: Frequencies::Theta(theta), offset, interleaved: false }, target)
    }

    /// Any rotary embedding of `[..., tokens, dim]`.
    pub fn rope_with(&self, rope: Rope, target: Target) -> Result<Self> {
        self.require_rank("x", 2)?;
        let (call, table) = (Call::new(&self.device, target), rope.table(self)?);
        let rotation = Rotation { table: call.input(&table)?, interleaved: rope.interleaved };
        call.run(&Job::Rope { x: call.input(self)?, rotation }, self.shape())
    }
}
