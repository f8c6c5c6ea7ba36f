//! Lends requests their state, and keeps a few idle ones for the next.

use std::{
    ops::Deref,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use parking_lot::Mutex;

use crate::{DType, Shape, tensors::state::StateMemory};

/// Enough for a few requests in a row to find their addresses, and so their graphs, unchanged.
const MOST_IDLE: usize = 4;
/// An idle state above this size, such as a KV cache, goes when a request needs another.
const LARGE_BYTES: usize = 8 << 20;

/// A set of tensors that start as zeros, leased from the engine until dropped: see [`crate::Graph::state`].
pub struct State {
    memory: Arc<StateMemory>,
    pool: Weak<StatePool>,
    claim: Weak<()>,
}

impl State {
    /// Belongs in the variant of any replayed graph that uses this state.
    pub fn id(&self) -> usize {
        self.memory.id
    }

    /// Gives it back to the engine, which keeps its contents for as long as it can spare the memory.
    pub fn shelve(mut self) -> Shelved {
        let claim = Arc::new(());
        self.claim = Arc::downgrade(&claim);
        Shelved { claim, pool: self.pool.clone() }
    }
}

/// What a request has of a state while it holds no place.
pub struct Shelved {
    claim: Arc<()>,
    pool: Weak<StatePool>,
}

impl Shelved {
    /// The state as it was left, unless the engine has dropped it.
    pub fn take_back(self) -> Option<State> {
        let pool = self.pool.upgrade()?;
        let mut idle = pool.idle.lock();
        let index = idle.iter().position(|idle| idle.claim.as_ptr() == Arc::as_ptr(&self.claim))?;
        pool.in_use.fetch_add(1, Ordering::Relaxed);
        Some(State { memory: idle.remove(index).memory, pool: self.pool, claim: Weak::new() })
    }
}

impl Deref for State {
    type Target = Arc<StateMemory>;

    fn deref(&self) -> &Self::Target {
        &self.memory
    }
}

impl Drop for State {
    fn drop(&mut self) {
        let Some(pool) = self.pool.upgrade() else { return };
        let mut idle = pool.idle.lock();
        let others_in_use = pool.in_use.fetch_sub(1, Ordering::Relaxed) - 1;
        let most = MOST_IDLE + if pool.grows.load(Ordering::Relaxed) { others_in_use } else { 0 };
        let mut surplus = Vec::new();
        while idle.len() >= most {
            let oldest = idle.iter().position(Idle::is_free).unwrap_or(0);
            surplus.push(idle.remove(oldest));
        }
        idle.push(Idle { memory: self.memory.clone(), claim: self.claim.clone() });
        // Before the surplus, which a GPU is slow to free.
        drop(idle);
    }
}

struct Idle {
    memory: Arc<StateMemory>,
    /// Live while the request that shelved it may come back for it.
    claim: Weak<()>,
}

impl Idle {
    fn is_free(&self) -> bool {
        self.claim.strong_count() == 0
    }
}

#[derive(Default)]
pub(crate) struct StatePool {
    idle: Mutex<Vec<Idle>>,
    in_use: AtomicUsize,
    grows: AtomicBool,
}

impl StatePool {
    /// From now on it also keeps an idle state for each that is in use, so that a crowd seldom takes or frees memory.
    pub fn grow_with_use(&self) {
        self.grows.store(true, Ordering::Relaxed);
    }

    /// With `reuses`, an idle state of these tensors will do.
    pub fn lease(self: &Arc<Self>, tensors: &[(DType, Shape)], reuses: bool) -> State {
        let memory = self.take_idle(tensors).filter(|_| reuses).unwrap_or_else(|| Arc::new(StateMemory::new(tensors)));
        if let Some(buffer) = memory.buffer() {
            // SAFETY: it was idle, and graphs touch a state only for the utterance that leases it.
            unsafe { buffer.clear_shared() };
        }
        self.in_use.fetch_add(1, Ordering::Relaxed);
        State { memory, pool: Arc::downgrade(self), claim: Weak::new() }
    }

    fn take_idle(&self, tensors: &[(DType, Shape)]) -> Option<Arc<StateMemory>> {
        let mut idle = self.idle.lock();
        let found = idle.iter().rposition(|idle| idle.is_free() && idle.memory.tensors == tensors);
        let found = found.map(|index| idle.remove(index).memory);
        if found.is_none() && !self.grows.load(Ordering::Relaxed) {
            idle.retain(|idle| {
                !idle.is_free() || idle.memory.buffer().is_none_or(|buffer| buffer.bytes() <= LARGE_BYTES)
            });
        }
        found
    }

    pub fn clear(&self) {
        self.idle.lock().clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Compute, Device};

    #[test]
    fn a_large_idle_state_is_kept_only_until_another_size_is_needed() {
        let cpu = Device::cpu().unwrap();
        let compute = Compute::new(cpu, 1).unwrap();
        let used = |bytes: usize| {
            let state = compute.states.lease(&[(DType::F32, [bytes / 4, 1, 1, 1])], true);
            compute.allocate_state(&state, cpu).unwrap();
            Arc::downgrade(&state.memory)
        };
        let (small, large) = (used(1024), used(2 * LARGE_BYTES));
        assert!(small.ptr_eq(&used(1024)) && large.ptr_eq(&used(2 * LARGE_BYTES)));
        let larger = used(3 * LARGE_BYTES);
        assert_eq!([small, large, larger].map(|memory| memory.strong_count()), [1, 0, 1]);
    }

    #[test]
    fn a_growing_pool_keeps_states_only_while_others_are_in_use() {
        let pool = Arc::<StatePool>::default();
        pool.grow_with_use();
        let mut states: Vec<_> = (0..40).map(|_| pool.lease(&[(DType::F32, [4, 1, 1, 1])], true)).collect();
        states.truncate(20);
        assert_eq!(pool.idle.lock().len(), 20);
        drop(states);
        assert_eq!(pool.idle.lock().len(), MOST_IDLE);
    }

    #[test]
    fn a_shelved_state_is_lent_to_nobody_else_and_only_a_few_are_kept() {
        let pool = Arc::<StatePool>::default();
        let lease = || pool.lease(&[(DType::F32, [4, 1, 1, 1])], true);
        let shelve = |state: State| (Arc::downgrade(&state.memory), state.shelve());
        let shelved: Vec<_> = (0..200).map(|_| shelve(lease())).collect();
        assert_eq!(shelved.iter().filter(|(memory, _)| memory.strong_count() > 0).count(), MOST_IDLE);
        let is_back = |(memory, shelved): (Weak<_>, Shelved)| {
            shelved.take_back().map(|state| Arc::downgrade(&state.memory).ptr_eq(&memory))
        };
        assert_eq!(shelved.into_iter().filter_map(is_back).collect::<Vec<_>>(), [true; MOST_IDLE]);
    }
}
