//! Japanese.

pub mod dictionary;

use dictionary::KanjiDictionary;
use unicode_normalization::UnicodeNormalization;

/// The text with each word that has kanji written in hiragana, decomposed (NFKD).
pub fn in_kana(text: &str, dictionary: &KanjiDictionary) -> String {
    let (composed, mut spoken) = (String::from_iter(text.nfc()), String::new());
    for (written, reading) in dictionary.read(&composed) {
        // The space tells these from the particles, which sound different.
        if reading.as_ref().is_some_and(|reading| reading.starts_with(['は', 'へ'])) {
            spoken.push(' ');
        }
        spoken.push_str(reading.as_deref().unwrap_or(written));
    }
    spoken.nfkd().collect()
}
