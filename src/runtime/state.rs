//! Tensors that stay on the device from one graph to the next, such as a KV cache.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering},
};

use parking_lot::Mutex;

use super::{
    Compute, DType, Device, Shape,
    budget::Charge,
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
    _charge: Charge,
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
    pub fn lease(self: &Arc<Self>, compute: &Compute, device: Device, tensors: &[(DType, Shape)]) -> Result<State> {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut bytes = 0;
        let slots = tensors.iter().map(|&(dtype, shape)| Slot::append(device, &mut bytes, dtype, shape));
        let slots = slots.collect::<Result<Vec<_>>>()?;
        let is_dry = compute.rehearsal().map(|mut rehearsal| rehearsal.state_bytes += bytes).is_some();
        let memory = match self.take_idle(device, &slots).filter(|_| !is_dry) {
            Some(memory) => {
                // SAFETY: it was idle, and graphs touch a state only for the utterance that leases it.
                unsafe { memory.buffer.clear_shared() };
                memory
            }
            None => {
                compute.make_room(device, || bytes)?;
                // Pages that nothing touches cost nothing.
                let buffer = Buffer::new(if is_dry { Device::cpu()? } else { device }, bytes, Pages::new)?;
                let (id, _charge) =
                    (NEXT_ID.fetch_add(1, Ordering::Relaxed), compute.ledgers().of(device).charge(bytes));
                Arc::new(StateMemory { id, device, slots, buffer, _charge })
            }
        };
        Ok(State { memory, pool: Arc::downgrade(self) })
    }

    fn take_idle(&self, device: Device, slots: &[Slot]) -> Option<Arc<StateMemory>> {
        let mut idle = self.idle.lock();
        idle.iter().rposition(|memory| memory.device == device && memory.slots == slots).map(|index| idle.remove(index))
    }

    pub fn clear(&self) {
        self.idle.lock().clear();
    }
}
