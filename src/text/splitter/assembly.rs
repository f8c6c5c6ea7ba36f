//! Makes a piece of tokens, and finds each word's place in the caller's text.

use std::ops::Range;

use crate::{
    Cut, Mark, Piece, Span, Style, Word,
    characters::{is_unspaced, single_spaced},
    markup::{Cleaner, plain_text},
    phonemes::Given,
    token::{Kind, Token},
};

/// The caller's text that is not yet in a piece.
#[derive(Default)]
pub struct Source {
    /// From byte `start` on.
    text: String,
    start: usize,
    /// How much of the caller's text is in pieces, in bytes and in UTF-16 units.
    pub released: usize,
    released_units: usize,
}

impl Source {
    pub fn push(&mut self, text: &str) {
        let spent = self.released - self.start;
        // Moving the rest only when it is the smaller part keeps the total time linear.
        if spent > self.text.len() / 2 {
            self.text.drain(..spent);
            self.start = self.released;
        }
        self.text.push_str(text);
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn get(&self, bytes: Range<usize>) -> &str {
        &self.text[bytes.start - self.start..bytes.end - self.start]
    }

    /// The piece of these tokens and the source up to byte `end`, with what the cleaner noted about that source.
    pub fn take_piece(&mut self, tokens: &[Token], end: usize, cleaner: &mut Cleaner, style: Style, cut: Cut) -> Piece {
        let (spoken, places, given) = self.join(tokens);
        let mut marks = Vec::new();
        while let Some((position, name)) = cleaner.marks.pop_front_if(|(position, _)| *position < end) {
            marks.push(Mark { name, word: places.partition_point(|(source, _)| source.start < position) });
        }
        let mut warnings = Vec::new();
        while let Some((_, warning)) = cleaner.warnings.pop_front_if(|(position, _)| *position < end) {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        let source = self.get(self.released..end).to_owned();
        let caption = if cleaner.reads_markup() { self.caption(&spoken, &places, end) } else { single_spaced(&source) };
        let words = self.words(places);
        self.released = end;
        self.released_units += source.encode_utf16().count();
        Piece { source, spoken, caption, spans: spans(tokens), style, cut, words, given, marks, warnings }
    }

    fn join(&self, tokens: &[Token]) -> (String, Vec<Place>, Vec<Given>) {
        let (mut text, mut places, mut given) = (String::new(), Vec::<Place>::new(), Vec::new());
        let mut last_is_unspaced = false;
        for token in tokens {
            let start = text.len();
            text.push_str(&token.spoken);
            if !token.kind.is_word() {
                continue;
            }
            given.extend(token.ipa.clone().map(|ipa| Given { bytes: start..text.len(), ipa }));
            // Tokens that touch, as in "MP3", are one word.
            let is_unspaced = self.get(token.source.clone()).starts_with(is_unspaced);
            let may_touch = !is_unspaced && !last_is_unspaced;
            match places.last_mut() {
                Some((source, spoken)) if token.source.start < source.end + usize::from(may_touch) => {
                    (source.end, spoken.end) = (token.source.end, text.len());
                }
                _ => places.push((token.source.clone(), start..text.len())),
            }
            last_is_unspaced = is_unspaced;
        }
        (text, places, given)
    }

    /// What stands between two words is shown as it was written, or if that holds markup, as it is spoken.
    fn caption(&self, spoken: &str, places: &[Place], end: usize) -> String {
        let (mut caption, mut source_end, mut spoken_end) = (String::new(), self.released, 0);
        for (source, said) in places.iter().chain([&(end..end, spoken.len()..spoken.len())]) {
            let written = self.get(source_end.min(source.start)..source.start);
            let is_markup = |mark: char| {
                mark.is_alphanumeric() || "<>&*_#[]`|~\\$=".contains(mark) || (spoken_end == 0 && "-+".contains(mark))
            };
            caption += if written.contains(is_markup) { &spoken[spoken_end..said.start] } else { written };
            caption += &plain_text(self.get(source.clone()));
            (source_end, spoken_end) = (source.end, said.end);
        }
        single_spaced(&caption).replace(" ,", ",")
    }

    fn words(&self, places: Vec<Place>) -> Vec<Word> {
        let (mut byte, mut unit) = (self.released, self.released_units);
        let mut to_units = |next: usize| {
            unit += self.get(byte..next).encode_utf16().count();
            byte = next;
            unit
        };
        let words = places.into_iter().map(|(source, spoken)| Word {
            source: to_units(source.start)..to_units(source.end),
            text: self.get(source).into(),
            spoken,
            phonemes: 0..0,
        });
        words.collect()
    }
}

/// A word's bytes in the caller's text, and in the spoken text.
type Place = (Range<usize>, Range<usize>);

/// Each tag, and the text between them.
fn spans(tokens: &[Token]) -> Vec<Span> {
    let groups = tokens.chunk_by(|left, right| left.kind != Kind::Tag && right.kind != Kind::Tag);
    let span = |group: &[Token]| {
        let text = group.iter().map(|token| token.spoken.as_str()).collect();
        if group[0].kind == Kind::Tag { Span::Tag(text) } else { Span::Text(text) }
    };
    groups.map(span).collect()
}
