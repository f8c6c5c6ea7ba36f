//! Pronounces one word: from the dictionary, from its parts, letter by letter, or by sounding it out.

use super::dictionary::{find, find_tagged};
use super::format::{Dialect, is_vowel};
use super::grammar::{is_among, is_function_word};
use super::inflection::{add_s, add_vowel_suffix, inflect, stems_before_vowel};
use super::sound_model::sound_out;

/// No dictionary word is longer, so longer ones are not searched for parts.
const LONGEST_ENTRY: usize = 48;
/// Shorter words turn up inside others by chance.
const SHORTEST_PART: usize = 4;

/// Spelling, American phonemes, British phonemes.
type Affix = (&'static str, &'static str, &'static str);

const PREFIXES: [Affix; 12] = [
    ("anti", "ˌænti", "ˌanti"),
    ("auto", "ˌɔɾO", "ˌɔːtQ"),
    ("multi", "mˌʌlti", "mˌʌlti"),
    ("semi", "sˌɛmi", "sˌɛmi"),
    ("mis", "mˌɪs", "mˌɪs"),
    ("non", "nˌɑn", "nˌɒn"),
    ("pre", "pɹˌi", "pɹˌiː"),
    ("sub", "sˌʌb", "sˌʌb"),
    ("co", "kˌO", "kˌQ"),
    ("de", "dˌi", "dˌiː"),
    ("re", "ɹˌi", "ɹˌiː"),
    ("un", "ˌʌn", "ˌʌn"),
];

/// Only suffixes that leave the stem's sounds as they are.
const SUFFIXES: [Affix; 12] = [
    ("able", "əbᵊl", "əbᵊl"),
    ("less", "ləs", "ləs"),
    ("ment", "mənt", "mənt"),
    ("ness", "nəs", "nəs"),
    ("est", "ᵻst", "ɪst"),
    ("ful", "fəl", "fᵊl"),
    ("ise", "ˌIz", "Iz"),
    ("ish", "ɪʃ", "ɪʃ"),
    ("ism", "ˌɪzəm", "ɪzᵊm"),
    ("ize", "ˌIz", "Iz"),
    ("er", "əɹ", "ə"),
    ("ly", "li", "li"),
];

const CLITICS: [Affix; 5] =
    [("'ll", "ᵊl", "ᵊl"), ("'ve", "əv", "əv"), ("'re", "əɹ", "ə"), ("'d", "d", "d"), ("n't", "ᵊnt", "ᵊnt")];

/// How a word is to be read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub dialect: Dialect,
    /// Dictionary tags to prefer, best first.
    pub tags: &'a [&'a str],
    /// The words around it are in capitals too, so capitals are no sign of an acronym.
    pub shouted: bool,
}

