//! Keeps the true peaks of a stream, those between its samples too, under a ceiling.

use std::f32::consts::PI;

/// -1.5 dB, which leaves room under -1 dB for the error of the interpolation and for a lossy encoder.
const CEILING: f32 = 0.841;
/// In seconds: the gain falls for this long before a peak, and recovers with this time constant after it.
const ATTACK: f32 = 0.003;
const RELEASE: f32 = 0.04;
/// Samples on each side from which a value between two is found.
const REACH: usize = 12;
/// Values between two samples that are looked at.
const PHASES: usize = 3;
/// No peak between two samples of speech is this many times the larger of them.
const MOST_OVERSHOOT: f32 = 2.5;

/// It leaves a stream that stays under the ceiling as it is. The result does not depend on how the input is divided.
pub struct Limiter {
    attack: usize,
    recovery: f32,
    filters: [[f32; 2 * REACH]; PHASES],
    /// [`REACH`] samples that were already sent, and then those that were not, each with the most gain that it may have.
    samples: Vec<f32>,
    gains: Vec<f32>,
    /// The index of the first sample whose peak is not yet known.
    examined: usize,
    /// What the last sample that was sent lacked of a gain of one.
    reduction: f32,
}

impl Limiter {
    pub fn new(sample_rate: u32) -> Self {
        let rate = sample_rate as f32;
        let windowed_sinc =
            |time: f32| (PI * time).sin() / (PI * time) * (0.5 + 0.5 * (PI * time / REACH as f32).cos());
        let filter = |phase: usize| {
            std::array::from_fn(|tap| {
                windowed_sinc(tap as f32 + 1.0 - REACH as f32 - (phase + 1) as f32 / (PHASES + 1) as f32)
            })
        };
        Self {
            attack: (ATTACK * rate) as usize,
            recovery: 1.0 - 1.0 / (RELEASE * rate),
            filters: std::array::from_fn(filter),
            samples: vec![0.0; REACH],
            gains: vec![1.0; REACH],
            examined: REACH,
            reduction: 0.0,
        }
    }

    /// The last few milliseconds wait for more input, or for [`Self::finish`].
    pub fn push(&mut self, samples: &[f32]) -> Vec<f32> {
        self.examine(samples);
        self.send(self.examined.saturating_sub(self.attack).max(REACH))
    }

    pub fn finish(mut self) -> Vec<f32> {
        self.examine(&[0.0; REACH]);
        self.send(self.examined)
    }

    fn examine(&mut self, samples: &[f32]) {
        self.samples.extend_from_slice(samples);
        self.gains.resize(self.samples.len(), 1.0);
        for index in self.examined..self.samples.len() - REACH {
            let around = &self.samples[index + 1 - REACH..=index + REACH];
            let larger = around[REACH - 1].abs().max(around[REACH].abs());
            if larger * MOST_OVERSHOOT <= CEILING {
                continue;
            }
            let between = self
                .filters
                .iter()
                .map(|filter| filter.iter().zip(around).map(|(tap, sample)| tap * sample).sum::<f32>().abs());
            let gain = CEILING / between.fold(larger, f32::max);
            if gain < 1.0 {
                for (earlier, steps) in self.gains[..=index + 1].iter_mut().rev().zip(0..=self.attack) {
                    *earlier = earlier.min(gain + (1.0 - gain) * steps.saturating_sub(2) as f32 / self.attack as f32);
                }
            }
        }
        self.examined = self.examined.max(self.samples.len() - REACH);
    }

    /// Sends the samples before index `end`.
    fn send(&mut self, end: usize) -> Vec<f32> {
        let limited = self.samples[REACH..end].iter().zip(&self.gains[REACH..end]).map(|(sample, gain)| {
            // Below this it changes no sample, and would go on to slow denormal numbers.
            let recovered = if self.reduction > 1e-6 { self.reduction * self.recovery } else { 0.0 };
            self.reduction = recovered.max(1.0 - gain);
            sample * (1.0 - self.reduction)
        });
        let limited = limited.collect();
        self.samples.drain(..end - REACH);
        self.gains.drain(..end - REACH);
        self.examined -= end - REACH;
        limited
    }
}
