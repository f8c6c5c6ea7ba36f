//! The second half of what is done to a piece's samples: level, resample, limit. A watermark outlasts these.

use breeze_audio::{Leveller, Limiter, Resampler};
use breeze_error::Result;
use breeze_runtime::Session;

/// What a request asks of the sound.
#[derive(Clone, Copy)]
pub struct Sound {
    pub model_rate: u32,
    pub output_rate: u32,
    pub trims: bool,
    /// In LUFS.
    pub loudness: Option<f64>,
}

pub struct Finish {
    sound: Sound,
    /// A factor on top of the level.
    volume: f32,
    resampler: Option<Resampler>,
    /// It comes last, because resampling moves the peaks.
    limiter: Option<Limiter>,
}

impl Finish {
    /// `volume` is in decibels.
    pub fn new(sound: Sound, volume: f32) -> Self {
        Self {
            sound,
            volume: 10_f32.powf(volume / 20.0),
            resampler: None,
            limiter: (sound.loudness.is_some() || volume > 0.0).then(|| Limiter::new(sound.output_rate)),
        }
    }

    /// Takes the piece's last samples, and gives all that are left.
    pub fn finish(mut self, last: Vec<f32>, leveller: &mut Leveller, session: &Session) -> Result<Vec<f32>> {
        let mut samples = self.push(last, leveller, session)?;
        let resampled = self.resampler.map_or(Ok(Vec::new()), |mut resampler| resampler.flush())?;
        match self.limiter {
            Some(mut limiter) => samples.extend([limiter.push(&resampled), limiter.finish()].concat()),
            None => samples.extend(resampled),
        }
        Ok(samples)
    }

    pub fn push(&mut self, mut samples: Vec<f32>, leveller: &mut Leveller, session: &Session) -> Result<Vec<f32>> {
        let Sound { model_rate, output_rate, trims, loudness } = self.sound;
        if trims || loudness.is_some() {
            session.timed("level", || leveller.apply(&mut samples, loudness));
        }
        if self.volume != 1.0 {
            samples.iter_mut().for_each(|sample| *sample *= self.volume);
        }
        if model_rate != output_rate && !samples.is_empty() {
            samples = session.timed("resample", || match &mut self.resampler {
                Some(resampler) => resampler.push(&samples),
                None => self.resampler.insert(Resampler::new(model_rate, output_rate)?).push(&samples),
            })?;
        }
        Ok(match &mut self.limiter {
            Some(limiter) => session.timed("level", || limiter.push(&samples)),
            None => samples,
        })
    }
}
