//! What is particular to one language. A new one is a folder here and an arm in [`Language::of`].

mod en;
pub mod ja;
mod reading;
pub mod zh;

use std::fmt;

pub(crate) use reading::Reading;

use crate::{phonemes::Dialect, punctuation::Punctuation};

#[derive(Clone)]
pub struct Language {
    /// As the model names it, such as `en` or `pt-BR`.
    pub tag: String,
    /// Without them, digits and abbreviations are left for the model to read.
    pub(crate) reading: Option<&'static Reading>,
    pub(crate) punctuation: Punctuation,
    /// Whose phonemes its words become, for a model that reads phonemes.
    pub dialect: Option<Dialect>,
}

impl Language {
    /// What is known of the language with this BCP 47 tag, which for most is only what all languages share.
    pub fn of(tag: &str) -> Self {
        let lower_case = tag.to_ascii_lowercase();
        let mut subtags = lower_case.split(['-', '_']);
        let (reading, punctuation, dialect) = match subtags.next() {
            Some("en") => (Some(&en::READING), en::PUNCTUATION, Some(en::dialect(subtags.next()))),
            _ => (None, Punctuation::COMMON, None),
        };
        Self { tag: tag.into(), reading, punctuation, dialect }
    }

    /// For a model that tells the language from the text.
    pub fn undetermined() -> Self {
        Self::of("und")
    }

    /// For a voice that was trained on other phonemes than its tag suggests, or on none that we have.
    pub fn with_dialect(self, dialect: Option<Dialect>) -> Self {
        Self { dialect, ..self }
    }
}

/// The rules and the punctuation follow from the tag.
impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        (&self.tag, self.dialect) == (&other.tag, other.dialect)
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({:?})", self.tag, self.dialect)
    }
}
