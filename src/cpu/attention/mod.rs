//! Attention with a running softmax: a block of queries meets one block of keys at a time, so the scores
//! never exist in full.

mod softmax;

use super::access::{Sink, Source};
use super::matmul::packed::{self, INPUT_STRIDE, Panels};
use super::matmul::{Accumulators, MatrixView, Plan, Tuning, even_parts};
use super::scratch::{carve, carved_size};
use super::{math, pool::Team, rope::rotate};
use crate::Result;
use crate::job::Attention;
use softmax::RunningSoftmax;
use std::ops::Range;

/// Enough queries to pay for packing the keys and values, which then stay in the second-level cache.
const QUERIES: usize = 192;
const KEYS: usize = 256;

/// Up to this many queries read the keys and values in place.
const MAX_STREAMING_QUERIES: usize = 12;

struct Task<'a> {
    job: &'a Attention<'a>,
    q: Source<'a>,
    mask: Option<Source<'a>>,
    queries: usize,
    dim: usize,
    value_dim: usize,
    /// The most query rows in a task, and the most keys in a block.
    block_rows: usize,
    block_keys: usize,
    /// The plans for the scores and for the values, unless both are packed.
    plans: Option<[Plan; 2]>,
}

/// Some query rows, and their state.
struct Rows<'a> {
    /// The first one's number among the output's rows.
    first: usize,
    queries: &'a [f32],
    softmaxes: &'a mut [RunningSoftmax],
    totals: Accumulators<'a>,
}

impl Task<'_> {
    fn query_stride(&self) -> usize {
        if self.plans.is_some() { self.dim } else { INPUT_STRIDE }
    }

    /// Queries, scores, weighted values, and a spare row.
    fn scratch_parts(&self) -> [usize; 4] {
        let score_rows = if self.plans.is_some() { self.block_rows } else { packed::MAX_ROWS };
        let [queries, totals] = [self.query_stride(), Accumulators::stride(self.value_dim)]
            .map(|stride| self.block_rows.saturating_mul(stride));
        [queries, score_rows * INPUT_STRIDE, totals, KEYS.max(self.dim)]
    }

    /// What the two products need besides.
    fn product_parts(&self) -> [usize; 2] {
        match &self.plans {
            Some([scores, values]) => {
                [self.scratch_parts()[2], scores.scratch(self.block_keys).max(values.scratch(self.value_dim))]
            }
            None => [Panels::size(self.dim, self.block_keys), Panels::size(self.block_keys, self.value_dim)],
        }
    }

    /// The smallest run of `keys` that holds all those which any of these rows sees.
    fn seen_by(&self, rows: Range<usize>, keys: Range<usize>) -> Range<usize> {
        let (first, last) = (rows.start % self.queries, (rows.end - 1) % self.queries);
        // Rows that run on into the next head start again at the first query.
        let tokens = if rows.len() == (last + 1).saturating_sub(first) { [first, last] } else { [0, self.queries - 1] };
        keys.start.max(self.job.visible(tokens[0]).start)..keys.end.min(self.job.visible(tokens[1]).end)
    }

    /// Turns the raw scores of some of `rows` against `keys` into weights.
    fn weigh(&self, rows: &mut Rows, some: Range<usize>, keys: Range<usize>, scores: &mut [f32], spare: &mut [f32]) {
        for (row, scores) in some.zip(scores.chunks_mut(INPUT_STRIDE)) {
            let scores = &mut scores[..keys.len().next_multiple_of(4)];
            math::scale(scores, self.job.scale);
            if let Some(cap) = self.job.softcap {
                math::cap_scores(scores, cap);
            }
            if let Some(mask) = &self.mask {
                math::add_mask(scores, mask.row(rows.first + row).view(keys.start, keys.len(), spare));
            }
            let visible = self.job.visible((rows.first + row) % self.queries);
            let [start, end] = [visible.start, visible.end].map(|key| key.clamp(keys.start, keys.end) - keys.start);
            scores[..start].fill(f32::NEG_INFINITY);
            scores[end..].fill(f32::NEG_INFINITY);
            rows.softmaxes[row].advance(scores, rows.totals.rows(row..row + 1));
        }
    }

    /// Attends for `count` rows of the output from `first` on, which all use one key head.
    fn attend(&self, key_head: usize, first: usize, count: usize, scratch: &mut [f32], sink: &Sink) {
        let ([queries, scores, totals, spare], scratch) = carve(scratch, self.scratch_parts());
        let ([first_room, second_room], _) = carve(scratch, self.product_parts());
        for row in (0..count).filter(|_| self.dim > 0) {
            let query = &mut queries[row * self.query_stride()..][..self.dim];
            self.q.load((first + row) * self.dim, query);
            if let Some(rotation) = &self.job.rotation {
                rotate(rotation, (first + row) % self.queries, query, spare);
            }
        }
        let (softmaxes, stride) =
            (&mut [RunningSoftmax::EMPTY; QUERIES][..count], Accumulators::stride(self.value_dim));
        let rows = &mut Rows { first, queries, softmaxes, totals: Accumulators { values: totals, stride } };
        rows.totals.clear(count);

        let [k, v] = [&self.job.k, &self.job.v].map(|input| {
            MatrixView::of(input).assuming_finite(self.job.cache_is_finite).at(input.layout.leading(2).locate(key_head))
        });
        let (seen, tuning) = (self.seen_by(first..first + count, 0..k.rows), Tuning::current());
        for start in seen.clone().step_by(KEYS) {
            let keys = start..seen.end.min(start + KEYS);
            let (k, v) = (k.part(keys.clone(), 0..self.dim).transposed(), v.part(keys.clone(), 0..self.value_dim));
            if let Some([score_plan, value_plan]) = &self.plans {
                k.prefetch();
                let queries = MatrixView::dense(rows.queries, count, self.dim, self.dim);
                score_plan.multiply(&queries, &k, Accumulators { values: scores, stride: INPUT_STRIDE }, second_room);
                self.weigh(rows, 0..count, keys.clone(), scores, spare);
                let weights = MatrixView::dense(scores, count, keys.len(), INPUT_STRIDE);
                value_plan.multiply(&weights, &v, Accumulators { values: first_room, stride }, second_room);
                math::update_with(rows.totals.rows(0..count), first_room, |total, value| total + value);
                continue;
            }
            // A tile's scores stay in the first-level cache, and are the second product's inputs just as they lie.
            let (k, v) = (Panels::pack(&k, first_room, spare), Panels::pack(&v, second_room, spare));
            for tile in even_parts(count, tuning.tile_rows()) {
                let tile_keys = self.seen_by(first + tile.start..first + tile.end, keys.clone());
                if tile_keys.is_empty() {
                    continue;
                }
                let (length, tile_scores) =
                    (tile_keys.end - start, &mut Accumulators { values: scores, stride: INPUT_STRIDE });
                tile_scores.clear(tile.len());
                k.first_columns(length).accumulate(
                    tuning,
                    &rows.queries[tile.start * INPUT_STRIDE..],
                    tile.len(),
                    tile_scores,
                );
                self.weigh(rows, tile.clone(), start..tile_keys.end, scores, spare);
                let totals = &mut Accumulators { values: rows.totals.rows(tile.clone()), stride };
                v.first_terms(length).accumulate(tuning, scores, tile.len(), totals);
            }
        }

        for row in 0..count {
            let totals = rows.totals.rows(row..row + 1);
            rows.softmaxes[row].finish(totals);
            // SAFETY: each task has its own rows.
            unsafe { sink.store((first + row) * self.value_dim, &totals[..self.value_dim]) };
        }
    }
}

