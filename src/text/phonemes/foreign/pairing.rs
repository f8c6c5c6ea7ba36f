//! Finds which of a clause's words in IPA stand for which of its written words. A phonemizer does not say, and it joins
//! some words and spells others out.

use std::ops::Range;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::parts::Sounded;
use crate::characters::{is_unspaced, is_word_part};

/// The most written words in one spoken word, and the other way round.
const MOST_JOINED: usize = 4;
const MOST_SPELLED: usize = 12;
/// Letters and symbols that often stand for one another.
const AKIN: [&str; 12] =
    ["aɑɐæʌ", "eɛəɜœøɪ", "iɪjyʏɨʝ", "oɔɒuʊwø", "bβv", "dð", "gɡɣʒxj", "ckqsθʃtzç", "rɾʁɹʀ", "fvwʋ", "nɲŋ", "lʎɫ"];

/// What can be compared of a written or a spoken word.
struct Shape {
    length: f32,
    initial: char,
    /// How many words it makes if it is spelled out. Only capitals and digits are.
    spelled: usize,
}

/// `start` is the clause's first byte in the text.
pub fn pair(clause: &str, start: usize, ipa: &str) -> Vec<Sounded> {
    let (written, spoken): (_, Vec<&str>) = (written_words(clause), ipa.split_whitespace().collect());
    let texts: Vec<_> = written.iter().map(|bytes| shape(&clause[bytes.clone()])).collect();
    let sounds: Vec<_> = spoken.iter().map(|word| shape(word)).collect();
    let in_text = |bytes: &Range<usize>| start + bytes.start..start + bytes.end;
    let Some(groups) = group(&texts, &sounds) else {
        return vec![Sounded { bytes: in_text(&(0..clause.len())), symbols: spoken.join(" "), is_attached: false }];
    };
    let mut words = Vec::new();
    for (own, said) in groups {
        // Words that were joined share the symbols by their lengths.
        let symbols: Vec<char> = spoken[said].join(" ").chars().collect();
        let (total, mut sum, mut from) = (length_of(&texts[own.clone()]), 0.0, 0);
        for index in own.clone() {
            sum += texts[index].length;
            let mut to = ((symbols.len() as f32 * sum / total).round() as usize).clamp(from, symbols.len());
            while symbols.get(to).is_some_and(|&next| is_combining_mark(next) || next == 'ː') {
                to += 1;
            }
            to -= usize::from(to > from && to < symbols.len() && "ˈˌ".contains(symbols[to - 1]));
            words.push(Sounded {
                bytes: in_text(&written[index]),
                symbols: symbols[from..to].iter().collect(),
                is_attached: from > 0,
            });
            from = to;
        }
    }
    words
}

/// Runs of letters and digits, and each other character that may have a name.
fn written_words(clause: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    let is_inner = |character: char| is_word_part(character) || "'.,\u{200C}\u{200D}".contains(character);
    for (position, character) in clause.char_indices() {
        let end = position + character.len_utf8();
        match words.last_mut() {
            Some(last)
                if last.end == position && is_inner(character) && clause[last.clone()].starts_with(is_word_part) =>
            {
                last.end = end
            }
            _ if is_word_part(character) || is_unspaced(character) || "%&+=@€$£§°/#".contains(character) => {
                words.push(position..end)
            }
            _ => {}
        }
    }
    words
}

fn shape(word: &str) -> Shape {
    let weigh = |symbol: char| match symbol {
        'ˈ' | 'ˌ' | 'ː' | '\'' | '-' | '.' | '\u{300}'..='\u{36F}' => 0.0,
        _ if is_unspaced(symbol) => 3.0,
        _ if symbol.is_alphabetic() || is_combining_mark(symbol) => 1.0,
        _ => 4.0,
    };
    let initial = word.nfd().flat_map(char::to_lowercase).find(|&symbol| weigh(symbol) > 0.0 && symbol != 'h');
    let spelled = word.chars().filter(|letter| letter.is_uppercase() || letter.is_numeric()).count().max(1);
    Shape { length: word.chars().map(weigh).sum::<f32>().max(1.0), initial: initial.unwrap_or(' '), spelled }
}

fn length_of(shapes: &[Shape]) -> f32 {
    shapes.iter().map(|shape| shape.length).sum()
}

/// The cheapest way to give every spoken word to written ones, in order.
fn group(texts: &[Shape], sounds: &[Shape]) -> Option<Vec<(Range<usize>, Range<usize>)>> {
    let ratio = length_of(sounds) / length_of(texts).max(1.0);
    let cost = |own: &[Shape], said: &[Shape]| {
        let (letter, symbol) = (own[0].initial, said.first().map_or(' ', |first| first.initial));
        let is_akin = letter == symbol || AKIN.iter().any(|kin| kin.contains(letter) && kin.contains(symbol));
        if own.len() == 1 && said.len() > 1 && said.len() == own[0].spelled {
            return 1.0;
        }
        let strangeness = own.len().abs_diff(said.len()) as f32 * 2.0 + if is_akin { 0.0 } else { 2.0 };
        (length_of(own) * ratio - length_of(said)).abs() + strangeness
    };
    let steps = || {
        (1..=MOST_JOINED).map(|own| (own, 1)).chain((0..=MOST_SPELLED).filter(|&said| said != 1).map(|said| (1, said)))
    };
    // For each number of written and of spoken words: the least cost, and the last step.
    let width = sounds.len() + 1;
    let mut best = vec![(f32::INFINITY, (0, 0)); (texts.len() + 1) * width];
    best[0].0 = 0.0;
    for (text, sound) in (1..=texts.len()).flat_map(|text| (0..width).map(move |sound| (text, sound))) {
        for (own, said) in steps().filter(|&(own, said)| own <= text && said <= sound) {
            let total = best[(text - own) * width + sound - said].0
                + cost(&texts[text - own..text], &sounds[sound - said..sound]);
            if total < best[text * width + sound].0 {
                best[text * width + sound] = (total, (own, said));
            }
        }
    }
    let (mut groups, mut text, mut sound) = (Vec::new(), texts.len(), sounds.len());
    while text + sound > 0 {
        let (_, (own, said)) = Some(best[text * width + sound]).filter(|(cost, _)| cost.is_finite())?;
        groups.push((text - own..text, sound - said..sound));
        (text, sound) = (text - own, sound - said);
    }
    groups.reverse();
    Some(groups)
}
