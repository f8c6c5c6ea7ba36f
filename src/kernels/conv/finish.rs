//! What follows a convolution's sums: its bias, activation and residuals, and the writing of its output.

use std::ops::Range;

use super::Block;
use crate::{
    Activation, Io,
    numbers::PANEL,
    product::BAND,
    simd::{Simd, Vectorized},
};

impl<'a> Block<'a> {
    /// Where a panel starts in the output, for a row of this block.
    fn output_start(&self, panel: usize, row: usize) -> usize {
        let row = self.item * self.kernel.extent.output_rows + self.rows.start + row;
        row * self.kernel.scheme.shape.outputs + panel * PANEL
    }

    /// Without one that the output has replaced, which is empty.
    fn separate_residuals(&self) -> [Option<&'a [f32]>; 2] {
        self.fusion.residuals.map(|residual| residual.filter(|residual| !residual.is_empty()))
    }

    /// A band touches a few cache lines in each row of the output and the residuals, which no hardware prefetcher
    /// follows in time. Asked for during the products, they are there for `finish`.
    #[inline(always)]
    pub(super) fn prefetch_rows<S: Simd>(&self, simd: S, panels: &Range<usize>, rows: &Range<usize>) {
        let (start, outputs) = (self.output_start(panels.start, 0), self.kernel.scheme.shape.outputs);
        // Whole rows are one stream, which the hardware does follow.
        if panels.len() * PANEL >= outputs {
            return;
        }
        let [first, second] = self.separate_residuals().map(|residual| residual.map(<[f32]>::as_ptr));
        // A fixed count, because a loop of one to four turns costs more than its prefetches.
        let lines = [0, 1, 2, 3].map(|line| start + line.min(panels.len() - 1) * PANEL);
        for tensor in [Some(self.io.output_address()), first, second].into_iter().flatten() {
            for row in rows.clone() {
                for &line in &lines[..if S::LANES == PANEL { BAND } else { 1 }] {
                    simd.prefetch(tensor.wrapping_add(line + row * outputs).cast());
                }
            }
        }
    }

    /// Takes raw sums, `[PANEL, panels, rows]`, through the rest of the fusion and into the output.
    #[inline(always)]
    pub(super) fn finish<S: Simd>(&self, simd: S, panels: &Range<usize>, rows: &Range<usize>, results: &mut [f32]) {
        let (outputs, width) = (self.kernel.scheme.shape.outputs, panels.len() * PANEL);
        let sums = &mut results[..rows.len() * width];
        let channels = width.min(outputs - panels.start * PANEL);
        let mut bias = [0.0; BAND * PANEL];
        if let Some(index) = self.kernel.bias {
            bias[..channels].copy_from_slice(&self.io.input(index)[panels.start * PANEL..][..channels]);
        }
        if self.fusion.after != Activation::Identity {
            for (panel, bias) in bias[..width].as_chunks::<PANEL>().0.iter().enumerate() {
                for sums in sums.as_chunks_mut::<PANEL>().0[panel..].iter_mut().step_by(panels.len()) {
                    for lane in (0..PANEL).step_by(S::LANES) {
                        simd.store(simd.add(simd.load(&sums[lane..]), simd.load(&bias[lane..])), &mut sums[lane..]);
                    }
                }
            }
            self.fusion.after.apply(simd, None, sums);
            bias.fill(0.0);
        }
        let scatter = Scatter {
            io: self.io,
            sums,
            bias: &bias[..channels],
            scale: self.fusion.scale,
            start: self.output_start(panels.start, rows.start),
            stride: outputs,
            accumulates: self.fusion.residuals[0].is_some_and(<[f32]>::is_empty),
        };
        match self.separate_residuals() {
            [None, None] => simd.run((scatter, [])),
            [Some(residual), None] | [None, Some(residual)] => simd.run((scatter, [residual])),
            [Some(first), Some(second)] => simd.run((scatter, [first, second])),
        }
    }

    /// The same for the sums of all rows of a single output channel, which lie side by side.
    #[inline(always)]
    pub(super) fn finish_one_channel<S: Simd>(&self, simd: S, sums: &mut [f32]) {
        let (bias, start) = (self.kernel.bias.map_or(0.0, |index| self.io.input(index)[0]), self.output_start(0, 0));
        sums.iter_mut().for_each(|sum| *sum += bias);
        self.fusion.after.apply(simd, None, sums);
        // SAFETY: the task has these rows alone.
        let output = unsafe { self.io.output(start..start + sums.len()) };
        for residual in self.fusion.residuals.into_iter().flatten() {
            let values = if residual.is_empty() { &*output } else { &residual[start..] };
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        output.iter_mut().zip(sums).for_each(|(value, sum)| *value = *sum * self.fusion.scale);
    }
}

/// Writes `(sums + bias + residuals) * scale` to some channels of rows `stride` apart, which the task has alone.
struct Scatter<'a> {
    io: &'a Io<'a>,
    /// Rows of whole panels.
    sums: &'a [f32],
    /// One for each channel.
    bias: &'a [f32],
    scale: f32,
    start: usize,
    stride: usize,
    /// The output holds a residual already.
    accumulates: bool,
}

impl<const RESIDUALS: usize> Vectorized for (Scatter<'_>, [&[f32]; RESIDUALS]) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (Scatter { io, sums, bias, scale, start, stride, accumulates }, residuals) = self;
        let (channels, whole) = (bias.len(), bias.len() - bias.len() % S::LANES);
        let width = channels.next_multiple_of(PANEL);
        let end = start + (sums.len() / width - 1) * stride + channels;
        assert!(residuals.iter().all(|residual| end <= residual.len()));
        for (sums, at) in sums.chunks_exact(width).zip((start..).step_by(stride)) {
            // SAFETY: the task has these channels of this row alone.
            let output = unsafe { io.output(at..at + channels) };
            for lane in (0..whole).step_by(S::LANES) {
                // SAFETY: the assertion covers the residuals, and each of the others has at least `channels` values.
                unsafe {
                    let mut sum = simd.add(simd.read(sums.as_ptr().add(lane)), simd.read(bias.as_ptr().add(lane)));
                    if accumulates {
                        sum = simd.add(sum, simd.read(output.as_ptr().add(lane)));
                    }
                    for residual in residuals {
                        sum = simd.add(sum, simd.read(residual.as_ptr().add(at + lane)));
                    }
                    simd.write(simd.mul(sum, simd.splat(scale)), output.as_mut_ptr().add(lane));
                }
            }
            for lane in whole..channels {
                let sum = sums[lane] + bias[lane] + if accumulates { output[lane] } else { 0.0 };
                output[lane] = residuals.iter().fold(sum, |sum, residual| sum + residual[at + lane]) * scale;
            }
        }
    }
}
