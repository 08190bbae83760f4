//! When workers are worth their cost. All times are in milliseconds.
//!
//! Waking a worker costs tens of microseconds, and its spinning between jobs costs a whole core. So both are held to
//! a fraction of the current burst: the jobs that have followed each other without a pause.
//!
//! When other programs want the cores, a worker is often suspended in mid-task, and the caller waits for it. So what
//! workers save is set against those waits, and after a net loss the caller works alone for many times as long.

/// A longer gap between two jobs ends a burst.
const PAUSE: f64 = 0.3;
const BURST_PER_WORKER: f64 = 0.3;
const LONGEST_SPIN: f64 = 0.3;

/// Savings are forgotten beyond this, so that a change in the machine's load shows soon.
const MOST_CREDIT: f64 = 10.0;
const ALONE_PER_LOSS: f64 = 30.0;
const LONGEST_ALONE: f64 = 500.0;

pub struct Pacing {
    last_end: f64,
    burst: f64,
    credit: f64,
    alone_until: f64,
}

/// The help to ask for.
#[derive(Debug, PartialEq)]
pub struct Help {
    /// How many workers should be awake.
    pub workers: usize,
    /// How long each waits for the next job before it sleeps.
    pub spin: f64,
}

impl Pacing {
    pub const fn new() -> Self {
        Self { last_end: 0.0, burst: 0.0, credit: MOST_CREDIT, alone_until: 0.0 }
    }

    /// For a job that would take one thread about `work`. None means that it should run alone.
    pub fn begin(&mut self, now: f64, work: f64, threads: usize) -> Option<Help> {
        self.burst = work + if now - self.last_end > PAUSE { 0.0 } else { self.burst };
        self.last_end = now + work;
        let workers = ((self.burst / BURST_PER_WORKER) as usize).min(threads - 1);
        let spin = (self.burst / (8 * threads) as f64).min(LONGEST_SPIN);
        (workers > 0 && now >= self.alone_until).then_some(Help { workers, spin })
    }

    /// Ends a shared job, in which the workers' tasks `saved` the caller some time, and it `waited` for their last.
    pub fn end(&mut self, now: f64, saved: f64, waited: f64) {
        self.last_end = now;
        self.credit = (self.credit + saved - waited).min(MOST_CREDIT);
        if self.credit < 0.0 {
            self.alone_until = now + (-self.credit * ALONE_PER_LOSS).min(LONGEST_ALONE);
            self.credit = 0.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_jobs_get_help_only_in_a_burst() {
        let mut pacing = Pacing::new();
        assert!((1..50).all(|turn| pacing.begin(f64::from(turn) * 10.0, 0.1, 8).is_none()));
        let burst: Vec<_> = (0..500).map(|turn| pacing.begin(1000.0 + f64::from(turn) * 0.1, 0.1, 8)).collect();
        assert_eq!(burst.last(), Some(&Some(Help { workers: 7, spin: LONGEST_SPIN })));
    }

    #[test]
    fn a_large_job_gets_help_at_once() {
        assert_eq!(Pacing::new().begin(1000.0, 5.0, 4).map(|help| help.workers), Some(3));
    }

    #[test]
    fn long_waits_send_the_workers_away_for_a_while() {
        let mut pacing = Pacing::new();
        pacing.end(100.0, 0.1, 3.0);
        assert!(pacing.begin(100.0, 5.0, 2).is_some(), "one hiccup is forgiven");
        pacing.end(110.0, 0.1, 12.0);
        assert!(pacing.begin(150.0, 5.0, 2).is_none());
        assert!(pacing.begin(110.0 + LONGEST_ALONE, 5.0, 2).is_some());
    }
}
