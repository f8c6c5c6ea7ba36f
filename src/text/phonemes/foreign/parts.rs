//! Parts a text at its punctuation, which a phonemizer would drop, and puts its phonemes together again.

use std::ops::Range;

use crate::{
    characters::is_word_part,
    phonemes::{
        alphabet::{Alphabet, push_space},
        ipa::Given,
        transcription::{TranscribedWord, Transcription},
    },
    punctuation::is_abbreviation,
};

/// The marks of other scripts, each after the one that the models know.
const MARKS: [(char, &str); 11] = [
    ('.', ".。｡।॥۔։።"),
    (',', ",，、､،"),
    ('?', "?？؟"),
    ('!', "!！"),
    (':', ":："),
    (';', ";；؛"),
    ('—', "—―–-"),
    ('…', "…"),
    ('(', "(（["),
    (')', ")）]"),
    ('“', "\"“”„«»「」『』《》【】"),
];
/// eSpeak NG reads lines of up to 1,000 bytes.
const LONGEST_CLAUSE: usize = 600;

pub enum Part<'a> {
    /// Bytes with something to say, and no punctuation.
    Clause(Range<usize>),
    Given(&'a Given),
    Mark(char),
    /// Punctuation that has no symbol.
    Gap,
}

/// A word's bytes in the text, and its symbols.
pub struct Sounded {
    pub bytes: Range<usize>,
    pub symbols: String,
    /// Whether no space parts it from the word before it.
    pub is_attached: bool,
}

/// For Piper a clause goes on through quotation marks and brackets, as it did when its voices were trained.
pub fn split<'a>(text: &str, given: &'a [Given], alphabet: Alphabet) -> Vec<Part<'a>> {
    let (mut parts, mut start, mut position) = (Vec::new(), 0, 0);
    let close = |parts: &mut Vec<Part>, bytes: Range<usize>| {
        let clause = &text[bytes.clone()];
        let has_speech = clause.contains(|symbol: char| {
            !symbol.is_whitespace() && !"'\"“”„«»¿¡-*()[]（）「」『』《》【】".contains(symbol)
        });
        parts.extend(has_speech.then_some(Part::Clause(bytes)));
    };
    let (mut given, mut is_quoted) = (given.iter().peekable(), false);
    while let Some(character) = text[position..].chars().next() {
        let mut end = position + character.len_utf8();
        let mark = mark_at(text, position..end).filter(|&mark| !"“()".contains(mark) || alphabet == Alphabet::Misaki);
        let part = match given.next_if(|given| given.bytes.start <= position) {
            Some(given) => {
                end = end.max(given.bytes.end);
                Some(Part::Given(given))
            }
            None if mark == Some('“') => {
                is_quoted = !is_quoted;
                Some(Part::Mark(if is_quoted { '“' } else { '”' }))
            }
            None if alphabet == Alphabet::Espeak => mark.map(|mark| as_piper_saw(character, mark)),
            None => mark.map(Part::Mark),
        };
        let length = position - start;
        if part.is_some() || length >= LONGEST_CLAUSE || (character == ' ' && length >= LONGEST_CLAUSE * 3 / 4) {
            close(&mut parts, start..position);
            start = if part.is_some() { end } else { position };
            parts.extend(part);
        }
        position = end;
    }
    close(&mut parts, start..text.len());
    parts
}

fn as_piper_saw(written: char, mark: char) -> Part<'static> {
    match mark {
        _ if "।॥。，、！？：；".contains(written) => Part::Gap,
        '—' => Part::Mark(';'),
        _ => Part::Mark(mark),
    }
}

/// `None` for a mark inside a word or a number, and for the stop of an abbreviation.
fn mark_at(text: &str, bytes: Range<usize>) -> Option<char> {
    let (before, written, after) = (&text[..bytes.start], &text[bytes.clone()], &text[bytes.end..]);
    let (mark, _) = MARKS.iter().find(|(_, forms)| forms.contains(written))?;
    let (ends_word, starts_word) = (before.ends_with(is_word_part), after.starts_with(is_word_part));
    let is_inner = match written {
        "-" => !(before.ends_with(' ') && after.starts_with(' ')),
        "–" | "," | ":" => ends_word && starts_word,
        "." if ends_word && !after.trim().is_empty() && !after.starts_with('.') => {
            let word = &before[before.trim_end_matches(is_word_part).len()..];
            starts_word || is_abbreviation(word) || after.trim_start().starts_with(char::is_lowercase)
        }
        _ => false,
    };
    (!is_inner).then_some(*mark)
}

/// `sound` gives the words of a part that is no mark, and adds to the list what it has to skip.
pub fn assemble(
    parts: &[Part],
    alphabet: Alphabet,
    mut sound: impl FnMut(&Part, &mut Vec<String>) -> Vec<Sounded>,
) -> Transcription {
    let (mut transcription, mut symbols) = (Transcription::default(), Vec::new());
    for part in parts {
        if let Part::Mark(mark) = part {
            alphabet.push_mark(&mut symbols, *mark);
            continue;
        }
        for word in sound(part, &mut transcription.skipped).into_iter().filter(|word| !word.symbols.is_empty()) {
            if !word.is_attached {
                push_space(&mut symbols);
            }
            let start = symbols.len();
            symbols.extend(word.symbols.chars());
            transcription.words.push(TranscribedWord { text: word.bytes, symbols: start..symbols.len() });
        }
    }
    if !transcription.words.is_empty() {
        transcription.symbols = symbols.into_iter().collect();
    }
    transcription
}
