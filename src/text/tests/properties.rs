//! Seeded random texts. `split` itself checks that streaming agrees, sources join up and pieces fit.

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg32;

use super::{TextOptions, languages::detecting, limited, other_language, render, split, split_parts, verbatim};
use crate::{Flush, Language, Splitter, Style, phonemes::Alphabet};

const CASES: u64 = 2500;
/// Separated by bars. None of them, in any order, makes markup that holds a letter.
const PROSE: &str = " | | | | |\n|\n\n|\r\n|. |, |.|,|!|?|:|;|-|–|/|'|\"|(|)|*|**|_|#|## |- |1. |$|€|%|°|+|=|\
    @|^|~|…|。|，|a|I|A|e|s|m|x|the|The|word|Dr.|St.|No.|etc.|e.g.|U.S.|Henry|VIII|March|Jan|pm|kg|in|million|USD|th|\
    com|www.|0|1|5|12|30|007|415|0162|1906|2024|1,000|3.5|99999999999999999999|\
    der|que|und die|z. B.|Mai|Uhr|h|º|Mio.|年|万|¿|\
    ½|²|é|字|한|я|ب|🎉|\0|\u{200B}|\u{FFFD}";
const MARKUP: &str = "[|]|](|![|<|>|</b>|<br>|<a href=\"|<break time=\"1s\"/>|<break |/>|```|`|\\|&amp;|&#|https://|\
    [laugh]|\u{301}|\u{200D}|\u{1}|ﬁ|⑽|⒈|Ⅷ|İ|ß|\u{1100}|\u{1161}|\u{2029}|\t|---|Siobhan|mute|\
    <think>|</think>|<!--|-->|<html>|<p>|</p>|<h1>|</h1>|<pre>|<sup>|</sup>|<td>|<speak>|<s>|</s>|<x:y>|<mark name='m'/>|\
    <lang xml:lang='de'>|</lang>|<prosody rate='slow'>|</prosody>|<sub alias='two words'>|</sub>|<phoneme ph='ˈæ'>|</phoneme>|</say-as>|\
    <say-as interpret-as='date'>|<say-as interpret-as='digits'>|[[|]]|ʃ|](/|/)|[1]|[^a]|~~|A. |B) |II|\u{AD}|\u{FFFE}|\u{E000}|\
    $$|\\(|\\)|\\frac|\\sqrt|\\text|\\sum|{|}|−|×|π|&pound;|, TX|Ave|code ";

fn random_text(random: &mut Pcg32, fragments: &[&str]) -> String {
    (0..random.random_range(0..40)).map(|_| *fragments.choose(random).unwrap()).collect()
}

fn random_options(random: &mut Pcg32) -> TextOptions {
    let tag = *["de", "es", "fr", "it", "pt", "zh", "ru", "ko"].choose(random).unwrap();
    let by_cldr = TextOptions { style: Style::plain(Language::of(tag)), ..TextOptions::default() };
    let options = [
        TextOptions::default(),
        TextOptions::default(),
        by_cldr.clone(),
        by_cldr,
        detecting(),
        other_language(),
        verbatim(),
    ];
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
        let pronunciations = crate::Pronunciations::new(vec![
            ("Siobhan".into(), "shiv awn".into()),
            ("mute".into(), String::new()),
            ("Henry".into(), "/ˈɑnɹi/".into()),
        ]);
        let options = TextOptions { tags: &["[laugh]"], pronunciations, ..random_options(random) };
        let parts: Vec<_> = text.split_inclusive(|_| random.random_bool(0.3)).collect();
        let pieces = split(&text, &options);
        assert_eq!(split_parts(parts, &options), pieces, "{text:?}");
        pieces.into_iter().for_each(|mut piece| piece.transcribe(Alphabet::Espeak));
    }
}

#[test]
fn flushes_anywhere_lose_no_text() {
    let fragments: Vec<_> = PROSE.split('|').chain(MARKUP.split('|')).collect();
    for seed in 0..CASES {
        let random = &mut Pcg32::seed_from_u64(seed);
        let (text, mut sources) = (random_text(random, &fragments), String::new());
        let mut splitter = Splitter::new(random_options(random));
        for character in super::characters(&text) {
            splitter.push(character);
            if random.random_bool(0.2) {
                splitter.flush(*[Flush::All, Flush::Sentence].choose(random).unwrap());
            }
            sources.extend(super::drain(&mut splitter).into_iter().map(|piece| piece.source));
        }
        splitter.finish();
        sources.extend(super::drain(&mut splitter).into_iter().map(|piece| piece.source));
        assert_eq!(sources, text);
    }
}

#[test]
fn a_formula_loses_no_number() {
    let fragments =
        r"{ } ( ) [ ] ^ _ | & \\ \frac \sqrt \sum \lim \binom \bar \text{ \left \pi x + - = , ! \$ \% 7 7 7".split(' ');
    let fragments: Vec<_> = fragments.collect();
    for seed in 0..CASES {
        let random = &mut Pcg32::seed_from_u64(seed);
        let formula =
            (0..random.random_range(1..30)).map(|_| *fragments.choose(random).unwrap()).collect::<Vec<_>>().join(" ");
        let said = render(&split(&format!("\\( {formula} \\)"), &limited(5000, TextOptions::default())));
        assert_eq!(said.to_lowercase().matches("seven").count(), formula.matches('7').count(), "{formula}: {said}");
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
            // A raised digit after a word is a footnote.
            assert!(
                is_spoken || !character.is_alphanumeric() || character == '²',
                "{character:?} at {offset} is lost from {text:?}"
            );
            offset += character.len_utf16();
        }
        if !(options.style.language.reading.is_some() && options.normalize) {
            // A list's numerals become digits, and its letters capitals.
            let plain = |text: &str| {
                letters_and_digits(text).to_uppercase().replace('²', "").replace("VIII", "8").replace('I', "1")
            };
            assert_eq!(plain(&render(&pieces)), plain(&text));
        }
    }
}

/// Changing any one digit must change what is said, whichever rule reads it.
#[test]
fn every_digit_is_heard() {
    let shapes = "#|#,###|#.##|$#.##|$##-## million|##:##|#:## pm|##:##:##|#/#|# #/#|#/##/####|####-##-##|####|####s|\
        May ##|##th|### ###-####|+## ### ######|#.#.#|#'#\"|## kg|#e#|#^#|##.##€|a.com/##|https://a.com/##|\
        in #:##:##|in #:##.#|#h ##m|#/##|##/#|Jan-##-####|####-#-#|code ####|#### Elm St|##\"|$#.##-$#.##|#x - #|$#^{##}$";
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
