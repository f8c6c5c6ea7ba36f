//! How a language reads what is not plain words, and what it knows of its words.

use super::{common, common::Rules, en};
use crate::{context::Context, phonemes, scanner::Scanner, token::Kind};

#[derive(Clone, Copy)]
pub enum Reading {
    English,
    /// From CLDR's data, and the language's own habits if we know them.
    Common(Rules),
}

impl Reading {
    /// Takes a number, an abbreviation or a symbol, and gives its words. `None` if what starts here is spoken as written.
    pub fn token(self, scanner: &mut Scanner, context: &Context) -> Option<(Kind, String)> {
        match self {
            Self::English => en::read(scanner, context),
            Self::Common(rules) => common::read(rules, scanner, context),
        }
    }

    /// The words for `<say-as>`, given its kind, its format and its text. `None` if the text is not of that kind.
    pub fn say_as(self, kind: &str, format: &str, text: &str) -> Option<String> {
        match self {
            Self::English => en::say_as::read(kind, format, text),
            Self::Common(rules) => common::say_as(rules, kind, text),
        }
    }

    /// Only English reads formulas in LaTeX.
    pub fn formulas(self) -> Option<Formulas> {
        matches!(self, Self::English).then_some(Formulas { read: en::latex::read, is_command: en::latex::is_command })
    }

    /// Whether what looks like the number of a list's item is part of the sentence.
    pub fn starts_with_ordinal(self, scanner: &Scanner) -> bool {
        matches!(self, Self::Common(rules) if common::starts_with_ordinal(rules, scanner))
    }

    /// Whether a full stop after this text may be part of its last word.
    pub fn ends_in_abbreviation(self, text: &str) -> bool {
        match self {
            Self::English => en::vocabulary::ends_in_abbreviation(text),
            Self::Common(rules) => common::ends_in_abbreviation(rules, text),
        }
    }

    /// Whether it is a word in lower case too, and so no mere name.
    pub fn is_common_word(self, word: &str) -> bool {
        match self {
            Self::English => phonemes::is_common_word(word),
            Self::Common(rules) => rules.habits.is_small_word(word),
        }
    }

    /// Whether two parts that a line's end has parted are one word, and not two with a hyphen.
    pub fn is_one_word(self, start: &str, end: &str) -> bool {
        !matches!(self, Self::English) || en::vocabulary::is_one_word(start, end)
    }

    /// Whether a phrase can hardly end with this word.
    pub fn leads_on(self, word: &str) -> bool {
        match self {
            Self::English => en::vocabulary::leads_on(word),
            Self::Common(rules) => rules.habits.leads_on(word),
        }
    }

    /// Whether this word has its capital only at the start of a sentence.
    pub fn opens_sentence(self, word: &str) -> bool {
        match self {
            Self::English => en::abbreviations::starts_sentences(word),
            Self::Common(rules) => rules.habits.is_small_word(word),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Formulas {
    pub read: fn(&str) -> String,
    /// Whether a backslash before this name shows a formula.
    pub is_command: fn(&str) -> bool,
}
