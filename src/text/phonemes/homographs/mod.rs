//! Words with two pronunciations, told apart by a logistic classifier over the words around them.
//!
//! `quality/homographs/train.rs` learns `build/words/homographs.txt` from the features that [`features`] gives.

mod features;
mod pairs;

pub use pairs::{OTHER_PAIRS, VERB_PAIRS};

use super::{
    format::hash,
    grammar::is_among,
    tokens::{Token, tokenize},
};

/// Sorted records of a feature's hash (`u32`) and its weight (`i8`), little-endian.
static WEIGHTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/homographs"));

/// The dictionary tags of the reading that is meant, if the token at `index` is a homograph that the classifier knows.
pub(super) fn tags(tokens: &[Token], index: usize) -> Option<&'static [&'static str]> {
    let word = &tokens[index].word()?.lower_case;
    // Each homograph has a weight under its own name, which is quicker to find than its place in the lists.
    weight(word).filter(|_| is_among(word, VERB_PAIRS) || is_among(word, OTHER_PAIRS))?;
    let is_second = features::of(tokens, index).iter().filter_map(|feature| weight(feature)).sum::<i32>() > 0;
    Some(match (is_among(word, VERB_PAIRS), is_second) {
        (true, true) => &["VERB", "VBD"],
        (true, false) => &["ADJ", "NOUN"],
        (false, true) => &["OTHER"],
        (false, false) => &[],
    })
}

fn weight(feature: &str) -> Option<i32> {
    let records: &[[u8; 5]] = WEIGHTS.as_chunks().0;
    let key = |&[first, second, third, fourth, _]: &[u8; 5]| u32::from_le_bytes([first, second, third, fourth]);
    records.binary_search_by_key(&hash(feature), key).ok().map(|found| i32::from(records[found][4].cast_signed()))
}

/// What the classifier sees of the word at byte `start` of spoken text. Each feature is a line of text.
pub fn features(text: &str, start: usize) -> Vec<String> {
    let tokens = tokenize(text, &[]);
    let index = tokens.iter().position(|token| token.range.start == start);
    index.map(|index| features::of(&tokens, index)).unwrap_or_default()
}
