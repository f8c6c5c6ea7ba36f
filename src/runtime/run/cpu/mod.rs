//! Runs the nodes of a graph on the CPU, one after another, each as tasks for the engine's team of threads.

mod lanes;
mod product;
mod stock;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use breeze_error::Result;
use breeze_kernels::{Io, Kernel};
use breeze_task::Team;
use ggml_sys::*;
pub(crate) use lanes::Lanes;
use stock::{Node, with_scratch};

use crate::{Device, ggml::cpu::CpuFunctions, registry::Generation};

const INSTALMENT: Duration = Duration::from_millis(10);

/// Where a long kernel goes on. Its tasks are numbered for the threads that it began with, which may since have changed.
#[derive(Clone, Copy)]
pub(crate) struct Resumption {
    task: usize,
    threads: usize,
}

pub(crate) struct Cpu {
    team: Team,
    ggml: CpuFunctions,
    /// Whose thread caches hold the scratch memory.
    generation: Generation,
}

impl Cpu {
    pub fn new(threads: usize, generation: Generation) -> Result<Self> {
        Ok(Self { ggml: Device::cpu_functions()?, team: Team::new(threads), generation })
    }

    pub fn threads(&self) -> usize {
        self.team.threads()
    }

    /// Runs a kernel of ours, or the rest of one. A long one may stop early.
    ///
    /// # Safety
    /// `Graph::kernel` made the node for this kernel. It and its sources have live memory that nothing else is using.
    pub unsafe fn run_kernel(
        &mut self,
        kernel: &dyn Kernel,
        node: *mut ggml_tensor,
        from: Option<Resumption>,
    ) -> Result<Option<Resumption>> {
        let Resumption { task: first, threads } = from.unwrap_or(Resumption { task: 0, threads: self.team.active() });
        let (node, generation, len) = (Node(node), self.generation, kernel.scratch_len());
        let (end, deadline) = (kernel.tasks(threads), kernel.is_long().then(|| Instant::now() + INSTALMENT));
        let next = self.team.run(first..end, deadline, &|tasks| {
            let node = node.raw();
            let floats = |tensor: *mut ggml_tensor| {
                // SAFETY: the node and its sources are live, allocated, contiguous, and aligned for F32.
                let (values, bytes) = unsafe { ((*tensor).data, ggml_nbytes(tensor)) };
                std::ptr::slice_from_raw_parts_mut(values.cast::<f32>(), bytes / size_of::<f32>())
            };
            // SAFETY: no thread writes a source during the node. The output overlaps a source only where
            // `reuse_inputs` gave it that source's memory, and such a source is left out.
            let inputs = unsafe {
                let is_input = |source: *mut ggml_tensor| !source.is_null() && (*source).data != (*node).data;
                (*node).src.map(|source| if is_input(source) { &*floats(source) } else { &[][..] })
            };
            // SAFETY: as above.
            let io = unsafe { Io::new(&inputs, floats(node), threads) };
            with_scratch(generation, len * size_of::<f32>(), |bytes| {
                let scratch = if len == 0 { &mut [] } else { bytemuck::cast_slice_mut(bytes) };
                kernel.prepare(&io, scratch);
                tasks.for_each(|task| kernel.run(task, &io, scratch));
            })
        })?;
        Ok((next < end).then_some(Resumption { task: next, threads }))
    }

    /// Runs one of ggml's own operations.
    ///
    /// # Safety
    /// The CPU supports the node. It and its sources have live memory that nothing else is using.
    pub unsafe fn run_stock(&mut self, node: *mut ggml_tensor) -> Result<()> {
        let (team, ggml, generation) = (&mut self.team, self.ggml, self.generation);
        // SAFETY: the caller's promise, and each way of running is the one that the module names for the node.
        unsafe {
            match (ggml.division)(node) {
                Division::NoWork => Ok(()),
                Division::Whole => stock::run_whole(ggml, generation, node),
                Division::Shares => stock::run_in_shares(team, ggml, generation, node),
                Division::Product => product::run(team, ggml, generation, node),
            }
        }
    }
}

impl Drop for Cpu {
    fn drop(&mut self) {
        crate::release_order::record("cpu backend");
    }
}
