//! Recording a computation. Every operation is checked before ggml sees it, because ggml's assertions end the process.
//!
//! Operations return tensors, not results, so that a model reads like its paper. The first one that fails is
//! remembered, all later ones do nothing, and the graph as a whole is refused. Operations run in the order written.
//!
//! A graph runs where its weights and state are. One that starts on a GPU moves to the CPU if the first of them is
//! there, which is sound because all that it has recorded by then are stock operations.

mod arena;
mod arithmetic;
mod attention;
mod cuda;
mod custom;
mod fused;
mod layout;
mod lookup;
mod moments;
pub mod needs;
mod norm;
#[cfg(test)]
#[cfg(target_arch = "x86_64")]
mod quantized_tests;
mod reuse;
#[cfg(test)]
mod tests;
pub mod work;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    ops::Range,
    sync::{Arc, Weak},
};

use arena::{Arena, Raw};
pub use attention::Attended;
use breeze_error::{Error, Result, error};
use breeze_kernels::Kernel;
pub(crate) use cuda::MOST_CUDA_SLOTS;
pub use cuda::{CachedAttention, Dense};
use ggml_sys::*;
pub use norm::Norm;
use work::Work;

use crate::{
    DType, Device, Input, Shape, Weight,
    ggml::{shape, strings::text},
    registry::Generation,
    tensors::state::StateMemory,
};

/// Far above any real model's, and low enough to refuse a hostile layer count quickly.
const MAX_TENSORS: usize = 200_000;

/// The address of a weight or a state until it is bound. ggml's allocator leaves alone any tensor that has one.
const UNBOUND: usize = 1 << 12;

pub(crate) struct GraphInput {
    pub raw: Raw,
    /// Ranges of these indices, each with the rows of a table that it is looked up in.
    pub index_limits: Vec<(Range<usize>, usize)>,
}

/// The nodes up to `end`, which run without a pause.
#[derive(Default)]
pub(crate) struct Block {
    pub end: i32,
    /// Those that its nodes read, by their number in the recording.
    pub weights: Vec<usize>,
}

/// A graph's tensors, and all that they point to.
pub(crate) struct Recording {
    pub graph: *mut ggml_cgraph,
    pub device: Device,
    pub work: Work,
    pub inputs: Vec<GraphInput>,
    pub outputs: Vec<Raw>,
    pub blocks: Vec<Block>,
    /// Each with its tensor, which has no address until it is bound.
    pub weights: Vec<(Weight, Raw)>,
    /// In order of creation. Until the graph is finished, `Block::end` counts these.
    tensors: Vec<Raw>,
    pub states: Vec<Weak<StateMemory>>,
    /// Each tensor of theirs that is used, with the number of its state and its index in that.
    state_tensors: HashMap<Raw, (usize, usize)>,
    /// Of the nodes that are CPU kernels of ours.
    kernels: HashMap<Raw, Box<dyn Kernel>>,
    /// Of the nodes that are CUDA kernels of ours.
    parameters: Vec<Box<dyn Send>>,
    arena: Arena,
}

// SAFETY: the pointers lead into the arena and the other fields, which move with them and are not tied to a thread.
unsafe impl Send for Recording {}

impl Recording {
    pub fn live_states(&self) -> Result<Vec<Arc<StateMemory>>> {
        let states: Option<Vec<_>> = self.states.iter().map(Weak::upgrade).collect();
        states.ok_or_else(|| error!(Internal, "A graph has outlived its state"))
    }

    /// Lets `bind` give each weight's tensor its address, by number, and points the tensors of states, which have
    /// their memory by now, and the views of both there too.
    pub fn bind(&mut self, mut bind: impl FnMut(usize, &Weight, &mut ggml_tensor) -> Result<()>) -> Result<()> {
        let states = self.live_states()?;
        // SAFETY: the tensors live in the arena, and `&mut self` shows that nothing else refers to them.
        unsafe {
            self.state_tensors.iter().for_each(|(&raw, &(number, index))| states[number].bind(index, &mut *raw));
            self.weights.iter().enumerate().try_for_each(|(number, (weight, raw))| bind(number, weight, &mut **raw))?;
            for &view in
                self.tensors.iter().filter(|&&tensor| !(*tensor).view_src.is_null() && !(*tensor).data.is_null())
            {
                (*view).data = (*(*view).view_src).data.wrapping_byte_add((*view).view_offs);
            }
        }
        Ok(())
    }

    /// The memory that describes the graph.
    pub fn description_bytes(&self) -> usize {
        self.arena.bytes()
    }

    /// The size of the inputs and outputs, which the host holds as well.
    pub fn exchanged_bytes(&self) -> usize {
        let tensors = self.inputs.iter().map(|input| &input.raw).chain(&self.outputs);
        // SAFETY: the tensors live in the arena.
        tensors.map(|&raw| unsafe { ggml_nbytes(raw) }).sum()
    }

