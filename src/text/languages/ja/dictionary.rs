//! The readings of Japanese words, from IPAdic as MeCab compiles it. A sentence is cut into the words whose costs, and
//! the costs of their joins, add up to the least.
//!
//! The files are mapped and read in place. Every lookup in them is checked, so damage gives wrong words at worst.

use std::{collections::HashMap, path::Path};

use breeze_error::{Error, ErrorCode, Result, ensure, error};
use breeze_system::map_file;
use bytes::Bytes;

pub const FILES: [&str; 4] = ["sys.dic", "unk.dic", "matrix.bin", "char.bin"];
/// The first number of a lexicon is its file's size, with these bits flipped.
const SIZE_MASK: usize = 0xef71_8f77;
const HEADER_LEN: usize = 72;
const CHARSET_AT: usize = 40;
const CLASS_NAME_LEN: usize = 32;
const ENTRY_LEN: usize = 16;
/// IPAdic describes a word in nine fields, of which this is the reading.
const READING_FIELD: usize = 7;
const LONGEST_DESCRIPTION: usize = 1024;
/// In characters, as in MeCab.
const LONGEST_UNKNOWN_WORD: usize = 25;

pub fn is_kanji(character: char) -> bool {
    matches!(character, '\u{4e00}'..='\u{9fff}' | '々')
}

pub struct KanjiDictionary {
    words: Lexicon,
    /// Stand-ins for the words that it lacks, by the name of a class of characters.
    unknown_words: Lexicon,
    /// Two sizes, then the cost of each join.
    joins: Bytes,
    /// The count of classes and their names, then the properties of each character.
    classes: Bytes,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// The kinds of its two ends, by which joins are priced.
    left: usize,
    right: usize,
    cost: i64,
    /// Where its description lies, for a known word.
    description: Option<usize>,
}

/// The cheapest way to a word.
#[derive(Clone, Copy, Default)]
struct Node {
    entry: Entry,
    start: usize,
    /// The kind of the right end of the word before.
    previous: usize,
    total: i64,
}

impl KanjiDictionary {
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || {
            let [words, unknown_words, joins, classes] = FILES.map(|name| map_file(&folder.join(name)));
            Self::new([words?, unknown_words?, joins?, classes?])
        };
        open().map_err(|error| match error.code {
            ErrorCode::Io => error,
            _ => Error { code: ErrorCode::InvalidOption, ..error }
                .within(format_args!("{} is not IPAdic, compiled by MeCab in UTF-8", folder.display())),
        })
    }

    fn new([words, unknown_words, joins, classes]: [Bytes; 4]) -> Result<Self> {
        let dictionary =
            Self { words: Lexicon::new(words)?, unknown_words: Lexicon::new(unknown_words)?, joins, classes };
        let has_readings = dictionary.read("日本").iter().all(|(_, reading)| reading.is_some());
        ensure!(has_readings, InvalidOption, "it does not give readings as IPAdic does");
        Ok(dictionary)
    }

    /// The words of a composed (NFC) text, with the readings in hiragana of those that have kanji.
    pub fn read<'a>(&self, text: &'a str) -> Vec<(&'a str, Option<String>)> {
        // By where words end and by the kind of that end, which is all that a later word depends on.
        let mut ends = vec![HashMap::<usize, Node>::new(); text.len() + 1];
        ends[0].insert(0, Node::default());
        for (start, _) in text.char_indices() {
            let (reached, later) = ends.split_at_mut(start + 1);
            for (len, entry) in if reached[start].is_empty() { Vec::new() } else { self.candidates(&text[start..]) } {
                let Some((total, previous)) = self.cheapest(&reached[start], entry.left) else { continue };
                let node = Node { entry, start, previous, total: total + entry.cost };
                let best = later[len - 1].entry(entry.right).or_insert(node);
                if node.total < best.total {
                    *best = node;
                }
            }
        }
        let (mut end, mut words) = (text.len(), Vec::new());
        let mut right = self.cheapest(&ends[end], 0).map_or(0, |(_, right)| right);
        while let Some(node) = ends[end].get(&right).filter(|_| end > 0) {
            let written = &text[node.start..end];
            words.push((
                written,
                node.entry.description.filter(|_| written.contains(is_kanji)).and_then(|at| self.reading(at)),
            ));
            (end, right) = (node.start, node.previous);
        }
        words.reverse();
        words
    }

    /// The least cost of going on from any of `nodes` to a word with this left end, and that node's key.
    fn cheapest(&self, nodes: &HashMap<usize, Node>, left: usize) -> Option<(i64, usize)> {
        let row_len = number::<2>(&self.joins, 0).unwrap_or(0);
        let join =
            |right: usize| number::<2>(&self.joins, 4 + 2 * (right + row_len * left)).map_or(0, |cost| cost as i16);
        nodes.iter().map(|(&right, node)| (node.total + i64::from(join(right)), right)).min()
    }

    /// The words that `text` may start with, and their lengths in bytes. There is always one.
    fn candidates(&self, text: &str) -> Vec<(usize, Entry)> {
        let mut found = self.words.starting(text);
        let names = 4 + CLASS_NAME_LEN * number::<4>(&self.classes, 0).unwrap_or(0);
        let properties = |character: char| {
            number::<4>(&self.classes, names + 4 * if character < '\u{ffff}' { character as usize } else { 0 })
                .unwrap_or(0)
        };
        let first = text.chars().next().unwrap_or_default();
        let bits = |from: u32, count: u32| properties(first) >> from & ((1 << count) - 1);
        let (kinds, class, most_characters) = (bits(0, 18), bits(18, 8), bits(26, 4));
        let (is_grouped, is_always_tried) = (bits(30, 1) == 1, bits(31, 1) == 1);
        if found.is_empty() || is_always_tried {
            let alike = text.char_indices().take_while(|&(_, character)| properties(character) & kinds != 0);
            let run: Vec<usize> =
                alike.take(LONGEST_UNKNOWN_WORD).map(|(at, character)| at + character.len_utf8()).collect();
            let name = self.classes.get(4 + CLASS_NAME_LEN * class..).and_then(terminated).unwrap_or_default();
            let stand_ins = self.unknown_words.starting(name).into_iter().filter(|(len, _)| *len == name.len());
            for (_, entry) in stand_ins {
                let lengths = run.iter().take(most_characters).chain(run.last().filter(|_| is_grouped));
                found.extend(lengths.map(|&len| (len, Entry { description: None, ..entry })));
            }
        }
        if found.is_empty() {
            found.push((first.len_utf8(), Entry::default()));
        }
        found
    }

    fn reading(&self, description: usize) -> Option<String> {
        let katakana = terminated(self.words.descriptions.get(description..)?)?.split(',').nth(READING_FIELD)?;
        let in_hiragana = |character: char| match character {
            'ァ'..='ヶ' => char::from_u32(u32::from(character) - u32::from('ァ') + u32::from('ぁ')),
            'ー' => Some(character),
            _ => None,
        };
        katakana.chars().map(in_hiragana).collect::<Option<String>>().filter(|reading| !reading.is_empty())
    }
}

