//! What clean text is read as, and what parts it.

use std::ops::Range;

/// What ends a piece, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Cut {
    /// No punctuation: the piece was full, or a pause or another style follows.
    Word,
    Clause,
    /// Also of a line that stands alone, such as an item or a row.
    Sentence,
    /// Also of the whole text.
    Paragraph,
    Heading,
    /// A `<break>` of so many seconds.
    Pause(f32),
}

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
    /// The end of a line, a paragraph or a heading.
    End(Cut),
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
    /// The caller's own pronunciation.
    pub ipa: Option<String>,
}

impl Token {
    pub fn new(kind: Kind, spoken: &str, source: Range<usize>) -> Self {
        Self { kind, spoken: spoken.into(), source, ipa: None }
    }

    pub fn is_speech(&self) -> bool {
        self.kind.is_word() || self.kind == Kind::Tag
    }
}
