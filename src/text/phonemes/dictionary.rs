//! Looks words up in the embedded dictionaries, in place: there is nothing to open and nothing to free.

use super::{
    format::{Dialect, TAG_SEPARATOR},
    table::Table,
};

macro_rules! embed {
    ($name:literal) => {
        Table {
            codes: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".codes")),
            entries: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".dictionary")),
        }
    };
}
static AMERICAN: Table = embed!("us");
static BRITISH: Table = embed!("gb");

/// The usual phonemes of exactly this spelling, case included.
pub fn find(word: &str, dialect: Dialect) -> Option<String> {
    match dialect {
        Dialect::American => AMERICAN.find(word),
        Dialect::British => BRITISH.find(word),
    }
}

/// A further reading of `word`, such as its `VERB` one. An empty reading means that the word is spelled out.
pub fn find_tagged(word: &str, tag: &str, dialect: Dialect) -> Option<String> {
    find(&format!("{word}{TAG_SEPARATOR}{tag}"), dialect)
}
