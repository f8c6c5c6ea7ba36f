//! `quality/chatterbox/voice_samples.py` saved the samples, with the makers' own class and with NumPy.

use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../__test__/fixtures/chatterbox/voices").join(name)
}

fn expected() -> Voice {
    let ramp = |count: usize| (0..count).map(|index| index as f32 / 4.0).collect();
    Voice { speaker: ramp(256), t3_tokens: vec![0, 6560, 7], flow_tokens: vec![5], mel: ramp(240), x_vector: ramp(192) }
}

#[test]
fn every_kind_of_file_gives_the_same_voice() {
    for name in ["conds.pt", "spoken.pt", "folder", "version-1.voice"] {
        assert_eq!(Voice::open(&sample(name)), Ok(expected()), "{name}");
    }
    assert_eq!(Voice::parse(&expected().to_bytes()), Ok(expected()));
}

#[test]
fn a_voice_that_the_models_could_not_read_is_refused() {
    let faults = [
        (Voice { speaker: vec![0.0; 255], ..expected() }, "wrong sizes"),
        (Voice { t3_tokens: vec![], ..expected() }, "empty"),
        (Voice { t3_tokens: vec![1; 1001], ..expected() }, "over 40 s"),
        (Voice { flow_tokens: vec![6561], ..expected() }, "no sound"),
        (Voice { flow_tokens: vec![1, 2], ..expected() }, "differ in length"),
        (Voice { x_vector: vec![f32::NAN; 192], ..expected() }, "not numbers"),
    ];
    for (voice, words) in faults {
        assert!(Voice::parse(&voice.to_bytes()).unwrap_err().message.contains(words), "{words}");
    }
}

#[test]
fn a_later_version_asks_for_an_update() {
    let mut bytes = expected().to_bytes();
    let at = bytes.windows(3).position(|window| window == b"\"1\"").unwrap();
    bytes[at + 1] = b'2';
    assert!(Voice::parse(&bytes).unwrap_err().message.contains("version 2. Update"));
}

#[test]
fn mutated_files_are_refused_or_read_consistently() {
    let (original, mut random) = (expected().to_bytes(), Pcg64::seed_from_u64(6));
    let accepted = (0..5000).filter(|round| {
        let mut bytes = original.clone();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..if round % 2 == 0 { 400 } else { bytes.len() });
            bytes[at] = [random.random(), random.random_range(b'0'..=b'9'), 0xff][round % 3];
        }
        exercise(&bytes)
    });
    assert!((500..4500).contains(&accepted.count()));
}
