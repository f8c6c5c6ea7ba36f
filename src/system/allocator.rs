//! Gives each large allocation of this library a mapping of its own, so that freeing it returns it to the system.
//!
//! glibc does so at first. But once such a block is freed it takes later ones from the calling thread's arena, and
//! keeps them there, out of `malloc_trim`'s reach: 2 MB on each pool thread after a few loads of the default voice.
//! `mallopt` would stop that too, but for the whole host.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    ptr::null_mut,
};

use crate::spare_blocks::{SpareBlocks, mapped_size};

pub(crate) static SPARE: SpareBlocks = SpareBlocks::new();

/// glibc's own first threshold.
const LARGE: usize = 128 << 10;
const SMALLEST_PAGE: usize = 4096;

pub struct Allocator;

fn is_mapped(size: usize, layout: Layout) -> bool {
    size >= LARGE && layout.align() <= SMALLEST_PAGE
}

fn null_if_failed(mapping: *mut libc::c_void) -> *mut u8 {
    if mapping == libc::MAP_FAILED { null_mut() } else { mapping.cast() }
}

fn map_zeros(size: usize) -> *mut u8 {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping touches no existing memory.
    null_if_failed(unsafe { libc::mmap(null_mut(), mapped_size(size), access, kind, -1, 0) })
}

fn take_spare(size: usize) -> Option<*mut u8> {
    SPARE.take(mapped_size(size)).map(std::ptr::with_exposed_provenance_mut)
}

/// # Safety
/// It is a whole mapping that nothing uses.
unsafe fn unmap([address, size]: [usize; 2]) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(address), size) };
}

pub(crate) fn unmap_spare_blocks() {
    // SAFETY: they are whole mappings that were freed.
    SPARE.clear(|block| unsafe { unmap(block) });
}

// SAFETY: a block's layout alone decides where it comes from, so it goes back to the same place, and mappings are
// aligned to pages.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_mapped(layout.size(), layout) {
            return take_spare(layout.size()).unwrap_or_else(|| map_zeros(layout.size()));
        }
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_mapped(layout.size(), layout) {
            // SAFETY: a spare block is at least this large.
            let cleared = take_spare(layout.size()).inspect(|block| unsafe { block.write_bytes(0, layout.size()) });
            return cleared.unwrap_or_else(|| map_zeros(layout.size()));
        }
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller promises that the block was allocated here with this layout.
        unsafe {
            if is_mapped(layout.size(), layout) {
                SPARE.put([block.expose_provenance(), mapped_size(layout.size())], |block| unmap(block));
            } else {
                System.dealloc(block, layout);
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `dealloc`, and the caller promises that `size` makes a valid layout with this alignment.
        unsafe {
            match (is_mapped(layout.size(), layout), is_mapped(size, layout)) {
                (false, false) => System.realloc(block, layout, size),
                (true, true) => {
                    let [old, new] = [layout.size(), size].map(mapped_size);
                    null_if_failed(libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE))
                }
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}