struct Lexicon {
    /// A double-array trie over the bytes of the words: pairs of a base and a check.
    trie: Bytes,
    entries: Bytes,
    descriptions: Bytes,
}

impl Lexicon {
    fn new(file: Bytes) -> Result<Self> {
        let field = |index: usize| number::<4>(&file, 4 * index);
        let parts = || {
            let entries = HEADER_LEN + field(6)?;
            let descriptions = entries + field(7)?;
            let charset = terminated(file.get(CHARSET_AT..)?)?.to_lowercase().replace('-', "");
            (field(0)? ^ SIZE_MASK == file.len() && descriptions <= file.len() && charset == "utf8").then(|| Self {
                trie: file.slice(HEADER_LEN..entries),
                entries: file.slice(entries..descriptions),
                descriptions: file.slice(descriptions..),
            })
        };
        parts().ok_or_else(|| error!(InvalidOption, "a lexicon is truncated, or in another encoding"))
    }

    /// The entries of the words that `text` starts with, and their lengths in bytes.
    fn starting(&self, text: &str) -> Vec<(usize, Entry)> {
        let base_at = |unit: usize| number::<4>(&self.trie, 8 * unit);
        let follow = |base: usize, step: usize| {
            base_at(base + step).filter(|_| number::<4>(&self.trie, 8 * (base + step) + 4) == Some(base))
        };
        let (mut found, mut base) = (Vec::new(), base_at(0));
        for (at, byte) in text.bytes().enumerate() {
            base = base.and_then(|base| follow(base, usize::from(byte) + 1));
            let Some(base) = base else { break };
            // A word's end holds the complement of the index of its first entry, above a byte that counts them.
            if let Some(leaf) =
                follow(base, 0).map(|leaf| !(leaf as u32) as usize).filter(|_| text.is_char_boundary(at + 1))
            {
                let entries = (leaf >> 8..).take(leaf & 0xff).filter_map(|index| self.entry(index));
                found.extend(entries.map(|entry| (at + 1, entry)));
            }
        }
        found
    }

    fn entry(&self, index: usize) -> Option<Entry> {
        let entry = self.entries.get(index * ENTRY_LEN..)?;
        let (left, right, cost) = (number::<2>(entry, 0)?, number::<2>(entry, 2)?, number::<2>(entry, 6)? as i16);
        Some(Entry { left, right, cost: cost.into(), description: number::<4>(entry, 8) })
    }
}

/// An unsigned little-endian number of `LEN` bytes.
fn number<const LEN: usize>(bytes: &[u8], at: usize) -> Option<usize> {
    Some(bytes.get(at..)?.first_chunk::<LEN>()?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

/// The text before a zero byte.
fn terminated(bytes: &[u8]) -> Option<&str> {
    let len = bytes.iter().take(LONGEST_DESCRIPTION).position(|&byte| byte == 0)?;
    str::from_utf8(&bytes[..len]).ok()
}

/// What must hold for any four files, for the mutation test and the fuzz target. Gives whether they open.
#[cfg(any(test, fuzzing))]
pub fn exercise(files: [&[u8]; 4]) -> bool {
    const TEXT: &str = "日本へ行った、ABC 123 カタカナ🙂未知。";
    let dictionary = KanjiDictionary::new(files.map(Bytes::copy_from_slice));
    let rejoined =
        |dictionary: KanjiDictionary| dictionary.read(TEXT).into_iter().map(|(written, _)| written).collect::<String>();
    dictionary.map(|dictionary| assert_eq!(rejoined(dictionary), TEXT)).is_ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn mutated_dictionaries_are_refused_or_keep_the_text() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../__test__/fixtures/chatterbox/kanji");
        let originals = FILES.map(|name| fs::read(folder.join(name)).unwrap());
        let mut random = Pcg64::seed_from_u64(6);
        let accepted = (0..2000).filter(|round| {
            let mut files = originals.clone();
            let file = &mut files[round % 4];
            for _ in 0..random.random_range(1..20) {
                let at = random.random_range(0..file.len().min(if round % 8 < 4 { 200 } else { 10_000 }));
                file[at] = [random.random(), 0, 0xff][round % 3];
            }
            exercise(files.each_ref().map(Vec::as_slice))
        });
        assert!((200..1800).contains(&accepted.count()));
    }
}
