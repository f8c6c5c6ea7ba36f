//! Host memory that goes straight back to the system, and the process's count of native bytes.

use std::{
    ops::{Deref, DerefMut},
    sync::atomic::{AtomicUsize, Ordering},
};

use breeze_error::{Result, error};
use memmap2::{MmapMut, MmapRaw};

static BYTES: AtomicUsize = AtomicUsize::new(0);

/// Bytes held for weights, graphs, state and caches, on every device.
pub fn bytes_held() -> usize {
    BYTES.load(Ordering::Relaxed)
}

/// Counts towards [`bytes_held`] while it lives.
#[derive(Default)]
pub struct Tracked(usize);

impl Tracked {
    pub fn new(bytes: usize) -> Self {
        BYTES.fetch_add(bytes, Ordering::Relaxed);
        Self(bytes)
    }

    pub fn bytes(&self) -> usize {
        self.0
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        BYTES.fetch_sub(self.0, Ordering::Relaxed);
    }
}

/// Zeroed pages of their own mapping. `malloc` would keep freed memory in the arena of whichever thread took it.
pub struct Pages {
    /// Raw, so that no reference to the whole exists unless one is asked for.
    mapping: MmapRaw,
    _tracked: Tracked,
}

impl Pages {
    pub fn new(len: usize) -> Result<Self> {
        let mapping = MmapMut::map_anon(len.max(1))
            .map_err(|cause| error!(MemoryBudget, "Cannot allocate {} of host memory: {cause}", megabytes(len)))?;
        Ok(Self { mapping: mapping.into(), _tracked: Tracked::new(len) })
    }

    /// For memory that will all be written: far fewer page faults and TLB misses.
    pub fn huge(len: usize) -> Result<Self> {
        let pages = Self::new(len)?;
        #[cfg(target_os = "linux")]
        let _ = pages.mapping.advise(memmap2::Advice::HugePage);
        Ok(pages)
    }

    /// For sharing parts of the memory between threads, which a `&mut` to the whole would forbid.
    pub fn base(&self) -> *mut u8 {
        self.mapping.as_mut_ptr()
    }

    /// Unlike the slice's own method, it makes no reference to memory that another thread may be writing.
    #[expect(clippy::len_without_is_empty, reason = "a mapping is never empty")]
    pub fn len(&self) -> usize {
        self.mapping.len()
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping is live and initialised. Whoever writes through `base` must keep such slices away.
        unsafe { std::slice::from_raw_parts(self.base(), self.len()) }
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is live and initialised, and `&mut self` has it alone.
        unsafe { std::slice::from_raw_parts_mut(self.base(), self.len()) }
    }
}

/// Lets the next [`return_free_memory`], on any thread, reach what this thread's allocations leave behind.
pub fn mark_this_thread() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    crate::arenas::mark_this_thread();
}

/// Hands the allocator's free pages to the system. Only glibc keeps them for long.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        crate::allocator::unmap_spare_blocks();
        crate::arenas::trim_all();
    }
}

/// While one lives, a few large blocks are kept when they are freed, up to the next [`return_free_memory`].
pub struct Recycling(());

impl Recycling {
    pub fn start() -> Self {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        crate::allocator::SPARE.start_keeping();
        Self(())
    }
}

impl Drop for Recycling {
    fn drop(&mut self) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        crate::allocator::SPARE.stop_keeping();
    }
}

pub fn megabytes(bytes: usize) -> String {
    format!("{} MB", bytes.div_ceil(1_000_000))
}
