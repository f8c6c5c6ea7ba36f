//! What holds for every format. `quality/*_samples.py` made the samples.

use std::{fs, path::Path};

use breeze_error::{ErrorCode, Result};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use tempfile::tempdir;

use crate::{
    explain_unrecognised,
    formats::exercise,
    testing::{assert_refused, sample, with_file},
};

type Parser = fn(&Path) -> Result<()>;

const PARSERS: [(&str, Parser); 5] = [
    ("sample.gguf", exercise::gguf),
    ("sample.onnx", exercise::onnx),
    ("floats.safetensors", exercise::safetensors),
    ("sample.pt", exercise::torch),
    ("sample.npy", exercise::npy),
];

#[test]
fn what_is_not_a_model_is_named_by_every_parser() {
    let cases: [(&[u8], &str); 5] = [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS pointer"),
        (b"\xef\xbb\xbf\n  <!DOCTYPE html><html><body>429</body></html>", "HTML page"),
        (b"PK\x03\x04archive/data.pkl", "PyTorch"),
        (b"Entry not found", "unknown format"),
    ];
    let explain: Parser = |path| Err(explain_unrecognised(path));
    let folder = tempdir().unwrap();
    for parse in PARSERS.map(|(_, parse)| parse).into_iter().chain([explain]) {
        for (bytes, words) in cases {
            assert_refused(with_file(bytes, parse), ErrorCode::ModelInvalid, words);
        }
        assert_refused(parse(folder.path()), ErrorCode::ModelInvalid, "is a folder");
        assert_refused(parse(&folder.path().join("absent")), ErrorCode::ModelNotFound, "absent does not exist");
    }
}

#[test]
fn a_sound_file_of_another_kind_is_described() {
    assert!(explain_unrecognised(&sample("sample.gguf")).message.contains("architecture \"sample\""));
    assert_refused(exercise::gguf(&sample("sample.onnx")), ErrorCode::ModelInvalid, "an ONNX file, not a GGUF file");
}

#[test]
fn a_file_cut_anywhere_before_the_end_of_its_weights_is_called_truncated() {
    // A format is recognised from 9 bytes. GGUF ends in padding, and ONNX in a version, which are not needed.
    for ((name, parse), spare) in PARSERS.into_iter().zip([24, 6, 0, 0, 0]) {
        let bytes = fs::read(sample(name)).unwrap();
        for len in 9..bytes.len() - spare {
            assert_refused(with_file(&bytes[..len], parse), ErrorCode::ModelInvalid, "truncated");
        }
    }
    for (name, _) in &PARSERS[..3] {
        let bytes = fs::read(sample(name)).unwrap();
        assert!(with_file(&bytes[..bytes.len() / 2], explain_unrecognised).message.contains("truncated"));
    }
}

#[cfg(unix)]
#[test]
fn files_open_through_links_under_any_name() {
    let root = tempdir().unwrap();
    let folder = root.path().join("Zoë 语音/my models");
    fs::create_dir_all(&folder).unwrap();
    for name in crate::testing::listing(&sample("")) {
        std::os::unix::fs::symlink(sample(&name), folder.join(name)).unwrap();
    }
    for (name, parse) in PARSERS {
        assert_eq!(parse(&folder.join(name)), Ok(()));
    }
    assert_eq!(exercise::safetensors(&folder.join("model.safetensors.index.json")), Ok(()));
}

fn mutate(bytes: &mut Vec<u8>, random: &mut Pcg64) {
    const EXTREMES: [u64; 7] = [0, 1, 255, 1 << 31, u32::MAX as u64, 1 << 63, u64::MAX];
    let at = random.random_range(0..bytes.len());
    let span = at..bytes.len().min(at + random.random_range(1..=8));
    match random.random_range(0..6) {
        0 => bytes[at] ^= 1 << random.random_range(0..8),
        1 => bytes[at] = random.random(),
        2 => bytes[at] = random.random_range(b'0'..=b'9'),
        3 => {
            let extreme = EXTREMES[random.random_range(0..EXTREMES.len())].to_le_bytes();
            bytes[span.clone()].copy_from_slice(&extreme[..span.len()]);
        }
        4 => drop(bytes.splice(at..at, bytes[span].to_vec())),
        _ => drop(bytes.drain(span)),
    }
}

#[test]
fn mutated_files_are_read_or_refused_but_never_panic() {
    const ROUNDS: usize = 3000;
    let folder = tempdir().unwrap();
    for shard in ["floats.safetensors", "integers.safetensors"] {
        fs::copy(sample(shard), folder.path().join(shard)).unwrap();
    }
    let index: (&str, Parser) = ("model.safetensors.index.json", exercise::safetensors);
    let (path, mut random) = (folder.path().join("mutant"), Pcg64::seed_from_u64(1));
    for (name, parse) in PARSERS.into_iter().chain([index]) {
        let original = fs::read(sample(name)).unwrap();
        let mut refused = 0;
        for _ in 0..ROUNDS {
            let mut bytes = original.clone();
            (0..random.random_range(1..=3)).for_each(|_| mutate(&mut bytes, &mut random));
            fs::write(&path, bytes).unwrap();
            if let Err(error) = parse(&path) {
                assert!(matches!(error.code, ErrorCode::ModelInvalid | ErrorCode::ModelNotFound), "{name}: {error:?}");
                refused += 1;
            }
            fs::remove_file(&path).unwrap();
        }
        assert!((1..ROUNDS).contains(&refused), "{name}: the mutations must reach both outcomes");
    }
}
