//! Gives a recorded graph's weights their addresses, and brings paged ones in and out as its blocks run.
//!
//! Weights are paged by a plan, or because their stage is streamed. One that the CPU reads in the file only has its
//! pages dropped after each block. Any other is written into a window that every block overlays. Either way the kernel
//! and the values are those of a resident weight, so no plan changes a sample.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use breeze_error::Result;
use breeze_system::memory::Pages;
use parking_lot::{Mutex, MutexGuard};

use super::ledger::{Charge, Ledger};
use crate::{Device, Mapped, Weight, ggml::buffer::Buffer, graph::Recording, tensors::stage::StageMemory};

/// The memory that a graph's paged weights take while one block runs.
#[derive(Clone, Copy, Default)]
pub(crate) struct WindowSize {
    pub buffer: usize,
    /// The most that is read in place.
    pub mapped: usize,
}

impl WindowSize {
    /// For one block's weights.
    pub fn of<'a>(paged: impl Iterator<Item = &'a Weight>) -> Self {
        let mut size = Self::default();
        paged.for_each(|weight| {
            *(if weight.entry.in_place().is_some() { &mut size.mapped } else { &mut size.buffer }) += weight.footprint()
        });
        size
    }

    pub fn max(self, other: Self) -> Self {
        Self { buffer: self.buffer.max(other.buffer), mapped: self.mapped.max(other.mapped) }
    }

    pub fn bytes(self) -> usize {
        self.buffer + self.mapped
    }
}

/// A binding's id, and one of its blocks.
type Contents = Option<(usize, usize)>;

pub(crate) struct Window {
    pub size: WindowSize,
    buffer: Buffer,
    /// Whose weights are in it. Locked while that block runs.
    contents: Mutex<Contents>,
    _charge: Charge,
}

impl Window {
    pub fn new(device: Device, size: WindowSize, ledger: &Arc<Ledger>) -> Result<Self> {
        let buffer = Buffer::new(device, size.buffer, Pages::huge)?;
        Ok(Self { size, buffer, contents: Mutex::default(), _charge: ledger.charge(size.bytes()) })
    }
}

/// Where each of a recording's weights goes in the window, if it is paged and not read in place.
pub(crate) struct WindowLayout {
    offsets: Vec<usize>,
    pub size: WindowSize,
}

impl WindowLayout {
    pub fn of(recording: &Recording) -> Self {
        let weight = |number: usize| &recording.weights[number].0;
        let is_written = |&number: &usize| weight(number).entry.is_paged() && weight(number).entry.in_place().is_none();
        let mut uses = vec![0; recording.weights.len()];
        recording.blocks.iter().flat_map(|block| &block.weights).for_each(|&number| uses[number] += 1);
        let mut offsets = vec![0; uses.len()];
        let mut place = |end: usize, number: usize| {
            offsets[number] = end;
            end + weight(number).footprint()
        };
        // A tensor has one address, so one that several blocks use lies below the part that they overlay.
        let common = (0..uses.len()).filter(is_written).filter(|&number| uses[number] > 1).fold(0, &mut place);
        let mut size = WindowSize::default();
        for block in &recording.blocks {
            let numbers = block.weights.iter().copied();
            let buffer =
                numbers.clone().filter(is_written).filter(|&number| uses[number] == 1).fold(common, &mut place);
            size = size.max(WindowSize {
                buffer,
                ..WindowSize::of(numbers.map(weight).filter(|weight| weight.entry.is_paged()))
            });
        }
        Self { offsets, size }
    }
}

#[derive(Default)]
struct BlockWeights {
    resident: Vec<(Arc<StageMemory>, usize)>,
    /// Each with its offset in the window, unless it is read in place.
    paged: Vec<(Weight, usize)>,
}

/// The weights of a graph whose tensors point at them.
pub(crate) struct Binding {
    id: usize,
    blocks: Vec<BlockWeights>,
    window: Option<Arc<Window>>,
    keeps_host_copies: bool,
}

impl Binding {
    /// `window` has at least the layout's size, if that is not zero.
    pub fn new(
        recording: &mut Recording,
        layout: &WindowLayout,
        window: Option<Arc<Window>>,
        keeps_host_copies: bool,
    ) -> Result<Self> {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut memories = Vec::new();
        recording.bind(|number, weight, tensor| {
            let memory = weight.stage.memory()?;
            let is_resident = memory.bind(weight.index, tensor);
            match (is_resident, weight.entry.in_place(), &window) {
                (true, ..) => {}
                (false, Some(data), _) => tensor.data = data.bytes().as_ptr().cast_mut().cast(),
                (false, None, Some(window)) => {
                    window.buffer.bind(&weight.entry.slot_at(layout.offsets[number]), tensor)
                }
                (false, None, None) => {
                    breeze_error::bail!(Internal, "A weight was paged while its graph was being bound")
                }
            }
            memories.push(is_resident.then_some(memory));
            Ok(())
        })?;
        let blocks = recording.blocks.iter().map(|block| {
            let mut weights = BlockWeights::default();
            for &number in &block.weights {
                let weight = &recording.weights[number].0;
                match &memories[number] {
                    Some(memory) => weights.resident.push((memory.clone(), weight.index)),
                    None => weights.paged.push((weight.clone(), layout.offsets[number])),
                }
            }
            weights
        });
        Ok(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), blocks: blocks.collect(), window, keeps_host_copies })
    }

    /// Those that must be loaded before the block runs.
    pub fn resident(&self, block: usize) -> &[(Arc<StageMemory>, usize)] {
        &self.blocks[block].resident
    }

    pub fn pages(&self, block: usize) -> bool {
        !self.blocks[block].paged.is_empty()
    }

    /// Starts reading the next block's paged weights, and drops this block's from the file's pages with the result.
    pub fn borrow_pages(&self, block: usize) -> BorrowedPages {
        let next = self.blocks.get(block + 1).into_iter().flat_map(|next| &next.paged);
        next.flat_map(|(weight, _)| weight.entry.stored()).for_each(|data| data.prefetch());
        BorrowedPages(self.blocks[block].paged.iter().map(|(weight, _)| weight.clone()).collect())
    }

    /// Puts the block's paged weights in the window, where they stay until the result is dropped.
    pub fn fill_window(&self, block: usize) -> Result<Option<MutexGuard<'_, Contents>>> {
        let mut written =
            self.blocks[block].paged.iter().filter(|(weight, _)| weight.entry.in_place().is_none()).peekable();
        // A block that reads all its weights in place does not keep the other lane waiting.
        let Some(window) = self.window.as_ref().filter(|_| written.peek().is_some()) else { return Ok(None) };
        let mut contents = window.contents.lock();
        if contents.take() != Some((self.id, block)) {
            for (weight, offset) in written {
                // SAFETY: the lock keeps every other block out of the window, and the layout gives this part to this weight.
                unsafe { weight.entry.write(&window.buffer, *offset, self.keeps_host_copies)? };
            }
        }
        *contents = Some((self.id, block));
        Ok(Some(contents))
    }
}

pub(crate) struct BorrowedPages(Vec<Weight>);

impl Drop for BorrowedPages {
    fn drop(&mut self) {
        self.0.iter().filter_map(|weight| weight.entry.in_place()).for_each(Mapped::release);
    }
}
