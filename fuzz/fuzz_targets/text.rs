#![no_main]

use breeze_text::{Piece, Splitter, TextOptions, phonemes::Alphabet};

fn split<'a>(parts: impl IntoIterator<Item = &'a str>) -> Vec<Piece> {
    let (mut splitter, mut pieces) = (Splitter::new(TextOptions::default()), Vec::new());
    for part in parts {
        splitter.push(part);
        pieces.extend(std::iter::from_fn(|| splitter.next_piece()));
    }
    splitter.finish();
    pieces.extend(std::iter::from_fn(|| splitter.next_piece()));
    pieces
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let pieces = split([text]);
    assert_eq!(pieces, split(text.split_inclusive(|_| true)));
    assert_eq!(pieces.iter().map(|piece| &*piece.source).collect::<String>(), text);
    pieces.into_iter().for_each(|mut piece| piece.transcribe(Alphabet::Espeak));
});
