//! The streams of work that an engine has on a GPU. One request's graphs are too small to fill a card, so those of
//! several run at once, each in a stream of its own.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use breeze_error::Result;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::{Device, ggml::backend::Backend, plan::crowd::MOST_THREADS};

/// For the steps that requests share, and for whoever has no stream of its own. A stream remembers the graphs that it
/// has replayed, so these must not wander.
pub(crate) const COMMON: usize = 0;

#[derive(Default)]
struct Stream {
    /// Started when it is first used.
    backend: Mutex<Option<Backend>>,
    is_claimed: AtomicBool,
}

pub(crate) struct Streams {
    device: Device,
    /// The common one, and then one for each slice and each helper that may run at once.
    streams: [Stream; 1 + 2 * MOST_THREADS],
}

/// Keeps other slices from choosing a stream, until dropped.
pub(crate) struct Claim<'a>(&'a AtomicBool);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

impl Streams {
    pub fn new(device: Device) -> Result<Self> {
        let streams = Self { device, streams: Default::default() };
        drop(streams.take(COMMON)?);
        Ok(streams)
    }

    /// Claims the stream that a request had last, or else the first free one, and notes which in `own`.
    pub fn claim(&self, own: &AtomicUsize) -> Option<Claim<'_>> {
        let mut choices = [own.load(Relaxed)].into_iter().chain(0..self.streams.len());
        let index = choices.find(|&index| index != COMMON && !self.streams[index].is_claimed.swap(true, Relaxed))?;
        own.store(index, Relaxed);
        Some(Claim(&self.streams[index].is_claimed))
    }

    pub fn take(&self, index: usize) -> Result<MappedMutexGuard<'_, Backend>> {
        let mut slot = self.streams[index].backend.lock();
        let backend = slot.take().map_or_else(|| Backend::new(self.device), Ok)?;
        Ok(MutexGuard::map(slot, |slot| slot.insert(backend)))
    }

    /// Ends all but the common one, with their scratch memory.
    pub fn trim(&self) {
        self.streams[COMMON + 1..]
            .iter()
            .filter_map(|stream| stream.backend.try_lock())
            .for_each(|mut slot| *slot = None);
    }
}
