//! Byte-pair encoding. Tokens and merges stay as packed strings behind two hash tables, which is small and quick to
//! open even for 260,000 tokens. How a text becomes its first tokens is each model's own affair.

use std::hash::{BuildHasher, RandomState};

use breeze_error::{Result, ensure, error};
use hashbrown::HashTable;

const LONGEST_ADDED_TOKEN: usize = 256;

pub struct Bpe {
    /// By id.
    tokens: Strings,
    /// `left right`, by rank.
    merges: Strings,
    /// By id: whether the token is cut out of a text whole, before any merging.
    is_added: Vec<bool>,
    /// The lengths in bytes that added tokens have, longest first.
    added_lengths: Vec<usize>,
}

impl Bpe {
    /// `tokens` and `is_added` are by id, and `merges` by rank.
    pub fn new(tokens: &[&str], merges: &[&str], is_added: Vec<bool>) -> Result<Self> {
        let tokens = Strings::new(tokens)?;
        ensure!(is_added.len() == tokens.len(), ModelInvalid, "its tokenizer names tokens that it does not have");
        let mut has_length = [false; LONGEST_ADDED_TOKEN + 1];
        for id in (0..tokens.len()).filter(|&id| is_added[id]) {
            let seen = has_length.get_mut(tokens.get(id).len());
            *seen.ok_or_else(|| error!(ModelInvalid, "its added token {id} is too long"))? = true;
        }
        let added_lengths = (1..has_length.len()).rev().filter(|&len| has_length[len]).collect();
        Ok(Self { tokens, merges: Strings::new(merges)?, is_added, added_lengths })
    }

    /// Ids from a file must pass this before they are merged.
    pub fn check_ids(&self, ids: &[usize]) -> Result<()> {
        let all_fit = ids.iter().all(|&id| id < self.tokens.len());
        ensure!(all_fit, ModelInvalid, "its tokenizer names tokens that it does not have");
        Ok(())
    }

    pub fn id(&self, token: &str) -> Option<usize> {
        self.tokens.find(token)
    }

    pub fn id_of_character(&self, character: char) -> Option<usize> {
        self.id(character.encode_utf8(&mut [0; 4]))
    }

    /// Cuts the added tokens out, and asks `encode_plain` for the ids of each stretch between them.
    pub fn encode(&self, text: &str, mut encode_plain: impl FnMut(&str) -> Vec<usize>) -> Vec<usize> {
        let (mut ids, mut rest) = (Vec::new(), text);
        while let Some((at, id)) =
            rest.char_indices().find_map(|(at, _)| Some((at, self.added_token_starting(&rest[at..])?)))
        {
            ids.extend(encode_plain(&rest[..at]));
            ids.push(id);
            rest = &rest[at + self.tokens.get(id).len()..];
        }
        ids.extend(encode_plain(rest));
        ids
    }

    fn added_token_starting(&self, text: &str) -> Option<usize> {
        self.added_lengths.iter().find_map(|&len| self.tokens.find(text.get(..len)?).filter(|&id| self.is_added[id]))
    }

    /// Joins the neighbours with the lowest rank, the leftmost on a tie, until none can be joined. This takes time with
    /// the square of their number.
    pub fn merged(&self, mut ids: Vec<usize>) -> Vec<usize> {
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
