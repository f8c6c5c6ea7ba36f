//! One use of a kernel in a graph, whose tasks ggml's threads share out.

use std::{
    ffi::{c_int, c_void},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use breeze_error::{Error, Result};
use breeze_kernels::{Io, Kernel};
use breeze_system::LeaderCore;
use ggml_sys::*;
use parking_lot::Mutex;

use crate::registry::{Generation, Scratch};

const INSTALMENT: Duration = Duration::from_millis(10);

pub struct CustomOperation {
    kernel: Box<dyn Kernel>,
    generation: Generation,
    next_task: AtomicUsize,
    finished: AtomicBool,
    leader: LeaderCore,
    failure: Mutex<Option<Error>>,
}

impl CustomOperation {
    pub fn new(kernel: impl Kernel, generation: Generation) -> Self {
        Self {
            kernel: Box::new(kernel),
            generation,
            next_task: AtomicUsize::new(0),
            finished: AtomicBool::new(false),
            leader: LeaderCore::default(),
            failure: Mutex::new(None),
        }
    }

    pub fn kernel(&self) -> &dyn Kernel {
        &*self.kernel
    }

    /// Readies it for a run of its graph.
    pub fn reset(&self) {
        self.next_task.store(0, Ordering::Relaxed);
        self.finished.store(false, Ordering::Relaxed);
        self.leader.forget();
    }

    /// False after an instalment that left tasks, which running its node again takes up.
    pub fn is_finished(&self) -> bool {
        self.finished.load(Ordering::Relaxed)
    }

    pub fn take_failure(&self) -> Option<Error> {
        self.failure.lock().take()
    }

    /// Threads take tasks as they become free, so a core that the host is also using holds nobody up.
    fn take_tasks(&self, io: &Io<'_>) -> Result<()> {
        let (tasks, len) = (self.kernel.tasks(io.threads()), self.kernel.scratch_len());
        let mut memory = (len > 0).then(|| Scratch::borrow(self.generation, len * size_of::<f32>())).transpose()?;
        let scratch: &mut [f32] = memory.as_mut().map_or(&mut [], |bytes| &mut bytemuck::cast_slice_mut(bytes)[..len]);
        let deadline = self.kernel.is_long().then(|| Instant::now() + INSTALMENT);
        loop {
            let task = self.next_task.fetch_add(1, Ordering::Relaxed);
            if task >= tasks {
                self.finished.store(true, Ordering::Relaxed);
                return Ok(());
            }
            self.kernel.run(task, io, scratch);
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(());
            }
        }
    }
}

/// # Safety
/// Only for ggml to call, on every thread, with a node that `Graph::kernel` made and its operation.
pub unsafe extern "C" fn run(node: *mut ggml_tensor, thread: c_int, threads: c_int, operation: *mut c_void) {
    let floats = |tensor: *mut ggml_tensor| {
        // SAFETY: the node and its sources are live, allocated, contiguous, and aligned for F32.
        unsafe {
            std::ptr::slice_from_raw_parts_mut((*tensor).data.cast::<f32>(), ggml_nbytes(tensor) / size_of::<f32>())
        }
    };
    // SAFETY: the operation outlives the graph. No thread writes a source during the node. The output overlaps a
    // source only where `reuse_inputs` gave it that source's memory, and such a source is left out.
    unsafe {
        let operation = &*operation.cast::<CustomOperation>();
        operation.leader.arrive(thread == 0);
        let is_input = |source: *mut ggml_tensor| !source.is_null() && (*source).data != (*node).data;
        let inputs = (*node).src.map(|source| if is_input(source) { &*floats(source) } else { &[][..] });
        let io = Io::new(&inputs, floats(node), threads as usize);
        let outcome = catch_unwind(AssertUnwindSafe(|| operation.take_tasks(&io)));
        if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))) {
            *operation.failure.lock() = Some(error);
        }
    }
}
