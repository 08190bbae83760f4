//! GPU errors arrive long after their cause, and one bad buffer voids a whole submission. So every allocation and
//! submission has an outcome, which fails with any outcome that it builds on; a tensor is spoiled if the outcome
//! that last wrote it failed.

use crate::error::{ensure, error};
use crate::{Error, Result};
use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

/// Wakes every waiting read when anything happens.
#[derive(Default)]
pub struct Signal {
    is_lost: AtomicBool,
    waiting: Mutex<Vec<Waker>>,
}

impl Signal {
    pub fn listen(&self, waker: &Waker) {
        if let Ok(mut waiting) = self.waiting.lock() {
            waiting.push(waker.clone());
        }
    }

    pub fn wake_all(&self) {
        let waiting = self.waiting.lock().map(|mut waiting| std::mem::take(&mut *waiting));
        waiting.into_iter().flatten().for_each(Waker::wake);
    }

    pub fn report_loss(&self) {
        self.is_lost.store(true, Relaxed);
        self.wake_all();
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            !self.is_lost.load(Relaxed),
            DeviceLost,
            "the GPU device was lost, with its tensors; call init() and make them again"
        );
        Ok(())
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_all();
    }
}

#[derive(Default)]
pub struct Outcome {
    result: OnceCell<Result<()>>,
    causes: RefCell<Vec<Rc<Outcome>>>,
}

impl Outcome {
    pub fn is_settled(&self) -> bool {
        self.result.get().is_some()
    }

    /// Fails if the outcome is known to have.
    pub fn check(&self) -> Result<()> {
        self.result.get().cloned().unwrap_or(Ok(()))
    }

    /// `cause` must be watched before this outcome is.
    pub fn build_on(&self, cause: &Rc<Outcome>) {
        if !matches!(cause.result.get(), Some(Ok(()))) && !std::ptr::eq(self, &**cause) {
            let mut causes = self.causes.borrow_mut();
            if !causes.iter().rev().take(8).any(|known| Rc::ptr_eq(known, cause)) {
                causes.push(cause.clone());
            }
        }
    }
}

type Scope = Pin<Box<dyn Future<Output = Option<wgpu::Error>>>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Allocation,
    Work,
}

struct Watched {
    outcome: Rc<Outcome>,
    step: Step,
    scopes: Vec<Scope>,
    error: Option<Error>,
}

/// The outcomes that are still open, oldest first.
#[derive(Default)]
pub struct Outcomes(VecDeque<Watched>);

/// Error scopes, which are never left open while the caller's own code could use the device.
pub struct Watch([wgpu::ErrorScopeGuard; 2]);

impl Watch {
    #[inline(never)]
    pub fn begin(device: &wgpu::Device) -> Self {
        Self(
            [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::OutOfMemory]
                .map(|filter| device.push_error_scope(filter)),
        )
    }
}

impl Outcomes {
    /// Has `outcome` stand for all that the device was asked since `watch` began.
    #[inline(never)]
    pub fn record(&mut self, watch: Watch, step: Step, outcome: Rc<Outcome>) {
        let scopes = watch.0.into_iter().rev().map(|scope| Box::pin(scope.pop()) as Scope).collect();
        self.0.push_back(Watched { outcome, step, scopes, error: None });
    }

    /// Settles what the device has answered, and returns whether any of that failed. `signal` hears of the rest.
    pub fn settle(&mut self, signal: &Arc<Signal>) -> bool {
        let (waker, mut any_failed) = (Waker::from(signal.clone()), false);
        while let Some(watched) = self.0.front_mut() {
            while let Some(scope) = watched.scopes.last_mut() {
                let Poll::Ready(answer) = scope.as_mut().poll(&mut Context::from_waker(&waker)) else {
                    return any_failed;
                };
                watched.scopes.pop();
                watched.error = answer.map(|error| describe(error, watched.step)).or(watched.error.take());
            }
            let inherited = watched.outcome.causes.take().iter().try_for_each(|cause| cause.check());
            let result = inherited.and(watched.error.take().map_or(Ok(()), Err));
            any_failed |= watched.outcome.result.get_or_init(|| result).is_err();
            self.0.pop_front();
        }
        any_failed
    }
}

fn describe(error: wgpu::Error, step: Step) -> Error {
    match error {
        wgpu::Error::Validation { description, .. } if step == Step::Work => {
            error!(Unsupported, "the GPU refused the work ({description}); use the \"wasm\" device")
        }
        _ => error!(
            OutOfMemory,
            "the GPU ran out of memory for this tensor or one that it came from; dispose of tensors and make it again"
        ),
    }
}
