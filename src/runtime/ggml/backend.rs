//! A ggml backend: one stream of work on a GPU.

use std::ptr::NonNull;

use breeze_error::{Result, ensure, error};
use ggml_sys::*;

use crate::Device;

pub struct Backend {
    raw: NonNull<ggml_backend>,
    device: Device,
}

// SAFETY: a backend may move between threads, and `&mut` keeps it to one at a time.
unsafe impl Send for Backend {}

impl Backend {
    pub fn new(device: Device) -> Result<Self> {
        // SAFETY: devices are never freed.
        let raw = NonNull::new(unsafe { ggml_backend_dev_init(device.raw(), std::ptr::null()) });
        Ok(Self { raw: raw.ok_or_else(|| error!(Device, "Cannot start {}", device.name()))?, device })
    }

    /// CUDA puts the copy in the stream, where a wait for each would take longer than a small graph.
    ///
    /// # Safety
    /// The tensor is allocated on this device with as many bytes, which stay as they are until [`Self::compute`] returns.
    pub(crate) unsafe fn send(&mut self, tensor: *mut ggml_tensor, bytes: &[u8]) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.device.is_cuda() {
                true => ggml_backend_tensor_set_async(self.raw.as_ptr(), tensor, bytes.as_ptr().cast(), 0, bytes.len()),
                false => ggml_backend_tensor_set(tensor, bytes.as_ptr().cast(), 0, bytes.len()),
            }
        }
    }

    /// # Safety
    /// Every tensor of `graph` has live memory on this device, and every operation is supported by it.
    pub(crate) unsafe fn compute(&mut self, graph: *mut ggml_cgraph) -> Result<()> {
        // SAFETY: the caller's promise.
        let status = unsafe { ggml_backend_graph_compute(self.raw.as_ptr(), graph) };
        ensure!(status == GGML_STATUS_SUCCESS, Device, "{} failed with status {status}", self.device.name());
        Ok(())
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // SAFETY: it is ours, and idle.
        unsafe { ggml_backend_free(self.raw.as_ptr()) };
        crate::release_order::record("gpu backend");
    }
}
