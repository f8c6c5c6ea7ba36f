//! One repository's part of the hub cache:
//!
//! ```text
//! .locks/models--OWNER--NAME/CHECKSUM.lock
//! models--OWNER--NAME/
//!   blobs/CHECKSUM           content; CHECKSUM.incomplete while it arrives
//!   refs/REVISION            the commit that a branch or tag is pinned to
//!   snapshots/COMMIT/FILE    a link to the blob
//!   .listings/COMMIT.json    the repository's files (our addition)
//! ```

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use breeze_error::{Error, Result, ensure};
use breeze_system::{AtomicFile, unwritable_cache};
use breeze_task::Control;

use crate::{
    checksum::Checksum,
    repository::{Commit, Repository},
};

pub const LOCK_POLL: Duration = Duration::from_millis(25);

pub struct Cache<'a> {
    pub repository: &'a Repository,
    folder: PathBuf,
    locks: PathBuf,
    first_commit: Option<&'static str>,
}

impl<'a> Cache<'a> {
    pub fn new(root: &Path, repository: &'a Repository) -> Self {
        let name = format!("models--{}--{}", repository.owner, repository.name);
        Self { repository, folder: root.join(&name), locks: root.join(".locks").join(name), first_commit: None }
    }

    /// The commit to pin, if there is no pin yet.
    pub fn starting_at(self, first_commit: Option<&'static str>) -> Self {
        Self { first_commit, ..self }
    }

    pub fn pinned_commit(&self) -> Option<Commit> {
        Commit::parse(&self.repository.revision)
            .or_else(|| Commit::parse(fs::read_to_string(self.reference_path()).ok()?.trim()))
    }

    /// Puts a question to the hub at the pinned commit. With none yet, the commit of its answer becomes the pin.
    pub async fn at_pinned_commit<T>(&self, ask: impl AsyncFn(&str) -> Result<(Commit, T)>) -> Result<(Commit, T)> {
        let pinned = match self.pinned_commit() {
            Some(pinned) => pinned,
            None => {
                let (commit, answer) = ask(self.first_commit.unwrap_or(&self.repository.revision)).await?;
                let is_as_asked = self.first_commit.is_none_or(|first| first == commit.as_str());
                ensure!(is_as_asked, Download, "the hub answered for another commit than the published one");
                let pinned = self.pin(&commit)?;
                if pinned == commit {
                    return Ok((commit, answer));
                }
                pinned
            }
        };
        let (commit, answer) = ask(pinned.as_str()).await?;
        ensure!(commit == pinned, Download, "the hub answered for another commit than {}", pinned.as_str());
        Ok((commit, answer))
    }

    /// Returns the commit that holds, which is another process's if that came first.
    fn pin(&self, commit: &Commit) -> Result<Commit> {
        // The Python tools take a reference without a snapshot for damage.
        create_folder(&self.snapshot_folder(commit))?;
        let path = self.reference_path();
        let content = commit.as_str().as_bytes();
        if write(&path, content, AtomicFile::publish_as_new).is_err() {
            if let Some(winner) = self.pinned_commit() {
                return Ok(winner);
            }
            write(&path, content, AtomicFile::publish)?;
        }
        Ok(commit.clone())
    }

    pub fn reference_path(&self) -> PathBuf {
        join(self.folder.join("refs"), &self.repository.revision)
    }

    pub fn blob_path(&self, checksum: &Checksum) -> PathBuf {
        self.folder.join("blobs").join(checksum.as_str())
    }

    pub fn snapshot_folder(&self, commit: &Commit) -> PathBuf {
        self.folder.join("snapshots").join(commit.as_str())
    }

    pub fn snapshot_path(&self, commit: &Commit, file: &str) -> PathBuf {
        join(self.snapshot_folder(commit), file)
    }

    /// The file that a blob's writer locks. It is never deleted, as a waiting process may have it open.
    pub fn open_lock(&self, checksum: &Checksum) -> Result<File> {
        open_for_writing(&self.locks.join(format!("{}.lock", checksum.as_str())))
    }

