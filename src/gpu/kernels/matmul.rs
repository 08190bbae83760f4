//! Matrix products.

use super::tiles::{ENOUGH_GROUPS, Tile};
use super::{Temporary, starts_on_quads};
use crate::gpu::Buffer;
use crate::gpu::dispatch::{Dispatch, Kernel};
use crate::gpu::source::shader;
use crate::job::{Input, Output};
use crate::layout::{Layout, merge_axes};
use crate::{Activation, Elementwise, Result, Saturate};

const FINISH: &str = shader!("matmul_finish");
const PLACE: &str = shader!("matmul_place");
static TILED: Kernel = Kernel { id: 6, files: &[FINISH, PLACE, shader!("matmul_tiled")], factors: 2 };
static STREAMING: Kernel = Kernel { id: 7, files: &[FINISH, PLACE, shader!("matmul_streaming")], factors: 2 };
static SPLITS: Kernel = Kernel { id: 8, files: &[FINISH, shader!("matmul_splits")], factors: 0 };

/// A factor as `[..., outer, terms]`.
struct Factor {
    layout: Layout,
    along_terms: bool,
}

impl Factor {
    fn new(layout: Layout) -> Self {
        let ((outers, outer_stride), (_, term_stride)) = (layout.axis_from_end(2), layout.axis_from_end(1));
        Self { layout, along_terms: term_stride == 1 || outer_stride != 1 || outers == 1 }
    }

    #[inline(never)]
    fn bind<'a>(
        &self,
        dispatch: &mut Dispatch<'a>,
        input: &Input<'a, Buffer>,
        [name, along_terms, aligned]: [&'static str; 3],
    ) {
        let is_aligned = starts_on_quads(&if self.along_terms { self.layout } else { self.layout.transposed() });
        dispatch
            .input(name, input)
            .constants_are(&[(along_terms, self.along_terms.into()), (aligned, is_aligned.into())]);
        dispatch.parameter(name, "_outer", self.layout.axis_from_end(2).1);
        dispatch.parameter(name, "_inner", self.layout.axis_from_end(1).1);
    }
}

/// What happens to finished sums.
#[derive(Clone, Copy, Default)]
struct Finish<'a> {
    bias: Option<&'a Input<'a, Buffer>>,
    activation: Option<Activation>,
    saturate: Saturate,
}

impl<'a> Finish<'a> {
    /// Starts a dispatch of `m × n` results. `bind` binds the inputs that come before the bias.
    #[inline(never)]
    fn dispatch(
        self,
        kernel: &'static Kernel,
        threads: usize,
        output: &Output<&'a Buffer>,
        [m, n]: [usize; 2],
        bind: &dyn Fn(&mut Dispatch<'a>),
    ) -> Dispatch<'a> {
        let mut dispatch = Dispatch::new(kernel, threads, output, n.is_multiple_of(4), self.saturate);
        dispatch.formula = self.activation.map_or(Elementwise::Copy, Activation::elementwise);
        dispatch
            .constants_are(&[("BIASED", self.bias.is_some().into())])
            .parameters(&[("a_length", m), ("b_length", n)]);
        bind(&mut dispatch);
        if let Some(bias) = self.bias {
            dispatch.input("bias", bias).parameter("bias", "_stride", bias.layout.strides[0]);
        }
        dispatch
    }
}

pub fn matmul(
    activation: Option<Activation>,
    saturate: Saturate,
    inputs: &[Input<Buffer>],
    output: &Output<&Buffer>,
) -> Result<()> {
    let (a, b, gpu) = (Factor::new(*inputs[0].layout), Factor::new(inputs[1].layout.transposed()), &output.buffer.gpu);
    let ([_, m, k], n, traits) = (a.layout.last_three(), b.layout.axis_from_end(2).0, gpu.0.traits.get());
    let mut batch = [a.layout.leading(2), b.layout.leading(2)];
    merge_axes(&mut batch);
    let batches = batch[0].size();
    let tile = Tile::choose(traits, batches, [m, k, n], b.along_terms);
    let groups = batches * tile.groups(m, n);

    // A small result with a long sum would leave most of the GPU idle, so the sum is split too.
    let depth = k.div_ceil((ENOUGH_GROUPS / groups).min(k / tile.least_depth()).max(1)).max(1).next_multiple_of(16);
    let splits = k.div_ceil(depth).max(1);
    let parts =
        (splits > 1).then(|| Temporary::new(gpu, Layout::contiguous(&[batches, splits, m, n]), false)).transpose()?;
    let finish = Finish { bias: inputs.get(2), activation, saturate };

    let (kernel, constants): (_, &[_]) = match tile {
        Tile::Streaming { rows, column_quads, slices } => {
            let subgroups = (traits.subgroups && column_quads == 1).into();
            (
                &STREAMING,
                &[("ROWS", rows), ("COLUMN_QUADS", column_quads), ("SLICES", slices), ("SUBGROUPS", subgroups)],
            )
        }
        Tile::Tiled { down, across, row_quads, column_quads, depth } => (
            &TILED,
            &[
                ("DOWN", down),
                ("ACROSS", across),
                ("ROW_QUADS", row_quads),
                ("COLUMN_QUADS", column_quads),
                ("DEPTH", depth),
            ],
        ),
    };
    let parts_output = parts.as_ref().map(Temporary::output);
    let (first_finish, first_output) =
        parts_output.as_ref().map_or((finish, output), |parts| (Finish::default(), parts));
    first_finish
        .dispatch(kernel, tile.threads(), first_output, [m, n], &|dispatch| {
            a.bind(dispatch, &inputs[0], ["a", "a_ALONG_TERMS", "a_ALIGNED"]);
            b.bind(dispatch, &inputs[1], ["b", "b_ALONG_TERMS", "b_ALIGNED"]);
        })
        .constants_are(constants)
        .parameters(&[("k", k), ("depth", depth), ("splits", splits), ("rank", batch[0].rank())])
        .axes(&batch, false)
        .run(groups * splits);

    if let Some(parts) = &parts {
        finish
            .dispatch(&SPLITS, 64, output, [m, n], &|dispatch| _ = dispatch.input("parts", &parts.input()))
            .parameters(&[("batches", batches), ("splits", splits)])
            .run_invocations(batches * m * n.div_ceil(4));
    }
    Ok(())
}
