//! Keeps an engine within its memory budget while it runs.
//!
//! Working memory (activations, state, the paging window) is charged as it is taken. Resident weights have what is
//! left. When a request needs more than was planned, the weights that are read least give way and are paged.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use breeze_error::{Result, error};
use breeze_system::memory::megabytes;
use parking_lot::Mutex;

use crate::{Device, Weight};

/// A value for each of the two kinds of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct PerSide<T> {
    pub host: T,
    pub gpu: T,
}

impl<T> PerSide<T> {
    pub fn of(&self, device: Device) -> &T {
        if device.is_cpu() { &self.host } else { &self.gpu }
    }

    pub fn of_mut(&mut self, device: Device) -> &mut T {
        if device.is_cpu() { &mut self.host } else { &mut self.gpu }
    }
}

/// An engine's account for one kind of memory.
#[derive(Default)]
pub struct Ledger {
    working: AtomicUsize,
    peak_working: AtomicUsize,
    limit: Mutex<Option<Limit>>,
}

pub(crate) struct Limit {
    pub budget: usize,
    /// What the budget must also cover, and nothing here is charged for.
    pub overhead: usize,
    /// The weights that may still be paged, by block. The last gives way first.
    pub resident: Vec<Vec<Weight>>,
}

/// What any budget leaves for the clips, voices and pronunciations of unfinished requests.
pub(crate) const LEAST_SHARED: usize = 1 << 20;

/// The part of a budget that unfinished requests may hold, and still leave the running ones their working memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub bytes: usize,
    pub budget: usize,
}

impl Ledger {
    pub(crate) fn set_limit(&self, limit: Limit) {
        *self.limit.lock() = Some(limit);
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.limit.lock().is_some()
    }

    pub(crate) fn peak_working(&self) -> usize {
        self.peak_working.load(Ordering::Relaxed)
    }

    pub(crate) fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        let working = self.working.fetch_add(bytes, Ordering::Relaxed) + bytes;
        self.peak_working.fetch_max(working, Ordering::Relaxed);
        Charge { ledger: self.clone(), bytes }
    }

    /// Makes room for `extra()` more bytes, which may depend on what is paged: first through `free_caches`, which
    /// must drop every kept graph, and then by paging.
    pub(crate) fn make_room(&self, side: &str, extra: impl Fn() -> usize, free_caches: impl FnOnce()) -> Result<()> {
        let mut limit = self.limit.lock();
        let Some(Limit { budget, overhead, resident }) = &mut *limit else { return Ok(()) };
        let mut free_caches = Some(free_caches);
        loop {
            let weights: usize = resident.iter().flatten().map(Weight::footprint).sum();
            let needed = *overhead + weights + self.working.load(Ordering::Relaxed) + extra();
            if needed <= *budget {
                return Ok(());
            }
            if let Some(free_caches) = free_caches.take() {
                free_caches();
                continue;
            }
            resident
                .pop()
                .ok_or_else(|| over_budget("This request", side, needed, *budget))?
                .iter()
                .for_each(Weight::page);
        }
    }
}

pub fn over_budget(subject: &str, side: &str, needed: usize, budget: usize) -> breeze_error::Error {
    let (needed, budget) = (megabytes(needed), megabytes(budget));
    error!(
        MemoryBudget,
        "{subject} needs at least {needed} of {side} memory, and the budget is {budget}. Set memoryBudget.{side} to '{needed}' or more"
    )
}

/// Working memory, counted until dropped.
pub(crate) struct Charge {
    ledger: Arc<Ledger>,
    bytes: usize,
}

impl Charge {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn grow_to(&mut self, bytes: usize) {
        let mut more = self.ledger.charge(bytes.saturating_sub(self.bytes));
        self.bytes += std::mem::take(&mut more.bytes);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.ledger.working.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
