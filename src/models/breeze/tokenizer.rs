//! Gemma's byte-pair encoding. Its 260,000 tokens and 515,000 merges stay as packed strings behind two hash tables,
//! which is small and quick to open.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

use crate::{Result, ensure, error, weights::gguf::Metadata};

/// Lists the added tokens, since the port's `token_type` marks only those that are also special.
pub const ADDED_TOKENS_KEY: &str = "breeze.added_token_ids";
pub const NORMAL_TYPE: i32 = 1;
pub const SPECIAL_TYPE: i32 = 3;
pub const BYTE_TYPE: i32 = 6;
/// Merging takes time with the square of a text's length.
pub const MOST_TEXT_BYTES: usize = 8 << 10;
const LONGEST_ADDED_TOKEN: usize = 256;
const SPACE: char = '▁';

pub struct Tokenizer {
    /// By id.
    tokens: Strings,
    /// `left right`, by rank.
    merges: Strings,
    /// By id: whether the token is cut out of a text whole, before any merging.
    is_added: Vec<bool>,
    /// The lengths in bytes that added tokens have, longest first.
    added_lengths: Vec<usize>,
    start: usize,
    unknown: usize,
}

impl Tokenizer {
    pub fn read(metadata: &Metadata) -> Result<Self> {
        let tokens = Strings::new(&metadata.get::<Vec<&str>>("tokenizer.ggml.tokens")?)?;
        let types: Vec<i32> = metadata.get("tokenizer.ggml.token_type")?;
        let (start, unknown) =
            (metadata.get("tokenizer.ggml.bos_token_id")?, metadata.get("tokenizer.ggml.unknown_token_id")?);
        let added: Vec<usize> = metadata.optional(ADDED_TOKENS_KEY)?.unwrap_or_default();
        let ids_fit =
            types.len() == tokens.len() && added.iter().chain([&start, &unknown]).all(|&id| id < tokens.len());
        ensure!(ids_fit, ModelInvalid, "its tokenizer names tokens that it does not have");

        let first_control: usize = metadata.get("breeze.audio_token_id")?;
        let mut is_added: Vec<bool> =
            types.iter().enumerate().map(|(id, &kind)| kind == SPECIAL_TYPE || id >= first_control).collect();
        added.into_iter().for_each(|id| is_added[id] = true);
        let mut has_length = [false; LONGEST_ADDED_TOKEN + 1];
        for id in (0..tokens.len()).filter(|&id| is_added[id]) {
            let seen = has_length.get_mut(tokens.get(id).len());
            *seen.ok_or_else(|| error!(ModelInvalid, "its added token {id} is too long"))? = true;
        }
        let added_lengths = (1..has_length.len()).rev().filter(|&len| has_length[len]).collect();
        let merges = Strings::new(&metadata.get::<Vec<&str>>("tokenizer.ggml.merges")?)?;
        Ok(Self { tokens, merges, is_added, added_lengths, start, unknown })
    }

    /// The start token, then the text's.
    pub fn encode(&self, text: &str) -> Result<Vec<usize>> {
        ensure!(text.len() <= MOST_TEXT_BYTES, Limit, "It is over {MOST_TEXT_BYTES} bytes long. Shorten it");
        let (mut ids, mut run, mut rest) = (vec![self.start], Vec::new(), text);
        while let Some(character) = rest.chars().next() {
            if let Some(id) = self.added_token_starting(rest) {
                ids.extend(self.merged(std::mem::take(&mut run)));
                ids.push(id);
                rest = &rest[self.tokens.get(id).len()..];
            } else {
                self.push_character(if character == ' ' { SPACE } else { character }, &mut run);
                rest = &rest[character.len_utf8()..];
            }
        }
        ids.extend(self.merged(run));
        Ok(ids)
    }

    fn added_token_starting(&self, text: &str) -> Option<usize> {
        self.added_lengths.iter().find_map(|&len| self.tokens.find(text.get(..len)?).filter(|&id| self.is_added[id]))
    }

    fn push_character(&self, character: char, ids: &mut Vec<usize>) {
        let text = character.to_string();
        let byte_id = |byte| self.tokens.find(&byte_token(byte)).unwrap_or(self.unknown);
        match self.tokens.find(&text) {
            Some(id) => ids.push(id),
            None => ids.extend(text.bytes().map(byte_id)),
        }
    }

    /// Joins the neighbours with the lowest rank, the leftmost on a tie, until none can be joined.
    fn merged(&self, mut ids: Vec<usize>) -> Vec<usize> {
        let mut merges: Vec<_> = ids.windows(2).map(|pair| self.merge(pair[0], pair[1])).collect();
        let rank_and_place = |(at, merge): (usize, &Option<(usize, usize)>)| merge.map(|(rank, id)| (rank, at, id));
        while let Some((_, at, id)) = merges.iter().enumerate().filter_map(rank_and_place).min() {
            ids.splice(at..at + 2, [id]);
            merges.remove(at);
            for pair in at.saturating_sub(1)..merges.len().min(at + 1) {
                merges[pair] = self.merge(ids[pair], ids[pair + 1]);
            }
        }
        ids
    }

    /// The rank of a pair's merge, and the token that it gives.
    fn merge(&self, left: usize, right: usize) -> Option<(usize, usize)> {
        let pair = [self.tokens.get(left), self.tokens.get(right)];
        Some((self.merges.find(&pair.join(" "))?, self.tokens.find(&pair.concat())?))
    }
}

/// What stands for one byte of a character that the vocabulary lacks.
pub fn byte_token(byte: u8) -> String {
    format!("<0x{byte:02X}>")
}

/// A list of strings in one allocation, searchable by content.
struct Strings {
    text: String,
    /// Where each starts in `text`, and where the last ends.
    bounds: Vec<u32>,
    indices: HashTable<u32>,
    hasher: RandomState,
}

impl Strings {
    fn new(strings: &[&str]) -> Result<Self> {
        let size: usize = strings.iter().map(|string| string.len() + 1).sum();
        ensure!(u32::try_from(size).is_ok(), ModelInvalid, "its tokenizer is too large");
        let (hasher, mut indices) = (RandomState::new(), HashTable::with_capacity(strings.len()));
        let mut bounds = Vec::with_capacity(strings.len() + 1);
        bounds.push(0);
        for (index, &string) in strings.iter().enumerate() {
            bounds.push(bounds[index] + string.len() as u32);
            let string_at = |&other: &u32| strings[other as usize];
            let rehash = |other: &u32| hasher.hash_one(string_at(other));
            indices.entry(hasher.hash_one(string), |other| string_at(other) == string, rehash).or_insert(index as u32);
        }
        Ok(Self { text: strings.concat(), bounds, indices, hasher })
    }

    fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    fn get(&self, index: usize) -> &str {
        &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }

    fn find(&self, string: &str) -> Option<usize> {
        let found = self.indices.find(self.hasher.hash_one(string), |&index| self.get(index as usize) == string);
        found.map(|&index| index as usize)
    }
}
