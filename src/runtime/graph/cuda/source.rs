//! The CUDA kernel that makes the spectrum of a vocoder's harmonic source.

use std::ffi::CStr;

use super::{Operand, Parameters, accepting_kernel_of};
use crate::{DType, Device, graph::Tensor};

/// The kernel counts in 32 bits.
const MOST_VALUES: usize = 1 << 30;

#[repr(C)]
struct Source {
    /// The tones, the noise and the window.
    operands: [Operand; 3],
    points: i32,
    hop: i32,
    lead: i32,
}

impl Parameters for Source {
    const KERNEL: &CStr = c"breeze_source_1";
}

impl Source {
    fn of(operands: [Option<Tensor<'_>>; 3], sizes: [usize; 3]) -> Option<Self> {
        let [points, hop, lead] = sizes.map(|size| u16::try_from(size).ok().map(i32::from));
        Some(Self { operands: operands.map(Operand::from), points: points?, hop: hop?, lead: lead? })
    }
}

impl Device {
    /// Whether it runs [`Tensor::source_spectrum_on_cuda`] for a Fourier transform of this size.
    pub fn has_source_spectrum(self, points: usize, hop: usize) -> bool {
        Source::of([None; 3], [points, hop, 0]).is_some_and(|sizes| accepting_kernel_of(self, &sizes).is_some())
    }
}

impl Tensor<'_> {
    /// The magnitudes and then the phases, `[2 * bins, samples / hop + 1]`, of `tanh(tones + noise)`.
    ///
    /// These tones are `[3 * harmonics + 1, frames + 1]`: each harmonic's amplitude, and its phase and step in turns, from
    /// `lead` samples before the frame on; then 1 if the frame is voiced. The noise is `[frame length, frames]`.
    pub fn source_spectrum_on_cuda(self, noise: Self, window: Self, hop: usize, lead: usize) -> Self {
        let ([frame_len, frames, ..], points) = (noise.shape(), window.len(0));
        let (samples, operands) = (frame_len * frames, [self, noise, window]);
        let fits = self.is_plain(DType::F32, [self.len(0) / 3 * 3 + 1, frames + 1, 1, 1])
            && noise.is_plain(DType::F32, [frame_len, frames, 1, 1])
            && window.is_vector(points)
            && (points / 2 < samples && lead <= frame_len)
            && samples.max(self.len(0) * self.len(1)) < MOST_VALUES;
        let launch = |parameters| {
            let shape = [points + 2, samples.checked_div(hop)? + 1, 1, 1];
            // SAFETY: all are contiguous F32 of the shapes checked, and a mirrored window stays within the samples.
            unsafe { self.graph.launch(parameters, operands, shape) }
        };
        let parameters = Source::of(operands.map(Some), [points, hop, lead]).filter(|_| fits);
        parameters.and_then(launch).unwrap_or_else(|| self.mismatch("harmonic source", &[noise, window]))
    }
}
