//! Weights, grouped into stages whose memory comes and goes together.
//!
//! Declaring a weight costs nothing. A stage takes its memory when a graph first uses it, and each weight is read
//! from the file when the first block that needs it is about to run. Engines on the same file and device share stages.

use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use super::{
    DType, Device, Shape,
    buffer::{Buffer, Slot},
    memory::{Pages, Tracked},
    shape,
};
use crate::{Result, ensure};

/// A tensor's bytes in a mapped file.
pub trait Mapped: Send + Sync {
    fn bytes(&self) -> &[u8];
    /// Starts reading the pages, without waiting.
    fn prefetch(&self);
    /// Drops the pages from resident memory; they are read again if touched.
    fn release(&self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residency {
    /// Loaded in the background once the engine is up, and kept.
    Preloaded,
    /// Loaded for the graphs that use it and freed after them, such as a model that runs once per cloned voice.
    OnDemand,
}

enum Content {
    /// The CPU reads it in place; a GPU gets a copy.
    Stored(Arc<dyn Mapped>),
    /// Computed from the file, such as a convolution's packed weights.
    Derived(Box<dyn Fn(&mut [u8]) + Send + Sync>),
}

struct Entry {
    slot: Slot,
    content: Content,
}

#[derive(Default)]
struct Layout {
    entries: Vec<Arc<Entry>>,
    buffer_bytes: usize,
    /// Of weights that are read in place.
    mapped_bytes: usize,
}

pub struct Stage {
    name: &'static str,
    device: Device,
    residency: Residency,
    layout: RwLock<Layout>,
    /// Graphs hold the memory alive; so does the stage if it is preloaded.
    memory: Mutex<(Weak<StageMemory>, Option<Arc<StageMemory>>)>,
}

impl Stage {
    pub fn new(name: &'static str, device: Device, residency: Residency) -> Arc<Self> {
        Arc::new(Self { name, device, residency, layout: RwLock::default(), memory: Mutex::default() })
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn residency(&self) -> Residency {
        self.residency
    }

    /// A weight as the file has it.
    pub fn stored(self: &Arc<Self>, dtype: DType, shape: &[usize], data: Arc<dyn Mapped>) -> Result<Weight> {
        let shape = shape::padded(shape);
        let bytes = shape::checked_bytes(dtype, shape)?;
        ensure!(bytes == data.bytes().len(), ModelInvalid, "A tensor of shape {shape:?} has the wrong size");
        self.declare(dtype, shape, Content::Stored(data))
    }

    /// A weight that `fill` writes whenever the stage is loaded. Its bytes are 64-byte aligned and start as zeros.
    pub fn derived(
        self: &Arc<Self>,
        dtype: DType,
        shape: &[usize],
        fill: impl Fn(&mut [u8]) + Send + Sync + 'static,
    ) -> Result<Weight> {
        self.declare(dtype, shape::padded(shape), Content::Derived(Box::new(fill)))
    }

    /// [`Self::derived`], in `f32`.
    pub fn computed(
        self: &Arc<Self>,
        shape: &[usize],
        fill: impl Fn(&mut [f32]) + Send + Sync + 'static,
    ) -> Result<Weight> {
        self.derived(DType::F32, shape, move |bytes| fill(bytemuck::cast_slice_mut(bytes)))
    }

    fn declare(self: &Arc<Self>, dtype: DType, shape: Shape, content: Content) -> Result<Weight> {
        assert!(self.memory.lock().0.strong_count() == 0, "weights are declared before their stage is used");
        let layout = &mut *self.layout.write();
        let in_place = self.device.is_cpu() && matches!(content, Content::Stored(_));
        let end = if in_place { &mut layout.mapped_bytes } else { &mut layout.buffer_bytes };
        let slot = Slot::append(self.device, end, dtype, shape)?;
        layout.entries.push(Arc::new(Entry { slot, content }));
        Ok(Weight { stage: self.clone(), index: layout.entries.len() - 1, dtype, shape })
    }

    /// Takes a preloaded stage's memory now, so that a device without room says so at once.
    pub fn reserve(&self) -> Result<()> {
        self.memory().map(drop)
    }

    /// Keeps an on-demand stage loaded from one graph to the next, for as long as the result lives.
    pub fn hold(&self) -> Result<impl Send + Sync + use<>> {
        self.memory()
    }

    pub(super) fn memory(&self) -> Result<Arc<StageMemory>> {
        let mut held = self.memory.lock();
        if let Some(memory) = held.0.upgrade() {
            return Ok(memory);
        }
        let layout = self.layout.read();
        let memory = Arc::new(StageMemory {
            buffer: Buffer::new(self.device, layout.buffer_bytes, Pages::huge)?,
            entries: layout.entries.iter().map(|entry| (entry.clone(), Mutex::new(false))).collect(),
            _mapped: Tracked::new(layout.mapped_bytes),
        });
        *held = (Arc::downgrade(&memory), (self.residency == Residency::Preloaded).then(|| memory.clone()));
        Ok(memory)
    }
}

/// A stage while it is loaded.
pub(super) struct StageMemory {
    buffer: Buffer,
    /// Each with whether it has been loaded.
    entries: Vec<(Arc<Entry>, Mutex<bool>)>,
    _mapped: Tracked,
}

impl StageMemory {
    pub fn weights(&self) -> usize {
        self.entries.len()
    }

    /// Points `tensor` at a weight, whose values are there only after [`Self::load`].
    pub fn bind(&self, index: usize, tensor: &mut ggml_sys::ggml_tensor) {
        let entry = &self.entries[index].0;
        match (&entry.content, &self.buffer) {
            (Content::Stored(data), Buffer::Host(_)) => tensor.data = data.bytes().as_ptr().cast_mut().cast(),
            _ => self.buffer.bind(&entry.slot, tensor),
        }
    }

    /// Returns whether there was anything to do.
    pub fn load(&self, index: usize) -> Result<bool> {
        let (entry, loaded) = &self.entries[index];
        let mut loaded = loaded.lock();
        if *loaded {
            return Ok(false);
        }
        // SAFETY: the lock keeps other loaders out, and no graph reads a weight before it is loaded.
        let fill = |fill: &dyn Fn(&mut [u8])| unsafe { self.buffer.fill(&entry.slot, fill) };
        match (&entry.content, &self.buffer) {
            (Content::Stored(data), Buffer::Host(_)) => data.prefetch(),
            (Content::Stored(data), _) => {
                fill(&|bytes| bytes.copy_from_slice(data.bytes()))?;
                data.release();
            }
            (Content::Derived(derive), _) => fill(derive)?,
        }
        *loaded = true;
        Ok(true)
    }
}

impl Drop for StageMemory {
    fn drop(&mut self) {
        for (entry, _) in &self.entries {
            if let Content::Stored(data) = &entry.content {
                data.release();
            }
        }
        super::release_order::record("weights");
    }
}

/// An immutable tensor that graphs can use: see [`super::Graph::weight`].
#[derive(Clone)]
pub struct Weight {
    pub(super) stage: Arc<Stage>,
    pub(super) index: usize,
    dtype: DType,
    shape: Shape,
}

impl Weight {
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }
}
