//! Audio that comes from outside, changes of sample rate, and measures of sound.

mod clip;
mod decode;
mod loudness;
mod mel;
mod resampler;
#[cfg(test)]
mod tests;

pub use clip::{Clip, MAX_CLIP_SECONDS};
pub use mel::MelFilters;
pub use resampler::{Resampler, SAMPLE_RATES};
