//! The two parts of an audio file that we read ourselves. They are private to the library and need none of it.

#![no_main]

#[path = "../../src/audio/decode/mp4.rs"]
mod mp4;
#[path = "../../src/audio/decode/wav.rs"]
mod wav;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::hint::black_box(mp4::audible_span(bytes));
    wav::repair_lengths(&mut bytes.to_vec());
});
