//! The requests of an engine that may share a step: see `batch.rs`.

use std::{
    any::Any,
    sync::{
        Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Seats {
    /// Their order stays, so that a batch finds its graph again whoever runs it.
    pub taken: Mutex<Vec<Weak<dyn Any + Send + Sync>>>,
    is_stepping: AtomicBool,
}

/// The right to run a step, until dropped.
pub(crate) struct Lead<'a>(&'a AtomicBool);

impl Seats {
    /// `None` while another has it.
    pub fn lead(&self) -> Option<Lead<'_>> {
        (!self.is_stepping.swap(true, Ordering::Acquire)).then(|| Lead(&self.is_stepping))
    }
}

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Release);
    }
}
