//! Finds out whether a cached file is still what was downloaded. A copy that was cut short, or a full disk, damages it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use breeze_error::{Result, ensure};
use breeze_system::{log, unwritable_cache};
use breeze_task::Control;
use serde::Serialize;

use crate::{Hub, Repository, cache::Cache, checksum::Checksum, client::Client, download, repository::Commit};

/// A file at a commit, which names the same content in any cache.
#[derive(Clone, Debug)]
pub struct Published {
    pub repository: Repository,
    commit: Commit,
    pub file: String,
}

/// What there is to tell whether a file is intact.
enum Evidence {
    Checksum(Checksum),
    /// It has proved so already.
    Intact,
    None,
}

impl Published {
    /// `owner/name/file`
    pub fn address(&self) -> String {
        format!("{}/{}/{}", self.repository.owner, self.repository.name, self.file)
    }

    pub fn commit(&self) -> &str {
        self.commit.as_str()
    }
}

/// What reading a whole file shows.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Examination {
    sha256: String,
    /// `None` if there is no checksum to compare it with.
    is_intact: Option<bool>,
}

impl Hub {
    /// It changes nothing. `published` is what the file is, if it is a download.
    pub fn examine(&self, path: &Path, published: Option<&Published>, control: &Control) -> Result<Examination> {
        let sha256 = Checksum::of(path, true, control)?.as_str().to_owned();
        let is_intact = match published {
            Some(file) => match self.evidence(&self.cache(&file.repository), file, path, control)? {
                Evidence::Checksum(checksum) => Some(checksum.as_str() == sha256 || checksum.matches(path, control)?),
                Evidence::Intact => Some(true),
                Evidence::None => None,
            },
            None => None,
        };
        Ok(Examination { sha256, is_intact })
    }

    /// Which of the repository's files a path in the cache is.
    pub fn published_as(&self, repository: &Repository, path: &Path) -> Option<Published> {
        let cache = self.cache(repository);
        let commit = cache.pinned_commit()?;
        let parts = path.strip_prefix(cache.snapshot_folder(&commit)).ok()?.iter().map(|part| part.to_str());
        Some(Published { repository: repository.clone(), file: parts.collect::<Option<Vec<_>>>()?.join("/"), commit })
    }

    /// Like [`Self::fetch`], but it reads a cached file whole, and downloads it again if it is damaged.
    pub fn fetch_intact(&self, repository: &Repository, file: &str, control: &Control) -> Result<PathBuf> {
        if let Some(cached) = self.cached(repository, file).and_then(|path| self.published_as(repository, &path)) {
            self.discard_if_damaged(&cached, control)?;
        }
        self.fetch(repository, file, control)
    }

    /// Gives whether it was. Offline, where it could not be replaced, a damaged file is an error and stays.
    pub fn discard_if_damaged(&self, published: &Published, control: &Control) -> Result<bool> {
        let cache = self.cache(&published.repository);
        let path = cache.snapshot_path(&published.commit, &published.file);
        match self.evidence(&cache, published, &path, control)? {
            Evidence::Checksum(checksum) => self.discard_unless_it_matches(&cache, &path, &checksum, control),
            Evidence::Intact | Evidence::None => Ok(false),
        }
    }

    fn evidence(&self, cache: &Cache<'_>, published: &Published, path: &Path, control: &Control) -> Result<Evidence> {
        // A blob is named by its checksum. Where links were turned into files, the blob is still beside them.
        if let Some(linked) = fs::read_link(path).ok().and_then(|blob| Checksum::from_etag(blob.file_name()?.to_str()?))
        {
            return Ok(Evidence::Checksum(linked));
        }
        for is_large in [true, false] {
            if cache.blob_path(&Checksum::of(path, is_large, control)?).is_file() {
                return Ok(Evidence::Intact);
            }
        }
        let ask =
            async |client: &Client<'_>| download::checksum_at(client, cache, &published.commit, &published.file).await;
        let answer = self.require_online().and_then(|()| Client::run(&self.settings, control, ask));
        control.check()?;
        Ok(answer
            .inspect_err(|error| log!("{} cannot be checked: {error}", path.display()))
            .map_or(Evidence::None, Evidence::Checksum))
    }

    pub(crate) fn discard_unless_it_matches(
        &self,
        cache: &Cache<'_>,
        path: &Path,
        checksum: &Checksum,
        control: &Control,
    ) -> Result<bool> {
        let is_damaged = |file: &Path| Ok(file.is_file() && !checksum.matches(file, control)?);
        if !is_damaged(path)? {
            return Ok(false);
        }
        ensure!(
            !self.settings.offline,
            ModelInvalid,
            "{} is damaged: it does not match its checksum. Load it once without `offline` and HF_HUB_OFFLINE",
            path.display()
        );
        // Asked again under the lock, because another process may just have replaced it.
        let _lock = cache.wait_for_lock(checksum, control)?;
        for file in [path, &cache.blob_path(checksum)] {
            if is_damaged(file)? {
                log!("{} is damaged, and is discarded", file.display());
                fs::remove_file(file).map_err(|cause| unwritable_cache(file, &cause))?;
            }
        }
        Ok(true)
    }
}
