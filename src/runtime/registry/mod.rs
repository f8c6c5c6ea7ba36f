//! The process-wide owner of per-thread caches.
//!
//! A pool thread outlives every engine, and an engine may be disposed from any thread. So a thread holds only a
//! handle, and whichever ends first, engine or thread, frees their common entries here.

mod caches;
#[cfg(test)]
mod tests;

use std::{
    ops::{Deref, DerefMut},
    sync::{LazyLock, Mutex},
};

use breeze_error::Result;
use breeze_system::{memory, memory::Pages};
pub use caches::Generation;
use caches::{Caches, ThreadHandle};
use serde::Serialize;

const BYTES_PER_THREAD: usize = 2 << 20;
const SMALLEST_SCRATCH: usize = 64 << 10;

static CACHES: LazyLock<Caches<Pages>> = LazyLock::new(|| Caches::new(BYTES_PER_THREAD));

struct ThreadSlot(ThreadHandle);

impl Drop for ThreadSlot {
    fn drop(&mut self) {
        CACHES.forget_thread(self.0);
    }
}

thread_local!(static SLOT: ThreadSlot = ThreadSlot(CACHES.new_thread()));

/// `None` while the thread is ending.
fn this_thread() -> Option<ThreadHandle> {
    SLOT.try_with(|slot| slot.0).ok()
}

/// An engine's entry in the registry. Dropping it frees the engine's caches on every thread.
pub struct Registration(Generation);

impl Registration {
    #[expect(clippy::new_without_default, reason = "registering has an effect")]
    pub fn new() -> Self {
        Self(CACHES.register())
    }

    pub fn generation(&self) -> Generation {
        self.0
    }

    pub fn trim(&self) {
        CACHES.trim(self.0);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        CACHES.retire(self.0);
        crate::release_order::record("thread caches and registration");
    }
}

fn size_class(bytes: usize) -> usize {
    bytes.max(SMALLEST_SCRATCH).next_power_of_two()
}

/// Page-aligned memory with stale contents, from this thread's cache. It returns to the cache of the thread that drops it.
pub struct Scratch {
    pages: Option<Pages>,
    generation: Generation,
}

impl Scratch {
    /// At least `bytes` long, and of their size class.
    pub fn take(generation: Generation, bytes: usize) -> Result<Self> {
        Self::within(generation, bytes, size_class(bytes))
    }

    /// For a moment's use, so any larger one will do. One of each class would not fit, and each would evict another.
    pub fn borrow(generation: Generation, bytes: usize) -> Result<Self> {
        Self::within(generation, bytes, usize::MAX)
    }

    fn within(generation: Generation, least: usize, most: usize) -> Result<Self> {
        let bytes = size_class(least);
        let cached = this_thread().and_then(|thread| CACHES.take(thread, generation, bytes..=most));
        Ok(Self { pages: Some(cached.map_or_else(|| Pages::new(bytes), Ok)?), generation })
    }
}

impl Deref for Scratch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.pages.as_deref().unwrap_or_default()
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.pages.as_deref_mut().unwrap_or_default()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let (Some(pages), Some(thread)) = (self.pages.take(), this_thread()) {
            CACHES.put(thread, self.generation, pages.len(), pages);
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NativeMemory {
    pub engines: usize,
    pub thread_caches: usize,
    pub bytes: usize,
}

pub fn native_memory() -> NativeMemory {
    let (engines, thread_caches) = CACHES.counts();
    NativeMemory { engines, thread_caches, bytes: memory::bytes_held() }
}

pub fn bytes_by_thread(generation: Generation) -> Vec<usize> {
    CACHES.bytes_by_thread(generation)
}
