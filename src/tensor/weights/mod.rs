//! Read-only matrices of weights, in any format and of any size.

mod products;
mod transfer;

use super::storage::Storage;
use super::{Device, Target, Tensor};
use crate::error::ensure;
use crate::layout::List;
use crate::quantized::Blocks;
use crate::{FloatType, Result, Saturate, WeightFormat};
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

/// A read-only `[n, k]` matrix that serves in [`Tensor::matmul_weights`] and [`Weights::take`]. Unlike a [`Tensor`] it
/// may be quantised, and on a GPU it may be larger than [`Device::max_tensor_bytes`]. A clone shares its storage.
#[derive(Clone)]
pub struct Weights {
    format: WeightFormat,
    shape: [usize; 2],
    device: Device,
    /// Runs of whole rows that each fit one buffer, in order. There is at least one.
    shards: Vec<Shard>,
}

#[derive(Clone)]
struct Shard {
    rows: Range<usize>,
    contents: Contents,
}

#[derive(Clone)]
enum Contents {
    Floats(Tensor),
    Blocks(Rc<Storage>, Blocks),
}

/// Every shard but the last has a multiple of this many rows, which keeps their results aligned.
const SHARD_GRAIN: usize = 16;

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Weights({} {} on {:?})", self.format, List(&self.shape), self.device)
    }
}

#[inline(never)]
fn matrix_shape(shape: &[usize], format: WeightFormat) -> Result<[usize; 2]> {
    ensure!(
        shape.len() == 2,
        Unsupported,
        "{format} weights have two axes, not shape {}; reshape them, or cast to a float type",
        List(shape)
    );
    Ok([shape[0], shape[1]])
}

/// About what one row takes.
fn row_bytes(format: WeightFormat, columns: usize) -> usize {
    match format {
        WeightFormat::Float(dtype) => columns.saturating_mul(dtype.size()),
        WeightFormat::Quantized(format) => Blocks { format, rows: 1, columns }.bytes(),
    }
}

impl Weights {
    /// `[n, k]`.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// What it stores.
    pub fn format(&self) -> WeightFormat {
        self.format
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The bytes of its values and scales.
    pub fn bytes(&self) -> u64 {
        let [rows, columns] = self.shape.map(|length| length as u64);
        rows * match self.format {
            WeightFormat::Float(dtype) => columns * dtype.size() as u64,
            WeightFormat::Quantized(format) => {
                columns * format.size() as u64 + columns.div_ceil(format.block() as u64) * 4
            }
        }
    }

    /// Itself as an ordinary tensor, if it is floats in one buffer.
    pub fn as_tensor(&self) -> Option<&Tensor> {
        if let [Shard { contents: Contents::Floats(tensor), .. }] = &self.shards[..] { Some(tensor) } else { None }
    }

    /// Whether a matrix of floats is too large to be one tensor on this device, but may be `Weights` there.
    pub(crate) fn needs_shards(shape: &[usize], dtype: FloatType, device: &Device) -> bool {
        let bytes = crate::layout::size(shape).saturating_mul(dtype.size());
        shape.len() == 2 && !device.is_cpu() && bytes > device.max_tensor_bytes()
    }

    pub(crate) fn check_intact(&self) -> Result<()> {
        self.shards.iter().try_for_each(|shard| match &shard.contents {
            Contents::Floats(tensor) => tensor.check_intact(),
            Contents::Blocks(storage, _) => storage.check_intact(),
        })
    }

    /// Cuts the rows into shards that would fit a buffer even in the format `widest`, and has `make` fill each.
    #[inline(never)]
    fn in_shards(
        shape: &[usize],
        [format, widest]: [WeightFormat; 2],
        device: &Device,
        make: &dyn Fn(Range<usize>, usize) -> Result<Contents>,
    ) -> Result<Self> {
        let shape @ [rows, columns] = matrix_shape(shape, format)?;
        let (limit, fits) = (device.max_tensor_bytes(), columns <= device.max_tensor_bytes() / 4);
        let most = if fits { limit / row_bytes(widest, columns).max(1) } else { 0 };
        let step = if rows <= most { rows.max(1) } else { most / SHARD_GRAIN * SHARD_GRAIN };
        ensure!(
            step > 0 && fits && rows.checked_mul(columns).is_some(),
            OutOfMemory,
            "{format} weights of shape {} are above this device's limit of {limit} bytes a buffer; split them",
            List(&shape)
        );
        let mut shards = Vec::new();
        for first in (0..rows.max(1)).step_by(step) {
            let rows = first..rows.min(first.saturating_add(step));
            shards.push(Shard { contents: make(rows.clone(), columns)?, rows });
        }
        Ok(Self { format, shape, device: device.clone(), shards })
    }

    /// The same values in another format, on the same device.
    pub fn cast(&self, format: impl Into<WeightFormat>, saturate: Saturate) -> Result<Self> {
        let format = format.into();
        if format == self.format && matches!(format, WeightFormat::Quantized(_)) {
            return Ok(self.clone());
        }
        // Rows pass through float32, so a shard must have room for that.
        Self::in_shards(&self.shape, [format, FloatType::Float32.into()], &self.device, &|rows, _| {
            let floats = self.take_rows(rows, Target::default())?;
            match format {
                WeightFormat::Float(dtype) => floats.cast(saturate, Target::dtype(dtype)).map(Contents::Floats),
                WeightFormat::Quantized(format) => floats.quantized_contents(format),
            }
        })
    }
}

impl TryFrom<&Tensor> for Weights {
    type Error = crate::Error;

    /// Shares the storage of a tensor with two axes.
    fn try_from(tensor: &Tensor) -> Result<Self> {
        let (format, contents) = (tensor.dtype.into(), Contents::Floats(tensor.clone()));
        let shape = matrix_shape(tensor.shape(), format)?;
        Ok(Self { format, shape, device: tensor.device.clone(), shards: vec![Shard { rows: 0..shape[0], contents }] })
    }
}
