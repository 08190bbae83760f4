//! GPU errors arrive long after their cause, and one bad buffer voids a whole submission. So every allocation and
//! submission has an outcome, which fails with any outcome that it builds on; a tensor is spoiled if the outcome
//! that last wrote it failed.

use super::link::Link;
use crate::error::error;
use crate::{Error, Result};
use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use wgpu::ErrorFilter;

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

impl Outcomes {
    /// Runs calls of wgpu, for whose success `outcome` then stands. The error scopes around them are never left open
    /// while the user's own code could use the device.
    pub fn watch<T>(&mut self, link: &Link, step: Step, outcome: Rc<Outcome>, calls: impl FnOnce() -> T) -> Result<T> {
        let (mut calls, mut result) = (Some(calls), None);
        self.in_scopes(link, step, outcome, &mut || result = calls.take().map(|calls| calls()))?;
        result.ok_or_else(|| link.lose())
    }

    #[inline(never)]
    fn in_scopes(&mut self, link: &Link, step: Step, outcome: Rc<Outcome>, calls: &mut dyn FnMut()) -> Result<()> {
        let scopes = link.call(|| {
            let filters = [ErrorFilter::Validation, ErrorFilter::OutOfMemory, ErrorFilter::Internal];
            let guards = filters.map(|filter| link.device.push_error_scope(filter));
            calls();
            guards.into_iter().rev().map(|guard| Box::pin(guard.pop()) as Scope).collect()
        })?;
        self.0.push_back(Watched { outcome, step, scopes, error: None });
        Ok(())
    }

    /// Settles what the device has answered, and returns whether any of that failed. The link's signal hears of the rest.
    pub fn settle(&mut self, link: &Link) -> bool {
        let (waker, mut any_failed) = (Waker::from(link.signal.clone()), false);
        while let Some(watched) = self.0.front_mut() {
            while let Some(scope) = watched.scopes.last_mut() {
                let Ok(Poll::Ready(answer)) = link.call(|| scope.as_mut().poll(&mut Context::from_waker(&waker)))
                else {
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
        wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. }
            if step == Step::Work =>
        {
            error!(Unsupported, "the GPU refused the work ({description}); run it on the CPU")
        }
        _ => error!(
            OutOfMemory,
            "the GPU ran out of memory for this tensor or one that it came from; dispose of tensors and make it again"
        ),
    }
}
