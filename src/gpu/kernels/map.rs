//! Elementwise operations and moves.

use super::{Temporary, starts_on_quads};
use crate::elementwise::MAX_OPERANDS;
use crate::gpu::Buffer;
use crate::gpu::dispatch::{Dispatch, Kernel};
use crate::gpu::source::shader;
use crate::job::{Input, Output};
use crate::layout::{Layout, merge_axes};
use crate::{Elementwise, Result, Saturate};

static MAP: Kernel = Kernel { id: 0, files: &[shader!("map")], factors: 0 };
static TAKE: Kernel = Kernel { id: 1, files: &[shader!("take")], factors: 0 };

pub fn map(op: Elementwise, saturate: Saturate, inputs: &[Input<Buffer>], output: &Output<&Buffer>) {
    let mut layouts = [*output.layout; MAX_OPERANDS + 1];
    layouts.iter_mut().zip(inputs).for_each(|(layout, input)| *layout = *input.layout);
    let layouts = &mut layouts[..=inputs.len()];
    merge_axes(layouts);
    if layouts[0].rank() == 0 {
        layouts.iter_mut().for_each(|layout| layout.push(1, 0));
    }
    let out = &layouts[inputs.len()];
    let width = out.axis_from_end(1).0;
    let quads = out.size() / width * width.div_ceil(4);

    let mut dispatch = Dispatch::new(&MAP, 128, output, starts_on_quads(out) && width.is_multiple_of(4), saturate);
    dispatch.formula = op;
    for (name, input) in ["x0", "x1", "x2", "x3"].into_iter().zip(inputs) {
        dispatch.input(name, input);
    }
    dispatch.constants_are(&[("OPERANDS", inputs.len())]).parameters(&[("quads", quads), ("rank", out.rank())]);
    dispatch.axes(layouts, true).run_invocations(quads);
}

pub fn take(table: &Input<Buffer>, rows: &[u32], output: &Output<&Buffer>) -> Result<()> {
    let indices = Temporary::new(&output.buffer.gpu, Layout::contiguous(&[rows.len()]), true)?;
    indices.buffer.write(0, bytemuck::cast_slice(rows))?;
    let row = table.layout.axes(1..table.layout.rank()).merged();
    let width = row.size();
    Dispatch::new(&TAKE, 64, output, width.is_multiple_of(4), Saturate::No)
        .input("table", table)
        .input("rows", &indices.input())
        .parameters(&[
            ("count", rows.len()),
            ("width", width),
            ("row_stride", table.layout.strides[0]),
            ("rank", row.rank()),
        ])
        .axes(&[row], false)
        .run_invocations(rows.len() * width.div_ceil(4));
    Ok(())
}
