//! Kernels over the last axis: softmax, the norms and top-k.

use super::temporary::Temporary;
use crate::Result;
use crate::gpu::buffer::Buffer;
use crate::gpu::dispatch::{Dispatch, bits, parameters};
use crate::gpu::variant::{Kernel, Role};
use crate::job::{Input, Normalization, Output};

pub fn normalize(x: &Input, how: &Normalization, output: &Output<&Buffer>) -> Result<()> {
    let width = output.layout.axis_from_end(1).0;
    let kernel = Kernel::Normalize { function: how.function, threads: if width > 2048 { 256 } else { 64 } };
    Dispatch::new(kernel, output, width.is_multiple_of(4))
        .input(Role::X, x)
        .optional(Role::Weight, &how.weight)
        .optional(Role::Bias, &how.bias)
        .axes(&[x.layout.leading(1).merged()], None)
        .run(output.layout.size() / width, (width as u64 + 256) * 32, parameters! { width, eps: bits(how.eps) })
}

/// Merges `lists`, each of which ranks `span` elements of a row, until one is left. At first each element is a list.
pub fn topk(x: &Input, k: usize, lists: Option<&Temporary>, span: usize, output: &Output<&Buffer>) -> Result<()> {
    /// As in `shaders/topk.wgsl`.
    const FAN_IN: usize = 16;
    let (rows, width) = (x.layout.leading(1).size(), x.layout.axis_from_end(1).0);
    let (list_count, next_span) = (width.div_ceil(span), span.saturating_mul(FAN_IN));
    let (kept, merged) = (k.min(span), k.min(next_span));
    let shape = [rows, list_count.div_ceil(FAN_IN), merged];
    let next = (list_count > FAN_IN).then(|| Temporary::new(output, &shape)).transpose()?;

    // Each invocation does a binary search in each of the neighbouring lists.
    let (threads, reads) = (Kernel::TopK.threads(), FAN_IN as u64 * u64::from(kept.ilog2() + 1));
    Dispatch::new(Kernel::TopK, &Temporary::or(&next, output), false)
        .input(Role::X, x)
        .optional(Role::Lists, &lists.map(Temporary::input))
        .axes(&[x.layout.leading(1).merged()], None)
        .run(
            (rows * list_count * kept).div_ceil(threads),
            threads as u64 * reads * 16,
            parameters! { rows, width, span, list_count, kept, merged },
        )?;
    next.as_ref().map_or(Ok(()), |next| topk(x, k, Some(next), next_span, output))
}
