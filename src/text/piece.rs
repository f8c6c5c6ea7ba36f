//! What the front end hands to a model.

use std::ops::Range;

use crate::{
    Cut, Language,
    characters::single_spaced,
    phonemes::{
        Alphabet, Answers, Given, Phonemizer, TranscribedWord,
        foreign::{espeak, mandarin},
        transcribe,
    },
};

/// What a model speaks in one go: normally a sentence. One with no spans is silent, as a pause or a line of markup is.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// The caller's text that it stands for. The sources of all pieces, joined, are the whole text.
    pub source: String,
    /// The words as a person would say them: without markup, and with numbers and abbreviations written out.
    pub spoken: String,
    /// The words as a reader would see them: as written, with their punctuation but without markup.
    pub caption: String,
    /// What the model reads. They start as the parts of `spoken`, and are then rewritten for the model.
    pub spans: Vec<Span>,
    pub style: Style,
    pub cut: Cut,
    pub words: Vec<Word>,
    /// The parts of `spoken` whose pronunciation the caller gave.
    pub given: Vec<Given>,
    pub marks: Vec<Mark>,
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
    /// A factor on the speed, from `<prosody>`.
    pub rate: f32,
    /// In decibels, from `<prosody>`.
    pub volume: f32,
    /// In semitones, from `<prosody>`.
    pub pitch: f32,
    /// From `<voice>`, or the usual one of a language that the text has turned to. `None` is the voice of the request.
    pub voice: Option<String>,
}

/// In semitones: how far the pitch can be moved, either way.
pub const WIDEST_PITCH: f32 = 12.0;

/// A `<mark>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub name: String,
    /// How many of the piece's words come before it.
    pub word: usize,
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
        Self { language, speed: None, rate: 1.0, volume: 0.0, pitch: 0.0, voice: None }
    }

    /// The speed to speak at, for a model whose own is `usual`.
    pub fn speed_or(&self, usual: f32) -> f32 {
        self.speed.unwrap_or(usual) * self.rate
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
        let (caption, (words, given, marks, warnings)) = (single_spaced(&spoken), Default::default());
        Self { source, spoken, caption, spans, style, cut: Cut::Paragraph, words, given, marks, warnings }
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

    /// For a model that reads letters, and so says these words as they are written.
    pub fn warn_of_given_phonemes(&mut self) {
        let warning = |given: &Given| {
            format!(
                "ignored the phonemes for \"{}\", as this model reads only letters",
                &self.spoken[given.bytes.clone()]
            )
        };
        self.warnings.extend(self.given.iter().map(warning));
    }

    /// What eSpeak NG must be asked before [`Self::transcribe_with`], and its voice. `None` if nothing.
    pub fn clauses(&self, alphabet: Alphabet) -> Option<(&str, Vec<String>)> {
        let Some(Phonemizer::Espeak(voice)) = &self.style.language.phonemizer else { return None };
        let (mut clauses, mut byte) = (Vec::new(), 0);
        for span in &self.spans {
            if let Span::Text(text) = span {
                clauses.extend(espeak::clauses(text, &given_in(&self.given, byte..byte + text.len()), alphabet));
            }
            byte += span.as_str().len();
        }
        (!clauses.is_empty()).then_some((voice, clauses))
    }

    /// For a language whose phonemes are built in.
    pub fn transcribe(&mut self, alphabet: Alphabet) {
        self.transcribe_with(alphabet, Answers::default());
    }

    /// Turns text into phonemes, if the piece's language has them. The spans must still be the parts of `spoken`.
    pub fn transcribe_with(&mut self, alphabet: Alphabet, mut answers: Answers) {
        let Some(phonemizer) = &self.style.language.phonemizer else { return };
        let (mut byte, mut symbol) = (0, 0);
        for span in &mut self.spans {
            let bytes = span.as_str().len();
            if let Span::Text(text) = span {
                let given = given_in(&self.given, byte..byte + bytes);
                let (transcription, voice) = match phonemizer {
                    Phonemizer::English(dialect) => (transcribe(text, &given, *dialect, alphabet), "an English voice"),
                    Phonemizer::Mandarin => (mandarin::transcribe(text, &given), "a Mandarin voice"),
                    Phonemizer::Espeak(_) => (espeak::transcribe(text, &given, alphabet, &mut answers), "this voice"),
                };
                if !transcription.skipped.is_empty() {
                    self.warnings.push(format!("Skipped what {voice} cannot say: {}", transcription.skipped.join(" ")));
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

/// Those that start in these bytes, counted from the first of them.
fn given_in(given: &[Given], bytes: Range<usize>) -> Vec<Given> {
    let moved = |given: &Given| Given {
        bytes: given.bytes.start - bytes.start..given.bytes.end - bytes.start,
        ..given.clone()
    };
    given.iter().filter(|given| bytes.contains(&given.bytes.start)).map(moved).collect()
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
