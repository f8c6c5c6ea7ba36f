//! The front end, tested through its public interface.

mod english;
mod markup;
mod properties;
mod splitting;

use crate::{Piece, PieceLimit, Segment, Splitter, TextOptions};

fn drain(splitter: &mut Splitter) -> Vec<Segment> {
    std::iter::from_fn(|| splitter.next_segment()).collect()
}

fn split_parts<'a>(parts: impl IntoIterator<Item = &'a str>, options: &TextOptions) -> Vec<Segment> {
    let mut splitter = Splitter::new(options.clone());
    let mut segments = Vec::new();
    for part in parts {
        splitter.push(part);
        segments.extend(drain(&mut splitter));
    }
    splitter.finish();
    segments.extend(drain(&mut splitter));
    segments
}

fn characters(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|_| true)
}

/// Splits `text`, and checks what holds for any text.
fn split(text: &str, options: &TextOptions) -> Vec<Segment> {
    let segments = split_parts([text], options);
    assert_eq!(segments, split_parts(characters(text), options), "streaming {text:?}");
    assert_eq!(segments.iter().map(Segment::source).collect::<String>(), text);
    let units: Vec<u16> = text.encode_utf16().collect();
    for piece in pieces(&segments) {
        assert!(options.limit.weigh(&piece.text) <= options.limit.max_weight, "{:?} is too long", piece.text);
        for word in &piece.words {
            assert_eq!(String::from_utf16(&units[word.source.clone()]).unwrap(), word.text);
            assert!(!piece.text[word.spoken.clone()].trim().is_empty(), "{word:?} is silent in {text:?}");
        }
        assert!(piece.words.is_sorted_by(|left, right| left.spoken.end <= right.spoken.start));
    }
    segments
}

fn pieces(segments: &[Segment]) -> impl Iterator<Item = &Piece> {
    segments.iter().filter_map(|segment| if let Segment::Speech(piece) = segment { Some(piece) } else { None })
}

/// Pieces and `<pauses>`, with a bar between them.
fn render(segments: &[Segment]) -> String {
    let parts = segments.iter().filter_map(|segment| match segment {
        Segment::Speech(piece) => Some(piece.text.clone()),
        Segment::Pause { seconds, .. } => Some(format!("<{seconds}>")),
        Segment::Skipped { .. } => None,
    });
    parts.collect::<Vec<_>>().join("|")
}

#[track_caller]
fn check_with(options: &TextOptions, cases: &[(&str, &str)]) {
    let failures = cases.iter().filter_map(|(text, expected)| {
        let actual = render(&split(text, options));
        (actual != *expected).then(|| format!("{text:?}\n    gave {actual:?}\n    not  {expected:?}\n"))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    check_with(&TextOptions::default(), cases);
}

fn other_language() -> TextOptions {
    TextOptions { english: false, ..TextOptions::default() }
}

fn verbatim() -> TextOptions {
    TextOptions { normalize: false, ..TextOptions::default() }
}

fn limited(max_weight: usize, options: TextOptions) -> TextOptions {
    TextOptions { limit: PieceLimit::new(max_weight, 3), ..options }
}
