//! What is particular to one language. A new one is a folder here and an arm in [`Language::of`].

mod en;
pub mod ja;
pub mod zh;

use std::fmt;

use crate::{context::Context, phonemes::Dialect, punctuation::Punctuation, scanner::Scanner, token::Kind};

/// How a language reads what is not plain words, and what it knows of its words.
pub(crate) struct Reading {
    /// Takes a number, an abbreviation or a symbol, and gives its words. `None` if what starts here is spoken as written.
    pub token: fn(&mut Scanner, &Context) -> Option<(Kind, String)>,
    /// The words for a formula in LaTeX.
    pub formula: fn(&str) -> String,
    /// Whether a backslash before this name shows a formula.
    pub is_formula_command: fn(&str) -> bool,
    /// The words for `<say-as>`, given its kind, its format and its text. `None` if the text is not of that kind.
    pub say_as: fn(&str, &str, &str) -> Option<String>,
    /// Whether a full stop after this text may be part of its last word.
    pub ends_in_abbreviation: fn(&str) -> bool,
    /// Whether it is a word in lower case too, and so no mere name.
    pub is_common_word: fn(&str) -> bool,
    /// Whether two parts that a line's end has parted are one word, and not two with a hyphen.
    pub is_one_word: fn(&str, &str) -> bool,
    /// Whether a phrase can hardly end with this word.
    pub leads_on: fn(&str) -> bool,
    /// Whether this word has its capital only at the start of a sentence.
    pub opens_sentence: fn(&str) -> bool,
}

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
