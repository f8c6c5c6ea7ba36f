//! Lays a graph's activations out in one buffer, which only grows.

use breeze_error::Result;
use breeze_system::memory::Tracked;
use ggml_sys::*;

use crate::{
    Device,
    ggml::{
        buffer::{ensure_headroom, out_of_memory},
        host_buffer::HostBufferType,
    },
    plan::ledger::Charge,
};

pub(crate) struct Allocator {
    raw: *mut ggml_gallocr,
    device: Device,
    tracked: Tracked,
    pub charge: Charge,
    /// On the CPU, owns the buffer's memory.
    _host: Option<Box<HostBufferType>>,
}

// SAFETY: an allocator is not tied to a thread, and has one owner.
unsafe impl Send for Allocator {}

impl Allocator {
    pub fn new(device: Device, charge: Charge) -> Self {
        let host = device.is_cpu().then(HostBufferType::new);
        let buffer_type = host.as_ref().map_or_else(|| device.buffer_type(), |host| host.raw());
        // SAFETY: ggml's buffer types are never freed, and ours only after the allocator.
        Self { raw: unsafe { ggml_gallocr_new(buffer_type) }, device, tracked: Tracked::default(), charge, _host: host }
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// The size of the buffer that the graph needs.
    pub fn measure(&mut self, graph: *mut ggml_cgraph) -> usize {
        let mut bytes = 0;
        // SAFETY: the allocator and the graph are live, and there is one buffer to report on. A buffer that is too
        // small is freed, which no graph minds: this allocator's last one has finished.
        unsafe { ggml_gallocr_reserve_n_size(self.raw, graph, std::ptr::null(), std::ptr::null(), &mut bytes) };
        bytes
    }

    pub fn allocate(&mut self, graph: *mut ggml_cgraph) -> Result<()> {
        // SAFETY: the allocator and the graph are live. Reserving first makes a fresh layout: left to itself, ggml
        // would reuse that of any earlier graph with as many nodes.
        let (allocated, bytes) = unsafe {
            let allocated = ggml_gallocr_reserve(self.raw, graph) && ggml_gallocr_alloc_graph(self.raw, graph);
            (allocated, ggml_gallocr_get_buffer_size(self.raw, 0))
        };
        let grew = bytes > self.tracked.bytes();
        self.tracked = Tracked::new(bytes);
        self.charge.grow_to(bytes);
        if !allocated {
            return Err(out_of_memory(self.device, bytes).within("Activations"));
        }
        if grew { ensure_headroom(self.device, 0) } else { Ok(()) }
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        // SAFETY: the allocator is ours, and no graph that it allocated will run again.
        unsafe { ggml_gallocr_free(self.raw) };
        crate::release_order::record("graphs and allocators");
    }
}
