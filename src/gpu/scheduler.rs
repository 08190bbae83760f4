//! Owns a GPU's batch, pool, pipelines and outcomes, and decides when work is submitted.

use super::batch::{Batch, MAX_DISPATCHES, Recorded};
use super::link::Link;
use super::outcome::{Outcomes, Step};
use super::pipelines::{PARAMETER_BYTES, Pipeline, Pipelines};
use super::pool::{Block, Pool, Purpose};
use super::variant::Variant;
use crate::Result;
use std::rc::Rc;

/// After a read the GPU is idle, so the first batch is short. Each later one is twice as long, up to the limit.
const FIRST_BATCH_DISPATCHES: usize = 16;

/// A browser keeps a copy of each upload until a submission has carried it out.
const MAX_WAITING_UPLOAD_BYTES: usize = 16 << 20;

pub struct Scheduler {
    pub batch: Batch,
    pub outcomes: Outcomes,
    pipelines: Pipelines,
    pool: Pool,
    /// The most multiply-adds, or their equivalent, in one submission.
    pub work_budget: u64,
    waiting_work: u64,
    waiting_upload_bytes: usize,
    batch_limit: usize,
    /// The submissions and compilations so far. Each takes the GPU a bounded time.
    pub steps: u32,
}

impl Scheduler {
    pub fn new(link: &Link, max_buffer_bytes: usize, work_budget: u64) -> Result<Self> {
        let mut outcomes = Outcomes::default();
        Ok(Self {
            batch: outcomes.watch(link, Step::Allocation, Rc::default(), || Batch::new(&link.device))?,
            outcomes,
            pipelines: Pipelines::default(),
            pool: Pool::new(max_buffer_bytes),
            work_budget,
            waiting_work: 0,
            waiting_upload_bytes: 0,
            batch_limit: FIRST_BATCH_DISPATCHES,
            steps: 0,
        })
    }

    pub fn take_block(&mut self, link: &Link, bytes: usize, purpose: Purpose) -> Result<Rc<Block>> {
        if let Some(block) = self.pool.reuse(bytes, purpose, self.batch.number) {
            return Ok(block);
        }
        let block = self.pool.create(link, &mut self.outcomes, bytes, purpose);
        self.settle(link);
        block
    }

    pub fn give_back(&mut self, link: &Link, block: Rc<Block>) {
        if let Some(block) = self.pool.keep(block) {
            self.destroy(link, &block);
        }
        self.trim_pool(link, false);
    }

    fn trim_pool(&mut self, link: &Link, is_clearing: bool) {
        while let Some(block) = self.pool.evict(is_clearing) {
            self.destroy(link, &block);
        }
    }

    /// On the web, dropping a buffer frees nothing.
    fn destroy(&mut self, link: &Link, block: &Block) {
        if block.last_batch.get() == self.batch.number {
            self.submit(link);
        }
        _ = link.call(|| block.raw.destroy());
    }

    pub fn pipeline(&mut self, link: &Link, variant: &Variant) -> Result<Rc<Pipeline>> {
        if let Some(pipeline) = self.pipelines.find(variant) {
            return Ok(pipeline);
        }
        self.steps += 1;
        self.pipelines.compile(link, &mut self.outcomes, variant)
    }

    /// Makes room in the open batch for a dispatch of this much work.
    pub fn reserve(&mut self, link: &Link, work: u64) {
        if self.waiting_work + work > self.work_budget {
            self.submit(link);
        }
        self.waiting_work += work;
    }

    pub fn record(&mut self, link: &Link, dispatch: Recorded, parameters: &[u8; PARAMETER_BYTES]) {
        self.batch.push(dispatch, parameters);
        if self.batch.len() >= self.batch_limit {
            self.batch_limit = (2 * self.batch_limit).min(MAX_DISPATCHES);
            self.submit(link);
        }
    }

    pub fn count_upload(&mut self, link: &Link, bytes: usize) {
        self.waiting_upload_bytes += bytes;
        if self.waiting_upload_bytes > MAX_WAITING_UPLOAD_BYTES {
            self.flush(link);
        }
    }

    /// Submits the open batch, if it holds anything. A failure shows in the link and in the batch's outcome.
    pub fn submit(&mut self, link: &Link) {
        if self.batch.len() > 0 {
            self.flush(link);
        }
    }

    /// As `submit`, before the caller waits for the GPU.
    pub fn submit_last(&mut self, link: &Link) {
        self.submit(link);
        self.batch_limit = FIRST_BATCH_DISPATCHES;
    }

    /// Lets the next batch fill up, and returns the budget that it no longer has to keep.
    pub fn lift_limits(&mut self) -> u64 {
        self.batch_limit = MAX_DISPATCHES;
        std::mem::replace(&mut self.work_budget, u64::MAX)
    }

    #[inline(never)]
    fn flush(&mut self, link: &Link) {
        _ = self.outcomes.watch(link, Step::Work, self.batch.outcome.clone(), || self.batch.submit(link));
        self.batch.reset();
        (self.waiting_work, self.waiting_upload_bytes, self.steps) = (0, 0, self.steps + 1);
        self.settle(link);
    }

    /// Takes in the device's answers. After a failure, nothing that may be invalid is used again, and idle
    /// memory goes back.
    #[inline(never)]
    pub fn settle(&mut self, link: &Link) {
        if self.outcomes.settle(link) {
            self.batch.forget_bind_groups();
            self.pipelines.forget_failed();
            self.trim_pool(link, true);
        }
    }
}
