//! A finished graph with memory for its activations, ready to run block by block, once or many times.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use breeze_error::{Result, ensure, error};
use breeze_system::memory::Tracked;
use ggml_sys::*;

use crate::{
    Array, Compute, DType, Device, Input,
    ggml::{
        backend::Backend,
        buffer::{ensure_headroom, out_of_memory},
        host_buffer::HostBufferType,
    },
    graph::Recording,
    plan::{
        ledger::Charge,
        paging::{Binding, BorrowedPages, WindowLayout},
    },
    tensors::stage::StageMemory,
};

/// Plans a graph's activations into one buffer, which only grows.
pub(crate) struct Allocator {
    raw: *mut ggml_gallocr,
    device: Device,
    tracked: Tracked,
    charge: Charge,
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
    fn measure(&mut self, graph: *mut ggml_cgraph) -> usize {
        let mut bytes = 0;
        // SAFETY: the allocator and the graph are live, and there is one buffer to report on. A buffer that is too
        // small is freed, which no graph minds: this allocator's last one has finished.
        unsafe { ggml_gallocr_reserve_n_size(self.raw, graph, std::ptr::null(), std::ptr::null(), &mut bytes) };
        bytes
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

pub(crate) struct Program {
    recording: Recording,
    allocator: Allocator,
    /// `None` in a dry run.
    binding: Option<Binding>,
    _description: Charge,
    /// The first node of this run that is not done.
    next_node: i32,
    /// Zero unless it will be replayed. CUDA then captures it, and knows it again without comparing every node.
    id: u64,
    /// Whether it has run, so that all its resident weights are loaded.
    has_run: bool,
}

impl Program {
    /// Makes room in the budget, binds the weights and allocates the activations. A dry run only measures.
    pub fn new(compute: &Compute, mut recording: Recording, mut allocator: Allocator) -> Result<Self> {
        let (device, _description) = (allocator.device, compute.ledgers().host.charge(recording.description_bytes()));
        let states = recording.live_states()?;
        states.iter().try_for_each(|state| state.place(compute, device))?;
        if let Some(mut rehearsal) = compute.rehearsal() {
            let bytes = allocator.measure(recording.graph);
            rehearsal.record_graph(&recording, &states, bytes);
            allocator.charge.grow_to(bytes);
            return Ok(Self { recording, allocator, binding: None, _description, next_node: 0, id: 0, has_run: false });
        }
        if compute.ledgers().of(device).is_limited() {
            let arrays = if device.is_cpu() { recording.exchanged_bytes() } else { 0 };
            let growth = allocator.measure(recording.graph).saturating_sub(allocator.charge.bytes()) + arrays;
            compute.make_room(device, || growth + compute.window_growth(device, WindowLayout::of(&recording).size))?;
        }
        let layout = WindowLayout::of(&recording);
        let binding =
            Binding::new(&mut recording, &layout, compute.window(device, layout.size)?, compute.keeps_host_copies())?;
        allocator.allocate(recording.graph)?;
        Ok(Self { recording, allocator, binding: Some(binding), _description, next_node: 0, id: 0, has_run: false })
    }

    /// In a dry run, notes what a run would read, and gives zeros for its outputs.
    pub fn rehearse<const OUTPUTS: usize>(&self, compute: &Compute) -> Option<[Array; OUTPUTS]> {
        compute.rehearsal()?.record_run(&self.recording);
        Some(std::array::from_fn(|index| self.zeros(index)))
    }

    pub fn for_replay(self) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), ..self }
    }

    pub fn device(&self) -> Device {
        self.allocator.device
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
            for &(ref range, limit) in &declared.index_limits {
                let indices: &[i32] = &bytemuck::cast_slice(input.bytes)[range.clone()];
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
    /// The inputs are set, the resident weights of the blocks up to this one are loaded, and every earlier block
    /// with paged weights has run.
    pub unsafe fn advance(&mut self, backend: &mut Backend, block: usize) -> Result<bool> {
        let _states = self.recording.live_states()?;
        let (first, block_end) = (self.next_node, self.recording.blocks[block].end);
        let end = self.recording.unfinished_node(first..block_end).map_or(block_end, |node| node + 1);
        let _window = self.binding.as_ref().map_or(Ok(None), |binding| binding.fill_window(block))?;
        // SAFETY: the range is within the graph, whose operations were checked against the device as they were
        // recorded. The binding holds its weights alive, `_states` its state, and the allocator the rest.
        unsafe {
            backend.compute(&mut ggml_cgraph { uid: self.id, ..ggml_graph_view(self.recording.graph, first, end) })?
        };
        self.recording.kernel_failure()?;
        self.next_node = self.recording.unfinished_node(first..end).unwrap_or(end);
        self.has_run |= block + 1 == self.blocks() && self.next_node == block_end;
        Ok(self.next_node == block_end)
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
