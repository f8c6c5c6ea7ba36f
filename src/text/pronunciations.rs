//! The caller's pronunciations of words and phrases.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use unicode_normalization::UnicodeNormalization;

use crate::{
    characters::{is_word_part, single_spaced},
    phonemes::ipa::with_ending,
    scanner::{Scanner, require},
};

#[derive(Clone, Debug)]
pub enum Spoken {
    Respelling(String),
    /// It was written between slashes.
    Ipa(String),
}

#[derive(Debug)]
struct Entry {
    written: String,
    spoken: Spoken,
    /// An entry in capitals matches only capitals, so that `US` leaves "us" alone.
    any_case: bool,
}

/// Entries by their folded first character, longest first. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Pronunciations(Arc<HashMap<char, Vec<Entry>>>);

impl Pronunciations {
    /// Each pair is a whole word or phrase, and its respelling or its IPA between slashes.
    pub fn new(pairs: Vec<(String, String)>) -> Self {
        let mut entries: HashMap<char, Vec<Entry>> = HashMap::new();
        for (written, spoken) in pairs {
            let written: String = single_spaced(&written).nfc().collect();
            let Some(first) = written.chars().next() else { continue };
            let any_case = written.contains(char::is_lowercase);
            let ipa = spoken
                .trim()
                .strip_prefix('/')
                .and_then(|rest| rest.strip_suffix('/'))
                .filter(|ipa| !ipa.trim().is_empty());
            let spoken = ipa.map_or_else(|| Spoken::Respelling(spoken.trim().into()), |ipa| Spoken::Ipa(ipa.into()));
            entries.entry(fold(first)).or_default().push(Entry { written, spoken, any_case });
        }
        for group in entries.values_mut() {
            group.sort_by_key(|entry| (Reverse(entry.written.len()), entry.any_case));
        }
        Self(Arc::new(entries))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the longest entry that starts here, after the character `before`.
    pub(crate) fn read(&self, scanner: &mut Scanner, before: char) -> Option<Spoken> {
        let first = scanner.peek()?;
        require(!(is_word_part(before) && is_word_part(first)))?;
        let group = self.0.get(&fold(first))?;
        let start = *scanner;
        let (found, mut spoken) =
            group.iter().find_map(|entry| Some((entry, scanner.attempt(|at| entry.read(at))?)))?;
        // Of entries that differ only in case, the one written as in the text wins.
        let written = scanner.since(start);
        let mut rivals = group.iter().filter(|entry| entry.written.len() == found.written.len());
        if let Some(exact) = rivals.find(|entry| entry.written == written) {
            spoken.clone_from(&exact.spoken);
        }
        Some(spoken)
    }
}

impl Entry {
    fn read(&self, scanner: &mut Scanner) -> Option<Spoken> {
        for wanted in self.written.chars() {
            if wanted == ' ' {
                require(!scanner.take_up_to(8, char::is_whitespace).is_empty())?;
            } else {
                let keeps_case = |next: char| self.any_case || next.is_lowercase() == wanted.is_lowercase();
                scanner.take_if(|next| fold(next) == fold(wanted) && keeps_case(next))?;
            }
        }
        if !self.written.ends_with(is_word_part) {
            return Some(self.spoken.clone());
        }
        require(scanner.at_word_end())?;
        let ending = scanner.attempt(|scanner| {
            scanner.take_any("'’")?;
            Some(scanner.take_letters()).filter(|letters| !letters.is_empty())
        });
        match ending {
            None => Some(self.spoken.clone()),
            Some(ending @ ("s" | "S" | "ll" | "d")) => Some(match &self.spoken {
                Spoken::Respelling(words) => Spoken::Respelling(format!("{words}'{ending}")),
                Spoken::Ipa(ipa) => Spoken::Ipa(with_ending(ipa, ending)),
            }),
            Some(_) => None,
        }
    }
}

fn fold(character: char) -> char {
    if character == '’' { '\'' } else { character.to_lowercase().next().unwrap_or(character) }
}
