//! The caller's side: posts a round of tasks, takes part in it, and waits for the workers to leave it.

use super::pacing::Pacing;
use super::worker::{self, Round};
use crate::cpu::clock::now;
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::*};

pub use super::worker::Work;

/// How long a worker may stay in a round that has no tasks left, beyond a multiple of the caller's own time in it.
const PATIENCE_MS: f64 = 3000.0;
/// Chromium gives a busy worker two seconds to end by itself before it stops it.
const STOPPING_MS: f64 = 2500.0;

static IN_USE: AtomicBool = AtomicBool::new(false);
static IS_CLOSED: AtomicBool = AtomicBool::new(false);
static STOP_WORKERS: OnceLock<fn()> = OnceLock::new();

thread_local! {
    static PACING: Cell<Pacing> = const { Cell::new(Pacing::new()) };
}

/// A host may end a worker without a word. Given a way to stop them all, a caller need not wait for ever.
pub fn on_unresponsive_workers(stop: fn()) {
    STOP_WORKERS.get_or_init(|| stop);
}

pub fn is_closed() -> bool {
    IS_CLOSED.load(Relaxed)
}

/// Whether all workers left the round in time. A gap in which this thread did not run either hardly counts.
fn workers_leave_within(mut patience: f64) -> bool {
    let mut last = None;
    while !worker::have_all_left() {
        let now = now();
        patience -= (now - last.replace(now).unwrap_or(now)).min(20.0);
        if patience < 0.0 {
            return false;
        }
    }
    true
}

/// Takes the round down, and returns once no worker can touch it. The result says whether they all finished.
fn take_down(own_ms: f64) -> bool {
    worker::post(None);
    let stop = STOP_WORKERS.get();
    if workers_leave_within(stop.map_or(f64::INFINITY, |_| PATIENCE_MS + 8.0 * own_ms)) {
        let finished = !worker::take_failure();
        IN_USE.store(false, Release);
        return finished;
    }
    // The pool stays in use for good, so that every later job runs alone.
    IS_CLOSED.store(true, Relaxed);
    stop.inspect(|stop| stop());
    workers_leave_within(STOPPING_MS);
    false
}

/// Ends the round of a caller that trapped. Its stack must not have been used since.
pub fn end_abandoned_round() {
    if IN_USE.load(Acquire) && !is_closed() {
        take_down(0.0);
    }
}

/// Takes the round down if a task of the caller's panics.
struct UnwindGuard;

impl Drop for UnwindGuard {
    fn drop(&mut self) {
        take_down(0.0);
    }
}

/// Runs the tasks together with workers, and returns true, or returns false if the caller must run them alone.
/// One thread would take about `work_ms`.
pub fn share(work: Work, tasks: usize, threads: usize, work_ms: f64) -> bool {
    let (start, mut pacing) = (now(), PACING.replace(Pacing::new()));
    let help = pacing.begin(start, work_ms, threads).filter(|_| !IN_USE.swap(true, Acquire));
    let finished = help.is_some_and(|help| {
        let (round, guard) = (Round::new(work, tasks, threads), UnwindGuard);
        worker::post(Some(&round));
        worker::wake(help.workers, help.spin);
        let own_tasks = round.work_in(0) as f64;
        std::mem::forget(guard);

        let out_of_tasks = now();
        let finished = take_down(out_of_tasks - start);
        let end = now();
        // The caller's own pace is the better guide, unless it was held up itself.
        let task_ms = (2.0 * work_ms / tasks as f64).min((out_of_tasks - start) / own_tasks);
        pacing.end(end, task_ms * (tasks as f64 - own_tasks), end - out_of_tasks);
        finished
    });
    PACING.set(pacing);
    finished
}
