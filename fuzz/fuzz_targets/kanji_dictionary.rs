#![no_main]

use std::{fs, path::Path, sync::LazyLock};

use breeze_text::languages::ja::dictionary::{FILES, exercise};

static SOUND: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../__test__/fixtures/chatterbox/kanji");
    FILES.map(|name| fs::read(folder.join(name)).expect("the sample dictionary"))
});

// The bytes stand in for each file of a sound dictionary in turn.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for replaced in 0..FILES.len() {
        exercise(std::array::from_fn(|index| if index == replaced { bytes } else { &SOUND[index] }));
    }
});
