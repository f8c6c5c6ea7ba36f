//! Text to phonemes by way of eSpeak NG's IPA, which someone else fetches: this asks for clauses and takes the answers.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::{
    pairing::pair,
    parts::{Part, Sounded, assemble, split},
};
use crate::phonemes::{
    alphabet::Alphabet,
    ipa::{Given, stress_on_vowels},
    transcription::Transcription,
};

/// eSpeak NG can put one of these between the letters of one sound.
const TIES: [char; 3] = ['\u{200D}', '\u{361}', '\u{35C}'];
const MARKS: [char; 6] = [',', '.', '!', '?', ';', ':'];
/// The sounds that Kokoro has one symbol for.
#[rustfmt::skip]
const JOINED: [(char, char, &str); 11] = [
    ('a', 'ɪ', "I"), ('a', 'ʊ', "W"), ('d', 'z', "ʣ"), ('d', 'ʒ', "ʤ"), ('e', 'ɪ', "A"), ('o', 'ʊ', "O"), ('ə', 'ʊ', "Q"),
    ('s', 's', "S"), ('t', 's', "ʦ"), ('t', 'ʃ', "ʧ"), ('ɔ', 'ɪ', "Y"),
];

/// The IPA of each clause that was asked for, in order.
#[derive(Default)]
pub struct Answers {
    pub ipa: std::vec::IntoIter<String>,
    /// Whether two letters without a tie are surely two sounds.
    pub are_tied: bool,
}

/// Each is one line of plain text.
pub fn clauses(text: &str, given: &[Given], alphabet: Alphabet) -> Vec<String> {
    let is_gap = |character: char| character.is_whitespace() || character.is_control() || "[]()".contains(character);
    let line = |clause: &str| clause.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    // Piper gives eSpeak NG the mark too, which can change a stress or show an abbreviation.
    let has_mark = |end: usize| alphabet == Alphabet::Espeak && text[end..].starts_with(MARKS);
    let clause = |part: Part| match part {
        Part::Clause(Range { start, end }) => {
            Some(with_shadda_first(line(&text[start..end + usize::from(has_mark(end))])))
        }
        _ => None,
    };
    split(text, given, alphabet).into_iter().filter_map(clause).collect()
}

/// Unicode puts Arabic's mark of a doubled consonant after its vowel, where eSpeak NG loses that vowel.
fn with_shadda_first(line: String) -> String {
    const SHADDA: char = '\u{651}';
    let vowels = ('\u{64B}'..='\u{650}').filter(|_| line.contains(SHADDA));
    vowels.fold(line.clone(), |line, vowel| line.replace(&format!("{vowel}{SHADDA}"), &format!("{SHADDA}{vowel}")))
}

pub fn transcribe(text: &str, given: &[Given], alphabet: Alphabet, answers: &mut Answers) -> Transcription {
    assemble(&split(text, given, alphabet), alphabet, |part, skipped| match part {
        Part::Clause(bytes) => {
            let clause = &text[bytes.clone()];
            let ipa = in_alphabet(&answers.ipa.next().unwrap_or_default(), answers.are_tied, alphabet);
            skipped.extend(
                (ipa.trim().is_empty() && clause.contains(char::is_alphanumeric)).then(|| clause.trim().into()),
            );
            pair(clause, bytes.start, &ipa)
        }
        Part::Given(given) => vec![sound_given(given, alphabet)],
        Part::Mark(_) | Part::Gap => Vec::new(),
    })
}

pub fn sound_given(given: &Given, alphabet: Alphabet) -> Sounded {
    let plain =
        given.ipa.trim().replace(['.', '‿', '\u{32F}', '(', ')', '[', ']'], "").replace('g', "ɡ").replace(':', "ː");
    let symbols = in_alphabet(&stress_on_vowels(&plain.replace('\'', "ˈ")), false, alphabet);
    Sounded { bytes: given.bytes.clone(), symbols, is_attached: false }
}

fn in_alphabet(ipa: &str, are_tied: bool, alphabet: Alphabet) -> String {
    // A word of another language stands between such marks as `(en)`.
    let unmarked = ipa
        .split('(')
        .enumerate()
        .map(|(index, part)| part.split_once(')').filter(|_| index > 0).map_or(part, |(_, rest)| rest));
    let unmarked: String = unmarked.collect();
    // A caller's function may keep the punctuation. eSpeak NG itself has such marks only as parts of sounds.
    let ipa = if are_tied { &unmarked } else { unmarked.trim_end().trim_end_matches(MARKS) };
    match alphabet {
        // Piper's voices know an accented symbol only as a letter and a mark.
        Alphabet::Espeak => ipa.replace(TIES[0], "").nfd().collect(),
        Alphabet::Misaki => {
            let tie = if are_tied || ipa.contains(TIES) { "\u{200D}" } else { "" };
            let join = |ipa: String, (first, second, one): &(char, char, &str)| {
                ipa.replace(&format!("{first}{tie}{second}"), one)
            };
            JOINED.iter().fold(ipa.replace(TIES, "\u{200D}"), join).replace([TIES[0], '-'], "")
        }
    }
}
