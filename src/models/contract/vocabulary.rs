//! Opens the byte-pair encoding that a GGUF file holds.

use breeze_error::Result;
use breeze_text::bpe::Bpe;
use breeze_weights::formats::{
    gguf::Metadata,
    tokenizer::{MERGES_KEY, TOKENS_KEY, TYPES_KEY},
};

/// `is_added` is asked of each token's id and type.
pub fn read_bpe(metadata: &Metadata, is_added: impl Fn(usize, i32) -> bool) -> Result<Bpe> {
    let (tokens, types): (Vec<&str>, Vec<i32>) = (metadata.get(TOKENS_KEY)?, metadata.get(TYPES_KEY)?);
    let is_added = types.into_iter().enumerate().map(|(id, kind)| is_added(id, kind)).collect();
    Bpe::new(&tokens, &metadata.get::<Vec<&str>>(MERGES_KEY)?, is_added)
}
