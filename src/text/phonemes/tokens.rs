//! Cuts text into words, punctuation and runs that cannot be spoken.

use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use super::Given;

const DIGITS: [&str; 10] = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];

pub struct Token {
    /// Bytes of the text.
    pub range: Range<usize>,
    pub kind: Kind,
}

pub enum Kind {
    Word(Word),
    /// One of `; : , . ! ? — … “ ” ( )`.
    Mark(char),
    Unspeakable,
}

#[derive(Default)]
pub struct Word {
    /// ASCII letters, with apostrophes and hyphens between them.
    pub spelling: String,
    pub lower_case: String,
    pub ends_in_acute: bool,
    /// The caller's own pronunciation.
    pub ipa: Option<String>,
}

#[derive(Clone, PartialEq)]
enum Class {
    Letters(String),
    Digit(&'static str),
    Accent,
    Invisible,
    Space,
    Apostrophe,
    Hyphen,
    Quote,
    Mark(char),
    Other,
}

impl Token {
    pub fn word(&self) -> Option<&Word> {
        match &self.kind {
            Kind::Word(word) => Some(word),
            _ => None,
        }
    }
}

/// Each of the `given` parts of the text is one word.
pub fn tokenize(text: &str, given: &[Given]) -> Vec<Token> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    for Given { bytes, ipa } in given {
        add_tokens(text, start..bytes.start, &mut tokens);
        let word = Word { ipa: Some(ipa.clone()), lower_case: text[bytes.clone()].to_lowercase(), ..Word::default() };
        tokens.push(Token { range: bytes.clone(), kind: Kind::Word(word) });
        start = bytes.end;
    }
    add_tokens(text, start..text.len(), &mut tokens);
    tokens
}

fn add_tokens(text: &str, bytes: Range<usize>, tokens: &mut Vec<Token>) {
    let mut characters = text[bytes.clone()]
        .char_indices()
        .map(|(start, character)| (bytes.start + start, character, classify(character)))
        .filter(|(.., class)| *class != Class::Invisible)
        .peekable();
    // Whether the last token may grow, and whether the last character was a space or an opening mark.
    let (mut in_word, mut in_unspeakable, mut at_opening) = (false, false, bytes.start == 0);
    while let Some((start, character, class)) = characters.next() {
        let end = start + character.len_utf8();
        let next = characters.peek().map_or(&Class::Space, |(.., class)| class);
        let joins = in_word && matches!(next, Class::Letters(_));
        let letters = match &class {
            Class::Letters(letters) => Some(letters.as_str()),
            Class::Accent if in_word => Some(""),
            Class::Apostrophe if joins => Some("'"),
            Class::Hyphen if joins => Some("-"),
            _ => None,
        };
        if let Some(letters) = letters {
            if !in_word {
                tokens.push(Token { range: start..end, kind: Kind::Word(Word::default()) });
            }
            if let Some(Token { range, kind: Kind::Word(word) }) = tokens.last_mut() {
                word.push(letters, character);
                range.end = end;
            }
            (in_word, in_unspeakable, at_opening) = (true, false, false);
            continue;
        }
        let kind = match class {
            Class::Digit(name) => {
                let mut word = Word::default();
                word.push(name, character);
                Some(Kind::Word(word))
            }
            Class::Mark(mark) => Some(Kind::Mark(mark)),
            Class::Quote => Some(Kind::Mark(if at_opening { '“' } else { '”' })),
            // It may be a minus sign, which changes the meaning.
            Class::Hyphen if at_opening && matches!(next, Class::Digit(_)) => Some(Kind::Unspeakable),
            Class::Hyphen if *next == Class::Hyphen || (at_opening && *next == Class::Space) => Some(Kind::Mark('—')),
            Class::Other | Class::Accent => Some(Kind::Unspeakable),
            _ => None,
        };
        let unspeakable = matches!(kind, Some(Kind::Unspeakable));
        match (kind, tokens.last_mut()) {
            (Some(Kind::Unspeakable), Some(last)) if in_unspeakable => last.range.end = end,
            (Some(kind), _) => tokens.push(Token { range: start..end, kind }),
            (None, _) => {}
        }
        in_word = false;
        in_unspeakable = unspeakable || (in_unspeakable && class == Class::Space);
        at_opening = matches!(class, Class::Space | Class::Mark('(' | '—' | '“'));
    }
}

impl Word {
    fn push(&mut self, letters: &str, source: char) {
        self.spelling += letters;
        self.lower_case += &letters.to_ascii_lowercase();
        self.ends_in_acute = matches!(source, 'é' | 'É' | '\u{301}') && self.lower_case.ends_with('e');
    }
}

fn classify(character: char) -> Class {
    match character {
        '\'' | '‘' | '’' | 'ʼ' | 'ʻ' => Class::Apostrophe,
        '-' | '‐' | '‑' => Class::Hyphen,
        '"' => Class::Quote,
        ';' | ':' | ',' | '.' | '!' | '?' | '—' | '…' | '“' | '”' | '(' | ')' => Class::Mark(character),
        '–' | '―' => Class::Mark('—'),
        '«' | '„' => Class::Mark('“'),
        '»' => Class::Mark('”'),
        '[' | '{' => Class::Mark('('),
        ']' | '}' => Class::Mark(')'),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => Class::Invisible,
        _ if character.is_whitespace() || character.is_control() => Class::Space,
        _ if is_combining_mark(character) => Class::Accent,
        _ => classify_base(character),
    }
}

/// Letters and digits, whatever their accents or typographic form.
fn classify_base(character: char) -> Class {
    let mut base = String::new();
    decompose_compatible(character, |part| match part.to_lowercase().next().and_then(latin_spelling) {
        Some(letters) => base += letters,
        None if is_combining_mark(part) => {}
        None => base.push(part),
    });
    if character.is_alphabetic() && !base.is_empty() && base.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return Class::Letters(if character.is_uppercase() { base.to_ascii_uppercase() } else { base });
    }
    match *base.as_bytes() {
        [digit @ b'0'..=b'9'] => Class::Digit(DIGITS[usize::from(digit - b'0')]),
        _ => Class::Other,
    }
}

/// Latin letters that Unicode does not decompose.
fn latin_spelling(letter: char) -> Option<&'static str> {
    Some(match letter {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'ł' => "l",
        'đ' => "d",
        'ı' => "i",
        'ð' | 'þ' => "th",
        _ => return None,
    })
}
