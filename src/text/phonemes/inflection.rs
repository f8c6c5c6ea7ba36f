//! Regular endings: -s, -'s, -ed and -ing. The build step compiles this file too, to leave such forms out.

use super::format::{Dialect, is_vowel};

/// Pronounces `word` as a stem and an ending. `find` looks a stem up, and is told if it has to be a verb.
pub fn inflect(word: &str, dialect: Dialect, find: impl Fn(&str, bool) -> Option<String>) -> Option<String> {
    if let Some(stem) = word.strip_suffix("'s") {
        return find(stem, false).map(|sounds| add_s(sounds, dialect));
    }
    if let Some(stem) = word.strip_suffix('s') {
        let stems = plural_stems(stem);
        return stems.iter().find_map(|stem| find(stem, false)).map(|sounds| add_s(sounds, dialect));
    }
    let find_verb = |base: &str| stems_before_vowel(base).into_iter().find_map(|stem| Some((find(&stem, true)?, stem)));
    if let Some(base) = word.strip_suffix("ed") {
        return find_verb(base).map(|(sounds, _)| add_ed(sounds, dialect));
    }
    let (sounds, stem) = find_verb(word.strip_suffix("ing")?)?;
    Some(add_vowel_suffix(sounds, &stem, "ɪŋ", dialect))
}

fn plural_stems(base: &str) -> Vec<String> {
    let mut stems = Vec::new();
    if base.len() > 1 && !base.ends_with('s') {
        stems.push(base.to_owned());
    }
    stems.extend(base.strip_suffix("ie").filter(|stem| stem.len() > 1).map(|stem| format!("{stem}y")));
    let takes_es = |stem: &&str| stem.len() > 2 && stem.ends_with(['s', 'x', 'z', 'h', 'o']);
    stems.extend(base.strip_suffix('e').filter(takes_es).map(str::to_owned));
    stems
}

/// The words that are spelled `base` before a suffix that starts with a vowel, likeliest first.
fn stems_before_vowel(base: &str) -> Vec<String> {
    let is_vowel_letter = |letter: u8| b"aeiou".contains(&letter);
    let (plain, with_e) = (base.to_owned(), format!("{base}e"));
    let shortened = base.get(..base.len().saturating_sub(1)).unwrap_or_default();
    match *base.as_bytes() {
        [] | [_] => Vec::new(),
        [_, _] => vec![with_e],
        [.., b'i'] => vec![format!("{shortened}y"), with_e, plain],
        [.., b'l', b'l'] | [.., b's', b's'] | [.., b'f', b'f'] | [.., b'z', b'z'] | [_, b'd', b'd'] => {
            vec![plain, shortened.to_owned(), with_e]
        }
        [.., before, last] if before == last && !is_vowel_letter(last) => vec![shortened.to_owned(), plain, with_e],
        // One vowel and one consonant would have been doubled, had there been no e: "hoping" is not "hop".
        [.., before, last] if is_vowel_letter(before) && !b"wxy".contains(&last) => vec![with_e, plain],
        [.., b't', b'h'] | [.., b'c' | b's' | b'u' | b'v'] => vec![with_e, plain],
        _ => vec![plain, with_e],
    }
}

pub fn add_s(sounds: String, dialect: Dialect) -> String {
    match sounds.chars().next_back() {
        Some('s' | 'z' | 'ʃ' | 'ʒ' | 'ʧ' | 'ʤ') => sounds + weak_vowel(dialect) + "z",
        Some('p' | 't' | 'k' | 'f' | 'θ') => sounds + "s",
        _ => sounds + "z",
    }
}

fn add_ed(sounds: String, dialect: Dialect) -> String {
    match sounds.chars().next_back() {
        Some('t' | 'd') => add_vowel_suffix(sounds, "", weak_vowel(dialect), dialect) + "d",
        Some('p' | 'k' | 'f' | 'θ' | 's' | 'ʃ' | 'ʧ') => sounds + "t",
        _ => sounds + "d",
    }
}

/// Before a vowel, an American t is flapped and a British r is sounded.
fn add_vowel_suffix(mut sounds: String, stem: &str, suffix: &str, dialect: Dialect) -> String {
    let flaps = |rest: &str| rest.ends_with(|sound| is_vowel(sound) || sound == 'ɹ');
    if dialect == Dialect::American && sounds.strip_suffix('t').is_some_and(flaps) {
        sounds.pop();
        sounds.push('ɾ');
    } else if has_silent_r(stem, &sounds) {
        sounds.push('ɹ');
    }
    sounds + suffix
}

pub fn has_silent_r(spelling: &str, sounds: &str) -> bool {
    spelling.trim_end_matches('e').ends_with('r') && sounds.ends_with(['ə', 'ː']) && !sounds.ends_with("iː")
}

fn weak_vowel(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::American => "ᵻ",
        Dialect::British => "ɪ",
    }
}
