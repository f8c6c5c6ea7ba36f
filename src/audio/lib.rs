//! Audio that comes from outside, changes of sample rate, and measures of sound.

mod clip;
mod decode;
mod extent;
mod loudness;
mod mel;
mod resampler;
#[cfg(test)]
mod tests;

pub use clip::Clip;
pub use extent::MAX_CLIP_SECONDS;
pub use mel::MelFilters;
pub use resampler::{Resampler, SAMPLE_RATES};
