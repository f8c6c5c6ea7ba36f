//! Seeded random texts. `split` itself checks that streaming agrees, sources join up and pieces fit.

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg32;

use super::{TextOptions, limited, other_language, render, split, split_parts, verbatim};

const CASES: u64 = 1500;
/// Separated by bars. None of them, in any order, makes markup that holds a letter.
const PROSE: &str = " | | | | |\n|\n\n|\r\n|. |, |.|,|!|?|:|;|-|–|/|'|\"|(|)|*|**|_|#|## |- |1. |$|€|%|°|+|=|\
    @|^|~|…|。|，|a|I|A|e|s|m|x|the|The|word|Dr.|St.|No.|etc.|e.g.|U.S.|Henry|VIII|March|Jan|pm|kg|in|million|USD|th|\
    com|www.|0|1|5|12|30|007|415|0162|1906|2024|1,000|3.5|99999999999999999999|\
    ½|²|é|字|한|я|ب|🎉|\0|\u{200B}|\u{FFFD}";
const MARKUP: &str = "[|]|](|![|<|>|</b>|<br>|<a href=\"|<break time=\"1s\"/>|<break |/>|```|`|\\|&amp;|&#|https://|\
    [laugh]|\u{301}|\u{200D}|\u{1}|ﬁ|⑽|⒈|Ⅷ|İ|ß|\u{1100}|\u{1161}|\u{2029}|\t|---|Siobhan|mute";

fn random_text(random: &mut Pcg32, fragments: &[&str]) -> String {
    (0..random.random_range(0..40)).map(|_| *fragments.choose(random).unwrap()).collect()
}

fn random_options(random: &mut Pcg32) -> TextOptions {
    let options = [TextOptions::default(), TextOptions::default(), other_language(), verbatim()];
    let mut options = limited(*[3, 12, 50, 300].choose(random).unwrap(), options.choose(random).unwrap().clone());
    options.limit.joins_sentences = random.random_bool(0.2);
    options
}

fn letters_and_digits(text: &str) -> String {
    text.chars().filter(|character| character.is_alphanumeric()).collect()
}

#[test]
fn any_text_splits_the_same_however_it_arrives() {
    let fragments: Vec<_> = PROSE.split('|').chain(MARKUP.split('|')).chain(["|", " | "]).collect();
    for seed in 0..CASES {
        let random = &mut Pcg32::seed_from_u64(seed);
        let text = random_text(random, &fragments);
        let pronunciations =
            crate::Pronunciations::new(vec![("Siobhan".into(), "shiv awn".into()), ("mute".into(), String::new())]);
        let options = TextOptions { tags: &["[laugh]"], pronunciations, ..random_options(random) };
        let parts: Vec<_> = text.split_inclusive(|_| random.random_bool(0.3)).collect();
        assert_eq!(split_parts(parts, &options), split(&text, &options), "{text:?}");
    }
}

#[test]
fn arbitrary_characters_and_limits_cause_no_panic() {
    for seed in 0..CASES {
        let random = &mut Pcg32::seed_from_u64(seed);
        let mut character = || {
            let end = *[0x80, 0x80, 0x400, 0x3400, 0x11_0000].choose(random).unwrap();
            char::from_u32(random.random_range(0..end))
        };
        let text: String = (0..60).filter_map(|_| character()).collect();
        split(&text, &random_options(random));
        for max_weight in [0, usize::MAX] {
            let pieces = split_parts([text.as_str()], &limited(max_weight, TextOptions::default()));
            assert_eq!(pieces.iter().map(|piece| &*piece.source).collect::<String>(), text);
        }
    }
}

#[test]
fn every_letter_and_digit_belongs_to_a_spoken_word() {
    let fragments: Vec<_> = PROSE.split('|').collect();
    for seed in 0..CASES {
        let random = &mut Pcg32::seed_from_u64(seed);
        let text = random_text(random, &fragments);
        let options = random_options(random);
        let pieces = split(&text, &options);
        let words: Vec<_> = pieces.iter().flat_map(|piece| &piece.words).collect();
        let mut offset = 0;
        for character in text.chars() {
            let is_spoken = words.iter().any(|word| word.source.contains(&offset));
            assert!(is_spoken || !character.is_alphanumeric(), "{character:?} at {offset} is lost from {text:?}");
            offset += character.len_utf16();
        }
        if !(options.style.language.rules.is_some() && options.normalize) {
            assert_eq!(letters_and_digits(&render(&pieces)), letters_and_digits(&text));
        }
    }
}

/// Changing any one digit must change what is said, whichever rule reads it.
#[test]
fn every_digit_is_heard() {
    let shapes = "#|#,###|#.##|$#.##|$##-## million|##:##|#:## pm|##:##:##|#/#|# #/#|#/##/####|####-##-##|####|####s|\
        May ##|##th|### ###-####|+## ### ######|#.#.#|#'#\"|## kg|#e#|#^#|##.##€|a.com/##|https://a.com/##";
    let say = |text: &[u8]| render(&split_parts([str::from_utf8(text).unwrap()], &TextOptions::default()));
    for seed in 0..CASES {
        let random = &mut Pcg32::seed_from_u64(seed);
        let shape = *shapes.split('|').collect::<Vec<_>>().choose(random).unwrap();
        let text: Vec<u8> =
            shape.bytes().map(|byte| if byte == b'#' { random.random_range(b'0'..=b'9') } else { byte }).collect();
        for (index, _) in shape.match_indices('#') {
            let mut changed = text.clone();
            changed[index] = b'0' + (text[index] - b'0' + random.random_range(1..10)) % 10;
            assert_ne!(say(&text), say(&changed), "{:?} and {:?}", str::from_utf8(&text), str::from_utf8(&changed));
        }
    }
}
