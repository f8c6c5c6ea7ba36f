//! Turns what people write into pieces that a model can speak, whole or as it arrives.
//!
//! Three stages, each with bounded look-ahead: `clean` removes markup and typing noise, `reader` turns the result
//! into spoken tokens (with `english` for numbers and abbreviations), and `splitter` groups tokens into pieces.

pub mod bpe;
mod characters;
pub mod languages;
mod markup;
pub mod phonemes;
mod pronunciations;
mod punctuation;
mod reader;
mod scanner;
mod splitter;
#[cfg(test)]
mod tests;
mod token;

use std::ops::Range;

pub use splitter::Splitter;

/// How text is prepared for one model. The default normalises English.
#[derive(Clone, Debug)]
pub struct TextOptions {
    /// When false nothing is rewritten, `<break>` is plain text, and text within the limit stays one piece.
    pub normalize: bool,
    /// Whether numbers, symbols and abbreviations become English words.
    pub english: bool,
    pub limit: PieceLimit,
    /// Model tags that survive verbatim, such as `(sigh)`.
    pub tags: &'static [&'static str],
    /// A whole word or phrase and its respelling. Applied even when `normalize` is false.
    pub pronunciations: Vec<(String, String)>,
}

impl Default for TextOptions {
    fn default() -> Self {
        Self { normalize: true, english: true, limit: PieceLimit::default(), tags: &[], pronunciations: Vec::new() }
    }
}

/// The most spoken text in one piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PieceLimit {
    pub max_weight: usize,
    /// The weight of a Han, kana or hangul character. Other letters weigh 1.
    pub wide_weight: usize,
    /// Of a digit that is left for the model to read.
    pub digit_weight: usize,
    /// Whether a piece takes as many sentences of a paragraph as fit, for a model that pays much for each piece.
    pub joins_sentences: bool,
}

impl Default for PieceLimit {
    fn default() -> Self {
        Self::new(300, 3)
    }
}

impl PieceLimit {
    pub const fn new(max_weight: usize, wide_weight: usize) -> Self {
        Self { max_weight, wide_weight, digit_weight: 1, joins_sentences: false }
    }

    pub fn weigh(&self, text: &str) -> usize {
        text.chars().map(|character| self.weigh_character(character)).fold(0, usize::saturating_add)
    }

    fn weigh_character(&self, character: char) -> usize {
        match character {
            _ if characters::is_wide(character) => self.wide_weight.max(1),
            _ if character.is_numeric() => self.digit_weight.max(1),
            _ => 1,
        }
    }
}

/// What a model speaks in one run: normally a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// The text for the model.
    pub text: String,
    /// The caller's text that it stands for.
    pub source: String,
    pub words: Vec<Word>,
    pub warnings: Vec<String>,
}

/// A written word, or an expression that is read as a whole, such as `$5 million`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// As written.
    pub text: String,
    /// UTF-16 offsets in the caller's whole text.
    pub source: Range<usize>,
    /// Bytes of [`Piece::text`].
    pub spoken: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    Speech(Piece),
    Pause {
        seconds: f32,
        source: String,
    },
    /// Text with nothing to say.
    Skipped {
        source: String,
        warnings: Vec<String>,
    },
}

impl Segment {
    /// One piece of exactly this text.
    pub fn verbatim(text: String) -> Self {
        if text.trim().is_empty() {
            return Self::Skipped { source: text, warnings: Vec::new() };
        }
        Self::Speech(Piece { source: text.clone(), text, words: Vec::new(), warnings: Vec::new() })
    }

    /// The sources of all segments, joined, are the caller's text.
    pub fn source(&self) -> &str {
        match self {
            Self::Speech(Piece { source, .. }) | Self::Pause { source, .. } | Self::Skipped { source, .. } => source,
        }
    }

    pub fn warnings(&self) -> &[String] {
        match self {
            Self::Speech(Piece { warnings, .. }) | Self::Skipped { warnings, .. } => warnings,
            Self::Pause { .. } => &[],
        }
    }
}
