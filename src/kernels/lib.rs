//! Arithmetic on slices, for the CPU. The runtime runs these kernels where ggml's own are too slow.

mod activation;
mod attention;
mod blocks;
mod choice;
mod conv;
mod depthwise;
mod encoding;
mod fourier;
mod integer;
pub mod math;
mod moments;
mod norm;
mod numbers;
mod product;
mod ranking;
mod recurrence;
mod rounding;
mod scheme;
pub mod simd;
mod step_attention;
mod step_product;
#[cfg(test)]
mod tests;
mod transform;
mod unfold;
mod winograd;

use std::{marker::PhantomData, ops::Range};

pub use activation::{Activation, GateKernel, Pointwise, PointwiseKernel};
pub use attention::{AttentionKernel, AttentionScheme, AttentionShape, PackHeadsKernel};
pub use choice::{MOST_STEP_ROWS, Precision, quantized_product};
pub use conv::{ConvExtent, ConvKernel, Fusion};
pub use depthwise::DepthwiseKernel;
pub use encoding::{Encoding, Layout};
pub use moments::{ChunkMomentsKernel, MergeMomentsKernel, Moments};
pub use norm::LayerNormKernel;
pub use ranking::{Rank, RankingKernel};
pub use recurrence::{GATES, RecurrenceKernel};
pub use scheme::{ConvScheme, ConvShape};
pub use step_attention::StepAttentionKernel;
pub use unfold::UnfoldKernel;

/// An operation on contiguous `f32` tensors, cut into tasks that threads take in any order, with no barrier between.
pub trait Kernel: Send + Sync + 'static {
    fn tasks(&self, threads: usize) -> usize;

    /// Floats of scratch for each thread: 64-byte aligned, with stale contents.
    fn scratch_len(&self) -> usize {
        0
    }

    /// Whether it may outlast a slice. It is then run in instalments, which end between tasks.
    fn is_long(&self) -> bool {
        false
    }

    /// An input of the output's shape whose values are each read only by the task that writes the same place. If
    /// nothing else needs that input, the output takes its memory: the input is then empty, and the output holds it.
    fn overwritable_input(&self) -> Option<usize> {
        None
    }

    /// Whether it takes F16 inputs as they are, two values in the place of each float.
    fn reads_halves(&self) -> bool {
        false
    }

    /// Runs on each thread before its first task, and leaves in the scratch what all tasks need.
    fn prepare(&self, _io: &Io<'_>, _scratch: &mut [f32]) {}

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]);
}

/// The tensors of a running kernel.
pub struct Io<'a> {
    inputs: &'a [&'a [f32]],
    output: *mut [f32],
    threads: usize,
    lifetime: PhantomData<&'a mut [f32]>,
}

impl<'a> Io<'a> {
    /// # Safety
    /// `output` is valid for `'a`, overlaps no input, and is touched only by this kernel's tasks.
    pub unsafe fn new(inputs: &'a [&'a [f32]], output: *mut [f32], threads: usize) -> Self {
        Self { inputs, output, threads, lifetime: PhantomData }
    }

    #[inline(always)]
    pub fn input(&self, index: usize) -> &'a [f32] {
        self.inputs[index]
    }

    /// Only for prefetching.
    pub fn output_address(&self) -> *const f32 {
        self.output.cast_const().cast()
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// # Safety
    /// No other task, and no other live slice of this one, has any part of `range`.
    #[inline(always)]
    pub unsafe fn output(&self, range: Range<usize>) -> &'a mut [f32] {
        assert!(range.start <= range.end && range.end <= self.output.len());
        // SAFETY: the range is within the output, and the caller has it alone.
        unsafe { std::slice::from_raw_parts_mut(self.output.cast::<f32>().add(range.start), range.len()) }
    }
}
