//! The makers' preprocessing, from a piece's text to character ids. The model was trained on its results, so its
//! quirks are kept.

use std::collections::BTreeSet;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::config::Config;

const EXPANSIONS: [(&str, &str); 3] = [("@", " at "), ("e.g.,", "for example, "), ("i.e.,", "that is, ")];
/// Each loses one space before it.
const CLINGING: &str = ",.!?;:'";
/// Text that ends in none of these gets a full stop.
const ENDINGS: &str = ".!?;:,'\")]}…。」』】〉》›»";

pub struct Cleaned {
    /// With single spaces between its words, and only characters that the model has.
    pub text: String,
    pub skipped: BTreeSet<char>,
}

pub fn clean(text: &str, is_known: impl Fn(char) -> bool) -> Cleaned {
    let mut skipped = BTreeSet::new();
    let mut keep = |character: char, is_kept: bool| {
        skipped.extend((!is_kept).then_some(character));
        is_kept
    };
    let mut text: String =
        text.nfkd().filter(|&character| keep(character, !is_ornament(character))).map(plain).collect();
    for (short, long) in EXPANSIONS {
        text = text.replace(short, long);
    }
    for mark in CLINGING.chars() {
        text = text.replace(&format!(" {mark}"), &mark.to_string());
    }
    let mut characters: Vec<char> = text.chars().collect();
    characters.dedup_by(|next, previous| next == previous && matches!(next, '"' | '\''));
    // NFKD turns the non-breaking hyphen into this one before the makers' code can replace it.
    let hyphen = |character| if character == '\u{2010}' && !is_known(character) { '-' } else { character };
    let known = characters.into_iter().map(hyphen);
    let known: String =
        known.filter(|&character| keep(character, character.is_whitespace() || is_known(character))).collect();
    Cleaned { text: known.split_whitespace().collect::<Vec<_>>().join(" "), skipped }
}

fn is_ornament(character: char) -> bool {
    matches!(
        character,
        '\u{1f300}'..='\u{1f64f}' | '\u{1f680}'..='\u{1faff}' | '\u{1f1e6}'..='\u{1f1ff}' | '\u{2600}'..='\u{27bf}' | '©' | '\\'
    )
}

fn plain(character: char) -> char {
    match character {
        '\u{2013}' | '\u{2014}' => '-',
        '\u{201c}' | '\u{201d}' => '"',
        '\u{2018}' | '\u{2019}' | '`' => '\'',
        '_' | '[' | ']' | '|' | '/' | '#' | '←' | '→' => ' ',
        other => other,
    }
}

/// Cleaned text as the model reads it: ended, and between the tags of its language.
pub fn ids(text: &str, language: &str, config: &Config) -> Vec<usize> {
    let ending = if text.ends_with(|last| ENDINGS.contains(last)) { "" } else { "." };
    let [open, close] =
        ["", "/"].map(|slash| if config.tags_language { format!("<{slash}{language}>") } else { String::new() });
    [&open, text, ending, &close].concat().chars().filter_map(|character| config.ids.get(&character).copied()).collect()
}

/// Cuts cleaned text near its middle: between words if it has several, and never within a letter or a syllable.
pub fn halve(text: &str) -> Option<[&str; 2]> {
    let nearest = |is_start: fn(char) -> bool| {
        let starts = text.char_indices().skip(1).filter(|&(_, character)| is_start(character));
        starts.map(|(at, _)| at).min_by_key(|at| at.abs_diff(text.len() / 2))
    };
    let starts_a_letter = |character| !is_combining_mark(character) && !('\u{1160}'..='\u{11ff}').contains(&character);
    let (first, second) = text.split_at(nearest(|character| character == ' ').or_else(|| nearest(starts_a_letter))?);
    Some([first, second.trim_start()])
}
