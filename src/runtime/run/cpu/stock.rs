//! ggml's own operations, whole or in shares of their rows.

use std::ffi::c_int;

use breeze_error::Result;
use breeze_task::Team;
use ggml_sys::*;

use crate::{
    ggml::cpu::CpuFunctions,
    registry::{Generation, Scratch},
};

/// A smaller share takes less time than handing it to another thread.
const FEWEST_VALUES: i64 = 1 << 13;

/// A node that is being computed, for all threads of the team to see.
#[derive(Clone, Copy)]
pub struct Node(pub *mut ggml_tensor);

// SAFETY: no thread changes a tensor's description while its graph runs, and tasks write separate parts of its values.
unsafe impl Sync for Node {}

impl Node {
    pub fn raw(&self) -> *mut ggml_tensor {
        self.0
    }
}

/// # Safety
/// The CPU supports the node. It and its sources have live memory, and nothing else is using the node's.
pub unsafe fn run_whole(ggml: CpuFunctions, generation: Generation, node: *mut ggml_tensor) -> Result<()> {
    // SAFETY: the caller's promise, and the scratch has the size that ggml asks for.
    unsafe {
        with_scratch(generation, (ggml.scratch_bytes)(node, 1), |scratch| {
            (ggml.compute)(node, 0, 1, scratch.as_mut_ptr().cast(), scratch.len());
        })
    }
}

/// # Safety
/// As for [`run_whole`], and the node's division is `Shares`.
pub unsafe fn run_in_shares(
    team: &mut Team,
    ggml: CpuFunctions,
    generation: Generation,
    node: *mut ggml_tensor,
) -> Result<()> {
    // SAFETY: the caller's promise. An operation that writes into a view, such as rows of a cache, is as large as its source.
    let values =
        unsafe { (*if (*node).view_src.is_null() { node } else { (*node).src[0] }).ne.iter().product::<i64>() };
    let shares = (values / FEWEST_VALUES).min(2 * team.active() as i64) as c_int;
    if shares <= 1 || team.active() == 1 {
        // SAFETY: the caller's promise.
        return unsafe { run_whole(ggml, generation, node) };
    }
    // SAFETY: the node is live.
    let (bytes, node) = (unsafe { (ggml.scratch_bytes)(node, shares) }, Node(node));
    let outcome = team.run(0..shares as usize, None, &|tasks| {
        with_scratch(generation, bytes, |scratch| {
            for share in tasks {
                // SAFETY: the caller's promise. Each share is taken once, and writes rows of its own.
                unsafe { (ggml.compute)(node.raw(), share as c_int, shares, scratch.as_mut_ptr().cast(), bytes) };
            }
        })
    });
    outcome.map(drop)
}

/// Lends `work` so many bytes from this thread's cache, aligned to a page and with stale contents.
pub fn with_scratch(generation: Generation, bytes: usize, work: impl FnOnce(&mut [u8])) -> Result<()> {
    let mut memory = (bytes > 0).then(|| Scratch::borrow(generation, bytes)).transpose()?;
    work(memory.as_mut().map_or(&mut [], |memory| &mut memory[..bytes]));
    Ok(())
}
