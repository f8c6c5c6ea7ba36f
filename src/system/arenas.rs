//! Returns the free memory at the top of glibc's per-thread arenas, which `malloc_trim` leaves there.
//!
//! ggml and GPU drivers call `malloc` on whichever pool thread runs a slice, so each of those arenas comes to keep
//! megabytes. `malloc_trim` does return free memory that lies below a live block, so for its duration each arena gets
//! a fence high up. Only an arena's thread can `malloc` there, but `realloc` stays in the arena of its block on any
//! thread: so each thread leaves some tiny blocks behind, which grow to use the top up when the time comes.
//!
//! `mallopt` would be simpler, but it changes the whole host. With another allocator all this does nothing.

use std::{
    collections::HashMap,
    ffi::c_void,
    sync::LazyLock,
    thread::{self, ThreadId},
};

use parking_lot::Mutex;

/// Below the size from which glibc may give a block a mapping of its own.
const GROWN_BYTES: usize = 120 << 10;
/// Enough for 15 MiB of an arena's free memory. They take 4 KiB until they grow.
const SEEDS: usize = 128;

static MARKED: LazyLock<Mutex<HashMap<ThreadId, Seeds>>> = LazyLock::new(Mutex::default);

/// Null, or from `malloc`. Nothing is ever stored in it.
struct Block(*mut c_void);

// SAFETY: any thread may resize or free a block.
unsafe impl Send for Block {}

impl Block {
    fn tiny() -> Self {
        // SAFETY: `malloc` has no preconditions.
        Self(unsafe { libc::malloc(1) })
    }

    fn grow(&mut self) {
        // SAFETY: the block is ours, and stays valid if this fails.
        let grown = unsafe { libc::realloc(self.0, GROWN_BYTES) };
        if !grown.is_null() {
            self.0 = grown;
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block is ours.
        unsafe { libc::free(self.0) };
    }
}

/// Tiny blocks in one thread's arena.
struct Seeds(Vec<Block>);

impl Seeds {
    fn sow() -> Self {
        Self((0..SEEDS).map(|_| Block::tiny()).collect())
    }

    /// A live block above what was the arena's top, all of which is free again.
    fn into_fence(mut self) -> Option<Block> {
        self.0.iter_mut().for_each(Block::grow);
        self.0.pop()
    }
}

pub fn mark_this_thread() {
    MARKED.lock().entry(thread::current().id()).or_insert_with(Seeds::sow);
}

pub fn trim_all() {
    let marked = std::mem::take(&mut *MARKED.lock());
    trim(marked.into_values());
}

fn trim(arenas: impl IntoIterator<Item = Seeds>) {
    let _fences: Vec<_> = arenas.into_iter().map(Seeds::into_fence).collect();
    // SAFETY: `malloc_trim` has no preconditions.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes to 6 MB of blocks and frees them, as a driver does. Gives an address in the middle of each.
    fn leave_garbage() -> Vec<usize> {
        // SAFETY: each block is written within its size, and freed once.
        unsafe {
            // From now on glibc lets the top of an arena reach twice this size.
            drop(Block(std::hint::black_box(libc::malloc(8 << 20))));
            // Allocated after the blocks, it could become a fence itself.
            let mut addresses = std::hint::black_box(Vec::with_capacity(60));
            let blocks: Vec<_> = (0..60).map(|_| Block(libc::malloc(100_000))).collect();
            blocks.iter().for_each(|block| block.0.write_bytes(1, 100_000));
            addresses.extend(std::hint::black_box(&blocks).iter().map(|block| block.0.addr() + 50_000));
            addresses
        }
    }

    fn resident(addresses: &[usize]) -> usize {
        let is_resident = |&&address: &&usize| {
            let mut status = 0;
            // SAFETY: `mincore` only reports on one page, and fails if that is not mapped.
            unsafe {
                let page = address & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1);
                libc::mincore(std::ptr::without_provenance_mut(page), 1, &mut status) == 0 && status & 1 == 1
            }
        };
        addresses.iter().filter(is_resident).count()
    }

    #[test]
    fn what_another_thread_freed_at_the_top_of_its_arena_goes_back() {
        // In a process of its own, since other tests trim and share arenas.
        const CHILD: &str = "BREEZE_TEST_ARENAS";
        if std::env::var_os(CHILD).is_none() {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            let output = child.arg(thread::current().name().unwrap()).env(CHILD, "1").output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
            return;
        }
        let (seeds, addresses) = thread::spawn(|| (Seeds::sow(), leave_garbage())).join().unwrap();
        trim([]);
        let before = resident(&addresses);
        trim([seeds]);
        let after = resident(&addresses);
        assert!(before > 50 && after < 3, "{before} of 60 blocks were resident, and {after} still are");
    }
}
