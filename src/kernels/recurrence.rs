//! The recurrence of an LSTM, which ggml lacks. A task is one direction of one sequence.

use crate::{
    Io, Kernel, math,
    simd::{NARROW, Simd, Vectorized, dispatch_narrow},
};

/// In PyTorch's order: input, forget, cell, output.
pub const GATES: usize = 4;

/// Input 0 is what the input adds to the gates, `[hidden, GATES, directions, time, batch]`, and input 1 the packed
/// weights. The output is `[hidden, directions, time, batch]`. The second direction runs backwards.
#[derive(Clone, Copy)]
pub struct RecurrenceKernel {
    /// A multiple of [`NARROW`].
    pub hidden: usize,
    pub directions: usize,
    pub time: usize,
    pub batch: usize,
}

impl RecurrenceKernel {
    /// From `[hidden, hidden, GATES, directions]` to one stream for all the gates of each [`NARROW`] units.
    pub fn pack(hidden: usize, weights: &[f32], packed: &mut [f32]) {
        for (row, weights) in weights.chunks_exact(hidden).enumerate() {
            let (unit, gate, direction) = (row % hidden, row / hidden % GATES, row / hidden / GATES);
            let first = (direction * hidden + unit / NARROW * NARROW) * hidden * GATES + gate * NARROW + unit % NARROW;
            packed[first..].iter_mut().step_by(GATES * NARROW).zip(weights).for_each(|(to, from)| *to = *from);
        }
    }
}

impl Kernel for RecurrenceKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.directions * self.batch
    }

    fn scratch_len(&self) -> usize {
        2 * self.hidden
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        let Self { hidden, directions, time, .. } = *self;
        let (direction, item) = (task % directions, task / directions);
        let weights = &io.input(1)[direction * GATES * hidden * hidden..][..GATES * hidden * hidden];
        scratch.fill(0.0);
        let (previous, cells) = scratch.split_at_mut(hidden);
        for step in 0..time {
            let row = (item * time + if direction == 0 { step } else { time - 1 - step }) * directions + direction;
            let gates = &io.input(0)[row * GATES * hidden..][..GATES * hidden];
            // SAFETY: this task alone has this direction of this sequence.
            let output = unsafe { io.output(row * hidden..(row + 1) * hidden) };
            dispatch_narrow(Step { weights, gates, previous, cells, output, descending: step % 2 == 1 });
            previous.copy_from_slice(output);
        }
    }
}

struct Step<'a> {
    weights: &'a [f32],
    gates: &'a [f32],
    previous: &'a [f32],
    cells: &'a mut [f32],
    output: &'a mut [f32],
    /// Steps alternate, so that each starts with the weights that the last one left in cache.
    descending: bool,
}

impl Vectorized for Step<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let hidden = self.previous.len();
        for first in (0..hidden).step_by(NARROW) {
            let at = if self.descending { hidden - NARROW - first } else { first };
            // Even and odd inputs are summed apart, to hide the latency of the sums.
            let mut sums = [[simd.splat(0.0); GATES]; 2];
            let weights = self.weights[at * GATES * hidden..].as_chunks::<NARROW>().0.as_chunks::<{ 2 * GATES }>().0;
            for (pair, weights) in self.previous.as_chunks::<2>().0.iter().zip(weights) {
                for (index, weights) in weights.iter().enumerate() {
                    let sum = &mut sums[index / GATES][index % GATES];
                    *sum = simd.mul_add(simd.splat(pair[index / GATES]), simd.load(weights), *sum);
                }
            }
            let [mut gates, odd] = sums;
            for (gate, sum) in gates.iter_mut().enumerate() {
                *sum = simd.add(simd.add(*sum, odd[gate]), simd.load(&self.gates[gate * hidden + at..]));
            }
            let [input, forget, candidate, output] = gates;
            let kept = simd.mul(math::sigmoid(simd, forget), simd.load(&self.cells[at..]));
            let cell = simd.mul_add(math::sigmoid(simd, input), math::tanh(simd, candidate), kept);
            simd.store(cell, &mut self.cells[at..]);
            simd.store(simd.mul(math::sigmoid(simd, output), math::tanh(simd, cell)), &mut self.output[at..]);
        }
    }
}
