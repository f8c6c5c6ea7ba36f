#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    breeze_models::chatterbox::voice::exercise(bytes);
});
