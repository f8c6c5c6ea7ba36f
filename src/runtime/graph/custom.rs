//! Runs a [`Kernel`] of ours as a ggml custom operation.

use std::{
    ffi::{c_int, c_void},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicUsize, Ordering},
};

use ggml_sys::*;
use parking_lot::Mutex;

use super::{Graph, Tensor};
use crate::{
    Error, Result, error,
    runtime::{
        DType, Shape,
        kernels::{Io, Kernel},
        registry::{Generation, Scratch},
    },
};

/// ggml asserts that a custom operation has fewer sources than its limit of ten.
const MAX_INPUTS: usize = 9;
const ALL_THREADS: c_int = -1;

pub struct CustomOperation {
    kernel: Box<dyn Kernel>,
    generation: Generation,
    next_task: AtomicUsize,
    finished_threads: AtomicUsize,
    failure: Mutex<Option<Error>>,
}

impl Graph {
    /// On the CPU only. The kernel sees each input as contiguous F32, and must write the whole output.
    pub fn kernel<'g>(&'g self, kernel: impl Kernel, inputs: &[Tensor<'g>], shape: Shape) -> Tensor<'g> {
        if !self.device.is_cpu() || inputs.len() > MAX_INPUTS {
            return self.fail(error!(Internal, "A kernel of ours runs on the CPU, with at most {MAX_INPUTS} inputs"));
        }
        let mut inputs: Vec<_> = inputs.iter().map(|input| input.floats().raw).collect();
        let operation = Box::new(CustomOperation {
            kernel: Box::new(kernel),
            generation: self.generation,
            next_task: AtomicUsize::new(0),
            finished_threads: AtomicUsize::new(0),
            failure: Mutex::new(None),
        });
        let operations = &self.builder;
        operations.borrow_mut().recording.operations.push(operation);
        let data = operations.borrow().recording.operations.last().map_or(std::ptr::null(), |last| &raw const **last);
        let ([a, b, c, d], count) = (shape.map(|len| len as i64), inputs.len() as c_int);
        // SAFETY: there are few enough inputs, and the recording keeps the boxed operation for the graph's life.
        self.record(DType::F32, shape, |context| unsafe {
            ggml_custom_4d(
                context,
                DType::F32.id(),
                a,
                b,
                c,
                d,
                inputs.as_mut_ptr(),
                count,
                run,
                ALL_THREADS,
                data.cast_mut().cast(),
            )
        })
    }
}

impl CustomOperation {
    pub fn take_failure(&self) -> Option<Error> {
        self.failure.lock().take()
    }

    /// Threads take tasks as they become free, so a core that the host is also using holds nobody up.
    fn take_tasks(&self, io: &Io<'_>) -> Result<()> {
        let (tasks, len) = (self.kernel.tasks(io.threads()), self.kernel.scratch_len());
        let mut memory = (len > 0).then(|| Scratch::take(self.generation, len * size_of::<f32>())).transpose()?;
        let scratch: &mut [f32] = memory.as_mut().map_or(&mut [], |bytes| &mut bytemuck::cast_slice_mut(bytes)[..len]);
        loop {
            let task = self.next_task.fetch_add(1, Ordering::Relaxed);
            if task >= tasks {
                return Ok(());
            }
            self.kernel.run(task, io, scratch);
        }
    }
}

/// # Safety
/// Only for ggml to call, on every thread, with a node that [`Graph::kernel`] made and its operation.
unsafe extern "C" fn run(node: *mut ggml_tensor, _thread: c_int, threads: c_int, operation: *mut c_void) {
    let floats = |tensor: *mut ggml_tensor| {
        // SAFETY: the node and its sources are live, allocated, contiguous F32.
        unsafe {
            std::ptr::slice_from_raw_parts_mut((*tensor).data.cast::<f32>(), ggml_nbytes(tensor) / size_of::<f32>())
        }
    };
    // SAFETY: the operation outlives the graph. No thread writes a source during the node, and ggml never computes a
    // custom operation in place, so the output overlaps none of them.
    unsafe {
        let operation = &*operation.cast::<CustomOperation>();
        let inputs = (*node).src.map(|source| if source.is_null() { &[][..] } else { &*floats(source) });
        let io = Io::new(&inputs, floats(node), threads as usize);
        let outcome = catch_unwind(AssertUnwindSafe(|| operation.take_tasks(&io)));
        if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))) {
            *operation.failure.lock() = Some(error);
        }
        // The last thread to leave readies the operation for a replay.
        if operation.finished_threads.fetch_add(1, Ordering::AcqRel) + 1 == threads as usize {
            operation.next_task.store(0, Ordering::Relaxed);
            operation.finished_threads.store(0, Ordering::Relaxed);
        }
    }
}
