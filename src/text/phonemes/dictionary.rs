//! Looks words up in the embedded dictionaries, in place: there is nothing to open and nothing to free.

use super::format::{BLOCK_ENTRIES, Dialect, FIELD_START, SYMBOLS, TAG_SEPARATOR};

static AMERICAN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/us.dictionary"));
static BRITISH: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/gb.dictionary"));

/// The usual phonemes of exactly this spelling, case included.
pub fn find(word: &str, dialect: Dialect) -> Option<String> {
    let table = match dialect {
        Dialect::American => AMERICAN,
        Dialect::British => BRITISH,
    };
    let (count, rest) = table.split_first_chunk()?;
    let (index, blocks) = rest.split_at_checked(u32::from_le_bytes(*count) as usize * size_of::<u32>())?;
    let (offsets, _) = index.as_chunks();
    let block_at = |offset: &[u8; 4]| blocks.get(u32::from_le_bytes(*offset) as usize..).unwrap_or_default();
    let word = word.as_bytes();
    let after = offsets.partition_point(|offset| fields(block_at(offset)).next().is_some_and(|(_, key)| key <= word));

    let mut fields = fields(block_at(offsets.get(after.checked_sub(1)?)?));
    let (mut key, mut codes) = (Vec::new(), Vec::new());
    for _ in 0..BLOCK_ENTRIES {
        for field in [&mut key, &mut codes] {
            let (shared, remainder) = fields.next()?;
            field.truncate(shared);
            field.extend_from_slice(remainder);
        }
        if key == word {
            return codes.iter().map(|&code| SYMBOLS.get(usize::from(code))).collect();
        }
    }
    None
}

/// A further reading of `word`, such as its `VERB` one. An empty reading means that the word is spelled out.
pub fn find_tagged(word: &str, tag: &str, dialect: Dialect) -> Option<String> {
    find(&format!("{word}{TAG_SEPARATOR}{tag}"), dialect)
}

/// Each field's shared length and remaining bytes.
fn fields(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let fields = bytes.chunk_by(|_, &next| next < FIELD_START).filter_map(<[u8]>::split_first);
    fields.map(|(start, remainder)| (usize::from(start & !FIELD_START), remainder))
}
