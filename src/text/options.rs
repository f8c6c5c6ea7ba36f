//! What a caller and a model ask of the front end.

use std::sync::Arc;

use crate::{Language, Pronunciations, Style, characters, languages::position_of};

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
    /// Whether the text shows which of [`Abilities::languages`] it is in. That of `style` holds until it does.
    pub detects_language: bool,
    pub abilities: Abilities,
}

/// What the model can do of what SSML may ask.
#[derive(Clone, Debug, Default)]
pub struct Abilities {
    pub reads_phonemes: bool,
    /// The names that `<voice>` may give.
    pub voices: Arc<[String]>,
    /// The tag of a voice's own language, for a model whose voices have one.
    pub language_of_voice: Option<fn(&str) -> &'static str>,
    /// Those that a text may turn to. A model with one language needs none.
    pub languages: Arc<[KnownLanguage]>,
}

#[derive(Clone, Debug)]
pub struct KnownLanguage {
    pub language: Language,
    /// The voice that takes over with it, if the caller chose none and the model's voices have languages.
    pub voice: Option<String>,
}

impl Abilities {
    /// Gives the style the language with this tag. False if the model does not speak it.
    pub(crate) fn switch(&self, style: &mut Style, tag: &str, changes_voice: bool) -> bool {
        let found = position_of(tag, self.languages.iter().map(|known| known.language.tag.as_str()));
        let Some(KnownLanguage { language, voice }) = found.map(|index| self.languages[index].clone()) else {
            return false;
        };
        style.language = language;
        if changes_voice && voice.is_some() {
            style.voice = voice;
        }
        true
    }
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
            detects_language: false,
            abilities: Abilities { reads_phonemes: true, ..Abilities::default() },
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
    /// Whether a long first sentence is cut even where it has no comma, for a model that is silent until a piece is whole.
    pub opens_short: bool,
}

impl PieceLimit {
    pub const fn new(max_weight: usize, wide_weight: usize) -> Self {
        Self { max_weight, wide_weight, digit_weight: 1, joins_sentences: false, opens_short: false }
    }

    pub const fn opening_short(self) -> Self {
        Self { opens_short: true, ..self }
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
