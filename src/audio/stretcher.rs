//! Changes the tempo and the pitch of a stream, each without the other.
//!
//! Tempo is by WSOLA, which repeats or leaves out whole periods of the voice. Pitch is a tempo change that resampling
//! then undoes, so it moves the voice's resonances too, as a larger or smaller speaker would.

use std::num::{NonZeroU16, NonZeroU32};

use breeze_error::{Result, error};
use wsola::{Config, MAX_TEMPO, TimeStretch};

use crate::Resampler;

/// A frame of two hops holds two periods of a low voice, and the search half a period either way.
const WINDOWS: Config = Config { hop_ms: 12.0, search_ms: 8.0 };
/// The pitch's factor is a whole number over this, which is within 2 cents and keeps the resampler's table small.
const PITCH_STEPS: u32 = 500;
/// Makes those numbers rates that the resampler takes.
const HERTZ_PER_STEP: u32 = 100;

/// The output has the input's length over the tempo, and does not depend on how the input is divided.
pub struct Stretcher {
    /// Several, where one cannot go far enough.
    stages: Vec<Stage>,
    resampler: Resampler,
}

impl Stretcher {
    /// `semitones` is from -12 to 12.
    pub fn new(sample_rate: u32, tempo: f64, semitones: f64) -> Result<Self> {
        let steps = (f64::from(PITCH_STEPS) * (semitones / 12.0).exp2()).round();
        let stretch = tempo * f64::from(PITCH_STEPS) / steps;
        let count = stretch.log(MAX_TEMPO.into()).abs().ceil();
        let stages = (0..count as usize).map(|_| Stage::new(sample_rate, stretch.powf(count.recip()) as f32));
        let resampler = Resampler::new(steps as u32 * HERTZ_PER_STEP, PITCH_STEPS * HERTZ_PER_STEP)?;
        Ok(Self { stages: stages.collect::<Result<_>>()?, resampler })
    }

    pub fn push(&mut self, samples: Vec<f32>) -> Result<Vec<f32>> {
        self.resampler.push(&self.stages.iter_mut().fold(samples, |samples, stage| stage.push(&samples)))
    }

    pub fn finish(mut self) -> Result<Vec<f32>> {
        let rest = self.stages.into_iter().fold(Vec::new(), |samples, stage| stage.finish(&samples));
        Ok([self.resampler.push(&rest)?, self.resampler.flush()?].concat())
    }
}

struct Stage {
    wsola: TimeStretch,
    hop: Vec<f32>,
    /// The first hop is faded in, so it is made of silence, and dropped.
    has_begun: bool,
    received: usize,
    sent: usize,
    /// Made, but beyond the length that the input so far amounts to.
    early: Vec<f32>,
}

impl Stage {
    fn new(sample_rate: u32, tempo: f32) -> Result<Self> {
        let made = NonZeroU32::new(sample_rate).map(|rate| TimeStretch::with_config(rate, NonZeroU16::MIN, WINDOWS));
        let mut wsola = made.and_then(|made| made.ok()).ok_or_else(|| error!(Internal, "Stretching failed"))?;
        wsola.set_tempo(tempo);
        let hop = vec![0.0; wsola.min_output_buff_size()];
        // Enough that the first frame that is kept starts at the first sample.
        wsola.push(&vec![0.0; (hop.len() as f32 * tempo).round() as usize]);
        Ok(Self { wsola, hop, has_begun: false, received: 0, sent: 0, early: Vec::new() })
    }

    fn push(&mut self, samples: &[f32]) -> Vec<f32> {
        self.received += samples.len();
        self.feed(samples);
        let count = self.owed().min(self.early.len());
        self.sent += count;
        self.early.drain(..count).collect()
    }

    fn finish(mut self, samples: &[f32]) -> Vec<f32> {
        let (mut rest, silence) = (self.push(samples), vec![0.0; self.hop.len()]);
        while self.early.len() < self.owed() {
            self.feed(&silence);
        }
        rest.extend(&self.early[..self.owed()]);
        rest
    }

    fn feed(&mut self, samples: &[f32]) {
        self.wsola.push(samples);
        while self.wsola.pull(&mut self.hop).is_ok() {
            if std::mem::replace(&mut self.has_begun, true) {
                self.early.extend(&self.hop);
            }
        }
    }

    fn owed(&self) -> usize {
        (self.received as f64 / f64::from(self.wsola.tempo())).round() as usize - self.sent
    }
}
