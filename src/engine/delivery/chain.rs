//! What is done to a piece's samples after the model, for every family: trim, level, resample, limit.
//!
//! Each piece goes through on its own, so that its end never waits for text that has not come.

use breeze_audio::{Leveller, Limiter, Resampler, Trimmer};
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

pub struct Chain {
    sound: Sound,
    pub trimmer: Option<Trimmer>,
    /// A factor on top of the level.
    volume: f32,
    resampler: Option<Resampler>,
    /// It comes last, because resampling moves the peaks.
    limiter: Option<Limiter>,
}

impl Chain {
    /// `volume` is in decibels. `is_opening` if nothing is heard before this piece.
    pub fn new(sound: Sound, leveller: &Leveller, volume: f32, is_opening: bool) -> Self {
        Self {
            sound,
            trimmer: sound.trims.then(|| Trimmer::new(sound.model_rate, leveller.loudness(), is_opening)),
            volume: 10_f32.powf(volume / 20.0),
            resampler: None,
            limiter: (sound.loudness.is_some() || volume > 0.0).then(|| Limiter::new(sound.output_rate)),
        }
    }

    pub fn push(&mut self, samples: Vec<f32>, leveller: &mut Leveller, session: &Session) -> Result<Vec<f32>> {
        let trimmed = match &mut self.trimmer {
            Some(trimmer) => session.timed("level", || trimmer.push(&samples)),
            None => samples,
        };
        self.push_trimmed(trimmed, leveller, session)
    }

    /// The last samples, and the seconds at the piece's end that count towards the pause after it.
    pub fn finish(mut self, leveller: &mut Leveller, session: &Session) -> Result<(Vec<f32>, f64)> {
        let (tail, quiet) = self.trimmer.take().map(Trimmer::finish).unwrap_or_default();
        let mut samples = self.push_trimmed(tail, leveller, session)?;
        let resampled = self.resampler.map_or(Ok(Vec::new()), |mut resampler| resampler.flush())?;
        match self.limiter {
            Some(mut limiter) => samples.extend([limiter.push(&resampled), limiter.finish()].concat()),
            None => samples.extend(resampled),
        }
        Ok((samples, quiet))
    }

    fn push_trimmed(&mut self, mut samples: Vec<f32>, leveller: &mut Leveller, session: &Session) -> Result<Vec<f32>> {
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
