//! Brings one file into the cache. It appears there only when it is whole and matches its checksum.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use breeze_error::{ErrorCode, Result, ensure};
use breeze_system::{log, unwritable_cache};
use breeze_task::{Phase, Progress};
use reqwest::{Response, StatusCode, Url};

use crate::{
    cache::{Cache, LOCK_POLL, open_for_writing},
    checksum::Checksum,
    client::{Client, Failure, header, in_background},
    repository::{Commit, Repository},
};

/// What the hub says of a file before it is sent.
pub struct Description {
    pub checksum: Checksum,
    pub size: Option<u64>,
}

pub async fn fetch(client: &Client<'_>, cache: &Cache<'_>, file: &str) -> Result<PathBuf> {
    let describe_at = async |revision: &str| describe(client, &file_url(client, cache, revision, file)?).await;
    let (commit, description) = cache.at_pinned_commit(describe_at).await.map_err(|mut error| {
        let reference = cache.reference_path();
        if error.code == ErrorCode::ModelNotFound && reference.is_file() {
            error.message += &format!(". If it is newer than the cached revision, delete {}", reference.display());
        }
        error
    })?;
    let url = file_url(client, cache, commit.as_str(), file)?;
    fetch_described(client, cache, &commit, file, url, description).await
}

pub async fn fetch_described(
    client: &Client<'_>,
    cache: &Cache<'_>,
    commit: &Commit,
    file: &str,
    url: Url,
    description: Description,
) -> Result<PathBuf> {
    let checksum = &description.checksum;
    let blob = cache.blob_path(checksum);
    let mut transfer =
        Transfer { client, file, url, size: description.size, path: blob.with_extension("incomplete"), furthest: 0 };
    // Held until the link is made. The system releases it if the process dies.
    let lock = cache.open_lock(checksum)?;
    transfer.wait_for(&lock).await;
    if !(blob.is_file() && checksum.matches(&blob, client.control)?) {
        transfer.complete(checksum, &blob).await?;
    }
    cache.link(checksum, commit, file)
}

pub async fn checksum_at(client: &Client<'_>, cache: &Cache<'_>, commit: &Commit, file: &str) -> Result<Checksum> {
    Ok(describe(client, &file_url(client, cache, commit.as_str(), file)?).await?.1.checksum)
}

fn file_url(client: &Client<'_>, cache: &Cache<'_>, revision: &str, file: &str) -> Result<Url> {
    let Repository { owner, name, .. } = cache.repository;
    client.url([owner, name, "resolve", revision].into_iter().chain(file.split('/')))
}

async fn describe(client: &Client<'_>, url: &Url) -> Result<(Commit, Description)> {
    let response = client.retry(async || client.head(url).await).await?;
    let commit = header(&response, "x-repo-commit").and_then(Commit::parse);
    let checksum = header(&response, "x-linked-etag").or(header(&response, "etag")).and_then(Checksum::from_etag);
    let (commit, checksum) = commit.zip(checksum).ok_or_else(|| client.not_a_hub("the file's commit and checksum"))?;
    // A redirect's own length is not the file's.
    let length = header(&response, "content-length").filter(|_| response.status().is_success());
    let size = header(&response, "x-linked-size").or(length).and_then(|size| size.parse().ok());
    Ok((commit, Description { checksum, size }))
}

struct Transfer<'a> {
    client: &'a Client<'a>,
    file: &'a str,
    url: Url,
    size: Option<u64>,
    /// Where the bytes gather. It outlives a failure, for the next call to resume.
    path: PathBuf,
    /// The most bytes ever held. Only passing it is progress, as a server may start over each time.
    furthest: u64,
}

impl Transfer<'_> {
    /// Takes the lock, reporting the progress of whoever holds it meanwhile.
    async fn wait_for(&mut self, lock: &File) {
        loop {
            match lock.try_lock() {
                Ok(()) => return,
                Err(TryLockError::WouldBlock) => {
                    if let Ok(partial) = self.path.metadata() {
                        self.report(partial.len());
                    }
                    tokio::time::sleep(LOCK_POLL).await;
                }
                Err(TryLockError::Error(cause)) => {
                    log!("the cache cannot be locked ({cause}), so this process downloads its own {}", self.file);
                    self.path.set_extension(format!("{}.incomplete", std::process::id()));
                    return;
                }
            }
        }
    }

    async fn complete(&mut self, checksum: &Checksum, blob: &Path) -> Result<()> {
        let client = self.client;
        let mut partial = open_for_writing(&self.path)?;
        // Damage may be in the bytes left by an earlier call, so it earns one more try, from the start.
        let mut is_intact = false;
        for _ in 0..2 {
            client.retry(async || self.receive(&mut partial).await).await?;
            is_intact = checksum.matches(&self.path, client.control)?;
            if is_intact {
                break;
            }
            self.start_over(&mut partial)?;
            self.furthest = 0;
        }
        ensure!(is_intact, Download, "what arrived does not match its checksum, twice. Check any proxy or mirror");
        // Once named as a blob it is mostly trusted, so it must survive a power cut.
        in_background(move || partial.sync_all())
            .await?
            .and_then(|()| fs::rename(&self.path, blob))
            .map_err(|cause| unwritable_cache(blob, &cause))
    }

    /// One request for the bytes still missing.
    async fn receive(&mut self, partial: &mut File) -> Result<(), Failure> {
        let mut loaded = self.written(partial.seek(SeekFrom::End(0)))?;
        self.report(loaded);
        if self.size.is_some_and(|size| loaded >= size) {
            return Ok(());
        }
        let mut response = self.client.get(&self.url, loaded).await?;
        match response.status() {
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(()),
            StatusCode::PARTIAL_CONTENT if range_start(&response) == Some(loaded) => {}
            StatusCode::PARTIAL_CONTENT => {
                self.start_over(partial)?;
                return Err(Failure::transient("the wrong part of the file was sent"));
            }
            _ => {
                self.start_over(partial)?;
                loaded = 0;
            }
        }
        self.size = self.size.or_else(|| response.content_length()?.checked_add(loaded));
        while let Some(chunk) = self.client.next_chunk(&mut response).await? {
            self.client.control.check()?;
            loaded += chunk.len() as u64;
            if self.size.is_some_and(|size| loaded > size) {
                self.start_over(partial)?;
                return Err(self.client.not_a_hub("a file of the size it announced").into());
            }
            self.written(partial.write_all(&chunk))?;
            self.report(loaded);
            if loaded > self.furthest {
                self.furthest = loaded;
                self.client.renew_retries();
            }
        }
        if self.size.is_some_and(|size| loaded < size) {
            return Err(Failure::transient("the connection closed early"));
        }
        Ok(())
    }

    fn start_over(&self, partial: &mut File) -> Result<()> {
        self.written(partial.set_len(0).and_then(|()| partial.rewind()))
    }

    fn written<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| unwritable_cache(&self.path, &cause))
    }

    fn report(&self, loaded: u64) {
        let total = self.size.unwrap_or(0);
        self.client.control.report(Progress { phase: Phase::Download, file: self.file.into(), loaded, total });
    }
}

/// Reads `Content-Range: bytes START-END/SIZE`.
fn range_start(response: &Response) -> Option<u64> {
    header(response, "content-range")?.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
}
