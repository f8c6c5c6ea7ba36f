//! Tells the language of a text, among those that a model speaks.
//!
//! Letter statistics (whatlang) are weak on a few words, so the English dictionary and the small words of the languages
//! that we know best are asked first.

use whatlang::{Detector, Lang};

use crate::{
    characters::{is_wide, is_word_part},
    languages::{base_of, habits_of},
    phonemes::is_common_word,
    scanner::is_listed,
};

const WITH_SMALL_WORDS: [&str; 5] = ["de", "es", "fr", "it", "pt"];
const ENGLISH_SMALL_WORDS: &str = "the a an of to in on at for with from by and or but that this it is are was were be have \
    has had not no do does did i you he she we they me my your his her what how so as if will would can all there";
/// A change of language in the middle of a text takes this many words. A character that is a syllable counts as one.
const WORDS_FOR_A_CHANGE: usize = 4;
/// With letter statistics alone, it takes this many.
const WORDS_FOR_STATISTICS: usize = 6;

/// The base of the language of `text`, if that is clear. `present` is that of the text before it, if that was clear.
pub fn detect(text: &str, candidates: &[String], present: Option<&str>) -> Option<String> {
    // A script other than Latin names its language, whatever names or terms stand in it.
    let is_latin = |letter: char| matches!(letter, '\0'..='\u{2AF}' | '\u{1E00}'..='\u{1EFF}');
    let weigh = |letter: char| if is_wide(letter) { 4 } else { 1 };
    let letters = || text.chars().filter(|letter| letter.is_alphabetic());
    let latin: usize = letters().filter(|&letter| is_latin(letter)).count();
    let is_in_latin = latin > letters().filter(|&letter| !is_latin(letter)).map(weigh).sum();
    let text: String = text
        .chars()
        .map(|letter| if letter.is_alphabetic() && is_latin(letter) != is_in_latin { ' ' } else { letter })
        .collect();
    let words: Vec<&str> =
        text.split(|mark: char| !is_word_part(mark) || mark.is_numeric()).filter(|word| !word.is_empty()).collect();
    let count = words.len() + text.chars().filter(|&letter| is_wide(letter)).count();

    let known = Lang::all()
        .iter()
        .copied()
        .filter(|&language| code_of(language).is_some_and(|code| candidates.contains(&code)));
    let by_letters = || {
        let guess = Detector::with_allowlist(known.clone().collect()).detect(&text)?;
        Some((code_of(guess.lang()).filter(|code| candidates.contains(code))?, guess.confidence()))
    };
    let found = if is_in_latin {
        by_words(&words, candidates, present.is_some(), by_letters)
    } else {
        // Japanese can do without kana for a sentence.
        let sure = by_letters().filter(|(_, confidence)| *confidence >= 0.5).map(|(code, _)| code);
        sure.map(|code| if code == "zh" && present == Some("ja") { "ja".into() } else { code })
    };
    found.filter(|found| present.is_none_or(|present| present == found || count >= WORDS_FOR_A_CHANGE))
}

/// The language that `text` is surely in, if that is not `expected`. It is slow to say so.
pub fn other_language(text: &str, expected: &str) -> Option<String> {
    let expected = base_of(expected);
    let is_long =
        text.split_whitespace().count() + text.chars().filter(|&letter| is_wide(letter)).count() >= WORDS_FOR_A_CHANGE;
    let all: Vec<String> =
        Lang::all().iter().copied().filter(|&language| is_long && language != Lang::Lat).filter_map(code_of).collect();
    let found = detect(text, &all, Some(&expected)).filter(|found| *found != expected && all.contains(&expected))?;
    // Against its nearest neighbours a language often loses narrowly.
    detect(text, &[expected.clone(), found.clone()], Some(&expected)).filter(|again| *again == found)
}

fn by_words(
    words: &[&str],
    candidates: &[String],
    is_change: bool,
    by_letters: impl Fn() -> Option<(String, f64)>,
) -> Option<String> {
    let hits = |code: &str| words.iter().filter(|word| habits_of(code).is_small_word(word)).count();
    let is_foreign = |word: &str| WITH_SMALL_WORDS.iter().any(|code| habits_of(code).is_small_word(word));
    // A name says nothing of the language.
    let plain: Vec<_> = words
        .iter()
        .enumerate()
        .filter(|(index, word)| *index == 0 || !word.starts_with(char::is_uppercase) || is_foreign(word))
        .map(|(_, word)| *word)
        .collect();
    let is_small_english = |word: &str| is_listed(ENGLISH_SMALL_WORDS, word);
    let english_hits = words.iter().filter(|word| is_small_english(word)).count();
    let telling = plain.iter().filter(|word| word.len() > 1 && !(is_small_english(word) && is_foreign(word)));
    let (english, other): (Vec<&str>, Vec<&str>) =
        telling.partition(|word| word.is_ascii() && is_common_word(word) && !is_foreign(word));
    let mut scores: Vec<(usize, &str)> = WITH_SMALL_WORDS
        .iter()
        .filter(|code| candidates.iter().any(|own| own == *code))
        .map(|&code| (hits(code), code))
        .collect();
    scores.sort_unstable_by(|left, right| right.cmp(left));
    let [(most, leader), (next, _)] = [0, 1].map(|rank| scores.get(rank).copied().unwrap_or((0, "")));

    if english.len() > 2 * other.len() && english_hits >= most.saturating_sub(1) {
        return candidates.iter().find(|code| *code == "en").cloned();
    }
    let (guess, confidence) = by_letters()?;
    let is_unlike_english = english.len() <= other.len() && !other.is_empty();
    let lead = most.saturating_sub(next.max(english_hits));
    let is_sure = confidence >= 1.0 && words.len() >= if is_change { WORDS_FOR_STATISTICS } else { WORDS_FOR_A_CHANGE };
    if is_sure && (guess == "en" || is_unlike_english) && (lead < 2 || guess == leader || hits(&guess) == 0) {
        return Some(guess);
    }
    // Small words can be shared with a language whose own we do not know, so the letters must not object.
    let is_backed = guess == leader || (WITH_SMALL_WORDS.contains(&&*guess) && confidence < 0.3 && lead >= 2);
    let agrees = hits(&guess) >= most.max(1) && most > english_hits && confidence >= 0.25;
    match () {
        () if !is_unlike_english => None,
        () if lead > usize::from(is_change) && (is_backed || lead * 2 > words.len()) => Some(leader.into()),
        () => (agrees && !is_change).then_some(guess),
    }
}

fn code_of(language: Lang) -> Option<String> {
    breeze_cldr::short_code(language.code()).map(base_of)
}
