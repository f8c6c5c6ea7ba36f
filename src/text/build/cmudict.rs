//! Reads the CMU Pronouncing Dictionary, and writes its ARPAbet as the American misaki dictionary would.

use std::{collections::BTreeMap, fs, path::Path};

use super::{Result, format::is_vowel};

/// Each with its stressed form, and its unstressed one where that differs.
#[rustfmt::skip]
const PHONEMES: [(&str, &str); 39] = [
    ("AA", "ɑ"), ("AE", "æ"), ("AH", "ʌ|ə"), ("AO", "ɔ"), ("AW", "W"), ("AY", "I"), ("EH", "ɛ"), ("ER", "ɜɹ|əɹ"),
    ("EY", "A"), ("IH", "ɪ"), ("IY", "i"), ("OW", "O"), ("OY", "Y"), ("UH", "ʊ"), ("UW", "u"),
    ("B", "b"), ("CH", "ʧ"), ("D", "d"), ("DH", "ð"), ("F", "f"), ("G", "ɡ"), ("HH", "h"), ("JH", "ʤ"), ("K", "k"),
    ("L", "l"), ("M", "m"), ("N", "n"), ("NG", "ŋ"), ("P", "p"), ("R", "ɹ"), ("S", "s"), ("SH", "ʃ"), ("T", "t"),
    ("TH", "θ"), ("V", "v"), ("W", "w"), ("Y", "j"), ("Z", "z"), ("ZH", "ʒ"),
];

/// The first reading of each word of letters and apostrophes, in lower case.
pub fn read(path: &Path) -> Result<BTreeMap<String, String>> {
    let mut words = BTreeMap::new();
    for line in fs::read_to_string(path)?.lines() {
        let mut fields = line.split_whitespace().take_while(|field| *field != "#");
        let Some(word) = fields.next().filter(|word| is_word(word)) else { continue };
        words.insert(word.to_owned(), american(word, &fields.collect::<Vec<_>>())?);
    }
    Ok(words)
}

fn is_word(word: &str) -> bool {
    let is_letters = |part: &str| !part.is_empty() && part.bytes().all(|letter| letter.is_ascii_lowercase());
    word.len() > 1 && word.split('\'').all(is_letters)
}

fn american(word: &str, arpabet: &[&str]) -> Result<String> {
    let main_stress = arpabet.iter().rposition(|name| name.ends_with('1'));
    let mut sounds = String::new();
    for (index, name) in arpabet.iter().enumerate() {
        let known = PHONEMES.iter().find(|(known, _)| *known == name.trim_end_matches(['0', '1', '2']));
        let (_, forms) = known.ok_or_else(|| format!("unknown phoneme {name} in {word}"))?;
        let (strong, weak) = forms.split_once('|').unwrap_or((forms, forms));
        // The dictionary gives many a final "y" or "o" a second stress that the other dictionaries do not hear.
        let is_last = index + 1 == arpabet.len();
        let is_weak_ending = matches!(*name, "IY2" | "OW2") && is_last && !word.ends_with("ee");
        match name.chars().next_back() {
            // It writes the last vowel of many a name such as "Gabriella" as an Italian would say it.
            Some('0' | '2') if is_last && name.starts_with("AA") && word.ends_with('a') && word.len() > 3 => {
                sounds += "ə"
            }
            _ if Some(index) == main_stress => sounds.extend(["ˈ", strong]),
            Some('1' | '2') if !is_weak_ending => sounds.extend(["ˌ", strong]),
            _ => sounds += weak,
        }
    }
    Ok(as_spoken(&sounds))
}

/// Adds what the misaki dictionaries write and ARPAbet does not: flapped t, glottal stops and syllabic consonants.
fn as_spoken(sounds: &str) -> String {
    let sounds: Vec<char> = sounds.chars().collect();
    let mut spoken = String::new();
    for (index, &sound) in sounds.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).map(|before| sounds[before]), &sounds[index + 1..]);
        let after_vowel = before.is_some_and(|before| is_vowel(before) || before == 'ɹ');
        let ends_syllable = |rest: &[char]| rest.first().is_none_or(|&next| !is_vowel(next) && !"ˈˌ".contains(next));
        match (sound, after) {
            ('t', ['ə', 'n', rest @ ..]) if after_vowel && ends_syllable(rest) => spoken.push('ʔ'),
            ('t', [next, ..]) if after_vowel && is_vowel(*next) => spoken.push('ɾ'),
            ('ə', _) if spoken.ends_with('ʔ') => {}
            ('ə', ['l', rest @ ..]) if before.is_some() && !after_vowel && ends_syllable(rest) => spoken.push('ᵊ'),
            _ => spoken.push(sound),
        }
    }
    spoken
}
