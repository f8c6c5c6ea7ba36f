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
        let mut weighting = Weighting::new(rate);
        let squares: Vec<f32> = self.samples.iter().map(|&sample| weighting.square(sample) as f32).collect();
        let block_len = (BLOCK_SECONDS * rate).round() as usize;
        let power = |block: usize| {
            let block = squares.iter().skip((block as f64 * STEP_SECONDS * rate).round() as usize).take(block_len);
            block.copied().map(f64::from).sum::<f64>() / block_len as f64
        };
        let blocks = (((self.seconds() - BLOCK_SECONDS) / STEP_SECONDS).round_ties_even() + 1.0) as usize;
        let powers: Vec<f64> = (0..blocks).map(power).collect();
        let level_above = |gate: f64| {
            let counted: Vec<f64> = powers.iter().copied().filter(|&power| level(power) > gate).collect();
            (!counted.is_empty()).then(|| level(counted.iter().sum::<f64>() / counted.len() as f64))
        };
        level_above((level_above(ABSOLUTE_GATE)? + RELATIVE_GATE).max(ABSOLUTE_GATE))
    }
}

fn level(power: f64) -> f64 {
    -0.691 + 10.0 * power.log10()
}

/// The loudness of a stream so far, in constant memory: the gate has a resolution of [`BIN_WIDTH`].
pub struct RunningLoudness {
    weighting: Weighting,
    step_len: usize,
    /// The sums of squares of the steps that make a block, with NaN for those before the stream's start. The last is
    /// unfinished, and has `filled` samples.
    steps: [f64; 4],
    filled: usize,
    /// For each level from the absolute gate up, the number of its blocks and the sum of their powers.
    bins: [(f32, f32); BINS],
}

const BIN_WIDTH: f64 = 2.0;
const BINS: usize = 36;

impl RunningLoudness {
    pub fn new(sample_rate: u32) -> Self {
        let (weighting, step_len) =
            (Weighting::new(sample_rate.into()), (STEP_SECONDS * f64::from(sample_rate)) as usize);
        Self { weighting, step_len, steps: [f64::NAN, f64::NAN, f64::NAN, 0.0], filled: 0, bins: [(0.0, 0.0); BINS] }
    }

    pub fn push(&mut self, samples: &[f32]) {
        for &sample in samples {
            self.steps[3] += self.weighting.square(sample);
            self.filled += 1;
            if self.filled == self.step_len {
                self.end_step();
            }
        }
    }

    pub fn push_silence(&mut self, seconds: f64) {
        self.filled += (seconds.min(BLOCK_SECONDS) / STEP_SECONDS * self.step_len as f64) as usize;
        while let Some(rest) = self.filled.checked_sub(self.step_len) {
            self.end_step();
            self.filled = rest;
        }
    }

    /// In LUFS, with the seconds that it rests on. `None` if no block is loud enough to count.
    pub fn loudness(&self) -> Option<(f64, f64)> {
        let level_above = |gate: f64| {
            let counted = self.bins.iter().filter(|&&(count, powers)| level(f64::from(powers / count)) > gate);
            let (count, powers) =
                counted.fold((0.0, 0.0), |sums, bin| (sums.0 + f64::from(bin.0), sums.1 + f64::from(bin.1)));
            (count > 0.0).then(|| (level(powers / count), count * STEP_SECONDS))
        };
        level_above(level_above(ABSOLUTE_GATE)?.0 + RELATIVE_GATE)
    }

    /// The first blocks are shorter than the standard's, so that a first syllable can be measured.
    fn end_step(&mut self) {
        let known = || self.steps.iter().filter(|sum| !sum.is_nan());
        let power = known().sum::<f64>() / (known().count() * self.step_len) as f64;
        if level(power) > ABSOLUTE_GATE {
            let bin = &mut self.bins[(((level(power) - ABSOLUTE_GATE) / BIN_WIDTH) as usize).min(BINS - 1)];
            *bin = (bin.0 + 1.0, bin.1 + power as f32);
        }
        self.steps.rotate_left(1);
        (self.steps[3], self.filled) = (0.0, 0);
    }
}

/// The standard's K-weighting.
struct Weighting {
    shelf: Biquad,
    rumble: Biquad,
}

impl Weighting {
    fn new(rate: f64) -> Self {
        Self { shelf: Biquad::high_shelf(1500.0 / rate, 4.0), rumble: Biquad::high_pass(38.0 / rate) }
    }

    fn square(&mut self, sample: f32) -> f64 {
        self.rumble.step(self.shelf.step(sample.into())).powi(2)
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
        Self::new(side(cosine, -1.0).map(|term| term * gain), side(-cosine, 1.0))
    }

    /// With a quality of one half.
    fn high_pass(frequency: f64) -> Self {
        let (sine, cosine) = (TAU * frequency).sin_cos();
        let forward = [0.5, -1.0, 0.5].map(|term| term * (1.0 + cosine));
        Self::new(forward, [1.0 + sine, -2.0 * cosine, 1.0 - sine])
    }

    fn new(forward: [f64; 3], backward: [f64; 3]) -> Self {
        let [forward, backward] = [forward, backward].map(|terms| terms.map(|term| term / backward[0]));
        Self { forward, backward, state: [0.0; 2] }
    }

    fn step(&mut self, input: f64) -> f64 {
        let output = self.forward[0] * input + self.state[0];
        let term = |delay: usize| self.forward[delay] * input - self.backward[delay] * output;
        self.state = [term(1) + self.state[1], term(2)];
        output
    }
}
