//! What the first stage asks about English words, to tell where lines and words end.

use super::{abbreviations, dates, places, units};
use crate::{
    characters::is_word_part,
    phonemes::{is_common_word, is_listed_word},
    scanner::is_listed,
};

/// Words that something must follow.
const LEADING_WORDS: &str = "a an the of to in on at by for with from into onto about as than that and or but nor if when \
    while because which who whose whom is are was were be been being has have had will would shall should can could may \
    might must my your his its our their between among under over through during against without within upon per via \
    very such each every i we they he she";
/// Starts of compounds that keep their hyphen.
const HYPHENATED_STARTS: &str = "well self ill half all ex long short high low full so twenty thirty forty fifty sixty \
    seventy eighty ninety";

pub fn leads_on(word: &str) -> bool {
    // "Plan A", "Part I" and "in May" are complete.
    !matches!(word, "A" | "May" | "Will") && is_listed(LEADING_WORDS, word)
}

pub fn is_one_word(start: &str, end: &str) -> bool {
    let whole = format!("{start}{end}");
    let is_compound = is_listed(HYPHENATED_STARTS, start) && is_common_word(end);
    if start.len() > 2 && is_listed_word(&format!("{start}-{end}")) && !is_common_word(&whole)
        || is_listed("eyed haired headed minded", end)
    {
        return false;
    }
    is_common_word(&whole)
        || (!is_compound && (is_listed_word(&whole) || !is_listed_word(start) || !is_listed_word(end)))
}

pub fn ends_in_abbreviation(text: &str) -> bool {
    let before = text.trim_end_matches(|last| is_word_part(last) || last == '.');
    let word = &text[before.len()..];
    let is_initials = !word.is_empty() && word.split('.').all(|part| part.chars().count() == 1);
    let unit = word.trim_start_matches(|first: char| first.is_ascii_digit());
    let is_unit =
        units::is_dotted(unit) && (unit != "in" || unit != word || before.trim_end().ends_with(char::is_numeric));
    is_initials
        || is_unit
        || unit.ends_with(".m")
        || word == "www"
        || abbreviations::is_known(word)
        || places::is_short_street(word)
        || dates::is_short_name(word)
}
