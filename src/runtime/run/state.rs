//! Lends requests their state, and keeps a few idle ones for the next.

use std::{
    ops::Deref,
    sync::{Arc, Weak},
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
}

impl State {
    /// Belongs in the variant of any replayed graph that uses this state.
    pub fn id(&self) -> usize {
        self.memory.id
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
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push(self.memory.clone());
    }
}

#[derive(Default)]
pub(crate) struct StatePool {
    idle: Mutex<Vec<Arc<StateMemory>>>,
}

impl StatePool {
    /// With `reuses`, an idle state of these tensors will do.
    pub fn lease(self: &Arc<Self>, tensors: &[(DType, Shape)], reuses: bool) -> State {
        let memory = self.take_idle(tensors).filter(|_| reuses).unwrap_or_else(|| Arc::new(StateMemory::new(tensors)));
        if let Some(buffer) = memory.buffer() {
            // SAFETY: it was idle, and graphs touch a state only for the utterance that leases it.
            unsafe { buffer.clear_shared() };
        }
        State { memory, pool: Arc::downgrade(self) }
    }

    fn take_idle(&self, tensors: &[(DType, Shape)]) -> Option<Arc<StateMemory>> {
        let mut idle = self.idle.lock();
        let found = idle.iter().rposition(|memory| memory.tensors == tensors).map(|index| idle.remove(index));
        if found.is_none() {
            idle.retain(|memory| memory.buffer().is_none_or(|buffer| buffer.bytes() <= LARGE_BYTES));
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
}
