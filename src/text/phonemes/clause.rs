//! Pronounces the words between two punctuation marks, each in the light of its neighbours.

use super::{
    alphabet::{Alphabet, starts_with_vowel},
    dictionary::find,
    format::{Dialect, is_vowel},
    grammar::{Place, ends_noun_phrase, is_function_word},
    inflection::add_s,
    ipa,
    tokens::Word,
    words::{Reading, is_capitals},
};

/// The dictionary's phonemes for each word. `homograph_tags` has the classifier's choice for each word that it knows.
/// `opens_sentence` explains a capital on the first one.
pub fn pronounce(
    words: &[&Word],
    homograph_tags: &[Option<&[&str]>],
    opens_sentence: bool,
    dialect: Dialect,
) -> Vec<String> {
    let lower_case: Vec<&str> = words.iter().map(|word| word.lower_case.as_str()).collect();
    let spellings: Vec<&str> = words.iter().map(|word| word.spelling.as_str()).collect();
    let mut sounds = vec![String::new(); words.len()];
    // Backwards, since "the" and "to" depend on the sound that follows.
    for (index, word) in words.iter().enumerate().rev() {
        let (place, written) = (Place { words: &lower_case, index }, Place { words: &spellings, index });
        let shouted = is_capitals(&word.spelling) && [-1, 1].iter().any(|&side| is_shouted(written.at(side), dialect));
        let reading = Reading { dialect, tags: &place.tags(), shouted };
        let first = opens_sentence && index == 0;
        let before_vowel = sounds.get(index + 1).is_some_and(|next| starts_with_vowel(next));

        sounds[index] = if let Some(ipa) = &word.ipa {
            ipa::in_alphabet(ipa, dialect, Alphabet::Misaki)
        } else if let Some(letter) = letter(place, written, first || shouted) {
            let name = reading.spell(letter);
            if letter == word.spelling { name } else { add_s(name, dialect) }
        } else if let Some(weak) = weak_form(place, before_vowel) {
            weak.to_owned()
        } else if word.ends_in_acute {
            reading.pronounce_acute(&word.spelling)
        } else if let Some(tags) = homograph_tags[index] {
            Reading { tags, ..reading }.pronounce(&word.lower_case)
        } else if first && is_plain_capitalised(word) && find(&word.lower_case, dialect).is_some() {
            reading.pronounce(&word.lower_case)
        } else {
            reading.pronounce(&word.spelling)
        };
    }
    // A clause such as "It is." would otherwise have no stress at all.
    if !sounds.iter().any(|word| word.contains('ˈ'))
        && let Some(last) = sounds.last_mut()
    {
        stress(last);
    }
    sounds
}

/// Whether a neighbour is an ordinary word in capitals.
fn is_shouted(spelling: &str, dialect: Dialect) -> bool {
    if spelling.len() < 2 || !is_capitals(spelling) {
        return false;
    }
    let word = spelling.to_ascii_lowercase();
    is_function_word(&word) || (word.len() > 2 && Reading { dialect, tags: &[], shouted: true }.is_listed(&word))
}

/// At the start of a sentence, "Nice" is more likely the word than the city.
fn is_plain_capitalised(word: &Word) -> bool {
    word.spelling.get(1..) == word.lower_case.get(1..)
}

/// The letter that this word names, if it might also be a word: the A of "plan A" or the U of "G P Us".
fn letter<'a>(place: Place, written: Place<'a>, capital_expected: bool) -> Option<&'a str> {
    let is_letter = |offset| written.at(offset).len() == 1 && is_capitals(written.at(offset));
    let in_run = is_letter(-1) || is_letter(1);
    let spelling = written.at(0);
    let named = match spelling.as_bytes() {
        // In a title, as in "Once Upon A Time", the next word has a capital too.
        b"A" => {
            let in_title = written.at(1).starts_with(|first: char| first.is_ascii_uppercase());
            in_run || ends_noun_phrase(place.at(1)) || !(capital_expected || in_title || place.index == 0)
        }
        b"a" => place.at(1).is_empty() && place.index == 0,
        b"I" => in_run,
        [b'A'..=b'Z', b's'] => is_letter(-1),
        _ => false,
    };
    spelling.get(..1).filter(|_| named)
}

fn weak_form(place: Place, before_vowel: bool) -> Option<&'static str> {
    let is_last = place.at(1).is_empty();
    Some(match place.at(0) {
        "a" => "ɐ",
        "the" if before_vowel => "ði",
        "the" => "ðə",
        _ if is_last => return None,
        "an" => "ɐn",
        "am" if place.at(-1) == "i" => "ɐm",
        "i" => "ˌI",
        "to" if before_vowel => "tʊ",
        "to" => "tə",
        _ => return None,
    })
}

fn stress(sounds: &mut String) {
    let last_word = sounds.rfind(' ').unwrap_or(0);
    if sounds.contains('ˌ') {
        *sounds = sounds.replacen('ˌ', "ˈ", 1);
    } else if let Some(vowel) = sounds[last_word..].find(is_vowel) {
        sounds.insert(last_word + vowel, 'ˈ');
    }
}
