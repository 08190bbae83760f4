//! Matrix products.

use super::rows::normalize;
use super::temporary::Temporary;
use crate::gpu::buffer::Buffer;
use crate::gpu::dispatch::{Dispatch, bits, parameters};
use crate::gpu::tiles::{ENOUGH_GROUPS, Tile};
use crate::gpu::variant::{Kernel, Role, Walk};
use crate::job::{Epilogue, Factor, Input, Output, Product, QuantizedInput};
use crate::layout::{Layout, merge_axes};
use crate::{Elementwise, Result};

/// For a factor that lies as `[..., outer, K]`.
fn walk_of(layout: &Layout) -> Walk {
    let ((outers, outer_stride), (_, k_stride)) = (layout.axis_from_end(2), layout.axis_from_end(1));
    let along_k = k_stride == 1 || outer_stride != 1 || outers == 1;
    Walk { along_k, is_aligned: (if along_k { *layout } else { layout.transposed() }).rows_start_on_quads() }
}

fn activation_of(epilogue: &Epilogue) -> Elementwise {
    epilogue.activation.map_or(Elementwise::Copy, |activation| activation.elementwise())
}

/// Starts a dispatch that ends in `epilogue`, for a result of `n` columns.
#[inline(never)]
fn ending_in<'a>(epilogue: &Epilogue<'a>, kernel: Kernel, output: &Output<&'a Buffer>, n: usize) -> Dispatch<'a> {
    let mut dispatch = Dispatch::new(kernel, output, n.is_multiple_of(4));
    dispatch
        .saturate(epilogue.saturate)
        .optional(Role::Bias, &epilogue.bias)
        .optional(Role::Gate, &epilogue.gate)
        .optional(Role::Residual, &epilogue.residual);
    dispatch
}

pub fn matmul(product: &Product, output: &Output<&Buffer>) -> Result<()> {
    let Product { norm, a, b, epilogue } = product;
    // As `[..., N, K]`. Quantised weights have their own strides, and are the same for every batch.
    let b_layout = &match b {
        Factor::Strided { input, .. } => input.layout.transposed(),
        Factor::Quantized(QuantizedInput { blocks, .. }) => {
            let shape = a.layout.leading(2).shape.and(&[blocks.rows, blocks.columns]);
            Layout::contiguous(&[blocks.rows, blocks.columns]).broadcast_to(&shape)
        }
    };
    let ([_, m, k], n) = (a.layout.last_three(), b_layout.axis_from_end(2).0);
    let mut batch = [a.layout.leading(2), b_layout.leading(2)];
    merge_axes(&mut batch);
    let (batches, b_walk) = (
        batch[0].size(),
        match b {
            Factor::Strided { .. } => walk_of(b_layout),
            Factor::Quantized(_) => Walk { along_k: true, is_aligned: true },
        },
    );
    let tile = Tile::choose(output.buffer.gpu.traits(), batches, [m, k, n], b_walk.along_k);
    let [down, across] = tile.grid(m, n);
    let groups = batches * down * across;

    // A small result with a long K would leave most of the GPU idle, so K is split too.
    let wanted_splits = (ENOUGH_GROUPS / groups).min(k / tile.least_depth()).max(1);
    let split_depth = k.div_ceil(wanted_splits).max(1).next_multiple_of(16);
    let splits = k.div_ceil(split_depth).max(1);

    // Only a streaming workgroup that sees all of K can take the norm along.
    if let Some(norm) = norm.as_ref().filter(|_| splits > 1 || matches!(tile, Tile::Tiled { .. })) {
        let normalized = Temporary::new(output, &a.layout.shape)?;
        normalize(a, norm, &normalized.output())?;
        return matmul(&Product { norm: None, a: normalized.input(), ..*product }, output);
    }

    let parts = (splits > 1).then(|| Temporary::new(output, &[batches, splits, m, n])).transpose()?;
    let first_epilogue = if parts.is_some() { &Epilogue::default() } else { epilogue };
    let kernel = Kernel::Product {
        tile,
        a: walk_of(a.layout),
        b: b_walk,
        is_plain: batches * down * splits == 1 && matches!(tile, Tile::Streaming { rows: 1, .. }),
        whole_quads: k.is_multiple_of(4),
        activation: activation_of(first_epilogue),
    };
    let ([rows, columns], eps) = (tile.size(), bits(norm.map_or(0.0, |norm| norm.eps)));
    let first_output = Temporary::or(&parts, output);
    let mut dispatch = ending_in(first_epilogue, kernel, &first_output, n);
    match b {
        Factor::Strided { input, .. } => dispatch.factor(Role::B, &Input { layout: b_layout, ..*input }),
        Factor::Quantized(weights) => dispatch.quantized(Role::B, weights),
    }
    .factor(Role::A, a)
    .optional(Role::Weight, &norm.and_then(|norm| norm.weight))
    .axes(&batch, None)
    .run(
        groups * splits,
        (rows.max(8) * columns) as u64 * (split_depth as u64 + 16),
        parameters! { a_length: m, b_length: n, k, down, across, splits, split_depth, eps },
    )?;

    let Some(parts) = &parts else { return Ok(()) };
    let quads_per_row = n.div_ceil(4);
    ending_in(epilogue, Kernel::MergeProduct { activation: activation_of(epilogue) }, output, n)
        .input(Role::X, &parts.input())
        .run_invocations(
            batches * m * quads_per_row,
            parameters! { a_length: m, b_length: n, quads_per_row, batches, splits },
        )
}
