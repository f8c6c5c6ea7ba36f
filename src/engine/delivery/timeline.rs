//! When a piece's words, phonemes and marks are heard. The model's times start at its first sample, which trimming may
//! remove, so they wait here for the first chunk.

use std::ops::Range;

use breeze_text::{Mark, Piece, Word};

use crate::scheduling::mailbox::{Chunk, TimedMark, TimedPhoneme, TimedWord};

#[derive(Default)]
pub struct Timeline {
    /// Of the piece, in seconds from the start of the utterance.
    start: f64,
    /// How many of the model's seconds make one that is heard.
    tempo: f64,
    words: Vec<Word>,
    /// Those that have no time yet.
    marks: Vec<Mark>,
    /// In the model's seconds, and each word with its index.
    timed_words: Vec<(usize, Range<f64>)>,
    timed_phonemes: Vec<(char, Range<f64>)>,
}

impl Timeline {
    pub fn new(piece: &Piece, start: f64, tempo: f64) -> Self {
        Self { start, tempo, words: piece.words.clone(), marks: piece.marks.clone(), ..Self::default() }
    }

    pub fn add_word(&mut self, index: usize, seconds: Range<f64>) {
        self.timed_words.push((index, seconds));
    }

    pub fn add_phoneme(&mut self, symbol: char, seconds: Range<f64>) {
        self.timed_phonemes.push((symbol, seconds));
    }

    /// Moves what has a time into `chunk`. `removed` is the model's seconds that were trimmed from the piece's start.
    pub fn fill(&mut self, chunk: &mut Chunk, removed: f64) {
        let (piece_start, tempo) = (self.start, self.tempo);
        let heard = |seconds: Range<f64>| {
            [seconds.start, seconds.end].map(|time| piece_start + (time - removed).max(0.0) / tempo)
        };
        self.place_marks(0, self.start, chunk);
        for (index, seconds) in std::mem::take(&mut self.timed_words) {
            let [start, end] = heard(seconds);
            self.place_marks(index, start, chunk);
            let Some(Word { text, source, .. }) = self.words.get(index) else { continue };
            // A word that was cut between two runs of the model is reported by both.
            match chunk.words.last_mut().filter(|last| (last.from, last.to) == (source.start, source.end)) {
                Some(last) => last.end = end,
                None => {
                    chunk.words.push(TimedWord { text: text.clone(), start, end, from: source.start, to: source.end })
                }
            }
        }
        chunk.phonemes.extend(self.timed_phonemes.drain(..).map(|(symbol, seconds)| {
            let [start, end] = heard(seconds);
            TimedPhoneme { symbol, start, end }
        }));
    }

    /// Places the marks that no word's time has placed, by their share of the spoken text. `end` is the piece's.
    pub fn finish(self, chunk: &mut Chunk, end: f64) {
        let length = self.words.last().map_or(1, |last| last.spoken.end);
        for Mark { name, word } in self.marks {
            let share = self.words.get(word).map_or(1.0, |word| word.spoken.start as f64 / length as f64);
            chunk.marks.push(TimedMark { name, time: self.start + share * (end - self.start) });
        }
    }

    /// Gives this time to the marks before the word at `index`.
    fn place_marks(&mut self, index: usize, time: f64, chunk: &mut Chunk) {
        let placed = self.marks.extract_if(.., |mark| mark.word <= index);
        chunk.marks.extend(placed.map(|mark| TimedMark { name: mark.name, time }));
    }
}
