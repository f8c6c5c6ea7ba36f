//! The registry's bookkeeping. It is generic, and takes its mutex from its parent, so that it can be model-checked.

use std::ops::RangeBounds;

use super::Mutex;

/// Identifies an engine for the life of the process; never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generation(u64);

/// All that a thread keeps: a name for its cache, which owns nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadHandle(u64);

struct Entry<T> {
    thread: ThreadHandle,
    generation: Generation,
    bytes: usize,
    value: T,
}

struct State<T> {
    next_id: u64,
    engines: Vec<Generation>,
    /// Least recently used first.
    entries: Vec<Entry<T>>,
}

/// Owns every thread's cached values. They are freed under the lock, so when `retire` or `forget_thread` returns,
/// none of the values that it covers is still being freed elsewhere.
pub struct Caches<T> {
    bytes_per_thread: usize,
    state: Mutex<State<T>>,
}

impl<T> Caches<T> {
    pub fn new(bytes_per_thread: usize) -> Self {
        Self { bytes_per_thread, state: Mutex::new(State { next_id: 0, engines: Vec::new(), entries: Vec::new() }) }
    }

    fn locked<R>(&self, work: impl FnOnce(&mut State<T>) -> R) -> R {
        work(&mut self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner()))
    }

    pub fn register(&self) -> Generation {
        self.locked(|state| {
            state.next_id += 1;
            state.engines.push(Generation(state.next_id));
            Generation(state.next_id)
        })
    }

    pub fn new_thread(&self) -> ThreadHandle {
        self.locked(|state| {
            state.next_id += 1;
            ThreadHandle(state.next_id)
        })
    }

    /// Moves out the most recent value with a size in `bytes`; its user owns it until `put`.
    pub fn take(&self, thread: ThreadHandle, generation: Generation, bytes: impl RangeBounds<usize>) -> Option<T> {
        self.locked(|state| {
            let matches = |entry: &Entry<T>| {
                (entry.thread, entry.generation) == (thread, generation) && bytes.contains(&entry.bytes)
            };
            state.entries.iter().rposition(matches).map(|index| state.entries.remove(index).value)
        })
    }

    /// Caches a value, or frees it if its engine is gone or it is too large. Older ones make room.
    pub fn put(&self, thread: ThreadHandle, generation: Generation, bytes: usize, value: T) {
        self.locked(|state| {
            if bytes > self.bytes_per_thread || !state.engines.contains(&generation) {
                return;
            }
            let held: usize =
                state.entries.iter().filter(|entry| entry.thread == thread).map(|entry| entry.bytes).sum();
            let mut excess = (held + bytes).saturating_sub(self.bytes_per_thread);
            state.entries.retain(|entry| {
                let evict = excess > 0 && entry.thread == thread;
                excess = excess.saturating_sub(if evict { entry.bytes } else { 0 });
                !evict
            });
            state.entries.push(Entry { thread, generation, bytes, value });
        });
    }

    /// Frees an engine's values on every thread.
    pub fn trim(&self, generation: Generation) {
        self.locked(|state| state.entries.retain(|entry| entry.generation != generation));
    }

    /// Frees an engine's values on every thread, and takes no more of them.
    pub fn retire(&self, generation: Generation) {
        self.locked(|state| {
            state.entries.retain(|entry| entry.generation != generation);
            state.engines.retain(|&engine| engine != generation);
        });
    }

    pub fn forget_thread(&self, thread: ThreadHandle) {
        self.locked(|state| state.entries.retain(|entry| entry.thread != thread));
    }

    /// What each thread that has any of an engine's values holds of them.
    pub fn bytes_by_thread(&self, generation: Generation) -> Vec<usize> {
        self.locked(|state| {
            let mut bytes = std::collections::BTreeMap::new();
            for entry in state.entries.iter().filter(|entry| entry.generation == generation) {
                *bytes.entry(entry.thread.0).or_default() += entry.bytes;
            }
            bytes.into_values().collect()
        })
    }

    /// Live engines and cached values.
    pub fn counts(&self) -> (usize, usize) {
        self.locked(|state| (state.engines.len(), state.entries.len()))
    }
}
