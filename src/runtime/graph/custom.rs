//! Runs a [`Kernel`] of ours as a ggml custom operation.

use std::{
    ffi::{c_int, c_void},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use breeze_error::{Error, Result, error};
use breeze_kernels::{Io, Kernel};
use breeze_system::LeaderCore;
use ggml_sys::*;
use parking_lot::Mutex;

use super::{Graph, Tensor};
use crate::{
    DType, Shape,
    registry::{Generation, Scratch},
};

/// ggml asserts that a custom operation has fewer sources than its limit of ten.
const MAX_INPUTS: usize = 9;
const ALL_THREADS: c_int = -1;
const INSTALMENT: Duration = Duration::from_millis(10);

pub struct CustomOperation {
    kernel: Box<dyn Kernel>,
    generation: Generation,
    next_task: AtomicUsize,
    finished: AtomicBool,
    leader: LeaderCore,
    failure: Mutex<Option<Error>>,
}

impl Graph {
    /// On the CPU only. The kernel sees each input as contiguous F32, or a whole quantized weight as its bytes, and
    /// must write the whole output.
    pub fn kernel<'g>(&'g self, kernel: impl Kernel, inputs: &[Tensor<'g>], shape: Shape) -> Tensor<'g> {
        if !self.device().is_cpu() || inputs.len() > MAX_INPUTS {
            return self.fail(error!(Internal, "A kernel of ours runs on the CPU, with at most {MAX_INPUTS} inputs"));
        }
        let is_packed = |input: Tensor<'_>| input.dtype().is_quantized() && input.fields().view_src.is_null();
        let prepared = |input: Tensor<'g>| match input.dtype() {
            DType::F16 if kernel.reads_halves() => input.contiguous(),
            _ if is_packed(input) => input,
            _ => input.floats(),
        };
        let mut inputs: Vec<_> = inputs.iter().map(|&input| prepared(input).raw).collect();
        let operation = Box::new(CustomOperation {
            kernel: Box::new(kernel),
            generation: self.generation,
            next_task: AtomicUsize::new(0),
            finished: AtomicBool::new(false),
            leader: LeaderCore::default(),
            failure: Mutex::new(None),
        });
        let operations = &self.builder;
        operations.borrow_mut().recording.operations.push(operation);
        let data = operations.borrow().recording.operations.last().map_or(std::ptr::null(), |last| &raw const **last);
        let ([a, b, c, d], count) = (shape.map(|len| len as i64), inputs.len() as c_int);
        // SAFETY: there are few enough inputs, and the recording keeps the boxed operation for the graph's life.
        let output = self.record(DType::F32, shape, |context| unsafe {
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
        });
        let builder = &mut *self.builder.borrow_mut();
        builder.kernels.insert(output.raw, builder.recording.operations.len() - 1);
        output
    }
}

impl CustomOperation {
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
/// Only for ggml to call, on every thread, with a node that [`Graph::kernel`] made and its operation.
unsafe extern "C" fn run(node: *mut ggml_tensor, thread: c_int, threads: c_int, operation: *mut c_void) {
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
