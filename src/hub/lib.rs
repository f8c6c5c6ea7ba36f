//! Model files from the Hugging Face hub, kept in the cache layout that its Python tools use.
//!
//! Every call blocks, so make it on a background thread. What is cached is served without a request.

mod cache;
mod checksum;
mod client;
mod download;
mod integrity;
mod pinned;
mod removal;
mod repository;
mod settings;
#[cfg(test)]
mod tests;

use std::{path::PathBuf, sync::Arc};

use breeze_error::{ErrorCode, Result, ensure, error};
use breeze_system::log;
use breeze_task::Control;
use cache::Cache;
use client::{Client, Failure};
pub use integrity::Published;
pub use pinned::PinnedFile;
pub use repository::Repository;
use repository::{Commit, is_contained_path};
use serde::Deserialize;
pub use settings::HubOptions;
use settings::Settings;

const MAX_LISTING_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Hub {
    settings: Arc<Settings>,
}

impl Hub {
    pub fn new(options: HubOptions) -> Self {
        Self { settings: Arc::new(Settings::read(options, |name| std::env::var_os(name))) }
    }

    /// For the repository of a model that has a name in this library. Its first download is at `commit`, if given.
    pub fn for_named_model(&self, commit: Option<&'static str>) -> Self {
        let mut settings = Settings::clone(&self.settings);
        (settings.is_built_in, settings.first_commit) = (true, commit);
        Self { settings: Arc::new(settings) }
    }

    /// The path of a file that is already in the cache.
    pub fn cached(&self, repository: &Repository, file: &str) -> Option<PathBuf> {
        self.place_of(repository, file).filter(|path| path.is_file())
    }

    pub fn is_offline(&self) -> bool {
        self.settings.offline
    }

    /// The path of a file, downloaded if need be. The first download pins the repository to a commit, so that
    /// its files belong together and lie in one folder.
    pub fn fetch(&self, repository: &Repository, file: &str, control: &Control) -> Result<PathBuf> {
        control.check()?;
        ensure!(is_contained_path(file), InvalidOption, "{file:?} is not the name of a file inside {repository}");
        if let Some(path) = self.cached(repository, file) {
            return Ok(path);
        }
        let cache = self.cache(repository);
        self.require_online()
            .and_then(|()| {
                Client::run(&self.settings, control, async |client| download::fetch(client, &cache, file).await)
            })
            .map_err(|error| error.within(format_args!("Cannot get {file} from {repository}")))
    }

    /// The repository's files, sorted. The hub is asked once; if it never was and cannot be, the cached files.
    pub fn list(&self, repository: &Repository, control: &Control) -> Result<Vec<String>> {
        control.check()?;
        let cache = self.cache(repository);
        if let Some(files) = cache.pinned_commit().and_then(|commit| cache.listing(&commit)) {
            return Ok(files);
        }
        self.require_online()
            .and_then(|()| Client::run(&self.settings, control, async |client| fetch_listing(client, &cache).await))
            .or_else(|error| {
                let files = self.cached_files(repository);
                if files.is_empty() || error.code == ErrorCode::Aborted {
                    return Err(error.within(format_args!("Cannot list {repository}")));
                }
                log!("listing only the cached files of {repository}: {error}");
                Ok(files)
            })
    }

    fn cache<'a>(&'a self, repository: &'a Repository) -> Cache<'a> {
        Cache::new(&self.settings.cache_root, repository).starting_at(self.settings.first_commit)
    }

    fn require_online(&self) -> Result<()> {
        ensure!(
            !self.settings.offline,
            ModelNotFound,
            "it is not in the cache at {}, and downloads are off. Load it once without `offline` and HF_HUB_OFFLINE",
            self.settings.cache_root.display()
        );
        Ok(())
    }
}

#[derive(Deserialize)]
struct ModelInfo {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

async fn fetch_listing(client: &Client<'_>, cache: &Cache<'_>) -> Result<Vec<String>> {
    let (commit, info) = cache.at_pinned_commit(async |revision| model_info(client, cache, revision).await).await?;
    let mut files: Vec<String> =
        info.siblings.into_iter().map(|sibling| sibling.rfilename).filter(|file| is_contained_path(file)).collect();
    files.sort_unstable();
    if let Err(error) = cache.remember_listing(&commit, &files) {
        log!("{error}");
    }
    Ok(files)
}

async fn model_info(client: &Client<'_>, cache: &Cache<'_>, revision: &str) -> Result<(Commit, ModelInfo)> {
    let Repository { owner, name, .. } = cache.repository;
    let url = client.url(["api", "models", owner, name, "revision", revision])?;
    let read_body = async || {
        let mut response = client.get(&url, 0).await?;
        let mut body = Vec::new();
        while let Some(chunk) = client.next_chunk(&mut response).await? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_LISTING_BYTES {
                return Err(Failure::Final(error!(Download, "the list of files is implausibly long")));
            }
        }
        Ok(body)
    };
    serde_json::from_slice::<ModelInfo>(&client.retry(read_body).await?)
        .ok()
        .and_then(|info| Some((Commit::parse(&info.sha)?, info)))
        .ok_or_else(|| client.not_a_hub("a list of files"))
}
