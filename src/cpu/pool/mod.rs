//! The thread pool. A caller posts a round of tasks, and claims them from one counter together with the workers.
//! It takes no lock and never sleeps, because a page's main thread may not.
//!
//! A task must give the same result when it runs again: if a worker fails, the caller repeats the round alone.

mod pacing;
mod round;
mod worker;

#[cfg(all(target_arch = "wasm32", feature = "bindings"))]
pub use round::{end_abandoned_round, on_unresponsive_workers};
#[cfg(any(not(target_arch = "wasm32"), feature = "bindings"))]
pub use worker::{retire, serve};

use super::{disjoint::Disjoint, memory::Buffer};
use crate::Result;
use round::Work;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const AVAILABLE: bool = cfg!(any(not(target_arch = "wasm32"), all(target_feature = "atomics", feature = "bindings")));

static LIMIT: AtomicUsize = AtomicUsize::new(1);

/// Sets the most threads that a job uses, the caller included. The others must be running `serve`.
pub fn set_limit(threads: usize) {
    LIMIT.store(threads.max(1), Relaxed);
}

/// How many workers have failed, or `usize::MAX` once all were given up on.
pub fn lost_workers() -> usize {
    if round::is_closed() { usize::MAX } else { worker::retired() }
}

/// The threads that pay for one job.
#[derive(Clone, Copy)]
pub struct Team {
    pub threads: usize,
    cycles: u64,
}

impl Team {
    /// For a job that takes one thread about this many processor cycles.
    pub fn new(cycles: u64) -> Self {
        const CYCLES_PER_THREAD: u64 = 12_000;
        let limit = if AVAILABLE { LIMIT.load(Relaxed) as u64 } else { 1 };
        Self { threads: (cycles / CYCLES_PER_THREAD).clamp(1, limit) as usize, cycles }
    }

    /// Runs every task.
    #[inline(never)]
    pub fn run(self, tasks: usize, work: Work) {
        const CYCLES_PER_MS: f64 = 3e6;
        let threads = self.threads.min(tasks);
        if !(AVAILABLE && threads > 1 && round::share(work, tasks, threads, self.cycles as f64 / CYCLES_PER_MS)) {
            (0..tasks).for_each(|task| work(task, 0));
        }
    }

    /// As `run`, and lends each thread `scratch` float32 values of its own, which start on a cache line.
    #[inline(never)]
    pub fn run_with_scratch(
        self,
        tasks: usize,
        scratch: usize,
        work: &(dyn Fn(usize, &mut [f32]) + Sync),
    ) -> Result<()> {
        let stride = scratch.saturating_add(15) / 16 * 16;
        let mut buffer = Buffer::words(stride.saturating_mul(self.threads.min(tasks)))?;
        let all = Disjoint::new(bytemuck::cast_slice_mut::<u8, f32>(&mut buffer));
        // SAFETY: a slot belongs to one thread for the whole round.
        self.run(tasks, &|task, slot| work(task, unsafe { all.part(slot * stride..(slot + 1) * stride) }));
        Ok(())
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicBool;

    #[test]
    fn the_caller_finishes_alone_when_a_worker_panics() {
        crate::set_threads(2);
        while lost_workers() == 0 {
            let done = [const { AtomicBool::new(false) }; 64];
            Team::new(u64::MAX).run(done.len(), &|task, slot| {
                assert_eq!(slot, 0, "a worker fails on purpose");
                std::thread::yield_now();
                done[task].store(true, Relaxed);
            });
            assert!(done.iter().all(|task| task.load(Relaxed)));
        }
    }
}
