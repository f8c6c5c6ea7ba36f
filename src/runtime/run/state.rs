//! Tensors that stay on the device from one graph to the next, such as a KV cache.

use std::sync::{
    Arc, OnceLock, Weak,
    atomic::{AtomicUsize, Ordering},
};

use breeze_error::Result;
use breeze_system::memory::Pages;
use parking_lot::Mutex;

use crate::{
    Compute, DType, Device, Shape,
    ggml::buffer::{Buffer, Slot},
    plan::ledger::Charge,
};

/// Enough for a few requests in a row to find their addresses, and so their graphs, unchanged.
const MOST_IDLE: usize = 4;
/// An idle state above this size, such as a KV cache, goes when a request needs another.
const LARGE_BYTES: usize = 8 << 20;

pub(crate) struct StateMemory {
    pub id: usize,
    pub tensors: Vec<(DType, Shape)>,
    /// On the device of the first graph that uses it.
    placed: OnceLock<Placed>,
}

struct Placed {
    device: Device,
    slots: Vec<Slot>,
    /// `None` in a dry run.
    buffer: Option<Buffer>,
    charge: Charge,
}

impl StateMemory {
    pub fn device(&self) -> Option<Device> {
        self.placed.get().map(|placed| placed.device)
    }

    /// Takes its memory, unless it has some.
    pub fn place(&self, compute: &Compute, device: Device) -> Result<()> {
        if self.placed.get().is_some() {
            return Ok(());
        }
        let mut bytes = 0;
        let slots = self.tensors.iter().map(|&(dtype, shape)| Slot::append(device, &mut bytes, dtype, shape));
        let slots = slots.collect::<Result<Vec<_>>>()?;
        let is_dry = compute.rehearsal().map(|mut rehearsal| *rehearsal.state_bytes.of_mut(device) += bytes).is_some();
        compute.make_room(device, || bytes)?;
        let buffer = (!is_dry).then(|| Buffer::new(device, bytes, Pages::new)).transpose()?;
        self.placed.get_or_init(|| Placed {
            device,
            slots,
            buffer,
            charge: compute.ledgers().of(device).charge(bytes),
        });
        Ok(())
    }

    /// Points `tensor` at one of its tensors, once it has memory.
    pub fn bind(&self, index: usize, tensor: &mut ggml_sys::ggml_tensor) {
        if let Some(Placed { slots, buffer: Some(buffer), .. }) = self.placed.get() {
            buffer.bind(&slots[index], tensor);
        }
    }
}

/// A set of tensors that start as zeros, leased from the engine until dropped: see [`crate::Graph::state`].
pub struct State {
    pub(crate) memory: Arc<StateMemory>,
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
pub(crate) struct StatePool {
    idle: Mutex<Vec<Arc<StateMemory>>>,
}

impl StatePool {
    /// With `reuses`, an idle state of these tensors will do.
    pub fn lease(self: &Arc<Self>, tensors: &[(DType, Shape)], reuses: bool) -> State {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let memory = self.take_idle(tensors).filter(|_| reuses).unwrap_or_else(|| {
            let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
            Arc::new(StateMemory { id, tensors: tensors.to_vec(), placed: OnceLock::new() })
        });
        if let Some(Placed { buffer: Some(buffer), .. }) = memory.placed.get() {
            // SAFETY: it was idle, and graphs touch a state only for the utterance that leases it.
            unsafe { buffer.clear_shared() };
        }
        State { memory, pool: Arc::downgrade(self) }
    }

    fn take_idle(&self, tensors: &[(DType, Shape)]) -> Option<Arc<StateMemory>> {
        let mut idle = self.idle.lock();
        let found = idle.iter().rposition(|memory| memory.tensors == tensors).map(|index| idle.remove(index));
        if found.is_none() {
            idle.retain(|memory| memory.placed.get().is_none_or(|placed| placed.charge.bytes() <= LARGE_BYTES));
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

    #[test]
    fn a_large_idle_state_is_kept_only_until_another_size_is_needed() {
        let cpu = Device::cpu().unwrap();
        let compute = Compute::new(cpu, 1).unwrap();
        let used = |bytes: usize| {
            let state = compute.states.lease(&[(DType::F32, [bytes / 4, 1, 1, 1])], true);
            state.memory.place(&compute, cpu).unwrap();
            Arc::downgrade(&state.memory)
        };
        let (small, large) = (used(1024), used(2 * LARGE_BYTES));
        assert!(small.ptr_eq(&used(1024)) && large.ptr_eq(&used(2 * LARGE_BYTES)));
        let larger = used(3 * LARGE_BYTES);
        assert_eq!([small, large, larger].map(|memory| memory.strong_count()), [1, 0, 1]);
    }
}