pub fn attention(job: &Attention, sink: &Sink) -> Result<()> {
    let ([heads, queries, dim], [key_heads, keys, value_dim]) = (job.q.layout.last_three(), job.v.layout.last_three());

    // The query heads that share a key head are neighbours, so their rows form one run that reads its keys once.
    // Long prompts go head by head instead, so that each block's rows are neighbouring tokens.
    let group_heads = heads.div_ceil(key_heads);
    let run_rows = if queries > QUERIES / 2 { queries } else { group_heads * queries };
    let (runs, blocks) = (group_heads * queries / run_rows, run_rows.div_ceil(QUERIES));
    let (block_rows, block_keys) = (run_rows.div_ceil(blocks), KEYS.min(keys));

    // This also settles how float16 is widened, on the caller's thread.
    let [k, v] = [&job.k, &job.v].map(|input| MatrixView::of(input).assuming_finite(job.cache_is_finite));
    let is_packed = block_rows > MAX_STREAMING_QUERIES && (1..=packed::DEPTH).contains(&dim);
    let plans = (!is_packed).then(|| {
        [k.part(0..block_keys, 0..dim).transposed(), v.part(0..block_keys, 0..value_dim)]
            .map(|b| Plan::new(block_rows, &b))
    });
    let (q, mask) = (Source::flat(&job.q), job.mask.as_ref().map(Source::new));
    let task = Task { job, q, mask, queries, dim, value_dim, block_rows, block_keys, plans };

    let (all_key_heads, per_key_head) = (job.k.layout.leading(2).size(), runs * blocks);
    let scores = (all_key_heads * group_heads * queries) as u64 * keys.min(job.window) as u64;
    let scratch = carved_size(&task.scratch_parts()).saturating_add(carved_size(&task.product_parts()));
    let team = Team::new(scores * (dim as u64 + value_dim as u64 + 32) / 8);
    team.run_with_scratch(all_key_heads * per_key_head, scratch, &|index, scratch| {
        // Later queries see more keys, so they go first, and the short tasks even out the threads' loads.
        let (key_head, run, block) = (index / per_key_head, index % per_key_head / blocks, blocks - 1 - index % blocks);
        let first_row =
            |key_head: usize| (key_head as u64 * heads as u64).div_ceil(key_heads as u64) as usize * queries;
        let run_start = first_row(key_head) + run * run_rows;
        let (first, end) = (run_start + block * block_rows, first_row(key_head + 1).min(run_start + run_rows));
        if first < end {
            task.attend(key_head, first, block_rows.min(end - first), scratch, sink);
        }
    })
}
