//! Kernels that compute each element by itself: elementwise operations, moves and the rotary embedding.

use super::temporary::Temporary;
use crate::gpu::buffer::Buffer;
use crate::gpu::dispatch::{Dispatch, parameters};
use crate::gpu::variant::{Kernel, Role};
use crate::job::{Factor, Input, Output, Rotation};
use crate::layout::{Layout, merge_axes};
use crate::quantized::Blocks;
use crate::{Elementwise, FloatType, Result, Saturate};

/// A dispatch with an invocation for each four neighbours in `out`, and how many those are: in all, and in a row.
#[inline(never)]
fn in_quads<'a>(kernel: Kernel, output: &Output<&'a Buffer>, out: &Layout) -> (Dispatch<'a>, usize, usize) {
    let width = out.axis_from_end(1).0;
    let dispatch = Dispatch::new(kernel, output, out.rows_start_on_quads() && width.is_multiple_of(4));
    (dispatch, out.size() / width * width.div_ceil(4), width.div_ceil(4))
}

pub fn map(op: Elementwise, saturate: Saturate, operands: &[Input], output: &Output<&Buffer>) -> Result<()> {
    const ROLES: [Role; Elementwise::MAX_OPERANDS] = [Role::A, Role::B, Role::C];
    let mut layouts = [*output.layout; ROLES.len() + 1];
    layouts[1..].iter_mut().zip(operands).for_each(|(layout, operand)| *layout = *operand.layout);
    let layouts = &mut layouts[..=operands.len()];
    merge_axes(layouts);
    if layouts[0].rank() == 0 {
        layouts.iter_mut().for_each(|layout| layout.push(1, 0));
    }
    let (mut dispatch, quads, quads_per_row) = in_quads(Kernel::Map(op), output, &layouts[0]);
    ROLES.into_iter().zip(operands).for_each(|(role, operand)| _ = dispatch.input(role, operand));
    dispatch.saturate(saturate).axes(&layouts[1..], Some(&layouts[0]));
    dispatch.run_invocations(quads, parameters! { quads, quads_per_row })
}

pub fn rope(x: &Input, rotation: &Rotation, output: &Output<&Buffer>) -> Result<()> {
    let (mut dispatch, quads, quads_per_row) = in_quads(Kernel::Rope, output, output.layout);
    let ([tokens, _, rotated], interleaved) = (rotation.table.layout.last_three(), rotation.interleaved.into());
    dispatch.input(Role::X, x).input(Role::Rotations, &rotation.table).axes(&[*x.layout], Some(output.layout));
    dispatch.run_invocations(quads, parameters! { quads, quads_per_row, tokens, rotated, interleaved })
}

pub fn take(table: &Factor, rows: &[u32], output: &Output<&Buffer>) -> Result<()> {
    let indices = Temporary::upload(output, rows)?;
    let table = match table {
        Factor::Strided { input, .. } => input,
        Factor::Quantized(table) => {
            let (count, width) = (rows.len(), table.blocks.columns);
            return Dispatch::new(Kernel::TakeQuantized, output, width.is_multiple_of(4))
                .quantized(Role::X, table)
                .input(Role::Rows, &indices.input())
                .run_invocations(count * width.div_ceil(4), parameters! { count, width });
        }
    };
    let row = table.layout.axes(1..table.layout.rank()).merged();
    let (count, width, row_stride) = (rows.len(), row.size(), table.layout.strides[0]);
    Dispatch::new(Kernel::Take, output, width.is_multiple_of(4))
        .input(Role::X, table)
        .input(Role::Rows, &indices.input())
        .axes(&[row], None)
        .run_invocations(count * width.div_ceil(4), parameters! { count, width, row_stride })
}

pub fn quantize(x: &Input, blocks: Blocks, buffer: &Buffer) -> Result<()> {
    let (Blocks { format, rows, columns }, words) = (blocks, Layout::contiguous(&[blocks.bytes() / 4]));
    let (kernel, blocks_per_row) = (Kernel::Quantize(format), blocks.per_row());
    Dispatch::new(kernel, &Output { buffer, dtype: FloatType::Float32, layout: &words }, false).input(Role::X, x).run(
        (rows * blocks_per_row).div_ceil(kernel.threads()),
        (kernel.threads() * format.block() * 32) as u64,
        parameters! { rows, columns, blocks_per_row, words_per_row: blocks.row_stride() / 4, largest: format.max() as usize },
    )
}
