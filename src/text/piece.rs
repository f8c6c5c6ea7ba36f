//! What the front end hands to a model.

use std::ops::Range;

use crate::{
    Language,
    phonemes::{Alphabet, TranscribedWord, transcribe},
};

/// What a model speaks in one go: normally a sentence. One with no spans is silent, as a pause or a line of markup is.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// The caller's text that it stands for. The sources of all pieces, joined, are the whole text.
    pub source: String,
    /// The words as a person would say them: without markup, and with numbers and abbreviations written out.
    pub spoken: String,
    /// What the model reads. They start as the parts of `spoken`, and are then rewritten for the model.
    pub spans: Vec<Span>,
    pub style: Style,
    pub cut: Cut,
    pub words: Vec<Word>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Span {
    Text(String),
    /// In the model's own alphabet.
    Phonemes(String),
    /// A mark that the model performs rather than reads, such as `(sigh)`.
    Tag(String),
}

/// How a piece is to be spoken.
#[derive(Clone, Debug, PartialEq)]
pub struct Style {
    pub language: Language,
    /// `None` leaves the model's own.
    pub speed: Option<f32>,
}

/// What ends a piece, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Cut {
    /// No punctuation: the piece was full, or a pause follows.
    Word,
    Clause,
    Sentence,
    /// Also of a heading, an item, a row, and the whole text.
    Paragraph,
    /// A `<break>` of so many seconds.
    Pause(f32),
}

/// A written word, or an expression that is read as a whole, such as `$5 million`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// As written.
    pub text: String,
    /// UTF-16 offsets in the caller's whole text.
    pub source: Range<usize>,
    /// Bytes of [`Piece::spoken`].
    pub spoken: Range<usize>,
    /// Characters of [`Piece::reading`]. Empty unless the word was transcribed.
    pub phonemes: Range<usize>,
}

impl Style {
    pub fn plain(language: Language) -> Self {
        Self { language, speed: None }
    }
}

impl Span {
    pub fn as_str(&self) -> &str {
        let (Self::Text(text) | Self::Phonemes(text) | Self::Tag(text)) = self;
        text
    }
}

impl Piece {
    /// A whole text that is this one span, taken as it is.
    pub fn verbatim(span: Span, style: Style) -> Self {
        let source = span.as_str().to_owned();
        let (spoken, spans) = if source.trim().is_empty() { Default::default() } else { (source.clone(), vec![span]) };
        Self { source, spoken, spans, style, cut: Cut::Paragraph, words: Vec::new(), warnings: Vec::new() }
    }

    pub fn is_silent(&self) -> bool {
        self.spans.is_empty()
    }

    /// The spans, joined.
    pub fn reading(&self) -> String {
        self.spans.iter().map(Span::as_str).collect()
    }

    /// Gives the model this text in place of the spans. An empty one silences the piece.
    pub fn read_as(&mut self, text: String) {
        self.spans = if text.is_empty() { Vec::new() } else { vec![Span::Text(text)] };
    }

    /// Turns text into phonemes, if the piece's language has them. The spans must still be the parts of `spoken`.
    pub fn transcribe(&mut self, alphabet: Alphabet) {
        let Some(dialect) = self.style.language.dialect else { return };
        let (mut byte, mut symbol) = (0, 0);
        for span in &mut self.spans {
            let bytes = span.as_str().len();
            if let Span::Text(text) = span {
                let transcription = transcribe(text, &[], dialect, alphabet);
                if !transcription.skipped.is_empty() {
                    let skipped = transcription.skipped.join(" ");
                    self.warnings.push(format!("Skipped what an English voice cannot say: {skipped}"));
                }
                for TranscribedWord { text, symbols } in transcription.words {
                    let symbols = symbol + symbols.start..symbol + symbols.end;
                    add_phonemes(&mut self.words, byte + text.start..byte + text.end, symbols);
                }
                *span = Span::Phonemes(transcription.symbols);
            }
            (byte, symbol) = (byte + bytes, symbol + span.as_str().chars().count());
        }
        self.spans.retain(|span| !span.as_str().is_empty());
    }
}

/// A written word can be several spoken ones, as `$5` is. Its phonemes run from the first to the last.
fn add_phonemes(words: &mut [Word], spoken: Range<usize>, symbols: Range<usize>) {
    if symbols.is_empty() {
        return;
    }
    let first = words.partition_point(|word| word.spoken.end <= spoken.start);
    for word in words[first..].iter_mut().take_while(|word| word.spoken.start < spoken.end) {
        let start = if word.phonemes.is_empty() { symbols.start } else { word.phonemes.start };
        word.phonemes = start..symbols.end;
    }
}
