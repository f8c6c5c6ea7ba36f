//! How long work hears that it should stop, and says how far it has come.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use breeze_error::{Error, Result};
use parking_lot::Mutex;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Download,
    Convert,
    Quantize,
    /// Counted in milliseconds of a recording, not in bytes.
    Speak,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Progress {
    pub phase: Phase,
    pub file: String,
    /// Bytes done.
    pub loaded: u64,
    /// Bytes in all; 0 while unknown.
    pub total: u64,
}

/// Shared between a piece of work and whoever waits for it. Clones refer to the same work.
#[derive(Clone, Default)]
pub struct Control(Arc<State>);

#[derive(Default)]
struct State {
    cancelled: AtomicBool,
    progress: Mutex<Vec<Progress>>,
}

impl Control {
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::Relaxed)
    }

    /// Fails once the work is cancelled. Long loops call this at least every few tens of milliseconds.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::aborted()) } else { Ok(()) }
    }

    /// Replaces the unread report for the same file and phase, so reporting often costs nothing.
    pub fn report(&self, progress: Progress) {
        let mut unread = self.0.progress.lock();
        unread.retain(|earlier| (earlier.phase, &earlier.file) != (progress.phase, &progress.file));
        unread.push(progress);
    }

    pub fn take_progress(&self) -> Vec<Progress> {
        std::mem::take(&mut self.0.progress.lock())
    }
}
