//! Opening a GPU, and checking that it computes known answers.

use super::{Device, MatmulOptions, Target, Tensor};
use crate::error::error;
use crate::{Error, FloatType, Gpu, GpuOptions, Reduction, Result, Saturate};

impl Device {
    /// Opens a GPU. The error says in a sentence why there is none.
    pub async fn open_gpu(options: GpuOptions) -> Result<Self> {
        let gpu = Gpu::open(options).await?;
        let device = Self::on(gpu.clone());
        if device.passes_check().await == Ok(true) {
            return Ok(device);
        }
        gpu.be_cautious();
        let verdict = device.passes_check().await;
        if verdict == Ok(true) {
            return Ok(device);
        }
        gpu.lose();
        let detail = verdict.as_ref().err().map_or("the answer was wrong", Error::message);
        Err(error!(Unsupported, "the GPU failed a known-answer check ({detail})"))
    }

    /// Waits for all that the device was asked so far, and fails if it is lost.
    pub(crate) async fn answers(&self) -> Result<()> {
        Tensor::unwritten(&[0], FloatType::Float32, self, true)?.read(|_| Ok(())).await
    }

    /// Whether it gets the CPU's bits.
    async fn passes_check(&self) -> Result<bool> {
        let answers = self.known_answers()?.to_vec::<f32>().await?;
        // Tidying up after the read may have failed too.
        self.gpu().map_or(Ok(()), Gpu::check)?;
        Ok(answers == Self::cpu().known_answers()?.to_vec::<f32>().await?)
    }

    /// Both product kernels and a reduction, each over several workgroups, on whole numbers whose sums are exact in
    /// any order. The first product is also wrong if its sums are made in float16, or its subnormal weights flushed.
    fn known_answers(&self) -> Result<Tensor> {
        const K: usize = 96;
        const N: usize = 40;
        const SUBNORMAL: f32 = 1.0 / (1 << 24) as f32;
        let matrix = |rows: usize, dtype, tiny_rows: usize| {
            let scale = |index| if index < tiny_rows * K { SUBNORMAL } else { 1.0 };
            let values: Vec<_> =
                (0..rows * K).map(|index| ((index + rows) * 7919 % 251) as f32 * scale(index)).collect();
            Tensor::from_slice(&values, &[rows, K], dtype, Saturate::No, self)
        };
        let many_rows = matrix(N - 4, FloatType::Float32, 0)?;
        let answers = Tensor::unwritten(&[N - 2, N], FloatType::Float32, self, false)?;
        let options = MatmulOptions { transpose_b: true, ..Default::default() };

        let (one_row, float16) = (many_rows.slice(0, 0, Some(1))?, matrix(N, FloatType::Float16, 3)?);
        one_row.matmul(&float16, options, Target::out(&answers.slice(0, 0, Some(1))?))?;
        let bfloat16 = matrix(N, FloatType::BFloat16, 0)?;
        bfloat16.reduce(
            Reduction::Sum,
            Some(&[1]),
            false,
            Target::out(&answers.slice(0, 1, Some(2))?.reshape(&[-1])?),
        )?;
        many_rows.matmul(&bfloat16, options, Target::out(&answers.slice(0, 2, None)?))?;
        Ok(answers)
    }
}
