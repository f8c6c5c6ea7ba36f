//! The two kinds of byte-pair encoding: Turbo's is GPT-2's, over bytes, and the Llama models' is over characters.

use breeze_error::{Result, error};
use breeze_text::bpe::Bpe;
use breeze_weights::formats::{
    gguf::Metadata,
    tokenizer::{ADDED_TYPE, SPECIAL_TYPE, UNKNOWN_KEY},
};
use icu_properties::{
    CodePointMapData,
    props::{GeneralCategory, GeneralCategoryGroup, Script},
};

use super::Variant;
use crate::contract::vocabulary::read_bpe;

pub const SPACE: &str = "[SPACE]";
const CONTRACTIONS: [&str; 7] = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"];

pub struct Tokenizer {
    bpe: Bpe,
    units: Units,
}

enum Units {
    /// Their ids.
    Bytes(Vec<usize>),
    Characters {
        unknown: usize,
    },
}

impl Tokenizer {
    pub fn read(metadata: &Metadata, variant: Variant) -> Result<Self> {
        let bpe = read_bpe(metadata, |_, kind| kind == ADDED_TYPE || kind == SPECIAL_TYPE)?;
        let units = if variant == Variant::Turbo {
            let ids = byte_characters().map(|character| bpe.id_of_character(character)).collect::<Option<_>>();
            Units::Bytes(ids.ok_or_else(|| error!(ModelInvalid, "its tokenizer lacks a token for each byte"))?)
        } else {
            let unknown = metadata.get(UNKNOWN_KEY)?;
            bpe.check_ids(&[unknown])?;
            Units::Characters { unknown }
        };
        Ok(Self { bpe, units })
    }

    /// Bytes spell anything, but Turbo learned only English.
    pub fn knows(&self, character: char) -> bool {
        match self.units {
            Units::Bytes(_) => [Script::Latin, Script::Common, Script::Inherited]
                .contains(&CodePointMapData::<Script>::new().get(character)),
            // The marks of tags need not be tokens themselves.
            Units::Characters { .. } => " [_]".contains(character) || self.bpe.id_of_character(character).is_some(),
        }
    }

    pub fn encode(&self, text: &str) -> Vec<usize> {
        match &self.units {
            Units::Bytes(ids) => {
                self.encode_words(text, gpt2_word_len, |word| word.bytes().map(|byte| ids[usize::from(byte)]).collect())
            }
            Units::Characters { unknown } => self.encode_words(&text.replace(' ', SPACE), plain_word_len, |word| {
                word.trim().chars().map(|character| self.bpe.id_of_character(character).unwrap_or(*unknown)).collect()
            }),
        }
    }

    /// Merges stay within words. `word_len` gives the bytes of the first word of a text that is not empty.
    fn encode_words(&self, text: &str, word_len: fn(&str) -> usize, units: impl Fn(&str) -> Vec<usize>) -> Vec<usize> {
        self.bpe.encode(text, |mut rest| {
            let mut ids = Vec::new();
            while !rest.is_empty() {
                let word;
                (word, rest) = rest.split_at(word_len(rest));
                ids.extend(self.bpe.merged(units(word)));
            }
            ids
        })
    }
}

/// The printable characters that stand for the bytes 0 to 255 in GPT-2's vocabulary.
pub fn byte_characters() -> impl Iterator<Item = char> {
    let mut substitutes = '\u{100}'..;
    (0..=u8::MAX).filter_map(move |byte| match byte {
        b'!'..=b'~' | 0xa1..=0xac | 0xae.. => Some(char::from(byte)),
        _ => substitutes.next(),
    })
}

fn is_in(group: GeneralCategoryGroup, character: char) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get(character))
}

/// The bytes of the characters at the start of `text` that are of one class.
fn run_len<Class: PartialEq>(text: &str, class: impl Fn(char) -> Class) -> usize {
    let first = text.chars().next().map(&class);
    text.find(|character| Some(class(character)) != first).unwrap_or(text.len())
}

/// A run of word characters, of spaces, or of anything else: the `Whitespace` rule of the `tokenizers` library.
fn plain_word_len(text: &str) -> usize {
    let others = GeneralCategoryGroup::Mark
        .union(GeneralCategoryGroup::DecimalNumber)
        .union(GeneralCategoryGroup::ConnectorPunctuation);
    let is_word = |character: char| {
        character.is_alphabetic() || is_in(others, character) || matches!(character, '\u{200c}' | '\u{200d}')
    };
    run_len(text, |character| (is_word(character), character.is_whitespace()))
}

/// A contraction, or a run of letters, of digits or of other marks with the one space before it, or spaces.
fn gpt2_word_len(text: &str) -> usize {
    if let Some(contraction) = CONTRACTIONS.iter().find(|&contraction| text.starts_with(contraction)) {
        return contraction.len();
    }
    let class = |character: char| {
        (
            is_in(GeneralCategoryGroup::Letter, character),
            is_in(GeneralCategoryGroup::Number, character),
            character.is_whitespace(),
        )
    };
    let word = text.strip_prefix(' ').unwrap_or(text);
    if word.starts_with(|character: char| !character.is_whitespace()) {
        return text.len() - word.len() + run_len(word, class);
    }
    // The last of several spaces is left for the word after them.
    let spaces = run_len(text, class);
    let last = text[..spaces].char_indices().next_back().map_or(0, |(at, _)| at);
    if spaces < text.len() && last > 0 { last } else { spaces }
}
