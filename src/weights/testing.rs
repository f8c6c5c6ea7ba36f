//! What the tests of weight files share, here and in the layers above. The linker leaves it out of the addon.
#![allow(clippy::unwrap_used)]

use std::{
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
};

use breeze_error::{ErrorCode, Result};

use crate::source::SourceTensor;

pub fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("formats/samples").join(name)
}

/// -2, -1, 0, 1 and so on, as in the samples.
pub fn ramp(shape: &[usize]) -> SourceTensor {
    SourceTensor::from_fn(shape, |first, out| (first..).zip(out).for_each(|(index, value)| *value = index as f32 - 2.0))
}

#[track_caller]
pub fn assert_ramp(tensor: Result<SourceTensor>, shape: &[usize]) {
    let tensor = tensor.unwrap();
    assert_eq!((tensor.shape(), tensor.to_vec()), (shape, ramp(shape).to_vec()));
}

#[track_caller]
pub fn assert_refused<T: Debug>(outcome: Result<T>, code: ErrorCode, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.code == code && error.message.contains(words), "expected {code:?} with {words:?}, got {error:?}");
}

/// Runs `parse` on a file of these bytes.
pub fn with_file<T>(bytes: &[u8], parse: impl FnOnce(&Path) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    parse(file.path())
}

pub fn listing(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|item| item.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}
