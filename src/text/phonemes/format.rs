//! What the build step and the library agree on. Both compile this file.
//!
//! A **dictionary** is a block count, each block's offset (all `u32`, little-endian), then the blocks. A block holds
//! sorted entries of two fields: an ASCII key, and phonemes as indices into [`SYMBOLS`]. A field is one byte,
//! [`FIELD_START`] plus the length that it shares with that field of the previous entry, and then its remaining bytes.
//!
//! A **sound model** is a sorted list of graphones (a letter and its phonemes on each line; line 1 is token 1) and a
//! trie of token n-grams. The trie is its node count (`u32`), its nodes in breadth-first order, and then the first
//! child's index (`u32`) for one node in every [`CHILD_INDEX_INTERVAL`]. A node is four bytes: its last token, its
//! cost, its backoff cost and its number of children. Costs are scaled negative log probabilities.

/// Which English to speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    American,
    British,
}

/// The misaki phonemes of both dialects, vowels first. `A I O Q W Y` are the diphthongs `eɪ aɪ oʊ əʊ aʊ ɔɪ`.
pub const SYMBOLS: [char; 51] = [
    'A', 'I', 'O', 'Q', 'W', 'Y', 'a', 'i', 'u', 'æ', 'ɐ', 'ɑ', 'ɒ', 'ɔ', 'ə', 'ɛ', 'ɜ', 'ɪ', 'ʊ', 'ʌ', 'ᵊ', 'ᵻ', 'b',
    'd', 'f', 'h', 'j', 'k', 'l', 'm', 'n', 'p', 's', 't', 'v', 'w', 'z', 'ð', 'ŋ', 'ɡ', 'ɹ', 'ɾ', 'ʃ', 'ʒ', 'ʔ', 'ʤ',
    'ʧ', 'θ', 'ˈ', 'ˌ', 'ː',
];
const VOWEL_COUNT: usize = 22;

pub const BLOCK_ENTRIES: usize = 32;
pub const FIELD_START: u8 = 0x80;
/// Comes between a word and the tag of one of its further readings, as in `live/VERB`.
pub const TAG_SEPARATOR: char = '/';

/// Tokens in the longest n-gram.
pub const MODEL_ORDER: usize = 6;
pub const CHILD_INDEX_INTERVAL: usize = 32;
/// The token for either end of a word.
pub const BOUNDARY: u8 = 0;

pub fn is_vowel(symbol: char) -> bool {
    SYMBOLS[..VOWEL_COUNT].contains(&symbol)
}
