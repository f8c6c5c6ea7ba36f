//! Chinese characters to pinyin: the words that they make, and how each word is read. `build/mandarin.rs` describes the
//! tables.

use super::pinyin::Syllable;

static SYLLABLES: &str = include_str!(concat!(env!("OUT_DIR"), "/zh.syllables"));
static CHARACTERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/zh.characters"));
/// By the length of their words, from 1.
static COSTS: [&[u8]; 4] = [
    include_bytes!(concat!(env!("OUT_DIR"), "/zh.costs1")),
    include_bytes!(concat!(env!("OUT_DIR"), "/zh.costs2")),
    include_bytes!(concat!(env!("OUT_DIR"), "/zh.costs3")),
    include_bytes!(concat!(env!("OUT_DIR"), "/zh.costs4")),
];
/// The same, from 2.
static READINGS: [&[u8]; 3] = [
    include_bytes!(concat!(env!("OUT_DIR"), "/zh.readings2")),
    include_bytes!(concat!(env!("OUT_DIR"), "/zh.readings3")),
    include_bytes!(concat!(env!("OUT_DIR"), "/zh.readings4")),
];
const FIRST_CHARACTER: usize = 0x3400;
/// Of a character that is no word.
const RAREST: u32 = 200;

/// The usual reading of one character.
pub fn reading_of(character: char) -> Option<Syllable<'static>> {
    syllable(*CHARACTERS.as_chunks().0.get((character as usize).checked_sub(FIRST_CHARACTER)?)?)
}

/// Every character must have a reading.
pub fn read_word(word: &[char]) -> Vec<Syllable<'static>> {
    let listed = word.len().checked_sub(2).and_then(|index| find(READINGS.get(index)?, word, 2 * word.len()));
    match listed {
        Some(codes) => codes.as_chunks().0.iter().copied().filter_map(syllable).collect(),
        None => word.iter().copied().filter_map(reading_of).collect(),
    }
}

/// The likeliest words that the characters make.
pub fn words(characters: &[char]) -> Vec<&[char]> {
    // From each place to the end: the least cost, and the length of the first word.
    let mut best = vec![(0, 0); characters.len() + 1];
    for start in (0..characters.len()).rev() {
        let options = COSTS.iter().zip(1..).filter_map(|(table, length)| {
            let listed = find(table, characters.get(start..start + length)?, 1).map(|cost| u32::from(cost[0]));
            Some((listed.or((length == 1).then_some(RAREST))? + best[start + length].0, length))
        });
        best[start] = options.min().unwrap_or((0, 1));
    }
    let mut start = 0;
    std::iter::from_fn(|| {
        let word = characters.get(start..start + best[start].1).filter(|word| !word.is_empty())?;
        start += word.len();
        Some(word)
    })
    .collect()
}

fn syllable(code: [u8; 2]) -> Option<Syllable<'static>> {
    let code = usize::from(u16::from_be_bytes(code)).checked_sub(1)?;
    Some(Syllable { letters: SYLLABLES.split(' ').nth(code / 5)?, tone: (code % 5 + 1) as u8 })
}

/// The `width` bytes that follow the word in a sorted table.
fn find(table: &'static [u8], word: &[char], width: usize) -> Option<&'static [u8]> {
    let key: Vec<u8> = word.iter().flat_map(|&character| (character as u16).to_be_bytes()).collect();
    let record = |index: usize| table[index * (key.len() + width)..][..key.len() + width].split_at(key.len());
    let (mut low, mut high) = (0, table.len() / (key.len() + width));
    while low < high {
        let middle = low.midpoint(high);
        match record(middle).0.cmp(&key) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Equal => return Some(record(middle).1),
            std::cmp::Ordering::Greater => high = middle,
        }
    }
    None
}
