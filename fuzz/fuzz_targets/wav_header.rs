//! The one part of an audio file that we read ourselves. It is private to the library and needs none of it.

#![no_main]

#[path = "../../src/audio/decode/wav.rs"]
mod wav;

use std::io::{Cursor, Read};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut repaired = Vec::new();
    wav::Repaired::new(Cursor::new(bytes)).unwrap().read_to_end(&mut repaired).unwrap();
    assert_eq!(repaired.len(), bytes.len());
    // Two lengths at most are replaced.
    assert!(repaired.iter().zip(bytes).filter(|(new, old)| new != old).count() <= 8);
});
