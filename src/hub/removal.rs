//! What the cache holds, and taking files out of it. Other programs share it, so nothing goes that was not named.

use std::{
    fs,
    path::{Path, PathBuf},
};

use breeze_error::Result;
use breeze_system::unwritable_cache;
use breeze_task::Control;

use crate::{Hub, Repository, cache::Cache, checksum::Checksum, repository::is_contained_path};

impl Hub {
    /// Where a file is or would be, once the repository is pinned to a commit.
    pub fn place_of(&self, repository: &Repository, file: &str) -> Option<PathBuf> {
        let cache = self.cache(repository);
        Some(cache.snapshot_path(&cache.pinned_commit().filter(|_| is_contained_path(file))?, file))
    }

    /// Of the pinned commit, sorted.
    pub fn cached_files(&self, repository: &Repository) -> Vec<String> {
        let cache = self.cache(repository);
        cache.pinned_commit().map(|commit| cache.snapshot_files(&commit)).unwrap_or_default()
    }

    /// Each at its default branch.
    pub fn cached_repositories(&self) -> Vec<Repository> {
        let folders = fs::read_dir(&self.settings.cache_root).into_iter().flatten().flatten();
        let parse = |name: &str| Repository::parse(&name.strip_prefix("models--")?.replacen("--", "/", 1));
        folders.filter_map(|folder| parse(folder.file_name().to_str()?)).collect()
    }

    /// Its content stays as long as another name or commit of the repository has it too.
    pub fn remove(&self, repository: &Repository, file: &str, control: &Control) -> Result<()> {
        let Some(path) = self.cached(repository, file) else { return Ok(()) };
        remove_from(&self.cache(repository), &path, control)
    }
}

pub(crate) fn remove_from(cache: &Cache<'_>, path: &Path, control: &Control) -> Result<()> {
    let checksum = blob_of(cache, path, control)?;
    let remove = |path: &Path| fs::remove_file(path).map_err(|cause| unwritable_cache(path, &cause));
    let Some(checksum) = checksum else { return remove(path) };
    let (_lock, blob) = (cache.wait_for_lock(&checksum, control)?, cache.blob_path(&checksum));
    remove(path)?;
    let is_linked = |other: &PathBuf| fs::read_link(other).is_ok_and(|target| target.file_name() == blob.file_name());
    if cache.all_snapshot_paths().iter().any(is_linked) { Ok(()) } else { remove(&blob) }
}

/// Where links were turned into files, only the content tells.
fn blob_of(cache: &Cache<'_>, path: &Path, control: &Control) -> Result<Option<Checksum>> {
    if let Ok(target) = fs::read_link(path) {
        return Ok(target.file_name().and_then(|name| Checksum::from_etag(name.to_str()?)));
    }
    for is_large in [true, false] {
        let checksum = Checksum::of(path, is_large, control)?;
        if cache.blob_path(&checksum).is_file() {
            return Ok(Some(checksum));
        }
    }
    Ok(None)
}
