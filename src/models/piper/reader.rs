//! What a voice reads: eSpeak's phonemes, or for a few voices letters.

use breeze_error::{Result, ensure};
use breeze_text::{
    Language, Piece, PieceLimit, Span,
    phonemes::{Alphabet, Dialect, Phonemizer},
};
use unicode_normalization::UnicodeNormalization;

use super::config::Config;
use crate::{Reader, SpeechOptions, TextRules, contract::phonemic};

const PIECE_LIMIT: PieceLimit = PieceLimit::new(400, 1);
/// The encoder's memory grows with the square of this.
pub const MOST_PHONEMES: usize = 1000;

pub struct PiperReader<'a> {
    config: &'a Config,
    /// Whether the symbols are the caller's own text, rather than a transcription of it.
    takes_text_as_symbols: bool,
}

impl<'a> PiperReader<'a> {
    pub fn new(config: &'a Config, options: &SpeechOptions) -> Result<Self> {
        options.language_among(std::slice::from_ref(&config.language))?;
        let takes_text_as_symbols = options.phonemes || config.reads_letters;
        if let Some(kind) = &config.lacking_type {
            let lack = format!(
                "This Piper voice has the phoneme_type '{kind}', and breeze-tts makes only 'espeak' and 'text'"
            );
            // Its ids are laid out in another way.
            ensure!(kind != "pinyin", ModelInvalid, "{lack}");
            ensure!(options.phonemes, InvalidOption, "{lack}. Pass its phonemes with phonemes: true");
        }
        Ok(Self { config, takes_text_as_symbols })
    }
}

impl Reader for PiperReader<'_> {
    fn rules(&self) -> TextRules {
        let language = Language::of(&self.config.language).with_phonemizer(self.config.phonemizer.clone());
        TextRules {
            alphabet: (!self.config.reads_letters).then_some(Alphabet::Espeak),
            ..TextRules::new(language, PIECE_LIMIT)
        }
    }

    fn fit(&self, piece: &mut Piece) -> Result<()> {
        if self.takes_text_as_symbols {
            // Voices know accented symbols only as a letter and a combining mark.
            for span in &mut piece.spans {
                match span {
                    Span::Text(letters) => *letters = letters.to_lowercase().nfd().collect(),
                    Span::Phonemes(symbols) => *symbols = symbols.nfd().collect(),
                    Span::Tag(_) => {}
                }
            }
            phonemic::check_length(piece, MOST_PHONEMES)?;
        } else if self.config.language == "en-US"
            && self.config.phonemizer == Some(Phonemizer::English(Dialect::British))
        {
            keep_r_out(piece);
        } else if self.config.language.starts_with("ar") && lacks_arabic_vowels(&piece.spoken) {
            piece.warnings.push("This Arabic has no vowel marks, so many words will be misread. Add them first".into());
        }
        phonemic::check_symbols(piece, |symbol| {
            self.config.ids.contains_key(&symbol)
                || self.config.clusters.iter().any(|(cluster, _)| cluster.contains(&symbol))
        });
        Ok(())
    }
}

/// Piper adds them with a model of its own, before eSpeak NG.
fn lacks_arabic_vowels(text: &str) -> bool {
    text.contains(|letter| matches!(letter, '\u{627}'..='\u{64A}'))
        && !text.contains(|mark| matches!(mark, '\u{64B}'..='\u{652}'))
}

/// An American voice that was trained on British phonemes has learned that `ɔːn` and `ɑːn` are "orn" and "arn". So a word
/// with no r, such as "Sean" or "Juan", gets the vowel of "on".
fn keep_r_out(piece: &mut Piece) {
    let [Span::Phonemes(phonemes)] = &mut piece.spans[..] else { return };
    let mut symbols: Vec<char> = phonemes.chars().collect();
    let is_given = |start: usize| piece.given.iter().any(|given| given.bytes.start == start);
    for word in piece.words.iter().filter(|word| !piece.spoken[word.spoken.clone()].contains(['r', 'R'])) {
        if let [.., vowel @ ('ɔ' | 'ɑ'), 'ː', 'n'] | [.., vowel @ ('ɔ' | 'ɑ'), 'ː', 'n', 'z'] =
            &mut symbols[word.phonemes.clone()]
            && !is_given(word.spoken.start)
        {
            *vowel = 'ɒ';
        }
    }
    *phonemes = symbols.into_iter().collect();
}
