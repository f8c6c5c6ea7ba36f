#![no_main]

use breeze_text::{
    Abilities, KnownLanguage, Language, Piece, Splitter, Style, TextOptions,
    phonemes::{Alphabet, Answers, Phonemizer},
};

const TAGS: [&str; 10] = ["en", "de", "es", "fr", "it", "pt", "zh", "ru", "ko", "hi"];

fn language(tag: &str) -> Language {
    match tag {
        "en" => Language::of(tag),
        "zh" => Language::of(tag).with_phonemizer(Some(Phonemizer::Mandarin)),
        _ => Language::of(tag).with_phonemizer(Some(Phonemizer::Espeak(tag.into()))),
    }
}

/// One of the languages, or beyond them detection.
fn options(choice: usize) -> TextOptions {
    let languages = TAGS.map(|tag| KnownLanguage { language: language(tag), voice: None }).into();
    TextOptions {
        style: Style::plain(language(TAGS.get(choice).unwrap_or(&"en"))),
        detects_language: choice >= TAGS.len(),
        abilities: Abilities { reads_phonemes: true, languages, ..Abilities::default() },
        ..TextOptions::default()
    }
}

fn split<'a>(parts: impl IntoIterator<Item = &'a str>, choice: usize) -> Vec<Piece> {
    let (mut splitter, mut pieces) = (Splitter::new(options(choice)), Vec::new());
    for part in parts {
        splitter.push(part);
        pieces.extend(std::iter::from_fn(|| splitter.next_piece()));
    }
    splitter.finish();
    pieces.extend(std::iter::from_fn(|| splitter.next_piece()));
    pieces
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let choice = text.len() % (TAGS.len() + 2);
    let pieces = split([text], choice);
    assert_eq!(pieces, split(text.split_inclusive(|_| true), choice));
    assert_eq!(pieces.iter().map(|piece| &*piece.source).collect::<String>(), text);
    for mut piece in pieces {
        // The clauses stand in for their own IPA.
        let ipa = piece.clauses(Alphabet::Espeak).map(|(_, clauses)| clauses).unwrap_or_default().into_iter();
        piece.transcribe_with(Alphabet::Espeak, Answers { ipa, are_tied: true });
    }
});
