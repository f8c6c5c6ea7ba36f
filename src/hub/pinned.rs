//! Files that their makers publish in a repository on GitHub. Each is known here by its hash, so no server is trusted.

use std::path::{Path, PathBuf};

use breeze_error::{Error, Result, error};
use breeze_task::Control;

use crate::{
    Hub, Repository, cache::Cache, checksum::Checksum, client::Client, download, removal::remove_from,
    repository::Commit,
};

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

    /// The last is its name in the cache, where its folders would only make the path long.
    fn parts(&self) -> Result<(Repository, Commit, &'static str)> {
        let unpinned = || error!(Internal, "{} is no repository at a commit", self.repository);
        let repository = Repository::parse(self.repository).ok_or_else(unpinned)?;
        let commit = Commit::parse(&repository.revision).ok_or_else(unpinned)?;
        Ok((repository, commit, self.path.rsplit('/').next().unwrap_or(self.path)))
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

    /// Gives whether it was there.
    pub fn remove_pinned(&self, file: &PinnedFile, control: &Control) -> Result<bool> {
        let (repository, commit, name) = file.parts()?;
        let cache = Cache::new(&self.settings.cache_root.join(FOLDER), &repository);
        let path = cache.snapshot_path(&commit, name);
        if path.is_file() { remove_from(&cache, &path, control).map(|()| true) } else { Ok(false) }
    }

    fn get_pinned(&self, file: &PinnedFile, checks_cached: bool, control: &Control) -> Result<PathBuf> {
        let ((repository, commit, name), checksum) = (file.parts()?, file.checksum()?);
        let cache = Cache::new(&self.settings.cache_root.join(FOLDER), &repository);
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
