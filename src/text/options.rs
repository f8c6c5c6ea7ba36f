//! What a caller and a model ask of the front end.

use std::sync::Arc;

use crate::{Language, Pronunciations, Style, characters};

/// How text is prepared for one model. The default normalises English.
#[derive(Clone, Debug)]
pub struct TextOptions {
    /// When false nothing is rewritten, `<break>` is plain text, and text within the limit stays one piece.
    pub normalize: bool,
    pub style: Style,
    pub limit: PieceLimit,
    /// Model tags that survive verbatim, such as `(sigh)`.
    pub tags: &'static [&'static str],
    /// Applied even when `normalize` is false.
    pub pronunciations: Pronunciations,
    pub skips_code: bool,
    /// Whether every comma ends a piece, so that its pause is ours to set.
    pub cuts_at_clauses: bool,
    pub abilities: Abilities,
}

/// What the model can do of what SSML may ask.
#[derive(Clone, Debug, Default)]
pub struct Abilities {
    pub reads_phonemes: bool,
    /// The names that `<voice>` may give.
    pub voices: Arc<[String]>,
}

impl Default for TextOptions {
    fn default() -> Self {
        Self {
            normalize: true,
            style: Style::plain(Language::of("en")),
            limit: PieceLimit::new(300, 3),
            tags: &[],
            pronunciations: Pronunciations::default(),
            skips_code: false,
            cuts_at_clauses: false,
            abilities: Abilities { reads_phonemes: true, voices: Arc::default() },
        }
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
