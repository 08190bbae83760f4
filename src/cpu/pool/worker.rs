//! The workers' side. A decode step is hundreds of rounds of a few microseconds, so workers spin before they sleep.

use std::cell::Cell;
use std::hint::spin_loop;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*};
use std::sync::{Condvar, Mutex};

/// Wasm has no pause instruction, so its turns are much shorter.
const SPINS_PER_MS: f64 = if cfg!(target_arch = "wasm32") { 2e6 } else { 3e4 };

/// Called with a task's number and with the slot, below the round's thread count, of the thread that runs it.
pub type Work<'a> = &'a (dyn Fn(usize, usize) + Sync);

pub struct Round<'a> {
    work: Work<'a>,
    tasks: usize,
    threads: usize,
    next_task: AtomicUsize,
    next_slot: AtomicUsize,
}

/// On a cache line of its own, since threads spin on it.
#[repr(align(128))]
struct Counter(AtomicUsize);

static ROUND: AtomicPtr<Round> = AtomicPtr::new(null_mut());
static ROUNDS_POSTED: Counter = Counter(AtomicUsize::new(0));
/// Workers that may be holding a pointer to the round.
static IN_ROUND: Counter = Counter(AtomicUsize::new(0));
static ROUND_FAILED: AtomicBool = AtomicBool::new(false);
static AWAKE: AtomicUsize = AtomicUsize::new(0);
static RETIRED: AtomicUsize = AtomicUsize::new(0);
static SPINS: AtomicUsize = AtomicUsize::new(0);
static SLEEP_LOCK: Mutex<()> = Mutex::new(());
static WAKE_UP: Condvar = Condvar::new();

thread_local! {
    static IS_IN_ROUND: Cell<bool> = const { Cell::new(false) };
}

impl<'a> Round<'a> {
    pub fn new(work: Work<'a>, tasks: usize, threads: usize) -> Self {
        Self { work, tasks, threads, next_task: AtomicUsize::new(0), next_slot: AtomicUsize::new(1) }
    }

    /// Runs tasks until none is left, and returns how many.
    pub fn work_in(&self, slot: usize) -> usize {
        let claim = || Some(self.next_task.fetch_add(1, Relaxed)).filter(|&task| task < self.tasks);
        std::iter::from_fn(claim).map(|task| (self.work)(task, slot)).count()
    }
}

/// Offers a round to the workers, or withdraws it. It must live until `have_all_left` says so after its withdrawal.
pub fn post(round: Option<&Round>) {
    ROUND.store(round.map_or(null_mut(), |round| std::ptr::from_ref(round).cast_mut().cast()), SeqCst);
    if round.is_some() {
        ROUNDS_POSTED.0.fetch_add(1, SeqCst);
    }
}

/// Without the lock a worker may miss this, which costs only its help with one round.
pub fn wake(workers: usize, spin_ms: f64) {
    SPINS.store((spin_ms * SPINS_PER_MS) as usize, Relaxed);
    (AWAKE.load(Relaxed)..workers).for_each(|_| WAKE_UP.notify_one());
}

/// Spins for a moment at most.
pub fn have_all_left() -> bool {
    (0..256).any(|_| {
        spin_loop();
        IN_ROUND.0.load(SeqCst) == 0
    })
}

/// Whether a worker failed in the round that all have just left.
pub fn take_failure() -> bool {
    ROUND_FAILED.load(Relaxed) && ROUND_FAILED.swap(false, Relaxed)
}

pub fn retired() -> usize {
    RETIRED.load(Relaxed)
}

/// Whether there was room for this worker in the current round.
fn join_round() -> bool {
    IN_ROUND.0.fetch_add(1, SeqCst);
    IS_IN_ROUND.set(true);
    // SAFETY: a round's owner withdraws it, and then waits for all who counted themselves in before it ends.
    let round = unsafe { ROUND.load(SeqCst).as_ref() };
    let slot = round.map(|round| (round, round.next_slot.fetch_add(1, Relaxed)));
    let needed = slot.is_none_or(|(round, slot)| slot < round.threads);
    if let (Some((round, slot)), true) = (slot, needed) {
        round.work_in(slot);
    }
    IS_IN_ROUND.set(false);
    IN_ROUND.0.fetch_sub(1, SeqCst);
    needed
}

/// What a worker's thread must do once `serve` has panicked or trapped.
pub fn retire() {
    RETIRED.fetch_add(1, Relaxed);
    AWAKE.fetch_sub(1, Relaxed);
    if IS_IN_ROUND.take() {
        ROUND_FAILED.store(true, Relaxed);
        IN_ROUND.0.fetch_sub(1, SeqCst);
    }
}

/// Makes the calling thread a worker, for good.
pub fn serve() -> ! {
    let mut seen = 0;
    loop {
        drop(SLEEP_LOCK.lock().map(|lock| WAKE_UP.wait(lock)));
        AWAKE.fetch_add(1, Relaxed);
        let mut spins_left = 1;
        while spins_left > 0 {
            spins_left -= 1;
            let posted = ROUNDS_POSTED.0.load(Relaxed);
            if std::mem::replace(&mut seen, posted) != posted && join_round() {
                spins_left = SPINS.load(Relaxed);
            }
            spin_loop();
        }
        AWAKE.fetch_sub(1, Relaxed);
    }
}
