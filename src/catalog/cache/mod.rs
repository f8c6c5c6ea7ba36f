//! Keeps converted models, so that a checkpoint is converted once however many processes load it.
//!
//! An entry is a folder `converted/NAME-HASH` with the model, a lock and a stamp. The stamp is written last, so an
//! entry without one is either being built or was abandoned, and the lock tells which.

mod key;
mod lock;
mod stamp;
pub mod verdict;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use breeze_error::{Result, ensure};
use breeze_system::{log, unwritable_cache};
use breeze_task::Control;
pub use key::{Key, Origin};
use lock::EntryLock;
use stamp::Stamp;

/// `BREEZE_CACHE_DIR`, or else `breeze-tts` in the platform's cache folder.
pub fn default_root() -> PathBuf {
    match env::var_os("BREEZE_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => folder.into(),
        None => dirs::cache_dir().unwrap_or_else(env::temp_dir).join("breeze-tts"),
    }
}

/// Reads the whole of a model that [`ConversionCache::get_or_build`] gave, and removes its entry if it has changed.
pub fn discard_if_damaged(model: &Path, control: &Control) -> Result<bool> {
    let entry = model.parent().unwrap_or(model);
    let is_intact = || Stamp::read(entry).map_or(Ok(false), |stamp| stamp.matches_content(entry, control));
    if is_intact()? {
        return Ok(false);
    }
    // Asked again under the lock, because another process may just have rebuilt it.
    let lock = EntryLock::acquire(entry, control)?;
    if !is_intact()? {
        log!("{} is damaged, and is discarded", model.display());
        lock.remove_entry();
    }
    Ok(true)
}

/// A finished conversion.
pub struct Entry {
    pub model: PathBuf,
    pub sources: Vec<Origin>,
}

impl Entry {
    pub fn remove(&self, control: &Control) -> Result<()> {
        let folder = self.model.parent().unwrap_or(&self.model);
        EntryLock::acquire(folder, control)?.remove_entry();
        ensure!(!self.model.exists(), Io, "Cannot remove {}. An engine may be using it", self.model.display());
        Ok(())
    }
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

    pub fn entries(&self) -> Vec<Entry> {
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|folder| folder.path());
        let entry = |folder: PathBuf| {
            Stamp::read(&folder).map(|stamp| Entry { model: stamp.key.model_path(&folder), sources: stamp.key.sources })
        };
        folders.filter_map(entry).collect()
    }

    /// The path of the file for `key`, if it has been built.
    pub fn find(&self, key: &Key, control: &Control) -> Result<Option<PathBuf>> {
        let entry = self.folder.join(key.entry_name()?);
        let stamp = Stamp::read(&entry).filter(|stamp| stamp.key == *key);
        Ok(stamp.map_or(Ok(false), |stamp| stamp.vouches_for(&entry, control))?.then(|| key.model_path(&entry)))
    }

    /// The path of the file that `build` makes for `key`, calling it only if the cache lacks that file.
    ///
    /// `build` writes to the path it is given, may leave scratch files beside it, and may itself use the cache for
    /// another recipe. Of several callers at once, one builds and the others wait. A hit needs no right to write.
    pub fn get_or_build(
        &self,
        key: Key,
        control: &Control,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let entry = self.folder.join(key.entry_name()?);
        let model = key.model_path(&entry);
        let is_ready = || self.find(&key, control).map(|found| found.is_some());
        if is_ready()? {
            return Ok(model);
        }
        let lock = EntryLock::acquire(&entry, control)?;
        if is_ready()? {
            return Ok(model);
        }

        // Before building, so that the space is free for it.
        self.sweep(&key);
        log!("building {}", model.display());
        let failed = |cause| unwritable_cache(&entry, &cause);
        let outcome = lock.clear(None).map_err(failed).and_then(|()| build(&model)).and_then(|()| {
            lock.clear(Some(&model)).map_err(failed)?;
            Stamp::new(key, &entry, control)?.write(&entry)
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
