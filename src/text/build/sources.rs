//! Reads what the dictionaries are made of: misaki's, CMUdict, and this project's own lists.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::Path,
};

use serde_json::Value;

use super::{
    Result, alignment, british, cmudict,
    dictionary::Entries,
    format::{TAG_SEPARATOR, is_vowel},
};

/// Each line is a key, its American phonemes and, where rules would not give them, its British ones.
const CORRECTIONS: &str = include_str!("words/corrections.txt");
const NAMES_AND_TERMS: &str = concat!(include_str!("words/names.txt"), include_str!("words/terms.txt"));

/// One dialect's, most trusted first.
pub struct Sources {
    /// A dash for its phonemes removes an entry.
    pub own: Entries,
    pub gold: Entries,
    /// In lower case.
    pub cmu: Entries,
    pub silver: Entries,
}

impl Sources {
    /// The American ones, and the British.
    pub fn read(misaki: &Path, cmudict: &Path) -> Result<[Self; 2]> {
        let own: Vec<_> = read_list(CORRECTIONS).chain(read_list(NAMES_AND_TERMS)).collect();
        let is_plain = |key: &&str| !key[1..].contains(char::is_uppercase);
        let replaced: HashSet<_> =
            read_list(NAMES_AND_TERMS).map(|(key, ..)| key).filter(is_plain).map(str::to_lowercase).collect();
        let cmu = cmudict::read(cmudict)?;

        let american: Vec<(&str, &str)> = (own.iter().map(|&(key, sounds, _)| (key, sounds)))
            .chain(cmu.iter().map(|(word, sounds)| (&**word, &**sounds)))
            .collect();
        let mut british = in_british(&american)?;
        let british_cmu = british.split_off(own.len());

        let entry = |key: &str, sounds: &str| (key.to_owned(), sounds.to_owned());
        let dialect = |name: &str, own: Entries, cmu: Entries| -> Result<Self> {
            let read = |grade| read_misaki(&misaki.join(format!("{name}_{grade}.json")));
            let mut gold = read("gold")?;
            // "EVA" and "SIM" are other words than "Eva" and "sim".
            gold.retain(|(key, _)| {
                !replaced.contains(&key.to_lowercase()) || (key.len() < 4 && !key.contains(char::is_lowercase))
            });
            Ok(Self { own, gold, cmu, silver: read("silver")? })
        };
        let pairs = || cmu.iter().zip(&british_cmu).filter(|((word, sounds), _)| !is_shortened(word, sounds));
        Ok([
            dialect(
                "us",
                own.iter().map(|(key, sounds, _)| entry(key, sounds)).collect(),
                pairs().map(|((word, sounds), _)| entry(word, sounds)).collect(),
            )?,
            dialect(
                "gb",
                own.iter().zip(&british).map(|((key, _, given), ruled)| entry(key, given.unwrap_or(ruled))).collect(),
                pairs().map(|((word, _), sounds)| entry(word, sounds)).collect(),
            )?,
        ])
    }
}

fn read_list(list: &str) -> impl Iterator<Item = (&str, &str, Option<&str>)> {
    let rows = list.lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace);
    rows.filter_map(|mut fields| Some((fields.next()?, fields.next()?, fields.next())))
}

/// The British phonemes of each key, from its American ones.
fn in_british(entries: &[(&str, &str)]) -> Result<Vec<String>> {
    let letters_of = |key: &str| -> String {
        let word = key.split(TAG_SEPARATOR).next().unwrap_or(key);
        word.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
    };
    let words: Vec<String> = entries.iter().map(|(key, _)| letters_of(key)).collect();
    let pairs: Vec<_> =
        words.iter().zip(entries).map(|(word, (_, sounds))| (&**word, sounds.trim_matches('-'))).collect();
    let graphones = alignment::align(&pairs)?;
    let rows = words.iter().zip(entries).zip(&graphones);
    Ok(rows.map(|((word, (_, sounds)), graphones)| british::from_american(word, sounds, graphones)).collect())
}

/// Whether the letters stand for a longer word, as "dr" and "feb" do. Reading rules decide those from their context.
fn is_shortened(word: &str, sounds: &str) -> bool {
    let syllables = sounds.chars().filter(|&sound| is_vowel(sound)).count();
    let is_spelled = syllables >= word.len() && sounds.matches(['ˈ', 'ˌ']).count() >= word.len() - 1;
    let vowel_letters = word.matches(['a', 'e', 'i', 'o', 'u', 'y']).count();
    !is_spelled && word.len() <= 5 && (vowel_letters == 0 || syllables > vowel_letters + 1)
}

fn read_misaki(path: &Path) -> Result<Entries> {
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
