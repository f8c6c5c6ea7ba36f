//! A finished graph with memory for its activations, ready to run block by block, once or many times.

use std::sync::Arc;

use ggml_sys::*;

use super::{
    Array, DType, Device, Input,
    backend::Backend,
    buffer::{ensure_headroom, out_of_memory},
    graph::Recording,
    host_buffer::HostBufferType,
    memory::Tracked,
};
use crate::{Result, ensure, error};

/// Plans a graph's activations into one buffer, which only grows.
pub(super) struct Allocator {
    raw: *mut ggml_gallocr,
    device: Device,
    tracked: Tracked,
    /// On the CPU, owns the buffer's memory.
    _host: Option<Box<HostBufferType>>,
}

// SAFETY: an allocator is not tied to a thread, and has one owner.
unsafe impl Send for Allocator {}

impl Allocator {
    pub fn new(device: Device) -> Self {
        let host = device.is_cpu().then(HostBufferType::new);
        let buffer_type = host.as_ref().map_or_else(|| device.buffer_type(), |host| host.raw());
        // SAFETY: ggml's buffer types are never freed, and ours only after the allocator.
        Self { raw: unsafe { ggml_gallocr_new(buffer_type) }, device, tracked: Tracked::default(), _host: host }
    }

    pub fn device(&self) -> Device {
        self.device
    }

    fn allocate(&mut self, graph: *mut ggml_cgraph) -> Result<()> {
        // SAFETY: the allocator and the graph are live. Reserving first makes a fresh plan: left to itself, ggml
        // would reuse that of any earlier graph with as many nodes.
        let (allocated, bytes) = unsafe {
            let allocated = ggml_gallocr_reserve(self.raw, graph) && ggml_gallocr_alloc_graph(self.raw, graph);
            (allocated, ggml_gallocr_get_buffer_size(self.raw, 0))
        };
        let grew = bytes > self.tracked.bytes();
        self.tracked = Tracked::new(bytes);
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
        super::release_order::record("graphs and allocators");
    }
}

pub(super) struct Program {
    recording: Recording,
    allocator: Allocator,
    /// The first node of this run that is not done.
    next_node: i32,
}

impl Program {
    pub fn new(recording: Recording, mut allocator: Allocator) -> Result<Self> {
        allocator.allocate(recording.graph)?;
        Ok(Self { recording, allocator, next_node: 0 })
    }

    pub fn into_allocator(self) -> Allocator {
        self.allocator
    }

    pub fn bytes(&self) -> usize {
        self.allocator.tracked.bytes()
    }

    /// False once the pool has let go of a state that this graph uses, after which nothing can ask for the graph.
    pub fn has_its_state(&self) -> bool {
        self.recording.states.iter().all(|state| state.strong_count() > 0)
    }

    pub fn blocks(&self) -> usize {
        self.recording.blocks.len()
    }

    /// The weights that a block reads, which must be loaded before it runs.
    pub fn weights_of(&self, block: usize) -> Vec<(Arc<super::stage::StageMemory>, usize)> {
        let weights = self.recording.blocks[block].weights.iter();
        weights.map(|&(stage, index)| (self.recording.stages[stage].clone(), index)).collect()
    }

    /// Starts a run.
    pub fn set_inputs(&mut self, inputs: &[Input<'_>]) -> Result<()> {
        self.next_node = 0;
        self.recording.reset_kernels();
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
            if let Some(limit) = declared.index_limit {
                let indices: &[i32] = bytemuck::cast_slice(input.bytes);
                if let Some(index) = indices.iter().find(|&&index| index < 0 || index as usize >= limit) {
                    return Err(error!(ModelInvalid, "The id {index} is outside a table of {limit} rows"));
                }
            }
            // SAFETY: the tensor is allocated and has exactly this size.
            unsafe { ggml_backend_tensor_set(declared.raw, input.bytes.as_ptr().cast(), 0, bytes) };
        }
        Ok(())
    }

    /// Runs on towards the end of `block`, and returns whether it got there. It stops early only in a long kernel.
    ///
    /// # Safety
    /// The inputs are set, and the weights of the blocks up to this one that have not run are loaded.
    pub unsafe fn advance(&mut self, backend: &mut Backend, block: usize) -> Result<bool> {
        let states: Option<Vec<_>> = self.recording.states.iter().map(|state| state.upgrade()).collect();
        let _states = states.ok_or_else(|| error!(Internal, "A graph was replayed without its state"))?;
        let (first, block_end) = (self.next_node, self.recording.blocks[block].end);
        let end = self.recording.unfinished_node(first..block_end).map_or(block_end, |node| node + 1);
        // SAFETY: the range is within the graph, whose operations were checked against the device as they were
        // recorded. The recording holds its weights alive, `_states` its state, and the allocator the rest.
        unsafe { backend.compute(&mut ggml_graph_view(self.recording.graph, first, end))? };
        self.recording.kernel_failure()?;
        self.next_node = self.recording.unfinished_node(first..end).unwrap_or(end);
        Ok(self.next_node == block_end)
    }

    pub fn output(&self, index: usize) -> Array {
        let raw = self.recording.outputs[index];
        // SAFETY: outputs are allocated and contiguous, with four bytes an element.
        unsafe {
            let shape = (*raw).ne.map(|len| len as usize);
            let mut values = vec![0f32; shape.iter().product()];
            ggml_backend_tensor_get(raw, values.as_mut_ptr().cast(), 0, size_of_val(values.as_slice()));
            if (*raw).type_ == DType::I32.id() {
                values.iter_mut().for_each(|value| *value = value.to_bits() as i32 as f32);
            }
            Array { shape, values }
        }
    }
}
