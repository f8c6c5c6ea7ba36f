//! Sound: reading and writing its formats, measuring it, changing it, and playing it.

mod clip;
mod decode;
pub mod encode;
mod extent;
mod leveller;
mod limiter;
mod loudness;
mod mel;
pub mod playback;
mod recording;
mod resampler;
mod stretcher;
#[cfg(test)]
mod tests;
mod trimmer;

pub use clip::Clip;
pub use extent::MAX_CLIP_SECONDS;
pub use leveller::Leveller;
pub use limiter::Limiter;
pub use mel::MelFilters;
pub use recording::{Excerpt, Recording, RecordingSource, SharedBytes};
pub use resampler::{Resampler, SAMPLE_RATES};
pub use stretcher::Stretcher;
pub use trimmer::Trimmer;