impl Reading<'_> {
    /// `word` is ASCII letters, with apostrophes and hyphens between them. The result is never empty.
    pub fn pronounce(self, word: &str) -> String {
        if let Some(sounds) = self.whole(word) {
            return sounds;
        }
        let parts: Vec<&str> = word.split('-').flat_map(split_camel_case).collect();
        if let [_] = parts[..] {
            return self.unknown(word);
        }
        let reading = Reading { tags: &[], ..self };
        let pronounce_part = |(index, &part): (usize, &&str)| match part {
            "a" if index > 0 && index + 1 < parts.len() => "ə".to_owned(),
            "the" => "ðə".to_owned(),
            _ => reading.whole(part).unwrap_or_else(|| reading.unknown(part)),
        };
        parts.iter().enumerate().map(pronounce_part).collect::<Vec<_>>().join(" ")
    }

    /// A word that ends in é, such as "café".
    pub fn pronounce_acute(self, word: &str) -> String {
        let listed = Reading { tags: &["ACUTE"], ..self }.pronounce(word);
        if listed.ends_with(['A', 'i', 'ː']) {
            return listed;
        }
        self.pronounce(&format!("{}ay", word.to_ascii_lowercase().trim_end_matches('e')))
    }

    /// The names of the letters, with the main stress on the last.
    pub fn spell(self, word: &str) -> String {
        let letters = word.chars().filter(char::is_ascii_alphabetic);
        let mut names: Vec<String> =
            letters.filter_map(|letter| find(&letter.to_ascii_uppercase().to_string(), self.dialect)).collect();
        let last = names.pop().unwrap_or_default();
        demote(&names.concat()) + &last
    }

    pub fn is_listed(self, word: &str) -> bool {
        self.inflected(word).is_some()
    }

    fn whole(self, word: &str) -> Option<String> {
        if word.len() == 1 {
            return Some(self.spell(word));
        }
        if is_capitals(word) && !word.contains(['-', '\'']) {
            return Some(self.capitals(word));
        }
        let plural = word.strip_suffix("'s").or_else(|| word.strip_suffix('s').filter(|stem| stem.len() > 1));
        if let Some(stem) = plural.filter(|stem| is_capitals(stem) && !stem.contains(['-', '\''])) {
            return Some(add_s(self.whole(stem)?, self.dialect));
        }
        if split_camel_case(word).len() > 1 {
            return self.entry(word).or_else(|| self.listed(word));
        }
        self.inflected(word)
    }

    fn capitals(self, word: &str) -> String {
        let lower_case = word.to_ascii_lowercase();
        let also_an_acronym = find_tagged(word, "NOUN", self.dialect).is_some_and(|sounds| sounds.is_empty());
        let as_word = match word.len() {
            _ if also_an_acronym && !self.shouted => return self.spell(word),
            2 if !self.shouted && !is_function_word(&lower_case) && !is_among(&lower_case, "go hi oh so") => None,
            2 | 3 => self.entry(&lower_case),
            _ => self.inflected(&lower_case),
        };
        let as_acronym = || find(word, self.dialect);
        let known = if self.shouted { as_word.or_else(as_acronym) } else { as_acronym().or(as_word) };
        known.unwrap_or_else(|| {
            let name = self.listed(word).filter(|_| self.shouted && word.len() > 2);
            name.unwrap_or_else(|| if is_pronounceable(&lower_case) { self.unknown(word) } else { self.spell(word) })
        })
    }

    /// The entry for exactly this spelling, in the reading that the tags ask for.
    fn entry(self, word: &str) -> Option<String> {
        let usual = find(word, self.dialect)?;
        let tagged = self.tags.iter().find_map(|tag| find_tagged(word, tag, self.dialect));
        Some(tagged.filter(|sounds| !sounds.is_empty()).unwrap_or(usual))
    }

    /// The entry as written, or else in lower case, or else as a name.
    fn listed(self, word: &str) -> Option<String> {
        let lower_case = word.to_ascii_lowercase();
        let as_name = || {
            let (initial, rest) = lower_case.split_at_checked(1)?;
            self.entry(&(initial.to_ascii_uppercase() + rest))
        };
        if word == lower_case {
            return self.entry(word).or_else(as_name);
        }
        self.entry(word).or_else(|| self.entry(&lower_case)).or_else(as_name)
    }

    fn inflected(self, word: &str) -> Option<String> {
        self.listed(word).or_else(|| self.with_ending(word, |reading, stem| reading.listed(stem)))
    }

    fn with_ending(self, word: &str, pronounce_stem: impl Fn(Self, &str) -> Option<String>) -> Option<String> {
        inflect(word, self.dialect, |stem, is_verb| {
            pronounce_stem(if is_verb { Reading { tags: &["VERB"], ..self } } else { self }, stem)
        })
    }

    /// A word that is neither listed nor a regular form of a listed one.
    fn unknown(self, word: &str) -> String {
        let word = word.to_ascii_lowercase();
        let from_parts = || {
            (self.inflected(&word))
                .or_else(|| self.contraction(&word))
                .or_else(|| self.derived(&word))
                .or_else(|| self.with_ending(&word, Self::derived))
                .or_else(|| self.compound(&word))
        };
        let sounded_out = || {
            // The model learned from few plurals. After a vowel, an s is as likely to be part of the word.
            let singular = word.strip_suffix('s').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u', 's']));
            let sounds =
                sound_out(singular.unwrap_or(&word), self.dialect).filter(|sounds| sounds.contains(is_vowel))?;
            Some(if singular.is_some() { add_s(sounds, self.dialect) } else { sounds })
        };
        (word.len() <= LONGEST_ENTRY)
            .then(from_parts)
            .flatten()
            .or_else(|| word.contains(is_vowel_letter).then(sounded_out).flatten())
            .unwrap_or_else(|| self.spell(&word))
    }

    fn contraction(self, word: &str) -> Option<String> {
        if let Some(stem) = word.strip_suffix("'s") {
            return Some(add_s(self.pronounce(stem), self.dialect));
        }
        CLITICS.iter().find_map(|affix| {
            let stem = word.strip_suffix(affix.0).filter(|stem| !stem.is_empty())?;
            Some(self.pronounce(stem) + self.sounds_of(affix))
        })
    }

    /// A listed word with a prefix, a suffix or both.
    fn derived(self, word: &str) -> Option<String> {
        self.suffixed(word).or_else(|| {
            PREFIXES.iter().find_map(|affix| {
                let rest = word.strip_prefix(affix.0).filter(|rest| rest.len() > SHORTEST_PART)?;
                Some(self.sounds_of(affix).to_owned() + &self.entry(rest).or_else(|| self.suffixed(rest))?)
            })
        })
    }

    fn suffixed(self, word: &str) -> Option<String> {
        SUFFIXES.iter().find_map(|affix| {
            let base = word.strip_suffix(affix.0).filter(|base| base.len() >= SHORTEST_PART)?;
            let suffix = self.sounds_of(affix);
            if affix.0.starts_with(is_vowel_letter) {
                let verb = Reading { tags: &["VERB"], ..self };
                let attach = |stem: &String| Some(add_vowel_suffix(verb.listed(stem)?, stem, suffix, self.dialect));
                return stems_before_vowel(base).iter().find_map(attach);
            }
            let stem = self.listed(base).or_else(|| self.listed(&format!("{}y", base.strip_suffix('i')?)))?;
            Some(stem.strip_suffix('l').filter(|_| suffix == "li").unwrap_or(&stem).to_owned() + suffix)
        })
    }

    /// Two listed words run together, stressed on the first.
    fn compound(self, word: &str) -> Option<String> {
        let reading = Reading { tags: &["NOUN"], ..self };
        (SHORTEST_PART..=word.len().saturating_sub(SHORTEST_PART)).find_map(|split| {
            let (first, second) = word.split_at_checked(split)?;
            let first = reading.entry(first)?;
            let second = reading.entry(second).or_else(|| reading.with_ending(second, Reading::entry))?;
            Some(if first.contains('ˈ') { first + &demote(&second) } else { first + &second })
        })
    }

    fn sounds_of(self, &(_, american, british): &Affix) -> &'static str {
        match self.dialect {
            Dialect::American => american,
            Dialect::British => british,
        }
    }
}

