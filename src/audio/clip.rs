//! A short recording, such as the voice to clone.

use std::path::Path;

use breeze_error::{Error, Result, ensure};
use breeze_system::read_file_or_pipe;

use crate::{Resampler, decode, extent::check_extent};

/// More than the longest clip takes as eight channels of 32 bits at 96 kHz.
const MAX_FILE_BYTES: u64 = 384 << 20;
/// Float recordings may overshoot 1, but not by 24 dB: such values are unscaled integers.
const MAX_AMPLITUDE: f32 = 16.0;
/// A root-mean-square level of -70 dB, far below quiet speech.
const SILENCE_LEVEL: f64 = 3e-4;

#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// Mono, with full scale at 1.
    pub samples: Vec<f32>,
    pub sample_rate: u32,
}

impl Clip {
    /// Reads a file or a pipe, for as long as `go_on` allows. The format is told from its content, not its name.
    pub fn open(path: &Path, go_on: impl Fn() -> Result<()>) -> Result<Self> {
        let named = |error: Error| error.within(path.display());
        check_size(path.metadata().map_or(0, |status| status.len())).map_err(named)?;
        Self::decode(read_file_or_pipe(path, MAX_FILE_BYTES + 1, go_on)?).map_err(named)
    }

    /// Decodes WAV, MP3, FLAC, Vorbis, Opus or M4A (AAC or ALAC), averaging the channels.
    pub fn decode(bytes: Vec<u8>) -> Result<Self> {
        check_size(bytes.len() as u64)?;
        let (samples, sample_rate) = decode::decode(bytes)?;
        Self::from_samples(samples, sample_rate)
    }

    pub fn from_samples(samples: Vec<f32>, sample_rate: u32) -> Result<Self> {
        check_extent(samples.len(), sample_rate)?;
        for (index, sample) in samples.iter().enumerate() {
            ensure!(
                sample.abs() <= MAX_AMPLITUDE,
                InvalidAudio,
                "Sample {index} of the clip is {sample}. Samples must be numbers from -1 to 1"
            );
        }
        Ok(Self { samples, sample_rate })
    }

    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.sample_rate)
    }

    /// Fails for a clip that a model cannot take a voice from.
    pub fn check_usable(&self, min_seconds: f64, max_seconds: f64) -> Result<()> {
        let seconds = self.seconds();
        ensure!(
            seconds >= min_seconds,
            InvalidAudio,
            "The clip is too short: {seconds:.2} s. Give at least {min_seconds} s of speech"
        );
        ensure!(
            seconds <= max_seconds,
            Limit,
            "The clip is too long: {seconds:.2} s. Cut it to {max_seconds} s or less"
        );
        ensure!(
            self.level() >= SILENCE_LEVEL,
            InvalidAudio,
            "The clip is silent. Give a recording of someone speaking"
        );
        Ok(())
    }

    /// The same sound at another rate: `ceil(length * sample_rate / self.sample_rate)` samples, with no delay.
    pub fn resampled(&self, sample_rate: u32) -> Result<Self> {
        let mut resampler = Resampler::new(self.sample_rate, sample_rate)?;
        let mut samples = resampler.push(&self.samples)?;
        samples.extend(resampler.flush()?);
        Ok(Self { samples, sample_rate })
    }

    /// The root mean square about the mean, as a constant offset makes no sound.
    fn level(&self) -> f64 {
        let count = self.samples.len().max(1) as f64;
        let values = || self.samples.iter().copied().map(f64::from);
        let mean = values().sum::<f64>() / count;
        (values().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
    }
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_FILE_BYTES,
        Limit,
        "The clip is too large: over {} MiB. Cut it to a few sentences",
        MAX_FILE_BYTES >> 20
    );
    Ok(())
}
