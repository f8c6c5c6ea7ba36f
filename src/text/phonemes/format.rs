//! What the build step and the library agree on. Both compile this file.
//!
//! A **dictionary** is a block count, each block's offset (all `u32`, little-endian), then the blocks. A block holds
//! [`BLOCK_ENTRIES`] sorted entries, and the last block repeats its last. An entry has two fields: an ASCII key, and
//! phonemes as indices into [`SYMBOLS`]. A field is the length that it shares with that field of the previous entry, its
//! remaining bytes, and [`END`]. Each of those is a symbol in the Huffman code of its context, lowest bit first.
//!
//! Its **code trees** are links (`u16`), starting with the root of each context. A link is [`LEAF`] plus a symbol, or
//! else the index of two more: one for a 0 bit and one for a 1.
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
pub const END: u8 = 0x7f;
pub const LEAF: u16 = 0x8000;
pub const CONTEXTS: usize = 512;
/// Comes between a word and the tag of one of its further readings, as in `live/VERB`.
pub const TAG_SEPARATOR: char = '/';

/// Tokens in the longest n-gram.
pub const MODEL_ORDER: usize = 6;
pub const CHILD_INDEX_INTERVAL: usize = 32;
/// The token for either end of a word.
pub const BOUNDARY: u8 = 0;

/// For a field's shared length, after that of the field before it.
pub fn shared_context(field: usize, last_shared: u8) -> usize {
    CONTEXTS / 2 + byte_context(field, &[last_shared])
}

/// For what follows the start of a field.
pub fn byte_context(field: usize, start: &[u8]) -> usize {
    field * CONTEXTS / 4 + usize::from(*start.last().unwrap_or(&END))
}

pub fn is_vowel(symbol: char) -> bool {
    SYMBOLS[..VOWEL_COUNT].contains(&symbol)
}

/// FNV-1a, which is the same in every build.
pub fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
