//! Pronounces one word: from the dictionary, as a regular form, letter by letter, or by sounding it out.

use super::{
    dictionary::{find, find_tagged},
    format::{Dialect, is_vowel},
    grammar::{is_among, is_function_word},
    inflection::{add_s, inflect},
    noises,
    sound_model::sound_out,
};

/// Longer words are not taken apart at their apostrophes, which bounds the recursion.
const LONGEST_CONTRACTION: usize = 48;
/// Spelling and phonemes. The r is American only.
const CLITICS: [(&str, &str); 5] = [("'ll", "ᵊl"), ("'ve", "əv"), ("'re", "əɹ"), ("'d", "d"), ("n't", "ᵊnt")];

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
        if let Some(sounds) = self.imitated(word).or_else(|| self.whole(word)) {
            return sounds;
        }
        let parts: Vec<&str> = word.split('-').flat_map(split_camel_case).collect();
        if let [_] = parts[..] {
            return self.unknown(word);
        }
        // A homograph in a compound is a noun, as in "single-use" and "ex-convict", unless it is done again.
        let is_verb = parts[0].eq_ignore_ascii_case("re") || parts[0].eq_ignore_ascii_case("to");
        let reading = Reading {
            tags: if is_verb {
                &["VERB"]
            } else if word.contains('-') {
                &["ADJ", "NOUN"]
            } else {
                &[]
            },
            ..self
        };
        let pronounce_part = |(index, &part): (usize, &&str)| match part {
            "a" if index > 0 && index + 1 < parts.len() => "ə".to_owned(),
            "the" => "ðə".to_owned(),
            _ => reading.imitated(part).or_else(|| reading.whole(part)).unwrap_or_else(|| reading.unknown(part)),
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
        names.concat().replace('ˈ', "ˌ") + &last
    }

    pub fn is_listed(self, word: &str) -> bool {
        self.inflected(word).is_some()
    }

    /// A noise, a drawn-out word or a stammer.
    fn imitated(self, word: &str) -> Option<String> {
        if let Some((count, whole)) = noises::stammer(word) {
            let sounds = self.pronounce(whole);
            return Some(format!("{} ", noises::false_start(&sounds)).repeat(count) + &sounds);
        }
        // "AAA" and "IEEE" are acronyms.
        let lower_case =
            Some(word.to_ascii_lowercase()).filter(|_| !is_capitals(word) || word.len() > 4 || self.shouted)?;
        if let Some(sounds) = noises::noise(&lower_case) {
            return Some(match self.dialect {
                Dialect::American => sounds.into(),
                Dialect::British => sounds.replace("ɜɹ", "ɜː").replace("ɑɹ", "ɑ").replace('ɑ', "ɑː").replace('ɔ', "ɔː"),
            });
        }
        let candidates = noises::undrawn(&lower_case);
        let is_as_meant = !candidates.is_empty() && self.is_listed(word);
        candidates.iter().filter(|_| !is_as_meant).find_map(|word| self.entry(word).or_else(|| self.inflected(word)))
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
        let find_stem =
            |stem: &str, is_verb| if is_verb { Reading { tags: &["VERB"], ..self } } else { self }.listed(stem);
        self.listed(word).or_else(|| inflect(word, self.dialect, find_stem))
    }

    /// A word that is not listed as written. The sound model reads affixes and compounds better than splitting does.
    fn unknown(self, word: &str) -> String {
        let word = word.to_ascii_lowercase();
        let sounds = self.inflected(&word).or_else(|| self.contraction(&word)).or_else(|| self.sounded_out(&word));
        sounds.unwrap_or_else(|| self.spell(&word))
    }

    fn contraction(self, word: &str) -> Option<String> {
        let stem = |ending| {
            let stem = word.strip_suffix(ending).filter(|stem| (1..LONGEST_CONTRACTION).contains(&stem.len()))?;
            Some(self.pronounce(stem))
        };
        if let Some(sounds) = stem("'s") {
            return Some(add_s(sounds, self.dialect));
        }
        let (sounds, clitic) = CLITICS.iter().find_map(|&(ending, clitic)| Some((stem(ending)?, clitic)))?;
        Some(sounds + if self.dialect == Dialect::British { clitic.trim_end_matches('ɹ') } else { clitic })
    }

    /// Nothing for a word without a vowel, such as "npm".
    fn sounded_out(self, word: &str) -> Option<String> {
        if !word.contains(is_vowel_letter) {
            return None;
        }
        // The model learned from few plurals. After a vowel, an s is as likely to be part of the word.
        let singular = word.strip_suffix('s').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u', 's']));
        let sounds = sound_out(singular.unwrap_or(word), self.dialect).filter(|sounds| sounds.contains(is_vowel))?;
        Some(if singular.is_some() { add_s(sounds, self.dialect) } else { sounds })
    }
}

pub fn is_capitals(word: &str) -> bool {
    !word.is_empty() && !word.contains(|letter: char| letter.is_ascii_lowercase())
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
