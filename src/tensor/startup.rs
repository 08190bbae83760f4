//! Opening a GPU, and checking that it computes known answers.

use super::{Device, MatmulOptions, Target, Tensor};
use crate::error::error;
use crate::{Error, FloatType, Gpu, GpuOptions, Result, Saturate};

impl Device {
    /// Opens a GPU. The error says in a sentence why there is none.
    pub async fn open_gpu(options: GpuOptions) -> Result<Self> {
        let gpu = Gpu::open(options).await?;
        let device = Self::on(Some(gpu.clone()));
        if device.passes_check().await == Ok(true) {
            return Ok(device);
        }
        gpu.be_cautious();
        let verdict = device.passes_check().await;
        if verdict == Ok(true) {
            return Ok(device);
        }
        gpu.device().destroy();
        let detail = verdict.as_ref().err().map_or("the answer was wrong", Error::message);
        Err(error!(Unsupported, "the GPU failed a known-answer check ({detail})"))
    }

    /// A product whose sums are exact, and which is wrong if they are made in float16 or subnormals are flushed.
    pub(crate) async fn passes_check(&self) -> Result<bool> {
        const K: usize = 128;
        const SUBNORMAL: f32 = 1.0 / (1 << 24) as f32;
        let mut weights = [300.0; 2 * K];
        weights[K..].fill(SUBNORMAL);
        let upload = |values: &[f32], rows, dtype| Tensor::from_slice(values, &[rows, K], dtype, Saturate::No, self);
        let (a, b) = (upload(&[256.0; K], 1, FloatType::Float32)?, upload(&weights, 2, FloatType::Float16)?);
        let product = a.matmul(&b, MatmulOptions { transpose_b: true, ..Default::default() }, Target::default())?;
        Ok(product.to_vec::<f32>().await? == [300.0, SUBNORMAL].map(|weight| weight * 256.0 * K as f32))
    }
}
