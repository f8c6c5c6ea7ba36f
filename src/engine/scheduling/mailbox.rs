//! What passes between a task and its host while it runs.

use std::collections::VecDeque;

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
    pub warnings: Vec<String>,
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

/// Its locks are never held for longer than a copy.
#[derive(Default)]
pub struct Mailbox {
    /// Text that is not yet split, and whether it is the last.
    pub(crate) text: Mutex<(String, bool)>,
    pub(crate) chunks: Mutex<VecDeque<Chunk>>,
    pub(crate) pieces: Mutex<Vec<PreviewPiece>>,
}

impl Mailbox {
    pub fn push_text(&self, text: &str, is_last: bool) {
        let mut unread = self.text.lock();
        unread.0.push_str(text);
        unread.1 |= is_last;
    }

    pub fn take_pieces(&self) -> Vec<PreviewPiece> {
        std::mem::take(&mut self.pieces.lock())
    }

    pub fn take_chunks(&self) -> VecDeque<Chunk> {
        std::mem::take(&mut self.chunks.lock())
    }
}
