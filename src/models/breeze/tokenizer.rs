//! Gemma's byte-pair encoding: no splitting into words, and bytes for the characters that the vocabulary lacks.

use breeze_error::{Result, ensure};
use breeze_text::bpe::Bpe;
use breeze_weights::formats::{
    gguf::Metadata,
    tokenizer::{SPECIAL_TYPE, UNKNOWN_KEY},
};

use crate::contract::vocabulary::read_bpe;

/// Lists the added tokens, since the port's `token_type` marks only those that are also special.
pub const ADDED_TOKENS_KEY: &str = "breeze.added_token_ids";
/// Merging takes time with the square of a text's length.
pub const MOST_TEXT_BYTES: usize = 8 << 10;
const SPACE: char = '▁';

pub struct Tokenizer {
    bpe: Bpe,
    start: usize,
    unknown: usize,
}

impl Tokenizer {
    pub fn read(metadata: &Metadata) -> Result<Self> {
        let (start, unknown) = (metadata.get("tokenizer.ggml.bos_token_id")?, metadata.get(UNKNOWN_KEY)?);
        let mut added: Vec<usize> = metadata.optional(ADDED_TOKENS_KEY)?.unwrap_or_default();
        added.sort_unstable();
        let first_control: usize = metadata.get("breeze.audio_token_id")?;
        let is_added = |id, kind| kind == SPECIAL_TYPE || id >= first_control || added.binary_search(&id).is_ok();
        let bpe = read_bpe(metadata, is_added)?;
        bpe.check_ids(&added).and(bpe.check_ids(&[start, unknown]))?;
        Ok(Self { bpe, start, unknown })
    }

    /// The start token, then the text's.
    pub fn encode(&self, text: &str) -> Result<Vec<usize>> {
        ensure!(text.len() <= MOST_TEXT_BYTES, Limit, "It is over {MOST_TEXT_BYTES} bytes long. Shorten it");
        let ids = self.bpe.encode(text, |plain| {
            let mut ids = Vec::new();
            plain
                .chars()
                .for_each(|character| self.push_character(if character == ' ' { SPACE } else { character }, &mut ids));
            self.bpe.merged(ids)
        });
        Ok([vec![self.start], ids].concat())
    }

    fn push_character(&self, character: char, ids: &mut Vec<usize>) {
        let byte_id = |byte| self.bpe.id(&byte_token(byte)).unwrap_or(self.unknown);
        match self.bpe.id_of_character(character) {
            Some(id) => ids.push(id),
            None => ids.extend(character.to_string().bytes().map(byte_id)),
        }
    }
}

/// What stands for one byte of a character that the vocabulary lacks.
pub fn byte_token(byte: u8) -> String {
    format!("<0x{byte:02X}>")
}