    /// Holds the blob's lock until dropped, where the file system has locks.
    pub fn wait_for_lock(&self, checksum: &Checksum, control: &Control) -> Result<File> {
        let lock = self.open_lock(checksum)?;
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            control.check()?;
            std::thread::sleep(LOCK_POLL);
        }
        Ok(lock)
    }

    /// Makes a blob appear in a snapshot: as a symbolic link, or else a hard link, or else a copy.
    pub fn link(&self, checksum: &Checksum, commit: &Commit, file: &str) -> Result<PathBuf> {
        let path = self.snapshot_path(commit, file);
        if path.is_file() {
            return Ok(path);
        }
        create_parent(&path)?;
        // Relative, so that the cache can be moved.
        let mut target: PathBuf = std::iter::repeat_n("..", file.split('/').count() + 1).collect();
        target.extend(["blobs", checksum.as_str()]);
        if symlink(&target, &path).is_ok() && path.is_file() {
            return Ok(path);
        }
        // A link that leads nowhere may be in the way.
        let _ = fs::remove_file(&path);
        let blob = self.blob_path(checksum);
        if fs::hard_link(&blob, &path).is_err() {
            let content = File::open(&blob).map_err(|cause| Error::io("read", &blob, &cause))?;
            write(&path, content, AtomicFile::publish)?;
        }
        Ok(path)
    }

    fn listing_path(&self, commit: &Commit) -> PathBuf {
        self.folder.join(".listings").join(format!("{}.json", commit.as_str()))
    }

    pub fn listing(&self, commit: &Commit) -> Option<Vec<String>> {
        serde_json::from_slice(&fs::read(self.listing_path(commit)).ok()?).ok()
    }

    pub fn remember_listing(&self, commit: &Commit, files: &[String]) -> Result<()> {
        write(&self.listing_path(commit), serde_json::Value::from(files).to_string().as_bytes(), AtomicFile::publish)
    }

    /// Of every commit.
    pub fn all_snapshot_paths(&self) -> Vec<PathBuf> {
        let folders = fs::read_dir(self.folder.join("snapshots")).into_iter().flatten().flatten();
        let commits = folders.filter_map(|folder| Commit::parse(folder.file_name().to_str()?));
        commits
            .flat_map(|commit| {
                self.snapshot_files(&commit).into_iter().map(move |file| self.snapshot_path(&commit, &file))
            })
            .collect()
    }

    /// The files that a snapshot holds, sorted.
    pub fn snapshot_files(&self, commit: &Commit) -> Vec<String> {
        let mut files = Vec::new();
        let mut folders = vec![(self.snapshot_folder(commit), String::new())];
        while let Some((folder, prefix)) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push((entry.path(), name + "/"));
                } else if entry.path().is_file() {
                    files.push(name);
                }
            }
        }
        files.sort_unstable();
        files
    }
}

/// Opens or creates a file, keeping its content.
pub fn open_for_writing(path: &Path) -> Result<File> {
    create_parent(path)?;
    let opened = File::options().write(true).create(true).truncate(false).open(path);
    opened.map_err(|cause| unwritable_cache(path, &cause))
}

/// Joins part by part, so that the result has the system's separators.
fn join(mut folder: PathBuf, relative: &str) -> PathBuf {
    folder.extend(relative.split('/'));
    folder
}

fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|cause| unwritable_cache(folder, &cause))
}

fn create_parent(path: &Path) -> Result<()> {
    create_folder(path.parent().unwrap_or(path))
}

fn write(path: &Path, content: impl io::Read, publish: fn(AtomicFile) -> io::Result<()>) -> Result<()> {
    create_parent(path)?;
    AtomicFile::holding(path, content).and_then(publish).map_err(|cause| unwritable_cache(path, &cause))
}

fn symlink(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, path);
}