    /// `None` for one of ggml's own operations.
    pub fn kernel_of(&self, node: Raw) -> Option<&dyn Kernel> {
        self.kernels.get(&node).map(Box::as_ref)
    }
}

struct Builder {
    recording: Recording,
    /// What the values of computed indices stay below.
    index_bounds: HashMap<Raw, usize>,
    failure: Option<Error>,
}

pub struct Graph {
    device: Cell<Device>,
    /// Whether it has used something that lives on that device.
    is_settled: Cell<bool>,
    builder: RefCell<Builder>,
    /// Stands in for the results of failed operations.
    placeholder: Raw,
}

/// A value in a [`Graph`]. Its shape is in ggml's order; signals are `[channels, time, batch]`.
#[derive(Clone, Copy)]
pub struct Tensor<'g> {
    graph: &'g Graph,
    raw: Raw,
}

impl Graph {
    pub(crate) fn new(device: Device, generation: Generation) -> Result<Self> {
        let mut arena = Arena::new(generation);
        // SAFETY: the context has room, and the shape has the one axis stated.
        let placeholder = unsafe { ggml_new_tensor(arena.context_for_operation()?, DType::F32.id(), 1, &1) };
        let recording = Recording {
            graph: std::ptr::null_mut(),
            device,
            work: Work::default(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            blocks: Vec::new(),
            weights: Vec::new(),
            tensors: Vec::new(),
            states: Vec::new(),
            state_tensors: HashMap::new(),
            kernels: HashMap::new(),
            parameters: Vec::new(),
            arena,
        };
        let builder = Builder { recording, index_bounds: HashMap::new(), failure: None };
        Ok(Self {
            device: Cell::new(device),
            is_settled: Cell::new(false),
            builder: RefCell::new(builder),
            placeholder,
        })
    }

    pub fn device(&self) -> Device {
        self.device.get()
    }

    /// False if the graph cannot run on `device` any more.
    fn settle_on(&self, device: Device) -> bool {
        if !self.is_settled.replace(true) && device.is_cpu() {
            self.device.set(device);
        }
        self.device() == device
    }

    /// Ends an atomic block, such as a transformer layer or a convolution with its norm and activation. Slices end, and
    /// weights are paged, between blocks: so keep one to about 20 ms and a small share of the model.
    pub fn end_block(&self) {
        let builder = &mut *self.builder.borrow_mut();
        let block = Block { end: builder.recording.tensors.len() as i32, weights: Vec::new() };
        builder.recording.blocks.push(block);
    }

    pub fn weight(&self, weight: &Weight) -> Tensor<'_> {
        if !self.settle_on(weight.stage.device()) {
            return self.fail(error!(Internal, "The weights of '{}' are on another device", weight.stage.name()));
        }
        self.leaf(weight.dtype(), weight.shape(), |builder, tensor| {
            tensor.data = std::ptr::without_provenance_mut(UNBOUND);
            builder.recording.weights.push((weight.clone(), tensor));
        })
    }

