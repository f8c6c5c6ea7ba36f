//! From the tokenizer files of each variant, or tts-cpp's keys, to our metadata.

use std::collections::HashMap;

use breeze_error::{Result, ensure, error};
use breeze_weights::formats::{
    gguf::Metadata,
    tokenizer::{MERGES_KEY, TOKENS_KEY, TYPES_KEY, TokenizerFile},
};

use super::{Variant, cangjie};
use crate::Checkpoint;

pub const VOCABULARY: &str = "vocab.json";
pub const MERGES: &str = "merges.txt";
pub const ADDED_TOKENS: &str = "added_tokens.json";
pub const END_OF_TEXT: &str = "<|endoftext|>";
/// Twenty times the largest vocabulary.
const MOST_TOKENS: usize = 1 << 20;

pub fn files(variant: Variant) -> &'static [&'static str] {
    match variant {
        Variant::English => &["tokenizer.json"],
        Variant::Multilingual => &["grapheme_mtl_merged_expanded_v1.json", cangjie::FILE],
        Variant::Turbo => &[VOCABULARY, MERGES, ADDED_TOKENS],
    }
}

pub fn convert(checkpoint: &Checkpoint, variant: Variant, metadata: &mut Metadata) -> Result<()> {
    if variant == Variant::Multilingual && checkpoint.path(cangjie::FILE).is_ok() {
        metadata.set(cangjie::KEY, cangjie::read(checkpoint)?);
    }
    if variant != Variant::Turbo {
        return store(&checkpoint.json(files(variant)[0])?, metadata);
    }
    let merges = checkpoint.text(MERGES)?;
    let (vocabulary, mut added): (HashMap<String, usize>, HashMap<_, _>) =
        (checkpoint.json(VOCABULARY)?, checkpoint.json(ADDED_TOKENS)?);
    added.extend(vocabulary.get(END_OF_TEXT).map(|&id| (END_OF_TEXT.to_owned(), id)));
    store(&TokenizerFile::from_parts(vocabulary, &merges, added, END_OF_TEXT), metadata)
}

/// `t3` is the metadata of its T3 file.
pub fn convert_tts_cpp(t3: &Metadata, metadata: &mut Metadata) -> Result<()> {
    if let Some(json) = t3.optional::<&str>("tokenizer.ggml.mtl_json")? {
        let file =
            serde_json::from_str(json).map_err(|cause| error!(ModelInvalid, "Its tokenizer is damaged: {cause}"));
        return store(&file?, metadata);
    }
    metadata.set(TOKENS_KEY, t3.get::<Vec<&str>>(TOKENS_KEY)?);
    metadata.set(MERGES_KEY, t3.get::<Vec<&str>>(MERGES_KEY)?);
    metadata.set(TYPES_KEY, t3.get::<Vec<i32>>(TYPES_KEY)?);
    Ok(())
}

fn store(file: &TokenizerFile, metadata: &mut Metadata) -> Result<()> {
    let size = file.size();
    ensure!(size <= MOST_TOKENS, ModelInvalid, "The tokenizer claims {size} tokens");
    file.store(size, metadata)
}
