//! Rewrites the dictionary's phonemes, and punctuation, the way each kind of model saw them in training.

use super::{
    format::{Dialect, is_vowel},
    inflection::has_silent_r,
};

/// The symbols that a model takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    /// Kokoro v1.0's, with one symbol for each diphthong and affricate.
    Misaki,
    /// IPA as eSpeak NG writes it, on which Piper voices were trained.
    Espeak,
}

impl Alphabet {
    /// `spelling` is in lower case. `next` is the phonemes of the following word of the clause, if any.
    pub(super) fn word(self, spelling: &str, sounds: &str, next: &str, dialect: Dialect) -> String {
        match self {
            Self::Misaki => sounds.replace('ɾ', "T").replace('ʔ', "t"),
            Self::Espeak if sounds == "ði" => "ðɪ".to_owned(),
            Self::Espeak if sounds == "ˌI" => "aɪ".to_owned(),
            Self::Espeak => {
                let parts: Vec<_> = sounds.split(' ').map(|part| espeak(spelling, part, dialect)).collect();
                let mut symbols = parts.join(" ");
                if starts_with_vowel(next) && (has_silent_r(spelling, sounds) || symbols.ends_with('ɚ')) {
                    symbols.push('ɹ');
                }
                symbols
            }
        }
    }

    /// Appends a punctuation mark.
    pub(super) fn push_mark(self, symbols: &mut Vec<char>, mark: char) {
        let last = symbols.last().copied();
        match (self, mark) {
            (Self::Misaki, '—') if last == Some('—') => {}
            (Self::Misaki, '“' | '(') => {
                push_space(symbols);
                symbols.push(mark);
            }
            (Self::Misaki, _) => symbols.push(mark),
            // Piper knows only one mark at the end of each clause, so other breaks become commas.
            (Self::Espeak, '“' | '”') => {}
            (Self::Espeak, _) => {
                let mark = if "—…()".contains(mark) { ',' } else { mark };
                match last {
                    None | Some('.' | '!' | '?' | ';' | ':') => {}
                    Some(',') => drop(symbols.splice(symbols.len() - 1.., [mark])),
                    Some(_) => symbols.push(mark),
                }
            }
        }
    }
}

pub(super) fn starts_with_vowel(sounds: &str) -> bool {
    sounds.trim_start_matches(['ˈ', 'ˌ']).starts_with(is_vowel)
}

/// Appends the space that comes before a word, where one is due.
pub(super) fn push_space(symbols: &mut Vec<char>) {
    if symbols.last().is_some_and(|last| !"“(".contains(*last)) {
        symbols.push(' ');
    }
}

fn espeak(spelling: &str, sounds: &str, dialect: Dialect) -> String {
    // eSpeak's British voice has a short vowel in "ask" and "dance", but not in "parse", "half" or "can't".
    let short_a = !["ar", "alf", "n't"].iter().any(|letters| spelling.contains(letters));
    let sounds: Vec<char> = sounds.chars().collect();
    let mut symbols = String::new();
    let mut rest = &sounds[..];
    while let [first, ..] = rest {
        let before = &sounds[..sounds.len() - rest.len()];
        let rewritten = match dialect {
            Dialect::American => american(before, rest),
            Dialect::British => british(before, rest, short_a),
        };
        let length = match rewritten.or_else(|| common(before, rest)) {
            Some((replacement, length)) => {
                symbols += replacement;
                length
            }
            None => {
                symbols.push(*first);
                1
            }
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    symbols
}

/// What the start of `rest` becomes, and how many symbols of it that uses up.
type Rewrite = Option<(&'static str, usize)>;

fn common(before: &[char], rest: &[char]) -> Rewrite {
    Some(match rest {
        ['A', ..] => ("eɪ", 1),
        ['I', ..] => ("aɪ", 1),
        ['O', ..] => ("oʊ", 1),
        ['Q', ..] => ("əʊ", 1),
        ['W', ..] => ("aʊ", 1),
        ['Y', ..] => ("ɔɪ", 1),
        ['ʤ', ..] => ("dʒ", 1),
        ['ʧ', ..] => ("tʃ", 1),
        ['ə', _, _, ..] if before.is_empty() => ("ɐ", 1),
        ['ᵊ', ..] => ("ə", 1),
        ['l', after @ ..] if is_syllabic(before, after) => ("əl", 1),
        _ => return None,
    })
}

fn british(before: &[char], rest: &[char], short_a: bool) -> Rewrite {
    // The British dictionary leaves out the secondary stress of endings such as -ate and -ize.
    let since_stress = || before.iter().rev().take_while(|sound| !"ˈˌ".contains(**sound));
    let regains_stress = || since_stress().filter(|&&sound| is_vowel(sound)).nth(1).is_some();
    Some(match rest {
        ['ɑ', 'ː', 'f' | 's' | 'θ', ..]
        | ['ɑ', 'ː', 'n', 't' | 'd' | 's' | 'z' | 'ʧ', ..]
        | ['ɑ', 'ː', 'm', 'p', ..]
            if short_a =>
        {
            ("a", 2)
        }
        ['A', ..] if regains_stress() => ("ˌeɪ", 1),
        ['I', ..] if regains_stress() => ("ˌaɪ", 1),
        ['ə', 'ː', ..] => ("ɜː", 2),
        ['ɛ', 'ː', ..] => ("eə", 2),
        ['ɪ', 'ə', ..] => ("iə", 2),
        ['i'] if is_stressed(before) => ("iː", 1),
        _ => return None,
    })
}

fn american(before: &[char], rest: &[char]) -> Rewrite {
    Some(match rest {
        ['ɜ', 'ɹ', next, ..] if is_vowel(*next) => ("ɜːɹ", 2),
        ['ɜ', 'ɹ', ..] => ("ɜː", 2),
        ['ə', 'ɹ', next, ..] if is_vowel(*next) || "ˈˌ".contains(*next) => ("ɚɹ", 2),
        ['ə', 'ɹ', ..] => ("ɚ", 2),
        ['ʔ', 'n', ..] => ("ʔn\u{329}", 2),
        ['i', ..] if is_stressed(before) || !before.iter().any(|&sound| is_vowel(sound)) => ("iː", 1),
        ['ə', 'w', next, ..] if is_vowel(*next) && matches!(before, [.., 'j' | 'ʤ' | 'ʧ' | 'ʒ']) => ("uː", 2),
        ['u', ..] => ("uː", 1),
        ['ɑ', ..] => ("ɑː", 1),
        ['ɔ', 'f' | 'n' | 's' | 'ŋ' | 'θ', ..] => ("ɔ", 1),
        ['ɔ', ..] => ("ɔː", 1),
        _ => return None,
    })
}

/// Whether a consonant between these has no vowel on either side, as the l of "special" sometimes has not.
fn is_syllabic(before: &[char], after: &[char]) -> bool {
    let is_consonant = |sound: &char| !is_vowel(*sound) && !"ˈˌːɹj".contains(*sound);
    before.last().is_some_and(is_consonant) && after.first().is_none_or(is_consonant)
}

fn is_stressed(before: &[char]) -> bool {
    matches!(before, [.., 'ˈ' | 'ˌ'])
}