    /// One of a state's tensors. [`Tensor::store`] and [`Tensor::set_rows`] change it.
    pub fn state(&self, memory: &Arc<StateMemory>, index: usize) -> Tensor<'_> {
        let is_here = memory.device().is_none_or(|device| self.settle_on(device));
        let Some(&(dtype, shape)) = memory.tensors.get(index).filter(|_| is_here) else {
            return self.fail(error!(Internal, "The state has no tensor {index} on this device"));
        };
        self.leaf(dtype, shape, |Builder { recording, .. }, tensor| {
            tensor.data = std::ptr::without_provenance_mut(UNBOUND);
            let known = recording.states.iter().position(|other| other.as_ptr() == Arc::as_ptr(memory));
            let number = known.unwrap_or_else(|| {
                recording.states.push(Arc::downgrade(memory));
                recording.states.len() - 1
            });
            recording.state_tensors.insert(tensor, (number, index));
        })
    }

    /// Refuses the graph, unless an earlier failure has.
    pub fn fail(&self, error: Error) -> Tensor<'_> {
        self.builder.borrow_mut().failure.get_or_insert(error);
        Tensor { graph: self, raw: self.placeholder }
    }

    pub(crate) fn input(&self, input: &Input<'_>) -> Tensor<'_> {
        self.leaf(input.dtype, input.shape, |builder, raw| {
            // SAFETY: the tensor is live.
            unsafe { ggml_set_input(raw) };
            builder.recording.inputs.push(GraphInput { raw, index_limits: Vec::new() });
        })
    }

    pub(crate) fn output(&self, tensor: Tensor<'_>) {
        let tensor = if tensor.dtype() == DType::I32 { tensor } else { tensor.to(DType::F32) }.contiguous();
        // Weights and state lie outside the graph's buffer, through which outputs are read.
        let tensor = if tensor.root().data.is_null() { tensor } else { tensor.copy() };
        // SAFETY: a tensor and the one that it views are live. Marking the latter keeps its memory from being reused.
        unsafe {
            ggml_set_output(tensor.raw);
            ggml_set_output(tensor.root_raw());
        }
        self.builder.borrow_mut().recording.outputs.push(tensor.raw);
    }

    pub(crate) fn finish(self) -> Result<Recording> {
        self.end_block();
        let Builder { mut recording, failure, .. } = self.builder.into_inner();
        recording.device = self.device.get();
        let tensors = &recording.tensors;
        let numbers: HashMap<Raw, usize> = recording.weights.iter().map(|&(_, raw)| raw).zip(0..).collect();
        failure.map_or(Ok(()), Err)?;
        // SAFETY: these are all of the graph's tensors, in order, and nothing else refers to them now.
        unsafe { reuse::reuse_inputs(tensors, |tensor| recording.kernel_of(tensor)?.overwritable_input()) };
        let graph = recording.arena.new_graph(tensors.len())?;
        let mut added = 0;
        for block in &mut recording.blocks {
            // SAFETY: the graph has room for every tensor of the arena.
            unsafe {
                for &tensor in &tensors[added..block.end as usize] {
                    ggml_build_forward_expand(graph, tensor);
                    let sources = (*tensor).src.into_iter().filter(|source| !source.is_null());
                    for number in sources.filter_map(|source| numbers.get(&source).or(numbers.get(&(*source).view_src)))
                    {
                        if !block.weights.contains(number) {
                            block.weights.push(*number);
                        }
                    }
                }
                (added, block.end) = (block.end as usize, (*graph).n_nodes);
            }
        }
        recording.graph = graph;
        Ok(recording)
    }

    fn leaf(&self, dtype: DType, shape: Shape, attach: impl FnOnce(&mut Builder, &mut ggml_tensor)) -> Tensor<'_> {
        let lengths = shape.map(|len| len as i64);
        // SAFETY: `record` has checked the shape.
        let tensor =
            self.record(dtype, shape, |context| unsafe { ggml_new_tensor(context, dtype.id(), 4, lengths.as_ptr()) });
        if tensor.raw != self.placeholder {
            // SAFETY: the tensor is new, so nothing else refers to it.
            attach(&mut self.builder.borrow_mut(), unsafe { &mut *tensor.raw });
        }
        tensor
    }

    /// Lets `create` add a tensor of this type and shape, unless the graph has failed or the shape is impossible.
    fn record(&self, dtype: DType, shape: Shape, create: impl FnOnce(*mut ggml_context) -> Raw) -> Tensor<'_> {
        let created = (|| {
            let builder = &mut *self.builder.borrow_mut();
            if builder.failure.is_some() {
                return Ok(self.placeholder);
            }
            breeze_error::ensure!(
                builder.recording.tensors.len() < MAX_TENSORS,
                Limit,
                "The graph has too many operations"
            );
            shape::checked_bytes(dtype, shape)?;
            let raw = create(builder.recording.arena.context_for_operation()?);
            // SAFETY: the tensor is live, and devices are never freed.
            unsafe {
                if !(*raw).src[0].is_null() && !ggml_backend_dev_supports_op(self.device().raw(), raw) {
                    let (device, operation) = (self.device().name(), text(ggml_op_desc(raw)));
                    breeze_error::bail!(
                        Device,
                        "{device} cannot run {operation} for the shape {shape:?}. Use device 'cpu'"
                    );
                }
            }
            builder.recording.tensors.push(raw);
            Ok(raw)
        })();
        created.map_or_else(|error| self.fail(error), |raw| Tensor { graph: self, raw })
    }
}

impl<'g> Tensor<'g> {
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    pub fn shape(self) -> Shape {
        self.fields().ne.map(|len| len as usize)
    }

    /// The length of an axis.
    pub fn len(self, axis: usize) -> usize {
        self.shape()[axis]
    }

    pub fn dtype(self) -> DType {
        DType::from_id(self.fields().type_).unwrap_or(DType::F32)
    }

    /// The same tensor, after ending the block that computed it: see [`Graph::end_block`].
    pub fn end_block(self) -> Self {
        self.graph.end_block();
        self
    }

    fn fields(&self) -> &ggml_tensor {
        // SAFETY: tensors live as long as their graph, and none is changed while such a reference is held.
        unsafe { &*self.raw }
    }

    /// The tensor that owns this one's memory.
    fn root_raw(self) -> Raw {
        if self.fields().view_src.is_null() { self.raw } else { self.fields().view_src }
    }

    fn root(&self) -> &ggml_tensor {
        // SAFETY: as in `fields`.
        unsafe { &*self.root_raw() }
    }

    /// Refuses the graph because `operation` cannot take these operands, which sizes from a file can bring about.
    fn mismatch(self, operation: &str, others: &[Self]) -> Self {
        let describe = |tensor: &Self| format!("{} {:?}", tensor.dtype().name(), tensor.shape());
        let operands: Vec<_> = [self].iter().chain(others).map(describe).collect();
        self.graph.fail(error!(
            ModelInvalid,
            "The model's sizes do not fit together: {operation} of {}",
            operands.join(", ")
        ))
    }
}
