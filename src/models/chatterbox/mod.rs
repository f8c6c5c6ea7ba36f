//! Chatterbox: T3, a language model, turns text into speech tokens of 40 ms. S3Gen turns those into a mel spectrogram
//! by flow matching, and HiFT turns that into samples.

pub mod source;
pub mod text;
pub mod variant;
pub mod voice;

pub use variant::Variant;

pub const SAMPLE_RATE: u32 = 24_000;
pub const MEL_BINS: usize = 80;
/// The speech tokens that stand for sound.
pub const SOUND_TOKENS: usize = 6561;
