//! Text to phonemes. `foreign` has the languages other than English.
//!
//! The tables are compiled by `build/` and read in place, so there is no state and no start-up cost.

mod alphabet;
mod clause;
mod dictionary;
mod english;
pub(crate) mod foreign;
mod format;
mod grammar;
pub mod homographs;
mod inflection;
pub(crate) mod ipa;
mod noises;
mod sound_model;
mod table;
#[cfg(test)]
mod tests;
mod tokens;
mod transcription;
mod words;

pub use alphabet::Alphabet;
pub use english::transcribe;
pub(crate) use english::{is_common_word, is_listed_word};
pub use foreign::espeak::Answers;
pub use format::Dialect;
pub use ipa::Given;
pub use transcription::{TranscribedWord, Transcription};

/// What makes phonemes of a language's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phonemizer {
    English(Dialect),
    /// Only in Kokoro's symbols.
    Mandarin,
    /// The voice of this name in eSpeak NG, which is no part of this library.
    Espeak(String),
}
