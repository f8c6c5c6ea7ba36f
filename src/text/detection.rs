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

/// How much is known besides the text.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage<'a> {
    /// No language has been clear yet, and more of the text can be had.
    Opening,
    /// None has been clear, and this is all that there is to go by.
    Last,
    /// The text before it was in the language with this base.
    After(&'a str),
}

/// The base of the language of `text`, if that is clear. `candidates` are bases too.
pub fn detect(text: &str, candidates: &[String], stage: Stage) -> Option<String> {
    let (text, is_in_latin) = in_one_script(text);
    let words = words_of(&text);
    let found = if is_in_latin {
        by_words(&words, candidates, stage, || by_letters(&text, candidates))
    } else {
        let least = if stage == Stage::Last { 0.2 } else { 0.5 };
        let (code, _) = by_letters(&text, candidates).filter(|(_, confidence)| *confidence >= least)?;
        // Japanese can do without kana for a sentence.
        Some(if code == "zh" && stage == Stage::After("ja") { "ja".into() } else { code })
    }?;
    let is_change = matches!(stage, Stage::After(present) if present != found);
    (!is_change || words.len() + text.matches(is_wide).count() >= WORDS_FOR_A_CHANGE).then_some(found)
}

/// The language that `text` is surely in, if that is not `expected`. It is slow to say so.
pub fn other_language(text: &str, expected: &str) -> Option<String> {
    let expected = base_of(expected);
    let among = |candidates: &[String]| detect(text, candidates, Stage::After(&expected));
    // The commonest case needs no statistics.
    let (english, other) = count_english(&words_of(text));
    if expected == "en" && english > 2 * other {
        return None;
    }
    let all: Vec<String> =
        Lang::all().iter().copied().filter(|&language| language != Lang::Lat).filter_map(code_of).collect();
    let found = among(&all).filter(|found| *found != expected && all.contains(&expected))?;
    // Against its nearest neighbours a language often loses narrowly.
    among(&[expected.clone(), found.clone()]).filter(|again| *again == found)
}

/// Without the letters of the lesser script, such as a brand's name in Chinese, and whether the rest is Latin.
fn in_one_script(text: &str) -> (String, bool) {
    let is_latin = |letter: char| matches!(letter, '\0'..='\u{2AF}' | '\u{1E00}'..='\u{1EFF}');
    let weigh = |letter: char| {
        if is_latin(letter) {
            1
        } else if is_wide(letter) {
            -4
        } else {
            -1
        }
    };
    let is_in_latin = text.chars().filter(|letter| letter.is_alphabetic()).map(weigh).sum::<i64>() > 0;
    (text.replace(|letter: char| letter.is_alphabetic() && is_latin(letter) != is_in_latin, " "), is_in_latin)
}

/// A word that opens a sentence loses its capital, so that only names have one.
fn words_of(text: &str) -> Vec<String> {
    let sentences = text.split(['.', '!', '?', '\n']);
    let words = sentences.flat_map(|sentence| {
        sentence
            .split(|mark: char| !is_word_part(mark) || mark.is_numeric())
            .filter(|word| !word.is_empty())
            .enumerate()
    });
    words.map(|(index, word)| if index == 0 { word.to_lowercase() } else { word.into() }).collect()
}

/// With a confidence from 0 to 1.
fn by_letters(text: &str, candidates: &[String]) -> Option<(String, f64)> {
    let candidate = |language: Lang| code_of(language).filter(|code| candidates.contains(code));
    let known = Lang::all().iter().copied().filter(|&language| candidate(language).is_some());
    let guess = Detector::with_allowlist(known.collect()).detect(text)?;
    Some((candidate(guess.lang())?, guess.confidence()))
}

fn by_words(
    words: &[String],
    candidates: &[String],
    stage: Stage,
    by_letters: impl Fn() -> Option<(String, f64)>,
) -> Option<String> {
    let hits = |code: &str| unnamed(words).filter(|word| habits_of(code).is_small_word(word)).count();
    let mut scores: Vec<(usize, &str)> = candidates.iter().map(|code| (hits(code), code.as_str())).collect();
    scores.sort_unstable_by(|left, right| right.cmp(left));
    let [(most, leader), (next, _)] = [0, 1].map(|rank| scores.get(rank).copied().unwrap_or((0, "")));
    let small_english = || unnamed(words).filter(|word| is_listed(ENGLISH_SMALL_WORDS, word));
    let (english, other) = count_english(words);
    let is_mostly_english = english + usize::from(small_english().count() >= most) > 2 * other;
    let seems_english = english > 0 && is_mostly_english && small_english().count() + 1 >= most;
    let in_english = || candidates.iter().find(|code| *code == "en").cloned();
    if seems_english && other == 0 {
        return in_english();
    }

    let (guess, confidence) = by_letters()?;
    // The dictionary also has many short words of Dutch and the like.
    if seems_english {
        return in_english().filter(|_| guess == "en" || confidence < 0.3);
    }
    let (is_change, lead) = (matches!(stage, Stage::After(_)), most - next);
    let is_long = words.len() >= if is_change { WORDS_FOR_STATISTICS } else { WORDS_FOR_A_CHANGE };
    let is_opposed = lead >= 2 && guess != leader && hits(&guess) > 0;
    if confidence >= 1.0 && is_long && !is_opposed && (guess == "en" || other >= english.max(1)) {
        return Some(guess);
    }
    // Such as "Hola" alone.
    if !is_change && other > english && 2 * lead > words.len() {
        return Some(leader.into());
    }
    let objections = small_english().filter(|word| !habits_of(leader).is_small_word(word)).count();
    let is_foreign = other >= 2
        && if is_change {
            most >= 2 && other > 2 * (english + objections)
        } else {
            other >= english && most > objections
        };
    // Small words can be shared with a language whose own we do not know, so the letters must not point to one.
    let leader_stands = lead > 0 && (guess == leader || (WITH_SMALL_WORDS.contains(&&*guess) && confidence < 0.3));
    if is_foreign && leader_stands {
        return Some(leader.into());
    }
    // Between Czech and Slovak it may never be sure, and either is better than English.
    let is_last_chance =
        stage == Stage::Last && words.len() >= WORDS_FOR_STATISTICS && other > english * (1 + objections);
    let breaks_tie = is_foreign && !is_change && hits(&guess) == most && confidence >= 0.25;
    (breaks_tie || (is_last_chance && objections < 2 && confidence >= 0.1)).then_some(guess)
}

/// The words that are English, and those that are not. Names, and words that several languages have, are neither.
fn count_english(words: &[String]) -> (usize, usize) {
    let (mut english, mut other) = (0, 0);
    for word in unnamed(words).filter(|word| word.len() > 1) {
        let is_small = is_listed(ENGLISH_SMALL_WORDS, word);
        match WITH_SMALL_WORDS.iter().any(|code| habits_of(code).is_small_word(word)) {
            true => other += usize::from(!is_small),
            // The dictionary has nearly every pair of letters.
            false if word.len() == 2 && word.is_ascii() => english += usize::from(is_small),
            false if word.is_ascii() && is_common_word(word) => english += 1,
            false => other += 1,
        }
    }
    (english, other)
}

/// A name says nothing of the language.
fn unnamed(words: &[String]) -> impl Iterator<Item = &str> {
    words.iter().map(String::as_str).filter(|word| !word.starts_with(char::is_uppercase))
}

fn code_of(language: Lang) -> Option<String> {
    breeze_cldr::short_code(language.code()).map(base_of)
}
