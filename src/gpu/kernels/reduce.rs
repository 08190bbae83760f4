//! Reductions, in as many passes as it takes.

use super::Temporary;
use crate::gpu::Buffer;
use crate::gpu::dispatch::{Dispatch, Kernel};
use crate::gpu::source::shader;
use crate::job::{Input, Output};
use crate::layout::Layout;
use crate::{Elementwise, Reduction, Result, Saturate};

pub const WORKGROUP: &str = shader!("workgroup");
static REDUCE: Kernel = Kernel { id: 2, files: &[WORKGROUP, shader!("reduce")], factors: 0 };

const THREADS: usize = 64;
const TERMS_PER_INVOCATION: usize = 16;

pub fn reduce(op: Reduction, kept: usize, input: &Input<Buffer>, output: &Output<&Buffer>) -> Result<()> {
    let divisor = if op == Reduction::Mean { input.layout.size() / output.layout.size() } else { 1 };
    pass(op, kept, divisor, input, output)
}

fn pass(op: Reduction, kept: usize, divisor: usize, input: &Input<Buffer>, output: &Output<&Buffer>) -> Result<()> {
    let (outer, inner) = (input.layout.axes(0..kept).merged(), input.layout.axes(kept..input.layout.rank()).merged());
    let (outputs, terms) = (outer.size(), inner.size());
    let is_across =
        terms <= TERMS_PER_INVOCATION || (outputs >= THREADS && outer.axis_from_end(1).1 < inner.axis_from_end(1).1);
    let width = if is_across { 1 } else { THREADS };
    let parts = terms.div_ceil(width * TERMS_PER_INVOCATION);

    let layout = if is_across {
        Layout::contiguous(&[parts, outputs]).transposed()
    } else {
        Layout::contiguous(&[outputs, parts])
    };
    let partial = (parts > 1).then(|| Temporary::new(&output.buffer.gpu, layout, false)).transpose()?;
    let mut dispatch = Dispatch::new(
        &REDUCE,
        THREADS,
        partial.as_ref().map(Temporary::output).as_ref().unwrap_or(output),
        false,
        Saturate::No,
    );
    dispatch.formula =
        [Elementwise::Add, Elementwise::Mul, Elementwise::Add, Elementwise::Minimum, Elementwise::Maximum][op as usize];
    dispatch
        .constants_are(&[("WIDTH", width)])
        .input("x", input)
        .parameters(&[
            ("outputs", outputs),
            ("terms", terms),
            ("parts", parts),
            ("kept", outer.rank()),
            ("rank", outer.rank() + inner.rank()),
        ])
        .parameters(&[
            ("identity", op.identity().to_bits() as usize),
            ("divisor", if parts == 1 { divisor } else { 1 }),
        ])
        .axes(&[outer], false)
        .axes(&[inner], false)
        .run((outputs * parts).div_ceil(THREADS / width));
    partial.as_ref().map_or(Ok(()), |partial| pass(op, 1, divisor, &partial.input(), output))
}
