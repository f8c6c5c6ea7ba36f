//! Merges one dialect's sources into its dictionary.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    Result,
    format::{Dialect, SYMBOLS, TAG_SEPARATOR, is_vowel},
    inflection,
    sources::Sources,
};

/// Keys (a word, or `word/TAG` for a further reading) with their phonemes.
pub type Entries = Vec<(String, String)>;

/// Shorter silver entries are mostly abbreviations misread as words.
const SHORTEST_SILVER_WORD: usize = 4;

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

/// Sorted, and less the inflected forms that the rules give.
pub fn merge(Sources { own, gold, mut cmu, mut silver }: Sources, dialect: Dialect) -> Entries {
    let mut merged: HashMap<String, String> = gold.into_iter().collect();
    for (key, sounds) in own {
        match &*sounds {
            "-" => merged.remove(&key),
            _ => merged.insert(key, sounds),
        };
    }
    let is_word = |key: &&String| key.contains(char::is_lowercase);
    let settled: HashSet<String> = merged.keys().filter(is_word).map(|key| key.to_ascii_lowercase()).collect();
    let homographs: HashSet<&str> = settled.iter().filter_map(|key| Some(key.split_once(TAG_SEPARATOR)?.0)).collect();

    // Shortest first, so that a word's possible stems are settled before the word is.
    silver.sort_by_key(|(word, _)| word.len());
    for (word, sounds) in silver.into_iter().filter(|(word, _)| word.len() >= SHORTEST_SILVER_WORD) {
        // Agreement on the consonants shows that the stem is the right one; its vowels and stress are then the better source.
        let derived = inflection::inflect(&word, dialect, |stem, _| merged.get(stem).cloned());
        let is_derived = derived.is_some_and(|derived| consonants(&derived) == consonants(&sounds));
        if !is_derived && !settled.contains(&word.to_ascii_lowercase()) {
            merged.insert(word, sounds);
        }
    }

    cmu.sort_by_key(|(word, _)| word.len());
    for (word, sounds) in cmu.into_iter().filter(|(word, _)| !settled.contains(word)) {
        let find = |word: &str| merged.get(word).or_else(|| merged.get(&as_name(word))).cloned();
        let is_of_homograph =
            inflection::inflect(&word, dialect, |stem, _| homographs.get(stem).map(|_| String::new()));
        let known = find(&word).or_else(|| inflection::inflect(&word, dialect, |stem, _| find(stem)));
        let agrees = known.is_some_and(|known| match is_of_homograph {
            Some(_) => outline(&known).0 == outline(&sounds).0 || consonants(&known).len() == consonants(&sounds).len(),
            None => outline(&known) == outline(&sounds),
        });
        if !agrees {
            // Most are names. Under a capital they are found for a word in any case, but not for an acronym such as "SEC".
            merged.remove(&word);
            merged.insert(as_name(&word), sounds);
        }
    }
    let mut entries: Entries = merged.into_iter().collect();
    entries.sort_unstable();
    entries
}

fn as_name(word: &str) -> String {
    word[..1].to_ascii_uppercase() + &word[1..]
}

fn consonants(sounds: &str) -> Vec<char> {
    let unflapped = sounds.chars().map(|sound| if "ɾʔ".contains(sound) { 't' } else { sound });
    unflapped.filter(|&sound| !is_vowel(sound) && !"ˈˌː".contains(sound)).collect()
}

/// What two readings of a word share unless one is wrong: the consonants, the stressed vowel with the number of
/// consonants before it, and whether a full vowel comes last.
fn outline(sounds: &str) -> (Vec<char>, Option<(usize, char)>, bool) {
    let firm =
        |sounds: &str| -> Vec<char> { consonants(sounds).into_iter().filter(|sound| !"jw".contains(*sound)).collect() };
    let stressed = sounds.split_once('ˈ').and_then(|(before, after)| Some((firm(before).len(), after.chars().next()?)));
    let merged_vowel = |(place, vowel)| (place, if vowel == 'ɔ' { 'ɑ' } else { vowel });
    let ending = sounds.trim_end_matches(['z', 's', 'd', 'ː']);
    (firm(sounds), stressed.map(merged_vowel), ending.ends_with(is_vowel))
}

pub fn symbol_code(symbol: char) -> Result<u8> {
    let code = SYMBOLS.iter().position(|&known| known == symbol).ok_or_else(|| format!("unknown phoneme {symbol}"))?;
    Ok(u8::try_from(code)?)
}
