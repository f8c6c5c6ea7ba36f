//! Reads and merges one dialect's dictionary.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::Path,
};

use serde_json::Value;

use super::{
    Result,
    format::{Dialect, SYMBOLS, TAG_SEPARATOR},
    inflection,
};

/// Keys (a word, or `word/TAG` for a further reading) with their phonemes.
pub type Entries = Vec<(String, String)>;

/// Shorter silver entries are mostly abbreviations misread as words.
const SHORTEST_SILVER_WORD: usize = 4;

pub fn read(path: &Path) -> Result<Entries> {
    let words: BTreeMap<String, Value> = serde_json::from_str(&fs::read_to_string(path)?)?;
    let mut entries = Entries::new();
    for (word, value) in words {
        match value {
            Value::String(sounds) => entries.push((word, sounds)),
            Value::Object(readings) => entries.extend(readings.iter().map(|(tag, sounds)| {
                let key = match tag.as_str() {
                    "DEFAULT" => word.clone(),
                    "None" => format!("{word}{TAG_SEPARATOR}FINAL"),
                    _ => format!("{word}{TAG_SEPARATOR}{tag}"),
                };
                // A null reading means "spell it", which an empty entry keeps.
                (key, sounds.as_str().unwrap_or_default().to_owned())
            })),
            _ => return Err(format!("unexpected entry for {word} in {}", path.display()).into()),
        }
    }
    Ok(entries)
}

/// The stressed words and names made of letters alone, in lower case.
pub fn plain_words(entries: &Entries) -> BTreeMap<String, &str> {
    entries
        .iter()
        .filter(|(word, _)| word.starts_with(|first: char| first.is_ascii_alphabetic()))
        .filter(|(word, _)| word.len() > 2 && word.bytes().skip(1).all(|letter| letter.is_ascii_lowercase()))
        .filter(|(_, sounds)| sounds.contains('ˈ'))
        .map(|(word, sounds)| (word.to_ascii_lowercase(), sounds.as_str()))
        .collect()
}

/// Our corrections over gold over silver, sorted, less the inflected forms that the rules give.
pub fn merge(gold: Entries, mut silver: Entries, dialect: Dialect) -> Result<Entries> {
    let mut merged: HashMap<String, String> = gold.into_iter().collect();
    for line in include_str!("corrections.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let [key, american, british] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(format!("corrections.txt: expected three columns in `{line}`").into());
        };
        match if dialect == Dialect::American { american } else { british } {
            "-" => merged.remove(key),
            sounds => merged.insert(key.to_owned(), sounds.to_owned()),
        };
    }
    // Shortest first, so that a word's possible stems are settled before the word is.
    silver.sort_by_key(|(word, _)| word.len());
    for (word, sounds) in silver.into_iter().filter(|(word, _)| word.len() >= SHORTEST_SILVER_WORD) {
        let derived = inflection::inflect(&word, dialect, |stem, _| merged.get(stem).cloned());
        if !derived.is_some_and(|derived| same_consonants(&derived, &sounds)) {
            merged.entry(word).or_insert(sounds);
        }
    }
    let mut entries: Entries = merged.into_iter().collect();
    entries.sort_unstable();
    Ok(entries)
}

/// Agreement on the consonants shows that the stem is the right one; its vowels and stress are then the better source.
fn same_consonants(first: &str, second: &str) -> bool {
    let consonants = |sounds: &str| -> String {
        let unflapped = sounds.chars().map(|sound| if "ɾʔ".contains(sound) { 't' } else { sound });
        unflapped.filter(|&sound| !super::format::is_vowel(sound) && !"ˈˌː".contains(sound)).collect()
    };
    consonants(first) == consonants(second)
}

pub fn symbol_code(symbol: char) -> Result<u8> {
    let code = SYMBOLS.iter().position(|&known| known == symbol).ok_or_else(|| format!("unknown phoneme {symbol}"))?;
    Ok(u8::try_from(code)?)
}
