//! Kernels over the last axis: softmax, the norms and top-k.

use super::Temporary;
use super::reduce::WORKGROUP;
use crate::gpu::Buffer;
use crate::gpu::dispatch::{Dispatch, Kernel};
use crate::gpu::source::shader;
use crate::job::{Input, Normalization, Output};
use crate::layout::Layout;
use crate::{Elementwise, Result, Saturate};

static NORMALIZE: Kernel = Kernel { id: 3, files: &[WORKGROUP, shader!("normalize")], factors: 0 };
static TOPK: Kernel = Kernel { id: 4, files: &[shader!("topk")], factors: 0 };

/// Binds `x`, with the place of each of its rows.
#[inline(never)]
fn bind_rows<'a>(dispatch: &mut Dispatch<'a>, x: &Input<'a, Buffer>) {
    let (rows, (width, stride)) = (x.layout.leading(1).merged(), x.layout.axis_from_end(1));
    dispatch
        .input("x", x)
        .parameters(&[("width", width), ("stride", stride), ("rank", rows.rank())])
        .axes(&[rows], false);
}

pub fn normalize(kind: Normalization, eps: f32, inputs: &[Input<Buffer>], output: &Output<&Buffer>) {
    let width = output.layout.axis_from_end(1).0;
    let mut dispatch =
        Dispatch::new(&NORMALIZE, if width > 2048 { 256 } else { 64 }, output, width.is_multiple_of(4), Saturate::No);
    dispatch.formula = Elementwise::Fmax;
    bind_rows(&mut dispatch, &inputs[0]);
    for (name, input) in ["weight", "bias"].into_iter().zip(&inputs[1..]) {
        dispatch.input(name, input).parameter(name, "_stride", input.layout.strides[0]);
    }
    dispatch
        .constants_are(&[
            ("SOFTMAX", (kind == Normalization::Softmax).into()),
            ("CENTRED", (kind == Normalization::Layer).into()),
        ])
        .parameters(&[("eps", eps.to_bits() as usize)])
        .run(output.layout.size() / width);
}

/// Merges `lists`, each of which ranks `span` elements of a row, until one is left. At first each element is a list.
pub fn topk(
    k: usize,
    x: &Input<Buffer>,
    lists: Option<&Temporary>,
    span: usize,
    output: &Output<&Buffer>,
) -> Result<()> {
    const FAN_IN: usize = 16;
    let (rows, width) = (x.layout.leading(1).size(), x.layout.axis_from_end(1).0);
    let (list_count, next_span) = (width.div_ceil(span), span.saturating_mul(FAN_IN));
    let (kept, merged) = (k.min(span), k.min(next_span));
    let layout = Layout::contiguous(&[rows, list_count.div_ceil(FAN_IN), merged]);
    let next = (list_count > FAN_IN).then(|| Temporary::new(&output.buffer.gpu, layout, false)).transpose()?;

    let mut dispatch =
        Dispatch::new(&TOPK, 64, next.as_ref().map(Temporary::output).as_ref().unwrap_or(output), false, Saturate::No);
    bind_rows(&mut dispatch, x);
    if let Some(lists) = lists {
        dispatch.input("lists", &lists.input());
    }
    dispatch
        .constants_are(&[("FAN_IN", FAN_IN), ("FIRST", lists.is_none().into())])
        .parameters(&[("rows", rows), ("span", span), ("list_count", list_count), ("kept", kept), ("merged", merged)])
        .run_invocations(rows * list_count * kept);
    next.as_ref().map_or(Ok(()), |next| topk(k, x, Some(next), next_span, output))
}
