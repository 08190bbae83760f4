//! The thread pool. A decode step is hundreds of jobs of a few microseconds, so workers spin briefly before
//! they sleep, and claim tasks from one counter while the caller works too. The caller takes no lock and
//! never sleeps, because a page's main thread may not.

use super::{memory::Buffer, shared::Shared};
use crate::Result;
use std::hint::spin_loop;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*};
use std::sync::{Condvar, Mutex};

const AVAILABLE: bool = cfg!(any(not(target_arch = "wasm32"), target_feature = "atomics"));

/// A few hundred microseconds. Wasm has no pause instruction, so its turns are much shorter.
const SPINS: usize = if cfg!(target_arch = "wasm32") { 1 << 19 } else { 1 << 13 };

/// Called with a task's number and with the slot, below the job's thread count, of the thread that runs it.
type Work<'a> = &'a (dyn Fn(usize, usize) + Sync);

struct Job<'a> {
    work: Work<'a>,
    tasks: usize,
    threads: usize,
    next_task: AtomicUsize,
    next_slot: AtomicUsize,
}

/// On a cache line of its own, since workers spin on it.
#[repr(align(128))]
struct Counter(AtomicUsize);

static THREADS: AtomicUsize = AtomicUsize::new(1);
static IN_USE: AtomicBool = AtomicBool::new(false);
static JOB: AtomicPtr<Job> = AtomicPtr::new(null_mut());
static JOBS_POSTED: Counter = Counter(AtomicUsize::new(0));
/// Workers that may be holding a pointer to the job.
static VISITORS: Counter = Counter(AtomicUsize::new(0));
static AWAKE: AtomicUsize = AtomicUsize::new(0);
static BED: Mutex<()> = Mutex::new(());
static ALARM: Condvar = Condvar::new();

/// Sets the most threads that a job uses, the caller included. The others must be running `serve`.
pub fn set_limit(threads: usize) {
    THREADS.store(threads.max(1), Relaxed);
}

/// How many threads pay for a job that takes one thread about this many processor cycles.
pub fn threads_for(cycles: u64) -> usize {
    const CYCLES_PER_THREAD: u64 = 12_000;
    if AVAILABLE { (cycles / CYCLES_PER_THREAD).clamp(1, THREADS.load(Relaxed) as u64) as usize } else { 1 }
}

impl Job<'_> {
    fn work_in(&self, slot: usize) {
        loop {
            let task = self.next_task.fetch_add(1, Relaxed);
            if task >= self.tasks {
                return;
            }
            (self.work)(task, slot);
        }
    }
}

/// Withdraws the job and waits for its workers, also if a task panics.
struct Withdrawal;

impl Drop for Withdrawal {
    fn drop(&mut self) {
        JOB.store(null_mut(), SeqCst);
        while VISITORS.0.load(SeqCst) != 0 {
            spin_loop();
        }
        IN_USE.store(false, Release);
    }
}

/// Runs every task, on up to `threads` threads.
#[inline(never)]
pub fn run(tasks: usize, threads: usize, work: Work) {
    let threads = threads.min(tasks);
    if !AVAILABLE || threads <= 1 || IN_USE.swap(true, Acquire) {
        return (0..tasks).for_each(|task| work(task, 0));
    }
    let job = Job { work, tasks, threads, next_task: AtomicUsize::new(0), next_slot: AtomicUsize::new(1) };
    let _withdrawal = Withdrawal;
    JOB.store(std::ptr::from_ref(&job).cast_mut().cast(), SeqCst);
    JOBS_POSTED.0.fetch_add(1, SeqCst);
    // Without the lock a worker may miss this, which costs only its help with one job.
    (AWAKE.load(Relaxed)..threads - 1).for_each(|_| ALARM.notify_one());
    job.work_in(0);
}

/// As `run`, and lends each thread `scratch` float32 values of its own, which start on a cache line.
#[inline(never)]
pub fn run_with_scratch(
    tasks: usize,
    threads: usize,
    scratch: usize,
    work: &(dyn Fn(usize, &mut [f32]) + Sync),
) -> Result<()> {
    let (threads, stride) = (threads.min(tasks), scratch.saturating_add(15) / 16 * 16);
    let mut buffer = Buffer::words(stride.saturating_mul(threads))?;
    let all = Shared::new(bytemuck::cast_slice_mut::<u8, f32>(&mut buffer));
    // SAFETY: a slot belongs to one thread for the whole job.
    run(tasks, threads, &|task, slot| work(task, unsafe { all.part(slot * stride..(slot + 1) * stride) }));
    Ok(())
}

/// Whether this worker had a part in the current job.
fn visit() -> bool {
    VISITORS.0.fetch_add(1, SeqCst);
    // SAFETY: the job's owner withdraws it and then waits for all visitors before the job ends.
    let job = unsafe { JOB.load(SeqCst).as_ref() };
    let slot = job.map(|job| (job, job.next_slot.fetch_add(1, Relaxed)));
    let needed = slot.is_none_or(|(job, slot)| slot < job.threads);
    if let (Some((job, slot)), true) = (slot, needed) {
        job.work_in(slot);
    }
    VISITORS.0.fetch_sub(1, SeqCst);
    needed
}

/// Makes the calling thread a worker, for good.
pub fn serve() -> ! {
    let mut seen = 0;
    loop {
        drop(BED.lock().map(|bed| ALARM.wait(bed)));
        AWAKE.fetch_add(1, Relaxed);
        let mut spins = 0;
        while spins < SPINS {
            let posted = JOBS_POSTED.0.load(Relaxed);
            if std::mem::replace(&mut seen, posted) != posted && visit() {
                spins = 0;
            }
            spins += 1;
            spin_loop();
        }
        AWAKE.fetch_sub(1, Relaxed);
    }
}
