//! Attention with a running softmax: a block of queries meets one block of keys at a time, so the scores
//! never exist in full.

use super::access::{Sink, Source};
use super::matmul::{Matrix, Plan, Sums};
use super::{math, normalize::share_factor, pool::Team, reduce::along};
use crate::job::Input;
use crate::{Reduction, Result};

/// A block of scores fills about as much as the first-level cache.
const QUERIES: usize = 48;
const KEYS: usize = 256;

struct Attention<'a> {
    q: Source<'a>,
    k: &'a Input<'a, [u8]>,
    v: &'a Input<'a, [u8]>,
    mask: Option<Source<'a>>,
    causal: bool,
    scale: f32,
    queries: usize,
    keys: usize,
    dim: usize,
    value_dim: usize,
    /// The most query rows in a task.
    block: usize,
    score_plan: Plan,
    value_plan: Plan,
}

impl Attention<'_> {
    fn score_stride(&self) -> usize {
        Sums::stride(KEYS.min(self.keys))
    }

    /// Queries, scores, a row of the mask, one block's weighted values, and their running total.
    fn scratch_parts(&self) -> [usize; 5] {
        let values = self.block.saturating_mul(Sums::stride(self.value_dim));
        [self.block.saturating_mul(self.dim), self.block * self.score_stride(), KEYS, values, values]
    }

    /// How many keys the query in this row may see.
    fn visible(&self, row: usize) -> usize {
        if self.causal { (row % self.queries + 1 + self.keys).saturating_sub(self.queries) } else { self.keys }
    }

    /// Attends for `count` rows of the output from `first` on, which all use one key head.
    fn attend(&self, key_head: usize, first: usize, count: usize, scratch: &mut [f32], sink: &Sink) {
        let ([queries, scores, mask, values, totals], scratch) = super::carve(scratch, self.scratch_parts());
        let (score_stride, value_stride) = (self.score_stride(), Sums::stride(self.value_dim));
        if self.dim > 0 {
            self.q.load(first * self.dim, &mut queries[..count * self.dim]);
        }
        let queries = Matrix::dense(queries, count, self.dim, self.dim);
        let [k, v] = [self.k, self.v].map(|input| Matrix::of(input).at(input.layout.leading(2).locate(key_head)));
        let (mut tops, mut sums) = ([f32::NEG_INFINITY; QUERIES], [0.0f64; QUERIES]);
        totals.fill(0.0);

        let reach = (first..first + count).map(|row| self.visible(row)).max().unwrap_or(0);
        for start in (0..reach).step_by(KEYS) {
            let keys = start..reach.min(start + KEYS);
            let block = k.part(keys.clone(), 0..self.dim).transposed();
            self.score_plan.multiply(&queries, &block, Sums { values: scores, stride: score_stride }, scratch);
            for row in 0..count {
                let scores = &mut scores[row * score_stride..][..keys.len().next_multiple_of(4)];
                math::scale(scores, self.scale);
                if let Some(source) = &self.mask {
                    math::add_mask(scores, source.row(first + row).view(start, keys.len(), mask));
                }
                scores[self.visible(first + row).clamp(start, keys.end) - start..].fill(f32::NEG_INFINITY);
                let top = math::largest(scores, tops[row]);
                let mut fade = [std::mem::replace(&mut tops[row], top); 4];
                math::weigh_scores(&mut fade, top);
                math::weigh_scores(scores, top);
                sums[row] = along(Reduction::Sum, sums[row] * f64::from(fade[0]), scores);
                math::scale(&mut totals[row * value_stride..][..value_stride], fade[0]);
            }
            let weights = Matrix::dense(scores, count, keys.len(), score_stride);
            self.value_plan.multiply(
                &weights,
                &v.part(keys, 0..self.value_dim),
                Sums { values, stride: value_stride },
                scratch,
            );
            math::update_with(&mut totals[..count * value_stride], values, |total, value| total + value);
        }

        for (row, totals) in totals.chunks_mut(value_stride).take(count).enumerate() {
            match share_factor(sums[row] as f32) {
                0.0 => totals.fill(0.0),
                factor => math::scale(totals, factor),
            }
            // SAFETY: each task has its own rows.
            unsafe { sink.store((first + row) * self.value_dim, &totals[..self.value_dim]) };
        }
    }
}

pub fn attention(causal: bool, scale: f32, inputs: &[Input<[u8]>], sink: &Sink) -> Result<()> {
    let [[heads, queries, dim], [key_heads, keys, value_dim]] = [0, 2].map(|input| inputs[input].layout.last_three());
    let (k, v) = (&inputs[1], &inputs[2]);

    // The query heads that share a key head are neighbours, so their rows form one run that reads its keys once.
    let group_rows = heads.div_ceil(key_heads) * queries;
    let blocks = group_rows.div_ceil(QUERIES);
    let (block, key_block) = (group_rows.div_ceil(blocks), 0..KEYS.min(keys));
    let attention = Attention {
        q: Source::flat(&inputs[0]),
        mask: inputs.get(3).map(Source::new),
        score_plan: Plan::new(block, &Matrix::of(k).part(key_block.clone(), 0..dim).transposed()),
        value_plan: Plan::new(block, &Matrix::of(v).part(key_block, 0..value_dim)),
        k,
        v,
        causal,
        scale,
        queries,
        keys,
        dim,
        value_dim,
        block,
    };

    let all_key_heads = k.layout.leading(2).size();
    let cycles = (all_key_heads * group_rows) as u64 * keys as u64 * (dim as u64 + value_dim as u64 + 32) / 8;
    let products = attention.score_plan.scratch(KEYS.min(keys)).max(attention.value_plan.scratch(value_dim));
    let scratch = super::carved_size(&attention.scratch_parts()).saturating_add(products);
    Team::new(cycles).run_with_scratch(all_key_heads * blocks, scratch, &|task, scratch| {
        let key_head = task / blocks;
        let first_row =
            |key_head: usize| (key_head as u64 * heads as u64).div_ceil(key_heads as u64) as usize * queries;
        let (first, end) = (first_row(key_head) + task % blocks * block, first_row(key_head + 1));
        if first < end {
            attention.attend(key_head, first, block.min(end - first), scratch, sink);
        }
    })
}
