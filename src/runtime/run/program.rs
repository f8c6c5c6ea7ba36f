//! A finished graph with memory for its activations, ready to run block by block, once or many times.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use breeze_error::{Result, ensure, error};
use ggml_sys::*;
use parking_lot::{MappedMutexGuard, MutexGuard};

use super::{
    allocator::Allocator,
    cpu::{Cpu, Resumption},
};
use crate::{
    Array, DType, Device, Input,
    ggml::backend::Backend,
    graph::Recording,
    plan::{
        ledger::Charge,
        paging::{Binding, BorrowedPages},
        rehearsal::Rehearsal,
    },
    tensors::stage::StageMemory,
};

/// What runs a program's nodes.
pub(crate) enum Processor<'a> {
    Cpu(MutexGuard<'a, Cpu>),
    Gpu(MappedMutexGuard<'a, Backend>),
}

pub(crate) struct Program {
    recording: Recording,
    allocator: Allocator,
    /// `None` in a dry run.
    binding: Option<Binding>,
    _description: Charge,
    /// The first node of this run that is not done.
    next_node: i32,
    /// If that node has begun.
    resumption: Option<Resumption>,
    /// Zero unless it will be replayed often. CUDA then captures it, and knows it again without comparing every node.
    id: u64,
    /// Whether it has run, so that all its resident weights are loaded.
    has_run: bool,
}

impl Program {
    /// `binding` is `None` in a dry run. Otherwise the allocator has allocated this graph.
    pub fn new(recording: Recording, allocator: Allocator, binding: Option<Binding>, description: Charge) -> Self {
        Self {
            recording,
            allocator,
            binding,
            _description: description,
            next_node: 0,
            resumption: None,
            id: 0,
            has_run: false,
        }
    }

    /// Notes what a run would read, and gives zeros for its outputs.
    pub fn rehearse<const OUTPUTS: usize>(&self, rehearsal: &mut Rehearsal) -> [Array; OUTPUTS] {
        rehearsal.record_run(&self.recording);
        std::array::from_fn(|index| self.zeros(index))
    }

    pub fn allow_capture(&mut self) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        if self.id == 0 {
            self.id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn device(&self) -> Device {
        self.allocator.device()
    }

    pub fn into_allocator(self) -> Allocator {
        self.allocator
    }

    pub fn bytes(&self) -> usize {
        self.allocator.charge.bytes()
    }

    pub fn description_bytes(&self) -> usize {
        self.recording.description_bytes()
    }

    /// False once the pool has let go of a state that this graph uses, after which nothing can ask for the graph.
    pub fn has_its_state(&self) -> bool {
        self.recording.states.iter().all(|state| state.strong_count() > 0)
    }

    pub fn blocks(&self) -> usize {
        self.recording.blocks.len()
    }

    /// The resident weights that a block reads, which must be loaded before its first run.
    pub fn weights_of(&self, block: usize) -> Vec<(Arc<StageMemory>, usize)> {
        self.binding.iter().filter(|_| !self.has_run).flat_map(|binding| binding.resident(block)).cloned().collect()
    }

    /// To be held while the block runs.
    pub fn borrow_pages(&self, block: usize) -> Option<BorrowedPages> {
        self.binding.as_ref().map(|binding| binding.borrow_pages(block))
    }

    pub fn pages_in(&self, block: usize) -> bool {
        self.binding.as_ref().is_some_and(|binding| binding.pages(block))
    }

    pub fn pages(&self) -> bool {
        (0..self.blocks()).any(|block| self.pages_in(block))
    }

    /// Starts a run, if these suit the graph.
    pub fn begin(&mut self, inputs: &[Input<'_>]) -> Result<()> {
        (self.next_node, self.resumption) = (0, None);
        for (input, declared) in inputs.iter().zip(&self.recording.inputs) {
            // SAFETY: the tensor lives in the recording.
            let (dtype, bytes) = unsafe { ((*declared.raw).type_, ggml_nbytes(declared.raw)) };
            ensure!(
                dtype == input.dtype.id() && bytes == input.bytes.len(),
                ModelInvalid,
                "An input of {} bytes does not have the shape {:?}",
                input.bytes.len(),
                input.shape
            );
            for &(ref range, limit) in &declared.index_limits {
                let indices: &[i32] = &bytemuck::cast_slice(input.bytes)[range.clone()];
                if let Some(index) = indices.iter().find(|&&index| index < 0 || index as usize >= limit) {
                    return Err(error!(ModelInvalid, "The id {index} is outside a table of {limit} rows"));
                }
            }
        }
        Ok(())
    }

    /// Runs on towards the end of `block`, and returns whether it got there. It stops early only in a long kernel.
    ///
    /// # Safety
    /// The run began with these inputs, the resident weights of the blocks up to this one are loaded, and every earlier
    /// block with paged weights has run.
    pub unsafe fn advance(&mut self, processor: Processor<'_>, inputs: &[Input<'_>], block: usize) -> Result<bool> {
        let (_states, end) = (self.recording.live_states()?, self.recording.blocks[block].end);
        let _window = self.binding.as_ref().map_or(Ok(None), |binding| binding.fill_window(block))?;
        let is_first = self.next_node == 0 && self.resumption.is_none();
        let unsent = self.recording.inputs.iter().zip(inputs).filter(|_| is_first);
        // SAFETY: each input has its tensor's size. The range is within the graph, whose operations were checked against
        // the device as they were recorded. The binding holds its weights alive, `_states` its state, and the allocator
        // the rest.
        unsafe {
            let whole = *self.recording.graph;
            let (nodes, n_nodes) = (whole.nodes.add(self.next_node as usize), end - self.next_node);
            match processor {
                Processor::Gpu(mut gpu) => {
                    unsent.for_each(|(declared, input)| gpu.send(declared.raw, input.bytes));
                    gpu.compute(&mut ggml_cgraph { nodes, n_nodes, size: 0, n_leafs: 0, uid: self.id, ..whole })?;
                    self.next_node = end;
                }
                Processor::Cpu(mut cpu) => {
                    for (declared, Input { bytes, .. }) in unsent {
                        ggml_backend_tensor_set(declared.raw, bytes.as_ptr().cast(), 0, bytes.len());
                    }
                    for &node in std::slice::from_raw_parts(nodes, n_nodes as usize) {
                        let Some(kernel) = self.recording.kernel_of(node) else {
                            cpu.run_stock(node)?;
                            self.next_node += 1;
                            continue;
                        };
                        self.resumption = cpu.run_kernel(kernel, node, self.resumption)?;
                        if self.resumption.is_some() {
                            return Ok(false);
                        }
                        self.next_node += 1;
                    }
                }
            }
        }
        self.has_run |= block + 1 == self.blocks();
        Ok(true)
    }

    fn zeros(&self, output: usize) -> Array {
        // SAFETY: the tensor lives in the recording.
        let shape = unsafe { (*self.recording.outputs[output]).ne }.map(|len| len as usize);
        Array { shape, values: vec![0.0; shape.iter().product()] }
    }

    pub fn output(&self, index: usize) -> Array {
        let (raw, mut output) = (self.recording.outputs[index], self.zeros(index));
        // SAFETY: outputs are allocated and contiguous, with four bytes an element.
        unsafe {
            ggml_backend_tensor_get(raw, output.values.as_mut_ptr().cast(), 0, size_of_val(output.values.as_slice()));
            if (*raw).type_ == DType::I32.id() {
                output.values.iter_mut().for_each(|value| *value = value.to_bits() as i32 as f32);
            }
        }
        output
    }
}
