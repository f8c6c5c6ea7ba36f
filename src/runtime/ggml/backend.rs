//! A ggml backend: one stream of work on a device. On the CPU it owns its threads.

use std::{ffi::CStr, mem::MaybeUninit, ptr::NonNull};

use breeze_error::{Result, ensure, error};
use ggml_sys::*;

use crate::Device;

pub struct Backend {
    raw: NonNull<ggml_backend>,
    device: Device,
    pool: Option<ThreadPool>,
}

// SAFETY: a backend may move between threads, and `&mut` keeps it to one at a time.
unsafe impl Send for Backend {}

struct ThreadPool {
    raw: *mut ggml_threadpool,
    attach: ggml_backend_cpu_set_threadpool_t,
    free: ggml_threadpool_free_t,
}

impl Backend {
    pub fn new(device: Device, threads: usize) -> Result<Self> {
        // SAFETY: devices are never freed.
        let raw = NonNull::new(unsafe { ggml_backend_dev_init(device.raw(), std::ptr::null()) });
        let raw = raw.ok_or_else(|| error!(Device, "Cannot start {}", device.name()))?;
        let mut backend = Self { raw, device, pool: None };
        if device.is_cpu() {
            backend.start_threads(threads.clamp(1, GGML_MAX_N_THREADS) as i32)?;
        }
        Ok(backend)
    }

    fn start_threads(&mut self, threads: i32) -> Result<()> {
        // SAFETY: each name is looked up with the type that ggml-cpu.h gives it, the parameters are initialised
        // before use, and the pool is stored so that it outlives its use by the backend.
        unsafe {
            let set_threads: ggml_backend_set_n_threads_t = self.function(c"ggml_backend_set_n_threads")?;
            let new_pool: ggml_threadpool_new_t = self.function(c"ggml_threadpool_new")?;
            let attach = self.function(c"ggml_backend_cpu_set_threadpool")?;
            let free = self.function(c"ggml_threadpool_free")?;
            let mut parameters = MaybeUninit::uninit();
            ggml_threadpool_params_init(parameters.as_mut_ptr(), threads);
            // The least polling there is: a few milliseconds, which bridge the gap between two slices.
            let mut parameters = ggml_threadpool_params { poll: 1, paused: true, ..parameters.assume_init() };
            let pool = ThreadPool { raw: new_pool(&mut parameters), attach, free };
            set_threads(self.raw.as_ptr(), threads);
            (pool.attach)(self.raw.as_ptr(), pool.raw);
            self.pool = Some(pool);
        }
        Ok(())
    }

    /// # Safety
    /// `F` is the type of the function pointer that the module exports as `name`.
    unsafe fn function<F>(&self, name: &CStr) -> Result<F> {
        let missing = || error!(Device, "ggml's CPU module lacks {name:?}. Reinstall breeze-tts");
        let address = self.device.export(name).ok_or_else(missing)?;
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    /// Puts the threads to sleep now rather than after their polling. The next graph wakes them.
    pub fn rest(&mut self) {
        let Some(pool) = &self.pool else { return };
        // SAFETY: both are live and idle. Detaching a pool is how ggml pauses it.
        unsafe {
            (pool.attach)(self.raw.as_ptr(), std::ptr::null_mut());
            (pool.attach)(self.raw.as_ptr(), pool.raw);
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
        // SAFETY: both are ours and idle, and the backend goes before the pool that it refers to.
        unsafe {
            ggml_backend_free(self.raw.as_ptr());
            if let Some(pool) = &self.pool {
                (pool.free)(pool.raw);
            }
        }
        crate::release_order::record(if self.device.is_cpu() { "cpu backend" } else { "gpu backend" });
    }
}
