//! The file that completes a cache entry, and tells whether its model is still as it was written.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
};

use breeze_error::{Error, Result};
use breeze_system::{AtomicFile, unwritable_cache};
use breeze_task::Control;
use serde::{Deserialize, Serialize};

use super::key::{FileState, Key, to_json};

pub const STAMP: &str = "stamp.json";
const READ_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Stamp {
    pub key: Key,
    /// The version of breeze-tts that built the entry.
    pub release: [u32; 3],
    model: FileState,
    /// CRC-32: it guards against accidents, at the speed of reading.
    checksum: u32,
}

impl Stamp {
    /// For an entry whose model has just been built.
    pub fn new(key: Key, entry: &Path, control: &Control) -> Result<Self> {
        let path = key.model_path(entry);
        let model = FileState::of(&path).map_err(|cause| Error::io("read", &path, &cause))?;
        Ok(Self { checksum: checksum_of(&path, control)?, key, release: this_release(), model })
    }

    /// `None` unless the entry is complete, and its model has the size that it was written with.
    pub fn read(entry: &Path) -> Option<Self> {
        let stamp: Self = serde_json::from_slice(&fs::read(entry.join(STAMP)).ok()?).ok()?;
        (FileState::of(&stamp.key.model_path(entry)).ok()?.size == stamp.model.size).then_some(stamp)
    }

    pub fn write(&self, entry: &Path) -> Result<()> {
        let path = entry.join(STAMP);
        let written = AtomicFile::holding(&path, &to_json(self)?[..]).and_then(AtomicFile::publish);
        written.map_err(|cause| unwritable_cache(entry, &cause))
    }

    /// Reads the model only if it has been touched or copied, and then notes its new time if the cache is writable.
    pub fn vouches_for(mut self, entry: &Path, control: &Control) -> Result<bool> {
        let Ok(now) = FileState::of(&self.key.model_path(entry)) else { return Ok(false) };
        // Archives and container images keep whole seconds.
        if now == self.model || now == (FileState { nanoseconds: 0, ..self.model }) {
            return Ok(true);
        }
        let is_intact = self.matches_content(entry, control)?;
        if is_intact {
            self.model = now;
            let _ = self.write(entry);
        }
        Ok(is_intact)
    }

    pub fn matches_content(&self, entry: &Path, control: &Control) -> Result<bool> {
        Ok(checksum_of(&self.key.model_path(entry), control)? == self.checksum)
    }

    /// A release has one version of each converter. So another recipe from this release is another variant, such as a
    /// quantization, and stays; one from an earlier release goes.
    pub fn is_superseded_by(&self, key: &Key) -> bool {
        let is_outdated = self.key.sources == key.sources && self.release < this_release();
        self.key.name == key.name && (is_outdated || self.key.has_outdated_sources(key))
    }
}

pub fn this_release() -> [u32; 3] {
    [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")]
        .map(|number| number.parse().unwrap_or(0))
}

fn checksum_of(path: &Path, control: &Control) -> Result<u32> {
    let unreadable = |cause| Error::io("read", path, &cause);
    let (mut file, mut buffer) = (File::open(path).map_err(unreadable)?, vec![0; READ_BYTES]);
    let mut hasher = crc32fast::Hasher::new();
    loop {
        control.check()?;
        match file.read(&mut buffer).map_err(unreadable)? {
            0 => return Ok(hasher.finalize()),
            length => hasher.update(&buffer[..length]),
        }
    }
}
