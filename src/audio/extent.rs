//! What any clip or recording must keep to: its length, its sample rate and its level.

use breeze_error::{Result, ensure};

use crate::SAMPLE_RATES;

/// The longest clip that is read at all. Models have lower limits of their own.
pub const MAX_CLIP_SECONDS: u32 = 120;
/// More than the longest clip takes as eight channels of 32 bits at 96 kHz.
pub(super) const MAX_FILE_BYTES: u64 = 384 << 20;
/// Float recordings may overshoot 1, but not by 24 dB: such values are unscaled integers.
const MAX_AMPLITUDE: f32 = 16.0;
/// A root-mean-square level of -70 dB, far below quiet speech.
const SILENCE_LEVEL: f64 = 3e-4;

/// Fails for a sample rate or a duration that no clip may have.
pub(super) fn check_extent(length: usize, sample_rate: u32) -> Result<()> {
    check_rate(sample_rate)?;
    ensure!(
        length <= (MAX_CLIP_SECONDS * sample_rate) as usize,
        Limit,
        "The clip is too long: over {MAX_CLIP_SECONDS} s. Cut it to a few sentences"
    );
    Ok(())
}

pub(super) fn check_rate(sample_rate: u32) -> Result<()> {
    ensure!(
        SAMPLE_RATES.contains(&sample_rate),
        InvalidAudio,
        "The clip's sample rate is {sample_rate} Hz. It must be from {} to {} Hz",
        SAMPLE_RATES.start(),
        SAMPLE_RATES.end()
    );
    Ok(())
}

/// `first` is the number of the first sample.
pub(super) fn check_amplitudes(samples: &[f32], first: usize) -> Result<()> {
    for (index, sample) in (first..).zip(samples) {
        ensure!(
            sample.abs() <= MAX_AMPLITUDE,
            InvalidAudio,
            "Sample {index} of the clip is {sample}. Samples must be numbers from -1 to 1"
        );
    }
    Ok(())
}

/// The root mean square about the mean, as a constant offset makes no sound.
pub(super) fn level(samples: &[f32]) -> f64 {
    let count = samples.len().max(1) as f64;
    let values = || samples.iter().copied().map(f64::from);
    let mean = values().sum::<f64>() / count;
    (values().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
}

pub(super) fn check_audible(level: f64) -> Result<()> {
    ensure!(level >= SILENCE_LEVEL, InvalidAudio, "The clip is silent. Give a recording of someone speaking");
    Ok(())
}
