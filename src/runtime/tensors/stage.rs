//! Weights, grouped into stages whose memory comes and goes together.
//!
//! Declaring a weight costs nothing. A stage takes its memory when a graph first uses it, and each weight is read
//! from the file when the first block that needs it is about to run. A paged weight has no place in that memory: see
//! `plan/paging.rs`. Engines on the same file and device share stages.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, Ordering},
};

use breeze_error::{Result, ensure};
use breeze_system::memory::{Pages, Tracked};
use parking_lot::{Mutex, RwLock};

use crate::{
    DType, Device, Shape,
    ggml::{
        buffer::{Buffer, Slot},
        shape,
    },
};

/// Smaller weights, such as biases, always stay: paging one costs more than it frees.
pub(crate) const SMALLEST_PAGED: usize = 16 << 10;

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
    /// Preloaded, but weights that the CPU reads in place are always paged, and so left to the system's file cache
    /// between their blocks. For a stage that has much of the weights and little of the work.
    Streamed,
}

type Derive = Box<dyn Fn(&mut [u8]) + Send + Sync>;

enum Content {
    /// The CPU reads it in place. A GPU gets a copy, which may join several parts of the file.
    Stored(Vec<Arc<dyn Mapped>>),
    /// Computed from the file, such as a convolution's packed weights. A GPU's may be kept on the host.
    Derived(Derive, Mutex<Option<Pages>>),
}

pub(crate) struct Entry {
    device: Device,
    /// At offset 0.
    slot: Slot,
    /// With the padding that the device wants.
    pub footprint: usize,
    content: Content,
    paged: AtomicBool,
}

impl Entry {
    pub fn is_paged(&self) -> bool {
        self.paged.load(Ordering::Relaxed)
    }

    /// The file's bytes, if graphs read the weight there.
    pub fn in_place(&self) -> Option<&dyn Mapped> {
        self.stored().first().map(|data| &**data).filter(|_| self.device.is_cpu())
    }

    pub fn stored(&self) -> &[Arc<dyn Mapped>] {
        if let Content::Stored(parts) = &self.content { parts } else { &[] }
    }

    /// What the host holds besides the weight's own place while it is written. A derived one is taken to be as large
    /// as what it is made from.
    pub fn source_bytes(&self) -> usize {
        match (&self.content, self.device.is_cpu()) {
            (Content::Stored(_), true) => 0,
            (Content::Stored(parts), false) => parts.iter().map(|part| part.bytes().len()).max().unwrap_or(0),
            (Content::Derived(..), true) => self.slot.bytes,
            (Content::Derived(..), false) => 2 * self.slot.bytes,
        }
    }

    pub fn slot_at(&self, offset: usize) -> Slot {
        Slot { offset, ..self.slot }
    }

    /// Puts the values, and zeros for their padding, in `buffer`. With `keep`, a GPU's weight stays in host memory too.
    ///
    /// # Safety
    /// Nothing else reads or writes its footprint at `offset` meanwhile.
    pub unsafe fn write(&self, buffer: &Buffer, offset: usize, keep: bool) -> Result<()> {
        let bytes = self.slot.bytes;
        // SAFETY: the caller's promise; all that is written lies within the footprint.
        unsafe {
            match (&self.content, buffer.host_bytes(offset..offset + bytes)) {
                (Content::Derived(derive, _), Some(target)) => {
                    // A stage's own memory is fresh; the paging window is not.
                    if self.is_paged() {
                        target.fill(0);
                    }
                    derive(target);
                }
                (Content::Derived(derive, kept), None) => {
                    let mut kept = kept.lock();
                    let derived = match kept.take() {
                        Some(pages) => pages,
                        None => {
                            let mut pages = Pages::huge(bytes)?;
                            derive(&mut pages);
                            pages
                        }
                    };
                    buffer.write(offset, &derived);
                    *kept = keep.then_some(derived);
                }
                (Content::Stored(parts), _) => {
                    parts.iter().fold(offset, |start, part| {
                        buffer.write(start, part.bytes());
                        if !keep {
                            part.release();
                        }
                        start + part.bytes().len()
                    });
                }
            }
            // CUDA reads past the last row of a quantized matrix.
            if self.slot.dtype.is_quantized() && self.footprint > bytes {
                buffer.write(offset + bytes, &vec![0; self.footprint - bytes]);
            }
        }
        Ok(())
    }
}

pub struct Stage {
    name: &'static str,
    device: Device,
    residency: Residency,
    entries: RwLock<Vec<Arc<Entry>>>,
    /// Graphs hold the memory alive; so does the stage if it is preloaded.
    memory: Mutex<(Weak<StageMemory>, Option<Arc<StageMemory>>)>,
}

