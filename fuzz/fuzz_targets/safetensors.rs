#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| breeze_tts_fuzz::as_file(
    bytes,
    breeze_weights::formats::exercise::safetensors
));
