//! Keeps converted models, so that a checkpoint is converted once however many processes load it.
//!
//! An entry is a folder `converted/NAME-HASH` with the model, a lock and a stamp. The stamp is written last, so an
//! entry without one is either being built or was abandoned, and the lock tells which.

mod lock;
pub mod verdict;

use std::{
    env,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use breeze_error::{Result, error};
use breeze_system::{log, real_path, unreadable, unwritable_cache};
use breeze_task::Control;
use lock::EntryLock;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const STAMP: &str = "stamp.json";
const MAX_NAME_LEN: usize = 64;

/// `BREEZE_CACHE_DIR`, or else `breeze-tts` in the platform's cache folder.
pub fn default_root() -> PathBuf {
    match env::var_os("BREEZE_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => folder.into(),
        None => dirs::cache_dir().unwrap_or_else(env::temp_dir).join("breeze-tts"),
    }
}

/// Tells that a file has changed without reading it.
#[derive(PartialEq, Serialize, Deserialize)]
struct FileState {
    size: u64,
    /// Nanoseconds from 1970, in either direction.
    modified: u128,
}

impl FileState {
    fn of(path: &Path) -> io::Result<Self> {
        let status = fs::metadata(path)?;
        let modified = status.modified()?.duration_since(UNIX_EPOCH).unwrap_or_else(|before| before.duration());
        Ok(Self { size: status.len(), modified: modified.as_nanos() })
    }
}

/// What an entry is made from.
#[derive(PartialEq, Serialize, Deserialize)]
struct Key {
    name: String,
    /// Canonical paths, which need not be UTF-8.
    sources: Vec<(OsString, FileState)>,
    recipe: String,
}

impl Key {
    fn new(name: &str, sources: &[PathBuf], recipe: &str) -> Result<Self> {
        let identify = |path: &Path| Ok((real_path(path)?.into(), FileState::of(path)?));
        let sources = sources.iter().map(|path| identify(path).map_err(|cause| unreadable(path, &cause)));
        Ok(Self { name: name.into(), sources: sources.collect::<Result<_>>()?, recipe: recipe.into() })
    }

    /// The name, as one component of a path on any system.
    fn file_stem(&self) -> String {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        self.name.chars().take(MAX_NAME_LEN).map(|letter| if is_plain(letter) { letter } else { '-' }).collect()
    }

    /// The entry's name in its folder.
    fn entry_name(&self) -> Result<String> {
        let hash: String = Sha256::digest(to_json(self)?)[..12].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(format!("{}-{hash}", self.file_stem()))
    }

    fn model_path(&self, entry: &Path) -> PathBuf {
        entry.join(format!("{}.gguf", self.file_stem()))
    }

    fn sources_are_unchanged(&self) -> bool {
        self.sources.iter().all(|(path, state)| FileState::of(Path::new(path)).is_ok_and(|now| now == *state))
    }
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    key: Key,
    /// The version of breeze-tts that built the entry.
    release: [u32; 3],
    model: FileState,
}

impl Stamp {
    /// `None` unless the entry is complete and its model is as it was written.
    fn read(entry: &Path) -> Option<Self> {
        let stamp: Self = serde_json::from_slice(&fs::read(entry.join(STAMP)).ok()?).ok()?;
        (FileState::of(&stamp.key.model_path(entry)).ok()? == stamp.model).then_some(stamp)
    }

    /// A release has one version of each converter. So another recipe from this release is another variant, such as a
    /// quantization, and stays; one from an earlier release goes.
    fn is_superseded_by(&self, key: &Key) -> bool {
        let is_outdated = self.key.sources == key.sources && self.release < this_release();
        self.key.name == key.name && (is_outdated || !self.key.sources_are_unchanged())
    }
}

fn this_release() -> [u32; 3] {
    [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")]
        .map(|number| number.parse().unwrap_or(0))
}

fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|cause| error!(Internal, "Cannot describe a cache entry: {cause}"))
}

#[derive(Clone, Debug)]
pub struct ConversionCache {
    folder: PathBuf,
}

impl ConversionCache {
    /// Touches nothing until an entry is built.
    pub fn new(root: impl AsRef<Path>) -> Self {
        Self { folder: root.as_ref().join("converted") }
    }

    /// The path of the file that `build` makes from `sources`, calling it only if the cache lacks that file.
    ///
    /// `recipe` names everything else that decides the result, such as the converter's version and the type. `build`
    /// writes to the path it is given, may leave scratch files beside it, and may itself use the cache for another
    /// recipe. Of several callers at once, one builds and the others wait. A hit only reads.
    pub fn get_or_build(
        &self,
        name: &str,
        sources: &[PathBuf],
        recipe: &str,
        control: &Control,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let key = Key::new(name, sources, recipe)?;
        let entry = self.folder.join(key.entry_name()?);
        let model = key.model_path(&entry);
        let is_ready = || Stamp::read(&entry).is_some_and(|stamp| stamp.key == key);
        if is_ready() {
            return Ok(model);
        }
        let lock = EntryLock::acquire(&entry, control)?;
        if is_ready() {
            return Ok(model);
        }

        // Before building, so that the space is free for it.
        self.sweep(&key);
        log!("building {}", model.display());
        let failed = |cause| unwritable_cache(&entry, &cause);
        let outcome = lock.clear(None).map_err(failed).and_then(|()| build(&model)).and_then(|()| {
            lock.clear(Some(&model)).map_err(failed)?;
            let stamp = Stamp { key, release: this_release(), model: FileState::of(&model).map_err(failed)? };
            fs::write(entry.join(STAMP), to_json(&stamp)?).map_err(failed)
        });
        if outcome.is_err() {
            lock.remove_entry();
        }
        outcome.map(|()| model)
    }

    /// Removes the entries that `key` supersedes, and any that is damaged or was left by a killed process.
    fn sweep(&self, key: &Key) {
        let is_garbage = |entry: &Path| Stamp::read(entry).is_none_or(|stamp| stamp.is_superseded_by(key));
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            // Asked again under the lock, because its builder may just have finished.
            if is_garbage(&entry)
                && let Some(lock) = EntryLock::if_idle(&entry)
                && is_garbage(&entry)
            {
                lock.remove_entry();
            }
        }
    }
}

#[cfg(test)]
mod tests;
