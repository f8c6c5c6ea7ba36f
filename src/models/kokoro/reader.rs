//! What Kokoro reads: misaki's phonemes, in the language of the voice.

use std::ops::RangeInclusive;

use breeze_error::Result;
use breeze_text::{Language, Piece, PieceLimit, phonemes::Alphabet};

use super::{
    config::Config,
    voices::{ROWS, language_of},
};
use crate::{Reader, SpeechOptions, TextRules, contract::phonemic};

/// About 12 seconds. The vocoder holds four signals of a whole piece, which no budget can page, so this sets the least
/// memory that the model runs in. Slower speech gets shorter pieces.
const LONGEST_PIECE: f32 = 200.0;
const SHORTEST_LIMIT: f32 = 50.0;
/// Those that its own durations are used for. Beyond them its pitch sinks too.
pub const SPEEDS: RangeInclusive<f32> = 0.8..=1.2;

pub struct KokoroReader<'a> {
    config: &'a Config,
    rules: TextRules,
    is_given_phonemes: bool,
}

impl<'a> KokoroReader<'a> {
    pub fn new(config: &'a Config, language: &str, options: &SpeechOptions) -> Self {
        let speed = options.speed.unwrap_or(1.0).max(if options.is_verbatim() { 0.0 } else { *SPEEDS.start() });
        let max_weight = (LONGEST_PIECE * speed).clamp(SHORTEST_LIMIT, LONGEST_PIECE) as usize;
        let limit = PieceLimit::new(max_weight, 1);
        let rules = TextRules { language: Language::of(language), alphabet: Some(Alphabet::Misaki), limit, tags: &[] };
        Self { config, rules, is_given_phonemes: options.phonemes }
    }
}

impl Reader for KokoroReader<'_> {
    fn rules(&self) -> TextRules {
        self.rules.clone()
    }

    fn language_of_voice(&self, name: &str) -> Option<Language> {
        Some(Language::of(language_of(name)))
    }

    fn fit(&self, piece: &mut Piece) -> Result<()> {
        if self.is_given_phonemes {
            phonemic::check_length(piece, ROWS)?;
        }
        phonemic::check_symbols(piece, |symbol| self.config.ids.contains_key(&symbol));
        Ok(())
    }
}
