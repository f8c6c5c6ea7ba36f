//! The short-time Fourier transform with a periodic Hann window and centred frames, and its inverse.

use std::{
    f32::consts::{FRAC_PI_2, PI},
    f64::consts::TAU,
    ops::Range,
    sync::Arc,
};

use breeze_error::{Result, ensure, error};
use breeze_runtime::Tensor;
use breeze_weights::Loader;
use realfft::{RealFftPlanner, RealToComplex, num_complex::Complex};

use crate::{ConvSpec, ConvTranspose1d, Fusion};

const LONGEST_FRAME: usize = 4096;

pub struct Stft {
    window: Vec<f32>,
    hop: usize,
    transform: Arc<dyn RealToComplex<f32>>,
}

impl Stft {
    pub fn new(size: usize, hop: usize) -> Result<Self> {
        let possible = size.is_multiple_of(2) && size <= LONGEST_FRAME && (1..=size / 2).contains(&hop);
        ensure!(possible, ModelInvalid, "a Fourier transform has {size} points and a hop of {hop}");
        let window = (0..size).map(|at| (0.5 - 0.5 * (TAU * at as f64 / size as f64).cos()) as f32).collect();
        Ok(Self { window, hop, transform: RealFftPlanner::new().plan_fft_forward(size) })
    }

    pub fn window(&self) -> &[f32] {
        &self.window
    }

    pub fn hop(&self) -> usize {
        self.hop
    }

    pub fn bins(&self) -> usize {
        self.window.len() / 2 + 1
    }

    pub fn frames(&self, samples: usize) -> usize {
        samples / self.hop + 1
    }

    /// Calls `take` with the bins of each of `frames`. The signal is mirrored at its ends, as by `torch.stft`.
    pub fn analyze(&self, samples: &[f32], frames: Range<usize>, mut take: impl FnMut(&[Complex<f32>])) -> Result<()> {
        let (half, transform) = (self.window.len() / 2, &self.transform);
        ensure!(samples.len() > half, Limit, "{} samples are too few for a spectrum", samples.len());
        let last = samples.len() - 1;
        let (mut frame, mut bins, mut scratch) =
            (transform.make_input_vec(), transform.make_output_vec(), transform.make_scratch_vec());
        for index in frames.start..frames.end.min(self.frames(samples.len())) {
            for (at, (value, weight)) in frame.iter_mut().zip(&self.window).enumerate() {
                *value = weight * samples[last - last.abs_diff((index * self.hop + at).abs_diff(half))];
            }
            let transformed = transform.process_with_scratch(&mut frame, &mut bins, &mut scratch);
            transformed.map_err(|cause| error!(Internal, "{cause}"))?;
            take(&bins);
        }
        Ok(())
    }

    /// The sum of the squared windows at a sample of a signal of `frames`, by which `torch.istft` divides.
    pub fn overlap(&self, sample: usize, frames: usize) -> f32 {
        let shifted = sample + self.window.len() / 2;
        let places = (0..frames.min(shifted / self.hop + 1)).rev().map(|frame| shifted - frame * self.hop);
        places.map_while(|place| self.window.get(place)).map(|weight| weight * weight).sum()
    }

    /// The inverse as a layer of the loader's stage. It reads no tensor.
    pub fn inverse(&self, loader: &Loader) -> Result<InverseStft> {
        let (window, bins) = (self.window.clone(), self.bins());
        let size = window.len();
        let basis = move || {
            let weight = |channel: usize, at: usize| {
                let bin = channel % bins;
                let (sine, cosine) = (TAU * (bin * at) as f64 / size as f64).sin_cos();
                // The other bins stand for their mirror images too.
                let count = if bin == 0 || bin == bins - 1 { 1.0 } else { 2.0 };
                (if channel < bins { cosine } else { -sine }) as f32 * window[at] * count / size as f32
            };
            (0..2 * bins * size).map(|index| weight(index / size, index % size)).collect()
        };
        let spec = ConvSpec::new(2 * bins, 1, size).stride(self.hop).direct();
        ConvTranspose1d::from_weights(loader, spec, None, basis).map(InverseStft)
    }
}

/// A bin's angle, within 4e-7 and with the signs that `atan2` gives zeros. Unlike that, it is compiled to vectors.
#[inline]
pub fn phase(Complex { re, im }: Complex<f32>) -> f32 {
    // Abramowitz and Stegun's formula 4.4.49, from the highest power down.
    const SERIES: [f32; 9] = [
        0.002_866_225_7,
        -0.016_165_737,
        0.042_909_615,
        -0.075_289_64,
        0.106_562_64,
        -0.142_089,
        0.199_935_51,
        -0.333_331_45,
        1.0,
    ];
    let is_steep = im.abs() > re.abs();
    let (small, large) = if is_steep { (re.abs(), im.abs()) } else { (im.abs(), re.abs()) };
    let ratio = small / if large == 0.0 { 1.0 } else { large };
    let angle = ratio * SERIES.iter().fold(0.0, |sum, term| sum * (ratio * ratio) + term);
    let angle = if is_steep { FRAC_PI_2 - angle } else { angle };
    (if re.is_sign_negative() { PI - angle } else { angle }).copysign(im)
}

pub struct InverseStft(ConvTranspose1d);

impl InverseStft {
    /// From two of `[bins, frames]` to `[1, (frames - 1) * hop]`: the windowed frames, added where they overlap.
    /// `torch.istft` goes on to divide by [`Stft::overlap`].
    pub fn overlap_add<'g>(&self, magnitude: Tensor<'g>, phase: Tensor<'g>) -> Tensor<'g> {
        let parts = (magnitude * phase.cos()).concat(magnitude * phase.sin(), 0);
        self.0.apply(parts, [self.0.taps() / 2; 2], Fusion::default())
    }
}
