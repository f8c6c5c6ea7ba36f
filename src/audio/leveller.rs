//! Brings a voice to a target loudness while it speaks, with no look-ahead and a gain that changes only if it must.

use crate::loudness::RunningLoudness;

/// In LUFS: the middle of the voices that have been measured.
const TYPICAL_LOUDNESS: f64 = -22.0;
/// In decibels, either way.
const MOST_GAIN: f64 = 30.0;

/// How far the speech so far may be from the assumed loudness before that changes in mid-piece: so many loudness units,
/// and so many more divided by its seconds, since a word or two say little about a voice.
const KNOWN_VOICE_TOLERANCE: (f64, f64) = (2.5, 8.0);
const NEW_VOICE_TOLERANCE: (f64, f64) = (0.7, 1.2);
/// Between pieces, an error above this is worth a step, once there are so many seconds to judge by.
const PAUSE_TOLERANCE: (f64, f64) = (1.0, 3.0);
/// In decibels: less than a listener notices.
const LARGEST_STEP: f64 = 0.75;

/// One voice's, for one utterance. It is small, since any number of requests may wait with one.
pub struct Leveller {
    meter: RunningLoudness,
    tolerance: (f64, f64),
    /// The voice's own, in LUFS.
    assumed: f64,
    /// What the last sample was multiplied by. `None` at the start of a piece, where the gain may step.
    gain: Option<f32>,
}

impl Leveller {
    /// `known` is the voice's usual loudness, if that has been measured.
    pub fn new(sample_rate: u32, known: Option<f64>) -> Self {
        let tolerance = if known.is_some() { KNOWN_VOICE_TOLERANCE } else { NEW_VOICE_TOLERANCE };
        Self {
            meter: RunningLoudness::new(sample_rate),
            tolerance,
            assumed: known.unwrap_or(TYPICAL_LOUDNESS),
            gain: None,
        }
    }

    /// The voice's own loudness, as far as it is known.
    pub fn loudness(&self) -> f64 {
        self.assumed
    }

    /// Measures the next samples, and then brings them to `target` LUFS. Without one they stay as they are.
    pub fn apply(&mut self, samples: &mut [f32], target: Option<f64>) {
        if samples.is_empty() {
            return;
        }
        self.meter.push(samples);
        if let Some((measured, seconds)) = self.meter.loudness() {
            let (error, tolerance) = (measured - self.assumed, self.tolerance.0 + self.tolerance.1 / seconds);
            if error.abs() > tolerance {
                self.assumed = measured - (tolerance / 2.0).copysign(error);
            }
        }
        let Some(target) = target else { return };
        let gain = 10_f64.powf((target - self.assumed).clamp(-MOST_GAIN, MOST_GAIN) / 20.0) as f32;
        let (first, step) =
            self.gain.replace(gain).map_or((gain, 0.0), |last| (last, (gain - last) / samples.len() as f32));
        samples.iter_mut().enumerate().for_each(|(index, sample)| *sample *= first + step * index as f32);
    }

    /// A meter counts the edges of a pause as part of the speech around it.
    pub fn pause(&mut self, seconds: f64) {
        self.meter.push_silence(seconds);
    }

    /// Says that a piece starts, before which the gain may take a small step.
    pub fn begin(&mut self) {
        self.gain = None;
        if let Some((measured, seconds)) = self.meter.loudness()
            && (measured - self.assumed).abs() > PAUSE_TOLERANCE.0
            && seconds >= PAUSE_TOLERANCE.1
        {
            self.assumed += (measured - self.assumed).clamp(-LARGEST_STEP, LARGEST_STEP);
        }
    }
}
