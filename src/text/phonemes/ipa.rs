//! Pronunciations that the caller writes: IPA as dictionaries print it, as eSpeak writes it, or in misaki's symbols.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::{Alphabet, Dialect, format::is_vowel, inflection::add_s};

/// Symbols that misaki writes for two, and a few that have another form in both alphabets.
#[rustfmt::skip]
const JOINED: [(&str, &str); 8] =
    [("A", "eɪ"), ("I", "aɪ"), ("O", "oʊ"), ("Q", "əʊ"), ("W", "aʊ"), ("Y", "ɔɪ"), ("ʤ", "dʒ"), ("ʧ", "tʃ")];
/// Vowels of IPA that the dictionaries do not have.
const OTHER_VOWELS: &str = "eoyøœɚɝɨʉɯɘɵɤʏɞɶ";

/// A part of a text whose pronunciation the caller gave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    pub bytes: Range<usize>,
    pub ipa: String,
}

/// Whether the text is IPA and no ordinary writing, by its having a symbol that only IPA has.
pub fn is_ipa(text: &str) -> bool {
    text.contains(|symbol| matches!(symbol, '\u{250}'..='\u{2FF}' | 'æ' | 'ð' | 'ŋ' | 'θ' | 'ᵊ' | 'ᵻ') && symbol != 'ʼ')
}

/// Adds `'s`, `'ll` or `'d`, given without its apostrophe.
pub fn with_ending(ipa: &str, ending: &str) -> String {
    match ending {
        "ll" => format!("{ipa}əl"),
        "d" => format!("{ipa}d"),
        _ => add_s(ipa.to_owned(), Dialect::British),
    }
}

/// A symbol that it does not know is kept, for the model to take or to warn of.
pub(super) fn in_alphabet(ipa: &str, dialect: Dialect, alphabet: Alphabet) -> String {
    let plain = stress_on_vowels(&plain_ipa(ipa));
    if alphabet == Alphabet::Espeak {
        return plain.replace('ɝ', "ɜː").replace("ɜːː", "ɜː").replace('ᵊ', "ə");
    }
    let joined = JOINED.iter().fold(plain, |sounds, (one, two)| sounds.replace(two, one));
    let sounds = joined.replace("ɝː", "ɝ").replace('ɝ', "ɜɹ").replace('ɚ', "əɹ").replace("ɹɹ", "ɹ").replace('ɾ', "T");
    let sounds = sounds.replace("eə", "ɛː").replace("eː", "A").replace("oː", "O").replace('e', "ɛ");
    let sounds = sounds.replace("n\u{329}", "ᵊn").replace("l\u{329}", "ᵊl").replace("m\u{329}", "ᵊm");
    match dialect {
        Dialect::American => {
            sounds.replace("ɜːɹ", "ɜɹ").replace("ɜː", "ɜɹ").replace('ː', "").replace('ɒ', "ɑ").replace(['Q', 'o'], "O")
        }
        Dialect::British => sounds.replace('æ', "a").replace(['O', 'o'], "Q"),
    }
}

/// One spelling for each sound, without the marks that no model knows: ties, syllable breaks and brackets.
fn plain_ipa(ipa: &str) -> String {
    let mut plain = String::new();
    for symbol in ipa.trim().nfd() {
        match symbol {
            '\u{361}' | '\u{35C}' | '\u{32F}' | '‿' | '.' | '·' | '-' | '(' | ')' | '/' | '[' | ']' | 'ʰ' | 'ˑ' => {
            }
            '\'' | '’' => plain.push('ˈ'),
            ':' => plain.push('ː'),
            'r' => plain.push('ɹ'),
            'g' => plain.push('ɡ'),
            'ɫ' => plain.push('l'),
            'ʍ' => plain.push('w'),
            'T' => plain.push('ɾ'),
            _ => match JOINED.iter().find(|(one, _)| one.starts_with(symbol)) {
                Some((_, two)) => plain += two,
                None => plain.push(symbol),
            },
        }
    }
    plain
}

/// Dictionaries put a stress mark before its syllable, and the models know it before its vowel. A word with no mark is
/// stressed on its first full vowel.
pub(super) fn stress_on_vowels(ipa: &str) -> String {
    let is_any_vowel = |symbol: char| is_vowel(symbol) || OTHER_VOWELS.contains(symbol);
    let (mut moved, mut waiting) = (String::new(), None);
    for symbol in ipa.chars() {
        if "ˈˌ".contains(symbol) {
            waiting = Some(symbol);
            continue;
        }
        if is_any_vowel(symbol) {
            moved.extend(waiting.take());
        }
        moved.push(symbol);
    }
    if !moved.contains(['ˈ', 'ˌ'])
        && let Some(vowel) = moved.find(|symbol| is_any_vowel(symbol) && !"əᵊᵻɐɚ".contains(symbol))
    {
        moved.insert(if moved[..vowel].ends_with('ə') { vowel - 'ə'.len_utf8() } else { vowel }, 'ˈ');
    }
    moved
}
