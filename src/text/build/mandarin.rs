//! Compiles pypinyin's readings and jieba's word counts into the tables that `phonemes/foreign/hanzi.rs` reads.
//!
//! All numbers are two bytes, high first. A reading is 1, plus 5 times its place in `syllables`, plus its tone less 1.
//! `characters` has a reading, or 0, for each code point from U+3400 to U+9FFF. The others are sorted records of a word
//! and a value: in `costs` one byte, which grows with the word's rarity, and in `readings` a reading for each character,
//! for the words that are not read as their characters are.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use super::Result;

const LONGEST_WORD: usize = 4;
/// A rarer word is kept only if its reading is irregular.
const LEAST_COUNT: u64 = 30;
/// For each natural logarithm of a word's rarity.
const COST_STEPS: f64 = 10.0;

pub fn compile(pinyin: &Path, counts: &Path, output: &Path) -> Result<()> {
    let read = |name: &str| fs::read(pinyin.join(name));
    let singles: BTreeMap<u32, String> = serde_json::from_slice(&read("pinyin_single.json")?)?;
    let phrases: BTreeMap<String, Vec<Vec<String>>> = serde_json::from_slice(&read("pinyin_phrases.json")?)?;
    let usual = |character: char| {
        let readings = singles.get(&character.into()).filter(|_| ('\u{3400}'..='\u{9FFF}').contains(&character))?;
        readings.split(',').next()
    };
    let all = singles
        .values()
        .flat_map(|readings| readings.split(','))
        .chain(phrases.values().flatten().flatten().map(String::as_str));
    let syllables: Vec<&str> =
        all.map(|reading| reading.trim_end_matches(char::is_numeric)).collect::<BTreeSet<_>>().into_iter().collect();
    let code = |reading: &str| {
        let letters = reading.trim_end_matches(char::is_numeric);
        let tone: usize = reading[letters.len()..].parse().unwrap_or(5);
        (syllables.binary_search(&letters).map_or(0, |place| 5 * place + tone) as u16).to_be_bytes()
    };

    let counts = fs::read_to_string(counts)?;
    let rows =
        counts.lines().map(|line| line.split(' ')).filter_map(|mut row| Some((row.next()?, row.next()?.parse().ok()?)));
    let mut words: BTreeMap<&str, u64> = rows.collect();
    let total = words.values().sum::<u64>() as f64;
    phrases.keys().for_each(|phrase| _ = words.entry(phrase).or_insert(3));

    let (mut costs, mut readings) = (vec![Vec::new(); LONGEST_WORD + 1], vec![Vec::new(); LONGEST_WORD + 1]);
    for (word, count) in words {
        let characters: Vec<char> = word.chars().collect();
        let plain = characters.iter().map(|&character| usual(character)).collect::<Option<Vec<_>>>();
        let Some(plain) = plain.filter(|plain| plain.len() <= LONGEST_WORD) else { continue };
        let mut reading = plain.clone();
        apply_phrases(&characters, &phrases, &mut reading);
        let key = characters.iter().flat_map(|&character| (character as u16).to_be_bytes());
        // The changes of tone are made when a text is read.
        let is_irregular = characters
            .iter()
            .zip(reading.iter().zip(&plain))
            .any(|(character, (own, usual))| own != usual && (!"一不".contains(*character) || own.ends_with('5')));
        if is_irregular && (count >= LEAST_COUNT || phrases.contains_key(word)) {
            readings[plain.len()].extend(key.clone().chain(reading.into_iter().flat_map(code)));
        } else if count < LEAST_COUNT {
            continue;
        }
        costs[plain.len()].extend(key.chain([((total / count as f64).ln() * COST_STEPS) as u8]));
    }

    let characters: Vec<u8> =
        ('\u{3400}'..='\u{9FFF}').flat_map(|character| usual(character).map_or([0; 2], code)).collect();
    fs::write(output.join("zh.syllables"), syllables.join(" "))?;
    fs::write(output.join("zh.characters"), characters)?;
    for length in 1..=LONGEST_WORD {
        fs::write(output.join(format!("zh.costs{length}")), &costs[length])?;
        fs::write(output.join(format!("zh.readings{length}")), &readings[length])?;
    }
    Ok(())
}

/// Gives each part of the word that is a listed phrase that phrase's reading, the longest first.
fn apply_phrases<'a>(word: &[char], phrases: &'a BTreeMap<String, Vec<Vec<String>>>, reading: &mut [&'a str]) {
    let mut start = 0;
    while start < word.len() {
        let listed = (start + 2..=word.len()).rev().find_map(|end| phrases.get(&String::from_iter(&word[start..end])));
        for (own, choices) in reading[start..].iter_mut().zip(listed.into_iter().flatten()) {
            *own = choices.first().map_or(own, String::as_str);
        }
        start += listed.map_or(1, Vec::len);
    }
}
