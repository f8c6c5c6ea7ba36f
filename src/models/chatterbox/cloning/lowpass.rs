//! A windowed sinc from 24 to 16 kHz. The makers use two, and any other changes tokens and moves the x-vector.

use std::f64::consts::PI;

pub struct Lowpass {
    /// As a share of 8 kHz.
    cutoff: f64,
    /// In input samples.
    half_width: f64,
    /// Of the distance from the middle, as a share of that width.
    window: fn(f64) -> f64,
}

/// Six zero crossings under a Hann window.
pub const TORCHAUDIO: Lowpass =
    Lowpass { cutoff: 0.99, half_width: 6.0 * 1.5 / 0.99, window: |at| (PI * at / 2.0).cos().powi(2) };
/// A Kaiser window. The numbers are fitted to the impulse response of its HQ preset, which they give within 4e-8.
pub const SOXR: Lowpass =
    Lowpass { cutoff: 0.956_871_827, half_width: 145.250_535, window: |at| kaiser(13.040_134, at) };

impl Lowpass {
    pub fn resample(&self, samples: &[f32]) -> Vec<f32> {
        let (cutoff, reach) = (self.cutoff / 1.5, self.half_width.ceil() as usize);
        let weight = |distance: f64| {
            let sinc = if distance == 0.0 { cutoff } else { (PI * cutoff * distance).sin() / (PI * distance) };
            if distance.abs() < self.half_width {
                (sinc * (self.window)(distance / self.half_width)) as f32
            } else {
                0.0
            }
        };
        // Outputs fall on an input sample, and half way between two, in turn.
        let phase = |offset: f64| Vec::from_iter((0..=2 * reach).map(|tap| weight(tap as f64 - reach as f64 - offset)));
        let (phases, padded) = ([0.0, 0.5].map(phase), [&vec![0.0; reach], samples].concat());
        let output = |index: usize| padded[index * 3 / 2..].iter().zip(&phases[index % 2]).map(|(a, b)| a * b).sum();
        (0..(2 * samples.len()).div_ceil(3)).map(output).collect()
    }
}

fn kaiser(beta: f64, at: f64) -> f64 {
    let bessel = |x: f64| (1..40).rev().fold(1.0, |sum, term| 1.0 + sum * (x / f64::from(2 * term)).powi(2));
    bessel(beta * (1.0 - at * at).sqrt()) / bessel(beta)
}
