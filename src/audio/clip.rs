//! A short recording, such as the voice to clone.

use std::path::Path;

use breeze_error::{Error, Result, ensure};
use breeze_system::read_file_or_pipe;

use crate::{
    Resampler, decode,
    extent::{MAX_FILE_BYTES, check_amplitudes, check_audible, check_extent, level},
};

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
        check_amplitudes(&samples, 0)?;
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
        check_audible(level(&self.samples))
    }

    /// The same sound at another rate: `ceil(length * sample_rate / self.sample_rate)` samples, with no delay.
    pub fn resampled(&self, sample_rate: u32) -> Result<Self> {
        let mut resampler = Resampler::new(self.sample_rate, sample_rate)?;
        let mut samples = resampler.push(&self.samples)?;
        samples.extend(resampler.flush()?);
        Ok(Self { samples, sample_rate })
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
