//! The length and the sample rate that any clip must keep to.

use breeze_error::{Result, ensure};

use crate::SAMPLE_RATES;

/// The longest clip that is read at all. Models have lower limits of their own.
pub const MAX_CLIP_SECONDS: u32 = 120;

/// Fails for a sample rate or a duration that no clip may have.
pub(super) fn check_extent(length: usize, sample_rate: u32) -> Result<()> {
    ensure!(
        SAMPLE_RATES.contains(&sample_rate),
        InvalidAudio,
        "The clip's sample rate is {sample_rate} Hz. It must be from {} to {} Hz",
        SAMPLE_RATES.start(),
        SAMPLE_RATES.end()
    );
    ensure!(
        length <= (MAX_CLIP_SECONDS * sample_rate) as usize,
        Limit,
        "The clip is too long: over {MAX_CLIP_SECONDS} s. Cut it to a few sentences"
    );
    Ok(())
}
