//! Tensors that stay on the device from one graph to the next, such as a KV cache.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering},
};

use parking_lot::Mutex;

use super::{
    DType, Device, Shape,
    buffer::{Buffer, Slot},
    memory::Pages,
};
use crate::Result;

/// Enough for a few requests in a row to find their addresses, and so their graphs, unchanged.
const MOST_IDLE: usize = 4;

pub(super) struct StateMemory {
    pub id: usize,
    pub device: Device,
    pub slots: Vec<Slot>,
    pub buffer: Buffer,
}

/// A set of tensors that start as zeros, leased from the engine until dropped: see [`super::Graph::state`].
pub struct State {
    pub(super) memory: Arc<StateMemory>,
    pool: Weak<StatePool>,
}

impl State {
    /// Belongs in the variant of any replayed graph that uses this state.
    pub fn id(&self) -> usize {
        self.memory.id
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
pub(super) struct StatePool {
    idle: Mutex<Vec<Arc<StateMemory>>>,
}

impl StatePool {
    pub fn lease(self: &Arc<Self>, device: Device, tensors: &[(DType, Shape)]) -> Result<State> {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut bytes = 0;
        let slots = tensors.iter().map(|&(dtype, shape)| Slot::append(device, &mut bytes, dtype, shape));
        let slots = slots.collect::<Result<Vec<_>>>()?;
        let mut idle = self.idle.lock();
        let memory = match idle.iter().rposition(|memory| memory.device == device && memory.slots == slots) {
            Some(index) => {
                let memory = idle.remove(index);
                // SAFETY: it was idle, and graphs touch a state only for the utterance that leases it.
                unsafe { memory.buffer.clear_shared() };
                memory
            }
            None => {
                let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
                Arc::new(StateMemory { id, device, slots, buffer: Buffer::new(device, bytes, Pages::new)? })
            }
        };
        Ok(State { memory, pool: Arc::downgrade(self) })
    }

    pub fn clear(&self) {
        self.idle.lock().clear();
    }
}
