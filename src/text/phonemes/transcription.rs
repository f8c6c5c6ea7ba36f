//! What any language's text becomes.

use std::ops::Range;

/// A piece of text as a model's symbols.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transcription {
    /// Phonemes, spaces and the punctuation that the alphabet has. Empty if there is no word to say.
    pub symbols: String,
    pub words: Vec<TranscribedWord>,
    /// Runs of the text that cannot be spoken, such as other scripts and stray symbols.
    pub skipped: Vec<String>,
}

/// Where one word is in the text and in the symbols.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TranscribedWord {
    /// Bytes of the text.
    pub text: Range<usize>,
    /// Characters (not bytes) of [`Transcription::symbols`].
    pub symbols: Range<usize>,
}
