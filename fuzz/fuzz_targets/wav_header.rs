//! The one part of an audio file that we read ourselves. It is private to the library and needs none of it.

#![no_main]

#[path = "../../src/audio/decode/wav.rs"]
mod wav;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| wav::repair_lengths(&mut bytes.to_vec()));
