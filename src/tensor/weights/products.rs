//! What weights are for: products, and looking up rows. Each shard does its part as an ordinary job.

use super::{Contents, Shard, Weights};
use crate::job::{Factor, Job};
use crate::layout::Dims;
use crate::tensor::call::{Call, check_same_device};
use crate::tensor::matmul::check_inner_lengths;
use crate::tensor::moves::check_rows;
use crate::{Elementwise, MatmulOptions, Result, Target, Tensor, WeightFormat, error::ensure};
use std::ops::Range;

impl Shard {
    /// `a` is `[..., K]`, and `shape` is the result's.
    fn multiply(&self, a: &Tensor, options: MatmulOptions, shape: &[usize], target: Target) -> Result<Tensor> {
        match &self.contents {
            Contents::Floats(b) => a.matmul(b, options, target),
            Contents::Blocks(storage, blocks) => {
                // All rows as one matrix, where strides allow.
                let (rows, k) = (a.layout.leading(1).size(), blocks.columns);
                let (call, layout) = (Call::new(&a.device, target), a.layout.reshaped(&[rows, k]).unwrap_or(a.layout));
                call.multiply(
                    call.input_as(a, &layout)?,
                    Factor::Quantized(call.quantized(storage, *blocks)?),
                    &options,
                    shape,
                )
            }
        }
    }

    /// `rows` count from its own first.
    fn take(&self, weights: &Weights, rows: &[u32], target: Target) -> Result<Tensor> {
        match &self.contents {
            Contents::Floats(table) => table.take(rows, target),
            Contents::Blocks(storage, blocks) => {
                let call = Call::new(&weights.device, target);
                let table = Factor::Quantized(call.quantized(storage, *blocks)?);
                call.run(&Job::Take { table, rows }, &[rows.len(), blocks.columns])
            }
        }
    }
}

/// Some of the last axis.
fn columns_of(tensor: &Tensor, columns: &Range<usize>) -> Tensor {
    tensor.view(tensor.layout.slice(tensor.rank() - 1, columns.clone()))
}

impl Tensor {
    /// As [`matmul`](Self::matmul). Quantised weights need `transpose_b`, and a device may round this operand to
    /// 16-bit blocks for them.
    pub fn matmul_weights(&self, b: &Weights, options: MatmulOptions, target: Target) -> Result<Self> {
        self.require_rank("a", 1)?;
        let format = b.format;
        ensure!(
            options.transpose_b || matches!(format, WeightFormat::Float(_)),
            Unsupported,
            "{format} weights serve only as [n, k]; set transposeB, or cast them to float32 first"
        );
        let a = &if options.transpose_a { self.view(self.layout.transposed()) } else { self.clone() };
        let options = MatmulOptions { transpose_a: false, ..options };
        let [n, k] = if options.transpose_b { b.shape } else { [b.shape[1], b.shape[0]] };
        check_inner_lengths(self.shape(), &b.shape, a.layout.axis_from_end(1).0, k)?;
        let shape = Dims::new(&a.layout.leading(1).shape).and(&[n]);
        options.check(&shape, n)?;
        b.check_intact()?;
        check_same_device(&b.device, &self.device)?;
        if let [only] = &b.shards[..] {
            return only.multiply(a, options, &shape, target);
        }

        let norm = options.rms_norm.map(|norm| a.rms_norm(norm.weight, norm.eps, Target::default())).transpose()?;
        let (a, options) = (norm.as_ref().unwrap_or(a), MatmulOptions { rms_norm: None, ..options });
        if !options.transpose_b {
            return a.sum_over_shards(b, options, target);
        }
        let call = Call::new(&self.device, target);
        for operand in [Some(a), options.bias, options.gate, options.residual].into_iter().flatten() {
            call.reads(&operand.storage, &operand.device)?;
        }
        call.fill(&shape, true, &|result| {
            b.shards.iter().try_for_each(|shard| {
                let [bias, gate, residual] =
                    [options.bias, options.gate, options.residual].map(|x| x.map(|x| columns_of(x, &shard.rows)));
                let options =
                    MatmulOptions { bias: bias.as_ref(), gate: gate.as_ref(), residual: residual.as_ref(), ..options };
                let out = columns_of(result, &shard.rows);
                shard.multiply(a, options, out.shape(), Target::out(&out)).map(drop)
            })
        })
    }

    /// For `[k, n]` weights, whose shards each hold a part of every sum. The epilogue can only follow the last.
    fn sum_over_shards(&self, b: &Weights, options: MatmulOptions, target: Target) -> Result<Self> {
        let mut sums = None;
        for shard in &b.shards {
            let part = MatmulOptions { residual: sums.as_ref(), ..Default::default() };
            sums = Some(shard.multiply(&columns_of(self, &shard.rows), part, &[], Target::default())?);
        }
        let mut values = sums.expect("there is a shard");
        let steps = [
            options.bias.map(|bias| (Elementwise::Add, Some(bias))),
            options.activation.map(|activation| (activation.elementwise(), None)),
            options.gate.map(|gate| (Elementwise::Mul, Some(gate))),
            options.residual.map(|residual| (Elementwise::Add, Some(residual))),
        ];
        for (op, other) in steps.into_iter().flatten() {
            let operands = [(&values).into(), other.unwrap_or(&values).into()];
            values = self.device.map(op, &operands[..op.operands().len()], Target::default())?;
        }
        values.cast(options.saturate, target)
    }
}

impl Weights {
    /// The given rows, as float32 unless the target names another type.
    pub fn take(&self, rows: &[u32], target: Target) -> Result<Tensor> {
        check_rows(rows, self.shape[0])?;
        let shard_of =
            |row: u32| self.shards.iter().find(|shard| shard.rows.contains(&(row as usize))).unwrap_or(&self.shards[0]);
        Call::new(&self.device, target).fill(&[rows.len(), self.shape[1]], true, &|result| {
            // Each run of rows from one shard is one job.
            let mut done = 0;
            for run in rows.chunk_by(|&a, &b| std::ptr::eq(shard_of(a), shard_of(b))) {
                let shard = shard_of(run[0]);
                let own: Vec<_> = run.iter().map(|row| row - shard.rows.start as u32).collect();
                shard.take(self, &own, Target::out(&result.view(result.layout.slice(0, done..done + run.len()))))?;
                done += run.len();
            }
            self.check_intact()
        })
    }

    pub(crate) fn take_rows(&self, rows: Range<usize>, target: Target) -> Result<Tensor> {
        let mut buffer = crate::cpu::memory::Buffer::words(rows.len())?;
        let numbers = bytemuck::cast_slice_mut(&mut buffer);
        numbers.iter_mut().zip(rows).for_each(|(number, row)| *number = row as u32);
        self.take(numbers, target)
    }

    /// All its values as a tensor, float32 unless the target names another type.
    pub fn to_tensor(&self, target: Target) -> Result<Tensor> {
        self.take_rows(0..self.shape[0], target)
    }
}
