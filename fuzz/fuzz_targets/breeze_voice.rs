#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    breeze_tts::models::breeze::voice::exercise(bytes);
});