impl Stage {
    pub fn new(name: &'static str, device: Device, residency: Residency) -> Arc<Self> {
        Arc::new(Self { name, device, residency, entries: RwLock::default(), memory: Mutex::default() })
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

    pub fn weights(self: &Arc<Self>) -> Vec<Weight> {
        let entries = self.entries.read();
        entries
            .iter()
            .enumerate()
            .map(|(index, entry)| Weight { stage: self.clone(), index, entry: entry.clone() })
            .collect()
    }

    /// A weight as the file has it.
    pub fn stored(self: &Arc<Self>, dtype: DType, shape: &[usize], data: Arc<dyn Mapped>) -> Result<Weight> {
        self.joined(dtype, shape, vec![data])
    }

    /// A weight made of tensors of the file, one after another. The CPU, which reads in place, takes only one.
    pub fn joined(self: &Arc<Self>, dtype: DType, shape: &[usize], parts: Vec<Arc<dyn Mapped>>) -> Result<Weight> {
        ensure!(parts.len() == 1 || !self.device.is_cpu(), Internal, "The CPU cannot join weights in place");
        let (shape, bytes) = (shape::padded(shape), parts.iter().map(|part| part.bytes().len()).sum::<usize>());
        ensure!(
            shape::checked_bytes(dtype, shape)? == bytes,
            ModelInvalid,
            "A tensor of shape {shape:?} has the wrong size"
        );
        self.declare(dtype, shape, Content::Stored(parts))
    }

    /// A weight that `fill` writes whenever it is loaded. Its bytes are 64-byte aligned and start as zeros.
    pub fn derived(
        self: &Arc<Self>,
        dtype: DType,
        shape: &[usize],
        fill: impl Fn(&mut [u8]) + Send + Sync + 'static,
    ) -> Result<Weight> {
        self.declare(dtype, shape::padded(shape), Content::Derived(Box::new(fill), Mutex::default()))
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
        let mut footprint = 0;
        let slot = Slot::append(self.device, &mut footprint, dtype, shape)?;
        let entry = Arc::new(Entry { device: self.device, slot, footprint, content, paged: AtomicBool::new(false) });
        let is_streamed = self.residency == Residency::Streamed && entry.in_place().is_some();
        entry.paged.store(is_streamed && footprint >= SMALLEST_PAGED, Ordering::Relaxed);
        let mut entries = self.entries.write();
        entries.push(entry.clone());
        Ok(Weight { stage: self.clone(), index: entries.len() - 1, entry })
    }

    /// Takes a preloaded stage's memory now, so that a device without room says so at once.
    pub fn reserve(&self) -> Result<()> {
        self.memory().map(drop)
    }

    /// Keeps an on-demand stage loaded from one graph to the next, for as long as the result lives.
    pub fn hold(&self) -> Result<impl Send + Sync + use<>> {
        self.memory()
    }

    pub(crate) fn memory(&self) -> Result<Arc<StageMemory>> {
        let mut held = self.memory.lock();
        if let Some(memory) = held.0.upgrade() {
            return Ok(memory);
        }
        let (mut buffer_bytes, mut mapped_bytes) = (0, 0);
        let place = |entry: &Arc<Entry>| {
            let end = if entry.in_place().is_some() { &mut mapped_bytes } else { &mut buffer_bytes };
            let offset = (!entry.is_paged()).then(|| std::mem::replace(end, *end + entry.footprint));
            StagedWeight { entry: entry.clone(), offset, loaded: Mutex::new(false) }
        };
        let weights = self.entries.read().iter().map(place).collect();
        let buffer = Buffer::new(self.device, buffer_bytes, Pages::huge)?;
        let memory = Arc::new(StageMemory { buffer, weights, _mapped: Tracked::new(mapped_bytes) });
        *held = (Arc::downgrade(&memory), (self.residency != Residency::OnDemand).then(|| memory.clone()));
        Ok(memory)
    }
}

struct StagedWeight {
    entry: Arc<Entry>,
    /// `None` for a paged weight.
    offset: Option<usize>,
    loaded: Mutex<bool>,
}

/// A stage's resident weights while they are loaded.
pub(crate) struct StageMemory {
    buffer: Buffer,
    weights: Vec<StagedWeight>,
    _mapped: Tracked,
}

impl StageMemory {
    pub fn weights(&self) -> usize {
        self.weights.len()
    }

    /// Points `tensor` at a resident weight, whose values are there only after [`Self::load`]. False for a paged one.
    pub fn bind(&self, index: usize, tensor: &mut ggml_sys::ggml_tensor) -> bool {
        let StagedWeight { entry, offset: Some(offset), .. } = &self.weights[index] else { return false };
        match entry.in_place() {
            Some(data) => tensor.data = data.bytes().as_ptr().cast_mut().cast(),
            None => self.buffer.bind(&entry.slot_at(*offset), tensor),
        }
        true
    }

    /// Returns whether there was anything to do.
    pub fn load(&self, index: usize) -> Result<bool> {
        let StagedWeight { entry, offset: Some(offset), loaded } = &self.weights[index] else { return Ok(false) };
        let mut loaded = loaded.lock();
        if *loaded {
            return Ok(false);
        }
        match entry.in_place() {
            Some(data) => data.prefetch(),
            // SAFETY: the lock keeps other loaders out, and no graph reads a weight before it is loaded.
            None => unsafe { entry.write(&self.buffer, *offset, false)? },
        }
        *loaded = true;
        Ok(true)
    }
}

impl Drop for StageMemory {
    fn drop(&mut self) {
        self.weights.iter().filter_map(|weight| weight.entry.in_place()).for_each(Mapped::release);
        crate::release_order::record("weights");
    }
}

/// An immutable tensor that graphs can use: see [`crate::Graph::weight`].
#[derive(Clone)]
pub struct Weight {
    pub(crate) stage: Arc<Stage>,
    pub(crate) index: usize,
    pub(crate) entry: Arc<Entry>,
}

impl Weight {
    pub fn dtype(&self) -> DType {
        self.entry.slot.dtype
    }

    pub fn shape(&self) -> Shape {
        self.entry.slot.shape
    }

    /// The bytes that it takes on its device.
    pub fn footprint(&self) -> usize {
        self.entry.footprint
    }

    /// Equal for clones only.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.entry).addr()
    }

    /// From now on it is in memory only while a block uses it. The stage lets go of its memory, which is laid out
    /// again without this weight when it is next needed.
    pub(crate) fn page(&self) {
        self.entry.paged.store(true, Ordering::Relaxed);
        *self.stage.memory.lock() = Default::default();
    }
}
