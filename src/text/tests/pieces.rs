//! What a piece tells a model besides its words.

use super::{TextOptions, limited, other_language, split};
use crate::{
    Cut, Language, Piece, Span, Style,
    phonemes::{Alphabet, Dialect},
};

fn cuts(text: &str, options: &TextOptions) -> Vec<(String, Cut)> {
    split(text, options).into_iter().map(|piece| (piece.spoken, piece.cut)).collect()
}

fn transcribed(text: &str, options: &TextOptions) -> Piece {
    let mut piece = split(text, options).remove(0);
    piece.transcribe(Alphabet::Misaki);
    piece
}

#[test]
fn a_piece_knows_the_cut_that_ends_it() {
    let expected = [
        ("Title.", Cut::Heading),
        ("One.", Cut::Sentence),
        ("Two.", Cut::Sentence),
        ("", Cut::Paragraph),
        ("Wait", Cut::Word),
        ("", Cut::Pause(2.0)),
        ("for it.", Cut::Paragraph),
    ];
    let actual = cuts("# Title\nOne. Two.\n\nWait <break time=\"2s\"/>for it", &TextOptions::default());
    assert_eq!(actual, expected.map(|(spoken, cut)| (spoken.to_owned(), cut)));

    let expected = [("Rain fell,", Cut::Clause), ("rivers rose very", Cut::Word), ("quickly.", Cut::Paragraph)];
    let actual = cuts("Rain fell, rivers rose very quickly", &limited(20, TextOptions::default()));
    assert_eq!(actual, expected.map(|(spoken, cut)| (spoken.to_owned(), cut)));
}

#[test]
fn a_tag_is_a_span_of_its_own_and_is_not_transcribed() {
    let options = TextOptions { tags: &["[laugh]"], ..TextOptions::default() };
    let tag = Span::Tag("[laugh]".into());
    let expected = [Span::Text("Pay ".into()), tag.clone(), Span::Text(" see.".into())];
    assert_eq!(split("Pay [laugh] see.", &options)[0].spans, expected);

    let piece = transcribed("Pay [laugh] see.", &options);
    assert_eq!(piece.spans, [Span::Phonemes("pˈA".into()), tag, Span::Phonemes("sˈi.".into())]);
    assert_eq!(Vec::from_iter(piece.words.iter().map(|word| word.phonemes.clone())), [0..3, 10..13]);
}

#[test]
fn a_written_word_has_the_phonemes_of_all_its_spoken_ones() {
    let piece = transcribed("Pay $5 好 now", &TextOptions::default());
    let symbols: Vec<char> = piece.reading().chars().collect();
    let words = piece.words.iter().map(|word| (&*word.text, String::from_iter(&symbols[word.phonemes.clone()])));
    let expected = [("Pay", "pˈA"), ("$5", "fˈIv dˈɑləɹz"), ("好", ""), ("now", "nˈW")];
    assert_eq!(Vec::from_iter(words), expected.map(|(text, phonemes)| (text, phonemes.to_owned())));
    assert_eq!(piece.warnings, ["Skipped what an English voice cannot say: 好"]);
    assert!(transcribed("好", &TextOptions::default()).is_silent());
}

#[test]
fn only_a_language_with_phonemes_is_transcribed() {
    assert_eq!(transcribed("Guten Tag", &other_language()).spans, [Span::Text("Guten Tag.".into())]);
    let dialects = ["en", "en-US", "EN_gb", "enm", "und"].map(|tag| Language::of(tag).phonemizer);
    assert_eq!(
        dialects,
        [Some(Dialect::American), Some(Dialect::American), Some(Dialect::British), None, None]
            .map(|dialect| dialect.map(crate::phonemes::Phonemizer::English))
    );
}

#[test]
fn every_piece_carries_the_style() {
    let style = Style { speed: Some(1.5), ..Style::plain(Language::of("fr")) };
    let pieces = split("Un. Deux.", &TextOptions { style: style.clone(), ..TextOptions::default() });
    assert!(pieces.len() >= 2 && pieces.iter().all(|piece| piece.style == style));
}
