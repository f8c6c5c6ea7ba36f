//! Files that their makers publish in a repository on GitHub. Each is known here by its hash, so no server is trusted.

use std::path::{Path, PathBuf};

use breeze_error::{Error, Result, error};
use breeze_task::Control;

use crate::{Hub, Repository, cache::Cache, checksum::Checksum, client::Client, download};

/// Within the cache.
const FOLDER: &str = "github";

pub struct PinnedFile {
    /// `owner/name@commit`
    pub repository: &'static str,
    pub path: &'static str,
    pub sha256: &'static str,
    pub size: u64,
}

impl PinnedFile {
    /// Whether a file on disk is this one.
    pub fn matches(&self, path: &Path, control: &Control) -> Result<bool> {
        let status = path.metadata().map_err(|cause| Error::io("read", path, &cause))?;
        Ok(status.is_file() && status.len() == self.size && self.checksum()?.matches(path, control)?)
    }

    fn checksum(&self) -> Result<Checksum> {
        Checksum::from_etag(self.sha256).ok_or_else(|| error!(Internal, "{} is no checksum", self.sha256))
    }
}

impl Hub {
    /// The path of the file, downloaded if need be.
    pub fn fetch_pinned(&self, file: &PinnedFile, control: &Control) -> Result<PathBuf> {
        self.get_pinned(file, false, control)
    }

    /// The same, but it reads a cached file whole, and downloads it again if it is damaged.
    pub fn fetch_pinned_intact(&self, file: &PinnedFile, control: &Control) -> Result<PathBuf> {
        self.get_pinned(file, true, control)
    }

    fn get_pinned(&self, file: &PinnedFile, checks_cached: bool, control: &Control) -> Result<PathBuf> {
        let unpinned = || error!(Internal, "{} is no repository at a commit", file.repository);
        let repository = Repository::parse(file.repository).ok_or_else(unpinned)?;
        let cache = Cache::new(&self.settings.cache_root.join(FOLDER), &repository);
        let (commit, checksum) = (cache.pinned_commit().ok_or_else(unpinned)?, file.checksum()?);
        // Its folders would only make the path long.
        let name = file.path.rsplit('/').next().unwrap_or(file.path);
        let path = cache.snapshot_path(&commit, name);
        if checks_cached {
            self.discard_unless_it_matches(&cache, &path, &checksum, control)?;
        }
        if path.is_file() {
            return Ok(path);
        }
        let download = async |client: &Client<'_>| {
            let url = client
                .url([&repository.owner, &repository.name, commit.as_str()].into_iter().chain(file.path.split('/')))?;
            let description = download::Description { checksum, size: Some(file.size) };
            download::fetch_described(client, &cache, &commit, name, url, description).await
        };
        self.require_online().and_then(|()| Client::run(&self.settings.for_github(), control, download)).map_err(
            |error| error.within(format_args!("Cannot get {name} from {}/{}", repository.owner, repository.name)),
        )
    }
}
