//! Large blocks that were freed a moment ago, for the next allocations of their size.
//!
//! A GPU gives megabytes of results every millisecond, and faulting in fresh pages for them takes longer than the GPU
//! does. So while someone asks for it, a few mappings are used again.

use std::sync::{
    Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::MOST_RECYCLED_BYTES as MOST_BYTES;

const LARGEST: usize = 8 << 20;
const MOST_BLOCKS: usize = 64;

/// An address and a size; zeros for none.
type Block = [usize; 2];

pub struct SpareBlocks {
    keepers: AtomicUsize,
    /// Oldest first. An allocator must not wait, so whoever finds it locked does without.
    blocks: Mutex<[Block; MOST_BLOCKS]>,
}

/// The size of a block's mapping: one of four for each doubling, so that similar blocks fit each other's.
pub fn mapped_size(size: usize) -> usize {
    if size > LARGEST { size } else { size.next_multiple_of((size.next_power_of_two() / 8).max(1)) }
}

impl SpareBlocks {
    pub const fn new() -> Self {
        Self { keepers: AtomicUsize::new(0), blocks: Mutex::new([[0; 2]; MOST_BLOCKS]) }
    }

    pub fn start_keeping(&self) {
        self.keepers.fetch_add(1, Relaxed);
    }

    /// Those that it holds stay until [`Self::clear`].
    pub fn stop_keeping(&self) {
        self.keepers.fetch_sub(1, Relaxed);
    }

    pub fn take(&self, size: usize) -> Option<usize> {
        let mut blocks = self.blocks.try_lock().ok()?;
        let index = blocks.iter().rposition(|block| block[1] == size)?;
        blocks[..=index].rotate_right(1);
        Some(std::mem::take(&mut blocks[0])[0])
    }

    /// `free` gets the block if it is not kept, or else the old ones that make room for it.
    pub fn put(&self, block: Block, mut free: impl FnMut(Block)) {
        let is_wanted = |_: &_| block[1] <= LARGEST && self.keepers.load(Relaxed) > 0;
        let Some(mut blocks) = self.blocks.try_lock().ok().filter(is_wanted) else { return free(block) };
        let mut bytes = block[1] + blocks.iter().map(|[_, size]| size).sum::<usize>();
        for (index, old) in blocks.iter_mut().enumerate().filter(|(_, old)| old[1] > 0) {
            if index == 0 || bytes > MOST_BYTES {
                bytes -= old[1];
                free(std::mem::take(old));
            }
        }
        blocks.rotate_left(1);
        blocks[MOST_BLOCKS - 1] = block;
    }

    pub fn clear(&self, free: impl FnMut(Block)) {
        let mut blocks = self.blocks.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        blocks.iter_mut().map(std::mem::take).filter(|block| block[1] > 0).for_each(free);
    }
}

#[test]
fn every_block_is_taken_or_freed_once_and_few_are_held() {
    use std::collections::HashMap;

    let (spare, mut held, mut reused) = (SpareBlocks::new(), HashMap::new(), 0);
    spare.start_keeping();
    for address in 1..5000_usize {
        let size =
            |seed: usize| mapped_size((128 << 10 << (seed * seed % 11 % 8 * (address / 2500))) + seed % 3 * 20_000);
        held.insert(address, size(address));
        spare.put([address, size(address)], |[freed, size]| assert_eq!(held.remove(&freed), Some(size)));
        assert!(held.len() <= MOST_BLOCKS && held.values().sum::<usize>() <= MOST_BYTES);
        if let Some(taken) = (address % 2 == 0).then(|| spare.take(size(address / 2))).flatten() {
            assert_eq!(held.remove(&taken), Some(size(address / 2)));
            reused += 1;
        }
    }
    assert!(reused > 1000);
    spare.stop_keeping();
    held.insert(0, 1 << 20);
    spare.put([0, 1 << 20], |[freed, size]| assert_eq!(held.remove(&freed), Some(size)));
    assert!(!held.contains_key(&0));
    spare.clear(|[freed, size]| assert_eq!(held.remove(&freed), Some(size)));
    assert!(held.is_empty());
}
