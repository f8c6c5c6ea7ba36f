//! Integrated loudness after ITU-R BS.1770, with the filters that pyloudnorm designs for it.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use crate::Clip;

const BLOCK_SECONDS: f64 = 0.4;
const STEP_SECONDS: f64 = 0.1;
const ABSOLUTE_GATE: f64 = -70.0;
const RELATIVE_GATE: f64 = -10.0;

impl Clip {
    /// In LUFS; `None` if no block is loud enough to count.
    pub fn loudness(&self) -> Option<f64> {
        let rate = f64::from(self.sample_rate);
        let (mut shelf, mut rumble) = (Biquad::high_shelf(1500.0 / rate, 4.0), Biquad::high_pass(38.0 / rate));
        let squares: Vec<f32> =
            self.samples.iter().map(|&sample| rumble.step(shelf.step(sample.into())).powi(2) as f32).collect();
        let block_len = (BLOCK_SECONDS * rate).round() as usize;
        let power = |block: usize| {
            let block = squares.iter().skip((block as f64 * STEP_SECONDS * rate).round() as usize).take(block_len);
            block.copied().map(f64::from).sum::<f64>() / block_len as f64
        };
        let blocks = (((self.seconds() - BLOCK_SECONDS) / STEP_SECONDS).round_ties_even() + 1.0) as usize;
        let powers: Vec<f64> = (0..blocks).map(power).collect();
        let level = |power: f64| -0.691 + 10.0 * power.log10();
        let level_above = |gate: f64| {
            let counted: Vec<f64> = powers.iter().copied().filter(|&power| level(power) > gate).collect();
            (!counted.is_empty()).then(|| level(counted.iter().sum::<f64>() / counted.len() as f64))
        };
        level_above((level_above(ABSOLUTE_GATE)? + RELATIVE_GATE).max(ABSOLUTE_GATE))
    }
}

/// A second-order filter. Frequencies are in cycles per sample.
struct Biquad {
    forward: [f64; 3],
    backward: [f64; 3],
    state: [f64; 2],
}

impl Biquad {
    fn high_shelf(frequency: f64, decibels: f64) -> Self {
        let (gain, (sine, cosine)) = (10_f64.powf(decibels / 40.0), (TAU * frequency).sin_cos());
        let (sum, difference, slope) = (gain + 1.0, gain - 1.0, gain.sqrt() * sine / FRAC_1_SQRT_2);
        let side = |cosine: f64, sign: f64| {
            [
                sum + difference * cosine + slope,
                2.0 * sign * (difference + sum * cosine),
                sum + difference * cosine - slope,
            ]
        };
        Self { forward: side(cosine, -1.0).map(|term| term * gain), backward: side(-cosine, 1.0), state: [0.0; 2] }
    }

    /// With a quality of one half.
    fn high_pass(frequency: f64) -> Self {
        let (sine, cosine) = (TAU * frequency).sin_cos();
        let forward = [0.5, -1.0, 0.5].map(|term| term * (1.0 + cosine));
        Self { forward, backward: [1.0 + sine, -2.0 * cosine, 1.0 - sine], state: [0.0; 2] }
    }

    fn step(&mut self, input: f64) -> f64 {
        let output = (self.forward[0] * input + self.state[0]) / self.backward[0];
        let term = |delay: usize| self.forward[delay] * input - self.backward[delay] * output;
        self.state = [term(1) + self.state[1], term(2)];
        output
    }
}
