//! What clean text is read as, and what the rules know of the tokens before.

use std::ops::Range;

use crate::characters::is_capitalized;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Spoken as written.
    Word,
    /// A word in another form: an abbreviation, a symbol or a respelling.
    Rewritten,
    /// A number, date or time in words.
    Number,
    Tag,
    Space,
    /// Punctuation that ends nothing.
    Mark,
    Comma,
    /// A colon, semicolon or dash.
    Break,
    /// The end of a sentence.
    Stop,
    BlockEnd,
    /// Of so many seconds.
    Pause(f32),
}

impl Kind {
    pub fn is_word(self) -> bool {
        matches!(self, Self::Word | Self::Rewritten | Self::Number)
    }
}

pub struct Token {
    pub kind: Kind,
    pub spoken: String,
    /// Bytes of the caller's text.
    pub source: Range<usize>,
}

/// What the rules know of the tokens before them.
pub struct Context {
    /// The last character of clean text.
    pub before: char,
    /// The last word as written, unless punctuation came after it.
    pub previous: String,
    /// Whether `previous` has a capital without being first in its sentence.
    pub after_name: bool,
    pub after_number: bool,
    pub at_sentence_start: bool,
}

impl Context {
    pub fn advance(&mut self, kind: Kind, written: &str) {
        self.before = written.chars().next_back().unwrap_or(self.before);
        // "PIN: 1234" keeps its cue.
        if kind == Kind::Space || written == ":" {
            return;
        }
        self.previous.clear();
        if kind.is_word() {
            self.previous.push_str(written);
        }
        self.after_name = is_capitalized(&self.previous) && !self.at_sentence_start;
        self.after_number = kind == Kind::Number;
        self.at_sentence_start =
            matches!(kind, Kind::Stop | Kind::BlockEnd) || (self.at_sentence_start && !kind.is_word());
    }
}
