//! What Kokoro reads: misaki's phonemes, in the language of the voice.

use std::ops::RangeInclusive;

use breeze_error::{Result, ensure};
use breeze_text::{KnownLanguage, Piece, PieceLimit, languages::base_of, phonemes::Alphabet};

use super::{
    config::Config,
    languages,
    voices::{Blend, ROWS},
};
use crate::{Reader, SpeechOptions, TextRules, contract::phonemic};

/// About 12 seconds. The vocoder holds four signals of a whole piece, which no budget can page, so this sets the least
/// memory that the model runs in. Slower speech gets shorter pieces.
const LONGEST_PIECE: f32 = 200.0;
const SHORTEST_LIMIT: f32 = 50.0;
/// A Chinese character takes as long to say as this many letters.
const SYLLABLE_WEIGHT: usize = 4;
/// Those that its own durations are used for. Beyond them its pitch sinks too.
pub const SPEEDS: RangeInclusive<f32> = 0.8..=1.2;

pub struct KokoroReader<'a> {
    config: &'a Config,
    rules: TextRules,
    is_given_phonemes: bool,
}

impl<'a> KokoroReader<'a> {
    /// `names` are the voices that there are.
    pub fn new(config: &'a Config, blend: &Blend, names: &[String], options: &SpeechOptions) -> Result<Self> {
        let (tag, own) = (blend.language, blend.own_language);
        ensure!(
            languages::is_spoken(tag) || options.phonemes,
            InvalidOption,
            "This voice speaks Japanese, which breeze-tts has no phonemes for. Pass misaki's with phonemes: true, or give it another language"
        );
        let speed = options.speed.unwrap_or(1.0).max(if options.is_verbatim() { 0.0 } else { *SPEEDS.start() });
        let max_weight = (LONGEST_PIECE * speed).clamp(SHORTEST_LIMIT, LONGEST_PIECE) as usize;
        let known = |tag| KnownLanguage {
            language: languages::named(tag),
            voice: languages::usual_voice(tag, names).filter(|_| options.voice.is_none()).map(String::from),
        };
        let has_accent = base_of(tag) != base_of(own) && !options.phonemes;
        let rules = TextRules {
            alphabet: Some(Alphabet::Misaki),
            languages: languages::tags().map(known).collect(),
            language_of_voice: Some(languages::language_of),
            is_voice_bound: options.voice.is_some(),
            warning: has_accent
                .then(|| format!("This voice's own language is '{own}', so it speaks '{tag}' with a strong accent")),
            ..TextRules::new(languages::named(tag), PieceLimit::new(max_weight, SYLLABLE_WEIGHT).opening_short())
        };
        Ok(Self { config, rules, is_given_phonemes: options.phonemes })
    }
}

impl Reader for KokoroReader<'_> {
    fn rules(&self) -> TextRules {
        self.rules.clone()
    }

    fn fit(&self, piece: &mut Piece) -> Result<()> {
        if self.is_given_phonemes {
            phonemic::check_length(piece, ROWS)?;
        }
        phonemic::check_symbols(piece, |symbol| self.config.ids.contains_key(&symbol));
        Ok(())
    }
}
