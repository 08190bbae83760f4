//! Reductions, in as many passes as it takes.

use super::temporary::Temporary;
use crate::gpu::buffer::Buffer;
use crate::gpu::dispatch::{Dispatch, bits, parameters};
use crate::gpu::variant::{Kernel, Role};
use crate::job::{Input, Output};
use crate::layout::Layout;
use crate::{Reduction, Result};

const THREADS: usize = 64;
const TERMS_PER_INVOCATION: usize = 16;

pub fn reduce(op: Reduction, x: &Input, mut kept: usize, output: &Output<&Buffer>) -> Result<()> {
    let divisor = if op == Reduction::Mean { x.layout.size() / output.layout.size() } else { 1 };
    let mut totals: Option<Temporary> = None;
    loop {
        let input = totals.as_ref().map_or(*x, Temporary::input);
        let (outer, inner) =
            (input.layout.axes(0..kept).merged(), input.layout.axes(kept..input.layout.rank()).merged());
        let (outputs, terms) = (outer.size(), inner.size());
        // One invocation takes a part by itself where neighbouring outputs lie closer than neighbouring terms.
        let is_across = op == Reduction::Prod
            || terms <= TERMS_PER_INVOCATION
            || (outputs >= THREADS && outer.axis_from_end(1).1 < inner.axis_from_end(1).1);
        let width = if is_across { 1 } else { THREADS };
        let parts = terms.div_ceil(width * TERMS_PER_INVOCATION);

        let mut next = (parts > 1).then(|| Temporary::new(output, &[2, outputs * parts])).transpose()?;
        let kernel = Kernel::Reduce { op, width, is_first: totals.is_none(), is_last: next.is_none() };
        let (extra_from, extra_to) = (outputs * terms, outputs * parts);
        Dispatch::new(kernel, &Temporary::or(&next, output), false).input(Role::X, &input).axes(&[outer], None).axes(&[inner], None).run(
            (outputs * parts).div_ceil(THREADS / width),
            (THREADS * TERMS_PER_INVOCATION * 16) as u64,
            parameters! { outputs, terms, parts, kept: outer.rank(), identity: bits(op.identity()), divisor, extra_from, extra_to },
        )?;
        let Some(written) = &mut next else { return Ok(()) };
        written.layout = if is_across {
            Layout::contiguous(&[parts, outputs]).transposed()
        } else {
            Layout::contiguous(&[outputs, parts])
        };
        (totals, kept) = (next, 1);
    }
}
