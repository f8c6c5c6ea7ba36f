//! A vocabulary as the `tokenizers` library saves it in `tokenizer.json`, and its keys in a GGUF file.

use std::collections::HashMap;

use breeze_error::{Result, ensure, error};
use serde::Deserialize;

use super::gguf::Metadata;

pub const TOKENS_KEY: &str = "tokenizer.ggml.tokens";
pub const MERGES_KEY: &str = "tokenizer.ggml.merges";
pub const TYPES_KEY: &str = "tokenizer.ggml.token_type";
pub const UNKNOWN_KEY: &str = "tokenizer.ggml.unknown_token_id";
pub const NORMAL_TYPE: i32 = 1;
pub const SPECIAL_TYPE: i32 = 3;
pub const ADDED_TYPE: i32 = 4;
pub const BYTE_TYPE: i32 = 6;

#[derive(Deserialize)]
pub struct TokenizerFile {
    pub added_tokens: Vec<AddedToken>,
    pub model: Vocabulary,
}

#[derive(Deserialize)]
pub struct AddedToken {
    pub id: usize,
    pub content: String,
    pub special: bool,
}

#[derive(Deserialize)]
pub struct Vocabulary {
    pub vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
    unk_token: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Pair([String; 2]),
    /// `left right`
    Joined(String),
}

impl TokenizerFile {
    /// From the older layout of `vocab.json`, `merges.txt` and `added_tokens.json`.
    pub fn from_parts(
        vocab: HashMap<String, usize>,
        merges: &str,
        added: HashMap<String, usize>,
        unknown: &str,
    ) -> Self {
        let merges = merges.lines().filter(|line| !line.is_empty() && !line.starts_with("#version"));
        let merges = merges.map(|line| Merge::Joined(line.into())).collect();
        Self {
            added_tokens: added.into_iter().map(|(content, id)| AddedToken { id, content, special: false }).collect(),
            model: Vocabulary { vocab, merges, unk_token: unknown.into() },
        }
    }

    /// Added tokens come last, so that they win an id that is given twice.
    fn tokens(&self) -> impl Iterator<Item = (&str, usize)> {
        let added = self.added_tokens.iter().map(|token| (token.content.as_str(), token.id));
        self.model.vocab.iter().map(|(token, &id)| (token.as_str(), id)).chain(added)
    }

    /// One more than the highest id.
    pub fn size(&self) -> usize {
        self.tokens().map(|(_, id)| id.saturating_add(1)).max().unwrap_or(0)
    }

    /// Writes the keys, for a model of `size` tokens.
    pub fn store(&self, size: usize, metadata: &mut Metadata) -> Result<()> {
        let Vocabulary { merges, unk_token, .. } = &self.model;
        let unknown = self.tokens().find(|(token, _)| token == unk_token);
        let (_, unknown) = unknown.ok_or_else(|| error!(ModelInvalid, "tokenizer.json lacks {unk_token}"))?;
        let mut tokens: Vec<String> = (0..size).map(|id| format!("<unused_{id}>")).collect();
        for (token, id) in self.tokens() {
            ensure!(id < size, ModelInvalid, "tokenizer.json has the id {id}, and the model only {size} tokens");
            tokens[id] = token.into();
        }
        let mut types = vec![NORMAL_TYPE; size];
        self.added_tokens.iter().for_each(|token| types[token.id] = ADDED_TYPE);
        let joined = |merge: &Merge| match merge {
            Merge::Pair(pair) => pair.join(" "),
            Merge::Joined(joined) => joined.clone(),
        };
        metadata.set(TOKENS_KEY, tokens);
        metadata.set(TYPES_KEY, types);
        metadata.set(MERGES_KEY, merges.iter().map(joined).collect::<Vec<_>>());
        metadata.set(UNKNOWN_KEY, unknown);
        Ok(())
    }
}
