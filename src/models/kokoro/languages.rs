//! Kokoro's languages. A voice's name starts with the letter of its own.

use std::path::Path;

use breeze_text::{Language, phonemes::Phonemizer};

/// Each with its letter, its usual voice, and eSpeak NG's name for it if its phonemes are not built in.
const LANGUAGES: [(&str, char, &str, Option<&str>); 8] = [
    ("en-US", 'a', "af_heart", None),
    ("en-GB", 'b', "bf_emma", None),
    ("es", 'e', "ef_dora", Some("es")),
    ("fr", 'f', "ff_siwis", Some("fr-fr")),
    ("hi", 'h', "hf_alpha", Some("hi")),
    ("it", 'i', "if_sara", Some("it")),
    ("pt-BR", 'p', "pf_dora", Some("pt-br")),
    ("zh", 'z', "zf_xiaoxiao", None),
];
/// Its voices were trained on phonemes that take a dictionary of pitch accents to make.
const JAPANESE: &str = "ja";

pub fn tags() -> impl Iterator<Item = &'static str> {
    LANGUAGES.into_iter().map(|(tag, ..)| tag)
}

pub fn is_spoken(tag: &str) -> bool {
    tag != JAPANESE
}

pub fn named(tag: &str) -> Language {
    match LANGUAGES.into_iter().find(|(own, ..)| *own == tag) {
        Some((.., Some(voice))) => Language::of(tag).with_phonemizer(Some(Phonemizer::Espeak(voice.into()))),
        Some(("zh", ..)) => Language::of(tag).with_phonemizer(Some(Phonemizer::Mandarin)),
        _ => Language::of(tag),
    }
}

/// By the name of a voice, or of its file. One that is not named as the makers' are is American.
pub fn language_of(voice: &str) -> &'static str {
    let letter = match Path::new(voice).file_name().unwrap_or_default().as_encoded_bytes() {
        [letter, b'f' | b'm', b'_', ..] => char::from(*letter),
        _ => 'a',
    };
    let listed = LANGUAGES.into_iter().find(|(_, own, ..)| *own == letter);
    listed.map_or(if letter == 'j' { JAPANESE } else { LANGUAGES[0].0 }, |(tag, ..)| tag)
}

/// The one of `names` that speaks a language when the caller chooses none.
pub fn usual_voice<'a>(tag: &str, names: &'a [String]) -> Option<&'a str> {
    let is_usual = |name: &str| LANGUAGES.iter().any(|(_, _, usual, _)| *usual == name);
    names.iter().map(String::as_str).filter(|name| language_of(name) == tag).min_by_key(|name| !is_usual(name))
}
