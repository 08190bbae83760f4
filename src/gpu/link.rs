//! The connection to one GPU device. Every call of wgpu goes through it, and stops once the device is lost.

use super::contain::contain;
use crate::error::error;
use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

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

    fn report_loss(&self) {
        self.is_lost.store(true, Relaxed);
        self.wake_all();
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_all();
    }
}

pub struct Link {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub signal: Arc<Signal>,
}

fn loss() -> Error {
    error!(DeviceLost, "the GPU device was lost or stopped working, and its tensors must be made again on a new one")
}

impl Link {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let link = Self { device, queue, signal: Arc::default() };
        let signal = link.signal.clone();
        link.call(|| link.device.set_device_lost_callback(move |_, _| signal.report_loss()))?;
        Ok(link)
    }

    /// Fails once the device is known to be lost.
    pub fn check(&self) -> Result<()> {
        if self.signal.is_lost.load(Relaxed) { Err(loss()) } else { Ok(()) }
    }

    /// Gives the device up, which frees all its buffers.
    #[inline(never)]
    pub fn lose(&self) -> Error {
        self.signal.report_loss();
        contain(|| self.device.destroy());
        loss()
    }

    /// Runs calls of wgpu. If one throws, nothing is known of the device's state, so it counts as lost.
    pub fn call<T>(&self, calls: impl FnOnce() -> T) -> Result<T> {
        self.check()?;
        contain(calls).ok_or_else(|| self.lose())
    }
}
