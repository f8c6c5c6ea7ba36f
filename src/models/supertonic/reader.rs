//! What Supertonic reads: the characters of its table, after the makers' preprocessing.

use breeze_error::Result;
use breeze_text::{Language, Piece, PieceLimit};

use super::{config::Config, text, text::Cleaned};
use crate::{Reader, SpeechOptions, TextRules};

/// The makers' lengths of a chunk, in code points.
const PIECE_LIMIT: PieceLimit = PieceLimit::new(300, 3).opening_short();
const JAPANESE_KOREAN_LIMIT: PieceLimit = PieceLimit::new(120, 1);
/// The third release reads them letter by letter, like any text.
const TAGS: &[&str] = &[
    "<laugh>",
    "<breath>",
    "<surprise>",
    "<sigh>",
    "<scream>",
    "<throatclear>",
    "<sad>",
    "<angry>",
    "<cough>",
    "<yawn>",
];

pub struct SupertonicReader<'a> {
    config: &'a Config,
    language: &'a str,
}

impl<'a> SupertonicReader<'a> {
    pub fn new(config: &'a Config, options: &SpeechOptions) -> Result<Self> {
        Ok(Self { config, language: options.language_among(&config.languages)?.unwrap_or(&config.languages[0]) })
    }
}

impl Reader for SupertonicReader<'_> {
    fn rules(&self) -> TextRules {
        let limit = if matches!(self.language, "ja" | "ko") { JAPANESE_KOREAN_LIMIT } else { PIECE_LIMIT };
        let tags = if self.config.is_third_release() { TAGS } else { &[] };
        TextRules { tags, ..TextRules::new(Language::of(self.language), limit) }
            .among(self.config.languages.iter().map(|tag| Language::of(tag)))
    }

    fn fit(&self, piece: &mut Piece) -> Result<()> {
        let is_known = |character| self.config.ids.contains_key(&character);
        let Cleaned { mut text, skipped } = text::clean(&piece.reading(), is_known);
        if !skipped.is_empty() {
            let listed = skipped.iter().map(|&character| format!("{character} (U+{:04X})", u32::from(character)));
            let listed = listed.collect::<Vec<_>>().join(", ");
            piece.warnings.push(format!("Skipped characters that this model lacks: {listed}"));
            if !text.contains(char::is_alphanumeric) {
                text.clear();
            }
        }
        piece.read_as(text);
        Ok(())
    }
}