pub fn is_capitals(word: &str) -> bool {
    !word.is_empty() && !word.contains(|letter: char| letter.is_ascii_lowercase())
}

fn demote(sounds: &str) -> String {
    sounds.replace('ˈ', "ˌ")
}

fn is_vowel_letter(letter: char) -> bool {
    "aeiouy".contains(letter)
}

/// "parseHTMLPage" is "parse", "HTML", "Page". The plural of an acronym and a name in "Mc" stay whole.
fn split_camel_case(word: &str) -> Vec<&str> {
    let bytes = word.as_bytes();
    let (mut parts, mut start) = (Vec::new(), 0);
    for index in 1..bytes.len() {
        let starts_part = match bytes[index - 1..] {
            [b'c', ..] if bytes[start..index] == *b"Mc" => false,
            [b'a'..=b'z', b'A'..=b'Z', ..] => true,
            [b'A'..=b'Z', b'A'..=b'Z', b's'] | [b'A'..=b'Z', b'A'..=b'Z', b's', b'A'..=b'Z' | b'\'', ..] => false,
            [b'A'..=b'Z', b'A'..=b'Z', b'a'..=b'z', ..] => true,
            _ => false,
        };
        if starts_part {
            parts.extend(word.get(start..index));
            start = index;
        }
    }
    parts.extend(word.get(start..));
    parts
}

/// Whether an unlisted acronym is shaped like an English word: "CUDA" is, "HDMI" and "UCLA" are not.
fn is_pronounceable(word: &str) -> bool {
    const ONSETS: &str = "bl br ch cl cr dr fl fr gl gr kl kr ph pl pr sc sh sk sl sm sn sp st str sw th tr tw wh";
    const CODAS: &str = "ch ck ct ft ld lf lk lt mp nd ng nk nt pt rd rk rm rn rp rt sh sk sp st th ll ss ff";
    let clusters: Vec<&str> = word.split(is_vowel_letter).collect();
    let [onset, middle @ .., coda] = &clusters[..] else { return false };
    let coda = coda.strip_suffix('s').unwrap_or(coda);
    let fits = |cluster: &str, allowed| cluster.len() < 2 || is_among(cluster, allowed);
    let shaped = fits(onset, ONSETS) && fits(coda, CODAS);
    match word.len() {
        ..4 => false,
        4 => shaped && (!onset.is_empty() || middle.iter().all(|cluster| cluster.len() == 1)),
        5 | 6 => shaped && middle.iter().all(|cluster| cluster.len() < 3),
        _ => shaped || clusters.len() * 3 > word.len(),
    }
}
