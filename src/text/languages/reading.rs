//! What a language must provide to be read by rules.

use crate::{context::Context, scanner::Scanner, token::Kind};

/// How a language reads what is not plain words, and what it knows of its words.
pub struct Reading {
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
