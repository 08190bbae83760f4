//! What a handle stands for. JavaScript has one class for both kinds.

use crate::error::error;
use crate::{DType, Device, Result, Saturate, Target, Tensor, WeightFormat, Weights};
use std::pin::Pin;

pub enum Value {
    Tensor(Tensor),
    /// Quantised, or in several buffers.
    Weights(Weights),
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Weights> for Value {
    #[inline(never)]
    fn from(weights: Weights) -> Self {
        weights.as_tensor().cloned().map_or(Self::Weights(weights), Self::Tensor)
    }
}

impl Value {
    /// A value to fill with `count` elements. `target` serves a plain tensor.
    pub fn for_upload(
        count: usize,
        shape: &[usize],
        format: WeightFormat,
        target: Target,
        device: &Device,
    ) -> Result<Self> {
        match format {
            WeightFormat::Float(dtype) if target.out.is_some() || !Weights::needs_shards(shape, dtype, device) => {
                Tensor::for_upload(count, shape, target, device).map(Self::from)
            }
            _ => Weights::for_upload(count, shape, format, device).map(Self::from),
        }
    }

    pub fn write(&self, start: usize, source: &[u8], from: DType, saturate: Saturate) -> Result<()> {
        match self {
            Self::Tensor(tensor) => tensor.write(start, source, from, saturate),
            Self::Weights(weights) => weights.write(start, source, from, saturate),
        }
    }

    #[inline(never)]
    pub fn tensor(&self) -> Result<&Tensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            Self::Weights(weights) => Err(match weights.format() {
                WeightFormat::Float(_) => error!(
                    Unsupported,
                    "a matrix above maxTensorBytes serves only as matmul's b and as take's table; take() the rows that you need"
                ),
                format => error!(
                    Unsupported,
                    "a {format} tensor serves only as matmul's b with transposeB, and as take's table; cast(x, \"float32\") it first"
                ),
            }),
        }
    }

    pub fn weights(&self) -> &Weights {
        let Self::Weights(weights) = self else { unreachable!("JavaScript knows which handles are weights") };
        weights
    }

    pub fn describe(&self) -> (WeightFormat, &Device, &[usize]) {
        match self {
            Self::Tensor(tensor) => (tensor.dtype().into(), tensor.device(), tensor.shape()),
            Self::Weights(weights) => (weights.format(), weights.device(), weights.shape()),
        }
    }

    /// The bytes that no other handle accounts for.
    pub fn own_bytes(&self) -> u64 {
        match self {
            Self::Tensor(tensor) => tensor.unshared_bytes() as u64,
            Self::Weights(weights) => weights.bytes(),
        }
    }

    pub fn check_intact(&self) -> Result<()> {
        match self {
            Self::Tensor(tensor) => tensor.check_intact(),
            Self::Weights(weights) => weights.check_intact(),
        }
    }

    pub fn to(&self, device: &Device) -> Result<Pin<Box<dyn Future<Output = Result<Self>>>>> {
        let moving = match self {
            Self::Weights(weights) => weights.to(device),
            Self::Tensor(tensor) if Weights::needs_shards(tensor.shape(), tensor.dtype(), device) => {
                Weights::try_from(tensor)?.to(device)
            }
            Self::Tensor(tensor) => {
                let moving = tensor.to(device);
                return Ok(Box::pin(async { moving.await.map(Self::from) }));
            }
        };
        Ok(Box::pin(async { moving.await.map(Self::from) }))
    }
}
