//! Mandarin to Kokoro's symbols, with the changes of tone that speech has. Words in Latin letters are read as English.

use super::{
    espeak::sound_given,
    hanzi,
    parts::{Part, Sounded, assemble, split},
    pinyin::Syllable,
};
use crate::phonemes::{alphabet::Alphabet, english, format::Dialect, ipa::Given, transcription::Transcription};

const DIGITS: [char; 10] = ['零', '一', '二', '三', '四', '五', '六', '七', '八', '九'];
const NUMERALS: &str = "零一二两三四五六七八九十百千万亿几";

/// One character as it is said.
struct Said {
    character: char,
    syllable: Syllable<'static>,
    opens_word: bool,
}

pub fn transcribe(text: &str, given: &[Given]) -> Transcription {
    assemble(&split(text, given, Alphabet::Misaki), Alphabet::Misaki, |part, skipped| match part {
        Part::Clause(bytes) => {
            let placed: Vec<_> =
                text[bytes.clone()].char_indices().map(|(at, character)| (bytes.start + at, character)).collect();
            let runs = placed.chunk_by(|left, right| as_hanzi(left.1).is_some() == as_hanzi(right.1).is_some());
            runs.flat_map(|run| if as_hanzi(run[0].1).is_some() { chinese(run) } else { foreign(run, skipped) })
                .collect()
        }
        Part::Given(given) => {
            let pinyin = given.ipa.split_whitespace().map(|numbered| Syllable::parse(numbered)?.symbols());
            let sounded = sound_given(given, Alphabet::Misaki);
            vec![Sounded { symbols: pinyin.collect::<Option<String>>().unwrap_or(sounded.symbols), ..sounded }]
        }
        Part::Mark(_) | Part::Gap => Vec::new(),
    })
}

/// A character that has a reading. A digit that no rule has read is said alone.
fn as_hanzi(character: char) -> Option<char> {
    let digit = character.to_digit(10).or((character == '〇').then_some(0));
    digit.map(|digit| DIGITS[digit as usize]).or_else(|| hanzi::reading_of(character).map(|_| character))
}

fn foreign(run: &[(usize, char)], skipped: &mut Vec<String>) -> Vec<Sounded> {
    let text: String = run
        .iter()
        .map(
            |&(_, character)| {
                if "·・～~".contains(character) { " ".repeat(character.len_utf8()) } else { character.into() }
            },
        )
        .collect();
    let english = english::transcribe(&text, &[], Dialect::American, Alphabet::Misaki);
    skipped.extend(english.skipped);
    let symbols: Vec<char> = english.symbols.chars().collect();
    let sounded = english.words.into_iter().map(|word| Sounded {
        bytes: run[0].0 + word.text.start..run[0].0 + word.text.end,
        symbols: symbols[word.symbols].iter().collect(),
        is_attached: false,
    });
    sounded.collect()
}

fn chinese(run: &[(usize, char)]) -> Vec<Sounded> {
    let characters: Vec<char> = run.iter().filter_map(|&(_, character)| as_hanzi(character)).collect();
    let (words, mut said) = (hanzi::words(&characters), Vec::new());
    for (index, word) in words.iter().enumerate() {
        let before = index.checked_sub(1).map_or(&[][..], |before| words[before]);
        let syllables =
            alone(word, before, index + 1 < words.len()).map_or_else(|| hanzi::read_word(word), |one| vec![one]);
        said.extend(word.iter().zip(syllables).enumerate().map(|(place, (&character, syllable))| Said {
            character,
            syllable,
            opens_word: place == 0,
        }));
    }
    change_tones(&mut said);
    let sounded = run.iter().zip(said).map(|(&(at, written), said)| Sounded {
        bytes: at..at + written.len_utf8(),
        symbols: said.syllable.symbols().unwrap_or_default(),
        is_attached: !said.opens_word,
    });
    sounded.collect()
}

/// The reading of a character that is a word by itself, where the word before it calls for another than its usual one.
fn alone(word: &[char], before: &[char], has_more: bool) -> Option<Syllable<'static>> {
    let follows = |characters: &str| before.last().is_some_and(|&last| characters.contains(last));
    Syllable::parse(match word {
        ['地'] if before.len() > 1 && has_more => "de5",
        ['得'] if follows("我你他她们就还也都总必可") => "dei3",
        ['得'] if !before.is_empty() && has_more => "de5",
        ['长'] if follows("很太多不最真更么较常样挺好米里") => "chang2",
        ['只'] if follows(NUMERALS) || follows("这那哪每") => "zhi1",
        ['行'] if follows(NUMERALS) || follows("这那每") => "hang2",
        ['还'] if !has_more || follows("归偿退") => "huan2",
        ['为'] if follows("称成作分变改认视设约") => "wei2",
        _ => return None,
    })
}

fn change_tones(said: &mut [Said]) {
    for index in 0..said.len() {
        let (before, after) = (index.checked_sub(1).map(|before| said[before].character), said.get(index + 1));
        let Some(after) = after else { break };
        let before_fourth = after.syllable.tone == 4 || after.character == '个';
        let is_between_twins = before == Some(after.character) && !NUMERALS.contains(after.character);
        // 一 keeps its tone where it names a number or ends a word, and not where it counts.
        let names_number = before.is_some_and(|before| {
            "第初期周".contains(before) || (NUMERALS.contains(before) && !"百千万亿".contains(after.character))
        }) || "零一二三四五六七八九十月号日点".contains(after.character)
            || (!said[index].opens_word && after.opens_word);
        said[index].syllable.tone = match (said[index].character, said[index].syllable.tone) {
            ('一' | '不', _) if is_between_twins => 5,
            ('不', 4) if before_fourth => 2,
            ('一', 1) if !names_number => {
                if before_fourth {
                    2
                } else {
                    4
                }
            }
            (_, tone) => tone,
        };
    }
    // Of two third tones the first rises: inside words, and then between them.
    for is_between_words in [false, true] {
        for index in 1..said.len() {
            if said[index].opens_word == is_between_words
                && said[index].syllable.tone == 3
                && said[index - 1].syllable.tone == 3
            {
                said[index - 1].syllable.tone = 2;
            }
        }
    }
}
