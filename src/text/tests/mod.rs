//! The front end, tested through its public interface.

mod english;
mod flushing;
mod html;
mod languages;
mod markup;
mod maths;
mod numbers_in_context;
mod pieces;
mod properties;
mod splitting;
mod ssml;
mod structure;

use crate::{Cut, Language, Piece, PieceLimit, Splitter, Style, TextOptions};

fn drain(splitter: &mut Splitter) -> Vec<Piece> {
    std::iter::from_fn(|| splitter.next_piece()).collect()
}

fn split_parts<'a>(parts: impl IntoIterator<Item = &'a str>, options: &TextOptions) -> Vec<Piece> {
    let mut splitter = Splitter::new(options.clone());
    let mut pieces = Vec::new();
    for part in parts {
        splitter.push(part);
        pieces.extend(drain(&mut splitter));
    }
    splitter.finish();
    pieces.extend(drain(&mut splitter));
    pieces
}

fn characters(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|_| true)
}

/// Splits `text`, and checks what holds for any text.
fn split(text: &str, options: &TextOptions) -> Vec<Piece> {
    let pieces = split_parts([text], options);
    assert_eq!(pieces, split_parts(characters(text), options), "streaming {text:?}");
    assert_eq!(pieces.iter().map(|piece| &*piece.source).collect::<String>(), text);
    let units: Vec<u16> = text.encode_utf16().collect();
    for piece in &pieces {
        assert_eq!(piece.reading(), piece.spoken);
        // Words that have one pronunciation between them cannot be parted.
        let fits = options.limit.weigh(&piece.spoken) <= options.limit.max_weight || !piece.given.is_empty();
        assert!(fits, "{:?} is too long", piece.spoken);
        for word in &piece.words {
            assert_eq!(String::from_utf16(&units[word.source.clone()]).unwrap(), word.text);
            assert!(!piece.spoken[word.spoken.clone()].trim().is_empty(), "{word:?} is silent in {text:?}");
        }
        assert!(piece.words.is_sorted_by(|left, right| left.spoken.end <= right.spoken.start));
    }
    pieces
}

/// Pieces and `<pauses>`, with a bar between them.
fn render(pieces: &[Piece]) -> String {
    let parts = pieces.iter().filter_map(|piece| match piece.cut {
        Cut::Pause(seconds) => Some(format!("<{seconds}>")),
        _ => (!piece.is_silent()).then(|| piece.spoken.clone()),
    });
    parts.collect::<Vec<_>>().join("|")
}

#[track_caller]
fn check_with(options: &TextOptions, cases: &[(&str, &str)]) {
    compare(cases, |text| render(&split(text, options)));
}

#[track_caller]
fn compare(cases: &[(&str, &str)], read: impl Fn(&str) -> String) {
    let failures = cases.iter().filter_map(|(text, expected)| {
        let actual = read(text);
        (actual != *expected).then(|| format!("{text:?}\n    gave {actual:?}\n    not  {expected:?}\n"))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

/// A first clause that was released early is shown with the rest of its sentence.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    compare(cases, |text| {
        let mut pieces = split(text, &TextOptions::default());
        let mut spoken = pieces.iter_mut().filter(|piece| !piece.is_silent());
        if let (Some(first @ Piece { cut: Cut::Clause, .. }), Some(second)) = (spoken.next(), spoken.next()) {
            second.spoken = format!("{} {}", first.spoken, second.spoken);
            first.spans.clear();
        }
        render(&pieces)
    });
}

/// Checks expressions in the middle of a sentence.
#[track_caller]
fn check_phrases(cases: &[(&str, &str)]) {
    let frame = |phrase: &str| format!("Say {phrase} again.");
    let framed: Vec<_> = cases.iter().map(|(text, expected)| (frame(text), frame(expected))).collect();
    check(&framed.iter().map(|(text, expected)| (text.as_str(), expected.as_str())).collect::<Vec<_>>());
}

fn warnings(text: &str) -> Vec<String> {
    split(text, &TextOptions::default()).into_iter().flat_map(|piece| piece.warnings).collect()
}

fn other_language() -> TextOptions {
    TextOptions { style: Style::plain(Language::of("eu")), ..TextOptions::default() }
}

fn verbatim() -> TextOptions {
    TextOptions { normalize: false, ..TextOptions::default() }
}

fn limited(max_weight: usize, options: TextOptions) -> TextOptions {
    TextOptions { limit: PieceLimit::new(max_weight, 3), ..options }
}
