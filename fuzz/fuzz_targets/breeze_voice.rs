#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    breeze_models::breeze::voice::exercise(bytes);
});
