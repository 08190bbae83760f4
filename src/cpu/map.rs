//! Elementwise operations and moves, a block at a time.

use super::access::{Sink, Source};
use super::{math, pool::Team};
use crate::job::{Input, Output};
use crate::layout::Layout;
use crate::{Elementwise, Result, Saturate};

/// Every operand's block, and the result's, fit the first-level cache together.
const BLOCK: usize = 1024;
const BLOCKS_PER_TASK: usize = 8;

fn cycles_per_element(op: Elementwise) -> u64 {
    use Elementwise::*;
    match op {
        Exp | Log | Log1p | Expm1 | Sin | Cos | Tanh | Erf | ErfDerivative | Sigmoid | Gelu | GeluTanh | Silu | Pow => {
            4
        }
        _ => 1,
    }
}

/// A block of a strip this wide spans as many rows as share a transposed operand's cache lines.
const STRIP: usize = 64;

fn is_transposed(layout: &Layout) -> bool {
    let ((width, stride), (height, row_stride)) = (layout.axis_from_end(1), layout.axis_from_end(2));
    width >= 2 * STRIP && height >= BLOCK / STRIP && stride > 1 && row_stride == 1
}

pub fn map(op: Elementwise, saturate: Saturate, inputs: &[Input], output: Output<&mut [u8]>) -> Result<()> {
    let (whole, size) = (output.layout, output.layout.size());
    if size < 2 * BLOCK || !(is_transposed(whole) || inputs.iter().any(|input| is_transposed(input.layout))) {
        return map_blocks(op, inputs, &Sink::new(output, saturate), size);
    }
    let (axis, width) = (whole.rank() - 1, whole.axis_from_end(1).0);
    (0..width).step_by(STRIP).try_for_each(|first| {
        let strip = |layout: &Layout| layout.slice(axis, first..width.min(first + STRIP));
        let layouts: Vec<_> = inputs.iter().map(|input| strip(input.layout)).collect();
        let inputs: Vec<_> = inputs.iter().zip(&layouts).map(|(input, layout)| Input { layout, ..*input }).collect();
        map(op, saturate, &inputs, Output { buffer: output.buffer, dtype: output.dtype, layout: &strip(whole) })
    })
}

fn map_blocks(op: Elementwise, inputs: &[Input], sink: &Sink, size: usize) -> Result<()> {
    let mut sources = [const { None }; Elementwise::MAX_OPERANDS];
    sources.iter_mut().zip(inputs).for_each(|(source, input)| *source = Some(Source::flat(input)));
    let moved = sources[0].as_ref().filter(|source| op == Elementwise::Copy && sink.keeps(source.dtype));
    let block = BLOCK.min(size.next_multiple_of(4));
    let team = Team::new(size as u64 * cycles_per_element(op) / 2);
    let span = if team.threads == 1 {
        size
    } else {
        (BLOCK * BLOCKS_PER_TASK).min(size.div_ceil(team.threads * BLOCK) * BLOCK)
    };

    team.run_with_scratch(size.div_ceil(span), block * (inputs.len() + 1), &|task, scratch| {
        let (result, spares) = scratch.split_at_mut(block);
        let (first, end) = (task * span, size.min((task + 1) * span));
        for start in (first..end).step_by(block) {
            let count = block.min(end - start);
            if let Some(source) = moved {
                // SAFETY: each block belongs to one task.
                unsafe { sink.copy(source, start, count, result) };
                continue;
            }
            let mut operands = [&[][..]; Elementwise::MAX_OPERANDS];
            for ((operand, source), spare) in
                operands.iter_mut().zip(sources.iter().flatten()).zip(spares.chunks_mut(block))
            {
                // A lone number is still there from the first block.
                let repeats = start > first && source.layout.strides[..] == [0];
                *operand = if repeats { spare } else { source.view(start, count, spare) };
            }
            let compute = |out: &mut [f32]| math::map_loop(op)(&operands[..inputs.len()], out);
            // SAFETY: each block belongs to one task.
            unsafe {
                match sink.in_place(start, count) {
                    _ if op == Elementwise::Copy => sink.store(start, &operands[0][..count]),
                    Some(out) if count % 4 == 0 => compute(out),
                    _ => {
                        compute(&mut result[..count.next_multiple_of(4)]);
                        sink.store(start, &result[..count]);
                    }
                }
            }
        }
    })
}

pub fn take(table: &Input, rows: &[u32], sink: &Sink, size: usize) -> Result<()> {
    let (width, source) = (size / rows.len(), Source::flat(table));
    let block = BLOCK.min(size);
    Team::new(size as u64 / 2).run_with_scratch(size.div_ceil(block), block, &|task, values| {
        let (start, count) = (task * block, block.min(size - task * block));
        let (mut done, mut row, mut column) = (0, start / width, start % width);
        while done < count {
            let length = (width - column).min(count - done);
            source.load(rows[row] as usize * width + column, &mut values[done..][..length]);
            (done, row, column) = (done + length, row + 1, 0);
        }
        // SAFETY: each block belongs to one task.
        unsafe { sink.store(start, &values[..count]) };
    })
}
