//! Fused attention.

use super::reduce::WORKGROUP;
use crate::elementwise::MAX_OPERANDS;
use crate::gpu::Buffer;
use crate::gpu::dispatch::{Dispatch, Kernel};
use crate::gpu::source::shader;
use crate::job::{Input, Output};
use crate::{Elementwise, Saturate};

static ATTENTION: Kernel = Kernel { id: 5, files: &[WORKGROUP, shader!("attention")], factors: 0 };

/// A workgroup's share of the output.
const ROWS: usize = 4;
const COLUMNS: usize = 64;

pub fn attention(causal: bool, scale: f32, inputs: &[Input<Buffer>], output: &Output<&Buffer>) {
    let [[heads, queries, dim], [key_heads, keys, value_dim]] = [0, 2].map(|input| inputs[input].layout.last_three());
    let blocks = (heads.div_ceil(key_heads) * queries).div_ceil(ROWS);
    let mut layouts = [*inputs[0].layout; MAX_OPERANDS];
    let mut dispatch = Dispatch::new(&ATTENTION, 64, output, value_dim.is_multiple_of(4), Saturate::No);
    dispatch.formula = Elementwise::Fmax;
    for ((name, input), layout) in ["q", "k", "v", "mask"].into_iter().zip(inputs).zip(&mut layouts) {
        dispatch.input(name, input);
        *layout = *input.layout;
    }
    let batch = layouts[0].leading(3);
    dispatch
        .constants_are(&[("MASKED", (inputs.len() == 4).into())])
        .parameters(&[
            ("heads", heads),
            ("key_heads", key_heads),
            ("queries", queries),
            ("keys", keys),
            ("blocks", blocks),
        ])
        .parameters(&[("dim", dim), ("value_dim", value_dim), ("rank", batch.rank())])
        .parameters(&[("causal", causal.into()), ("scale", scale.to_bits() as usize)])
        .axes(&layouts, false)
        .run(batch.size() * key_heads * blocks * value_dim.div_ceil(COLUMNS));
}
