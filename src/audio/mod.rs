//! Audio that comes from outside, and changes of sample rate.

mod clip;
mod decode;
mod mp4;
mod resampler;
#[cfg(test)]
mod tests;
mod wav;

pub use clip::{Clip, MAX_CLIP_SECONDS};
pub use resampler::{Resampler, SAMPLE_RATES};
