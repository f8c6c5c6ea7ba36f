//! What passes between a task and its host while it runs.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicBool, Ordering},
};

use breeze_text::Flush;
use parking_lot::Mutex;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    #[serde(skip)]
    pub samples: Vec<f32>,
    /// Zeros that follow the samples.
    #[serde(skip)]
    pub silence: usize,
    pub sample_rate: u32,
    /// The caller's text whose speech starts in this chunk.
    pub text: String,
    pub words: Vec<TimedWord>,
    pub phonemes: Vec<TimedPhoneme>,
    pub marks: Vec<TimedMark>,
    pub captions: Vec<Caption>,
    pub warnings: Vec<String>,
    /// It is only the silence before the next piece.
    pub is_pause: bool,
    /// Milliseconds by stage.
    pub timings: Vec<(&'static str, f64)>,
}

#[derive(Debug, Serialize)]
pub struct TimedWord {
    pub text: String,
    /// Seconds from the start of the utterance.
    pub start: f64,
    pub end: f64,
    /// UTF-16 offsets in the caller's text.
    pub from: usize,
    pub to: usize,
}

#[derive(Debug, Serialize)]
pub struct TimedPhoneme {
    pub symbol: char,
    pub start: f64,
    pub end: f64,
}

#[derive(Debug, Serialize)]
pub struct TimedMark {
    pub name: String,
    pub time: f64,
}

#[derive(Debug, Serialize)]
pub struct Caption {
    pub text: String,
    pub start: f64,
}

/// What a host hands over, in order.
pub(crate) enum Input {
    Text(String),
    Flush(Flush),
    End,
}

/// `PreviewPiece` in index.d.ts.
#[derive(Debug, Default, Serialize)]
pub struct PreviewPiece {
    pub text: String,
    pub spoken: String,
    pub phonemes: String,
    pub letters: String,
    pub language: String,
    pub cut: &'static str,
    pub pause: f64,
    pub words: Vec<PreviewWord>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct PreviewWord {
    pub text: String,
    pub from: usize,
    pub to: usize,
    pub spoken: String,
    pub phonemes: String,
}

/// A clause whose IPA the host is asked for.
#[derive(Debug, Serialize)]
pub struct Question {
    pub text: String,
    pub language: String,
}

/// Its locks are never held for longer than a copy.
#[derive(Default)]
pub struct Mailbox {
    /// What is not yet split.
    pub(crate) input: Mutex<Vec<Input>>,
    pub(crate) lacks_text: AtomicBool,
    pub(crate) chunks: Mutex<VecDeque<Chunk>>,
    pub(crate) pieces: Mutex<Vec<PreviewPiece>>,
    pub(crate) question: Mutex<Option<Question>>,
    pub(crate) answer: Mutex<Option<String>>,
}

impl Mailbox {
    pub fn push_text(&self, text: &str, is_last: bool) {
        self.input.lock().extend([Input::Text(text.into())].into_iter().chain(is_last.then_some(Input::End)));
    }

    /// Has the text so far spoken without waiting for more: all of it, or only if it ends a sentence.
    pub fn flush(&self, only_a_sentence: bool) {
        self.input.lock().push(Input::Flush(if only_a_sentence { Flush::Sentence } else { Flush::All }));
    }

    /// Whether the last slice looked for a further piece in vain, and no text has come since. It may have gone on without.
    pub fn take_wish_for_text(&self) -> bool {
        self.lacks_text.swap(false, Ordering::Relaxed) && self.input.lock().is_empty()
    }

    pub fn take_question(&self) -> Option<Question> {
        self.question.lock().take()
    }

    pub fn answer(&self, ipa: String) {
        *self.answer.lock() = Some(ipa);
    }

    pub fn take_pieces(&self) -> Vec<PreviewPiece> {
        std::mem::take(&mut self.pieces.lock())
    }

    pub fn take_chunks(&self) -> VecDeque<Chunk> {
        std::mem::take(&mut self.chunks.lock())
    }
}
