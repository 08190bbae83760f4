//! Fused attention.

use super::temporary::Temporary;
use crate::Result;
use crate::gpu::buffer::Buffer;
use crate::gpu::dispatch::{Dispatch, bits, parameters};
use crate::gpu::tiles::ENOUGH_GROUPS;
use crate::gpu::variant::{Kernel, Role};
use crate::job::{Attention, Output};

/// As in `shaders/attention.wgsl`: the keys in a tile, and the most columns that a workgroup writes.
const TILE_KEYS: usize = 32;
const BLOCK_COLUMNS: usize = 256;

/// The queries' floats that fit in workgroup memory beside a tile.
const STAGED_FLOATS: usize = 1024;

pub fn attention(job: &Attention, output: &Output<&Buffer>) -> Result<()> {
    let ([heads, queries, dim], [key_heads, keys, value_dim]) = (job.q.layout.last_three(), job.v.layout.last_three());
    let group_rows = heads.div_ceil(key_heads) * queries;
    let row_quads = if group_rows <= 4 { 1 } else { 1 << (STAGED_FLOATS / 4 / dim.max(64)).max(1).ilog2() };
    let blocks = group_rows.div_ceil(4 * row_quads);
    let groups = job.k.layout.leading(2).size() * blocks * value_dim.div_ceil(BLOCK_COLUMNS);

    // Few queries would leave most of the GPU idle, so they share out the keys that any of them sees.
    let first_key = job.visible(0).start;
    let tiles = (keys - first_key).div_ceil(TILE_KEYS).max(1);
    let tiles_per_split = if tiles <= 2 { tiles } else { tiles.div_ceil((ENOUGH_GROUPS / groups).max(1)) };
    let (splits, keys_per_split) = (tiles.div_ceil(tiles_per_split), tiles_per_split * TILE_KEYS);
    let (rows, quads_per_row) = (output.layout.size() / value_dim, value_dim.div_ceil(4));
    let parts = (splits > 1).then(|| Temporary::new(output, &[rows, splits, quads_per_row + 1, 4])).transpose()?;

    let kernel = Kernel::Attention { dim, value_dim, row_quads, is_split: parts.is_some() };
    let table = job.rotation.map(|rotation| rotation.table);
    let seen = keys_per_split.min(job.window.saturating_add(2 * TILE_KEYS));
    Dispatch::new(kernel, &Temporary::or(&parts, output), parts.is_some() || value_dim.is_multiple_of(4))
        .input(Role::Q, &job.q)
        .input(Role::K, &job.k)
        .input(Role::V, &job.v)
        .optional(Role::Mask, &job.mask)
        .optional(Role::Rotations, &table)
        .axes(&[job.q, job.k, job.v, job.mask.unwrap_or(job.q)].map(|input| input.layout.leading(2)), None)
        .run(
            groups * splits,
            seen as u64 * (8 * row_quads as u64) * (dim + value_dim.min(BLOCK_COLUMNS) + 32) as u64,
            parameters! {
                heads, key_heads, queries, keys, blocks, splits, first_key, keys_per_split,
                causal: job.causal.into(),
                window: job.window.min(keys),
                scale: bits(job.scale),
                softcap: bits(job.softcap.unwrap_or(0.0)),
                rotated: table.map_or(0, |table| table.layout.axis_from_end(1).0),
                interleaved: job.rotation.is_some_and(|rotation| rotation.interleaved).into(),
            },
        )?;

    let Some(parts) = &parts else { return Ok(()) };
    Dispatch::new(Kernel::MergeAttention, output, value_dim.is_multiple_of(4))
        .input(Role::X, &parts.input())
        .run_invocations(rows * quads_per_row, parameters! { rows, value_dim, quads_per_row, splits })
}
