//! Audio that comes from outside, measures of sound, and changes to it: trimming, level and sample rate.

mod clip;
mod decode;
mod extent;
mod leveller;
mod limiter;
mod loudness;
mod mel;
mod resampler;
#[cfg(test)]
mod tests;
mod trimmer;

pub use clip::Clip;
pub use extent::MAX_CLIP_SECONDS;
pub use leveller::Leveller;
pub use limiter::Limiter;
pub use mel::MelFilters;
pub use resampler::{Resampler, SAMPLE_RATES};
pub use trimmer::Trimmer;
