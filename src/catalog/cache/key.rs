//! What a cache entry is made from, which also gives it its name.

use std::{
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use breeze_error::{Result, error};
use breeze_hub::{Published, Repository};
use breeze_system::{real_path, unreadable};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MAX_NAME_LEN: usize = 64;

/// Tells that a file has changed without reading it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileState {
    pub size: u64,
    /// From 1970, in either direction.
    pub seconds: u64,
    pub nanoseconds: u32,
}

impl FileState {
    pub fn of(path: &Path) -> io::Result<Self> {
        let status = fs::metadata(path)?;
        let modified = status.modified()?.duration_since(UNIX_EPOCH).unwrap_or_else(|before| before.duration());
        Ok(Self { size: status.len(), seconds: modified.as_secs(), nanoseconds: modified.subsec_nanos() })
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// By its canonical path, which need not be UTF-8.
    Local(OsString, FileState),
    /// A commit fixes the content, so an entry made from downloads stays valid wherever the cache is copied.
    Published { address: String, commit: String },
}

impl Origin {
    pub fn local(path: &Path) -> Result<Self> {
        let identify = || Ok(Self::Local(real_path(path)?.into(), FileState::of(path)?));
        identify().map_err(|cause| unreadable(path, &cause))
    }

    /// Its repository, and its name there.
    pub fn published_as(&self) -> Option<(Repository, String)> {
        let Self::Published { address, .. } = self else { return None };
        let (slash, _) = address.match_indices('/').nth(1)?;
        Some((Repository::parse(&address[..slash])?, address[slash + 1..].into()))
    }

    /// Whether the file has changed since, given what a new entry is made from.
    fn is_outdated(&self, current: &[Self]) -> bool {
        match self {
            Self::Local(path, state) => !FileState::of(Path::new(path)).is_ok_and(|now| now == *state),
            Self::Published { address, commit } => current.iter().any(
                |other| matches!(other, Self::Published { address: same, commit: newer } if same == address && newer != commit),
            ),
        }
    }
}

impl From<&Published> for Origin {
    fn from(file: &Published) -> Self {
        Self::Published { address: file.address(), commit: file.commit().into() }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    pub sources: Vec<Origin>,
    /// Everything else that decides the result, such as the converter's version and the type.
    pub recipe: String,
}

impl Key {
    /// The name, as one component of a path on any system.
    fn file_stem(&self) -> String {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        self.name.chars().take(MAX_NAME_LEN).map(|letter| if is_plain(letter) { letter } else { '-' }).collect()
    }

    /// The entry's name in its folder.
    pub(super) fn entry_name(&self) -> Result<String> {
        let hash: String = Sha256::digest(to_json(self)?)[..12].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(format!("{}-{hash}", self.file_stem()))
    }

    pub(super) fn model_path(&self, entry: &Path) -> PathBuf {
        entry.join(format!("{}.gguf", self.file_stem()))
    }

    pub(super) fn has_outdated_sources(&self, current: &Self) -> bool {
        self.sources.iter().any(|source| source.is_outdated(&current.sources))
    }
}

pub(super) fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|cause| error!(Internal, "Cannot describe a cache entry: {cause}"))
}
