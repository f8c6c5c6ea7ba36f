//! Tensors that stay on a device from one graph to the next, such as a KV cache.

use std::sync::{
    OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use breeze_error::Result;

use crate::{
    DType, Device, Shape,
    ggml::buffer::{Buffer, Slot},
};

pub struct StateMemory {
    pub(crate) id: usize,
    pub(crate) tensors: Vec<(DType, Shape)>,
    /// On the device of the first graph that uses it.
    allocation: OnceLock<Allocation>,
}

struct Allocation {
    device: Device,
    slots: Vec<Slot>,
    /// `None` in a dry run.
    buffer: Option<Buffer>,
    _charge: Box<dyn Send + Sync>,
}

impl StateMemory {
    pub(crate) fn new(tensors: &[(DType, Shape)]) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), tensors: tensors.to_vec(), allocation: OnceLock::new() }
    }

    pub(crate) fn device(&self) -> Option<Device> {
        self.allocation.get().map(|allocation| allocation.device)
    }

    pub(crate) fn buffer(&self) -> Option<&Buffer> {
        self.allocation.get()?.buffer.as_ref()
    }

    /// Takes its memory, unless it has some. `take` gives a buffer of so many bytes, and what keeps account of them.
    pub(crate) fn allocate<Charge: Send + Sync + 'static>(
        &self,
        device: Device,
        take: impl FnOnce(usize) -> Result<(Option<Buffer>, Charge)>,
    ) -> Result<()> {
        if self.allocation.get().is_some() {
            return Ok(());
        }
        let mut bytes = 0;
        let slots = self.tensors.iter().map(|&(dtype, shape)| Slot::append(device, &mut bytes, dtype, shape));
        let slots = slots.collect::<Result<Vec<_>>>()?;
        let (buffer, charge) = take(bytes)?;
        self.allocation.get_or_init(|| Allocation { device, slots, buffer, _charge: Box::new(charge) });
        Ok(())
    }

    /// Points `tensor` at one of its tensors, once it has memory.
    pub(crate) fn bind(&self, index: usize, tensor: &mut ggml_sys::ggml_tensor) {
        if let Some(Allocation { slots, buffer: Some(buffer), .. }) = self.allocation.get() {
            buffer.bind(&slots[index], tensor);
        }
    }
}
