//! The first half of what is done to a piece's samples: trim, tempo and pitch. A watermark comes after these.

use breeze_audio::{Stretcher, Trimmer};
use breeze_error::Result;
use breeze_runtime::Session;

pub struct Shape {
    /// Both go with the last samples.
    trimmer: Option<Trimmer>,
    stretcher: Option<Stretcher>,
    tempo: f64,
    /// Of the model's, from the piece's start. It is final once any samples have come out.
    pub removed_seconds: f64,
    /// At the piece's end, once that has come. They count towards the pause after it.
    pub quiet_seconds: f64,
}

impl Shape {
    pub fn new(trimmer: Option<Trimmer>, stretcher: Option<Stretcher>, tempo: f64) -> Self {
        Self { trimmer, stretcher, tempo, removed_seconds: 0.0, quiet_seconds: 0.0 }
    }

    pub fn stretches(&self) -> bool {
        self.stretcher.is_some()
    }

    /// The model's samples up to this time are not trimmed from the end.
    pub fn keep_until(&mut self, seconds: f64) {
        if let Some(trimmer) = &mut self.trimmer {
            trimmer.keep_until(seconds);
        }
    }

    pub fn push(&mut self, mut samples: Vec<f32>, is_last: bool, session: &Session) -> Result<Vec<f32>> {
        if let Some(trimmer) = &mut self.trimmer {
            samples = session.timed("level", || trimmer.push(&samples));
            self.removed_seconds = trimmer.removed();
        }
        if let Some((tail, quiet)) = self.trimmer.take_if(|_| is_last).map(Trimmer::finish) {
            samples.extend(tail);
            self.quiet_seconds = quiet / self.tempo;
        }
        if let Some(stretcher) = &mut self.stretcher {
            samples = session.timed("tempo", || stretcher.push(samples))?;
        }
        if let Some(stretcher) = self.stretcher.take_if(|_| is_last) {
            samples.extend(session.timed("tempo", || stretcher.finish())?);
        }
        Ok(samples)
    }
}
