//! A model file mapped read-only, with control over which of its pages stay resident.

use std::{
    fs::{self, File},
    io::ErrorKind,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use breeze_error::{Error, Result, bail, ensure, error};
use bytes::Bytes;
use memmap2::Mmap;
#[cfg(windows)]
use windows_sys::Win32::System::{Memory, Threading::GetCurrentProcess};

use crate::files::text_head;

/// On a page fault Linux also maps the cached pages within this many bytes.
const FAULT_AROUND: usize = 64 << 10;
/// Or the whole folio that holds the page: an aligned part of the file, of up to this many bytes.
const LARGEST_FOLIO: usize = 2 << 20;

/// Clones share the mapping, which ends with the last of them.
#[derive(Clone, Debug)]
pub struct MappedFile(Arc<Mapping>);

#[derive(Debug)]
struct Mapping {
    path: PathBuf,
    file: File,
    map: Mmap,
}

/// The error for a model file that cannot be reached.
pub fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    match cause.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            error!(ModelNotFound, "{} does not exist. Check the path.", path.display())
        }
        _ => Error::io("read", path, cause),
    }
}

/// Recognises what a failed download leaves under a model's name, and completes the sentence "FILE is ...".
fn placeholder(bytes: &[u8]) -> Option<&'static str> {
    let head = text_head(bytes);
    let starts = |prefix: &str| head.starts_with(prefix);
    if starts("version https://git-lfs") {
        Some("a Git LFS pointer, not the model itself. Run `git lfs pull` in its repository, or download the file.")
    } else if ["<!doctype", "<html", "<head", "<body", "<!--", "<?xml"].into_iter().any(starts) {
        Some("an HTML page, not a model. Download the file itself: on huggingface.co, from /resolve/, not /blob/.")
    } else {
        None
    }
}

/// The bytes of a large table, read from the disk only where they are touched.
pub fn map_file(path: &Path) -> Result<Bytes> {
    MappedFile::open(path).map(|file| file.share())
}

impl MappedFile {
    /// Refuses what a failed download leaves in place of a model, whatever the format.
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |cause| unreadable(path, &cause);
        // Asked before opening, because opening a pipe blocks.
        let status = fs::metadata(path).map_err(failed)?;
        ensure!(!status.is_dir(), ModelInvalid, "{} is a folder, not a model file", path.display());
        ensure!(status.is_file(), ModelInvalid, "{} is not a regular file", path.display());
        ensure!(status.len() > 0, ModelInvalid, "{} is empty. Download it again.", path.display());
        let file = File::open(path).map_err(failed)?;
        // SAFETY: the mapping is read-only, and this library replaces files only by renaming. As with every mapped
        // file, another program must not change it while it is open.
        let map = unsafe { Mmap::map(&file) }.map_err(|cause| Error::io("map", path, &cause))?;
        if let Some(explanation) = placeholder(&map) {
            bail!(ModelInvalid, "{} is {explanation}", path.display());
        }
        Ok(Self(Arc::new(Mapping { path: path.to_owned(), file, map })))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Puts the file's name in front of an error about its contents.
    pub fn blame(&self, error: Error) -> Error {
        error.within(self.path().display())
    }

    /// The whole file, as a handle whose slices keep the mapping alive.
    pub fn share(&self) -> Bytes {
        Bytes::from_owner(self.clone())
    }

    /// Copies from the file without touching the mapping, where a few bytes cost a page fault and stay resident.
    pub fn read_at(&self, start: usize, target: &mut [u8]) -> Result<()> {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_exact_at(&self.0.file, target, start as u64);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(&self.0.file, target, start as u64)
            .and_then(|count| if count == target.len() { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) });
        read.map_err(|cause| Error::io("read", self.path(), &cause))
    }

    /// Drops the pages under `bytes` from the resident set. They are read again when next touched.
    pub fn release(&self, bytes: &[u8]) {
        if let Some(range) = self.locate(bytes) {
            self.drop_pages(range);
        }
    }

    /// Like `release`, and also drops the neighbouring pages that reading `bytes` brought in.
    pub fn release_around(&self, bytes: &[u8]) {
        if let Some(Range { start, end }) = self.locate(bytes) {
            let start = start.saturating_sub(FAULT_AROUND) / LARGEST_FOLIO * LARGEST_FOLIO;
            self.drop_pages(start..self.0.map.len().min((end + FAULT_AROUND).next_multiple_of(LARGEST_FOLIO)));
        }
    }

    /// Asks the system to start reading `bytes` from the disk, without waiting for it.
    pub fn prefetch(&self, bytes: &[u8]) {
        if let Some(range) = self.locate(bytes) {
            self.fetch_pages(range);
        }
    }

    /// Where `bytes` lie in the file; `None` for an empty slice or any other memory.
    fn locate(&self, bytes: &[u8]) -> Option<Range<usize>> {
        let start = bytes.as_ptr().addr().checked_sub(self.0.map.as_ptr().addr())?;
        let end = start.checked_add(bytes.len())?;
        (start < end && end <= self.0.map.len()).then_some(start..end)
    }

    /// Only a hint: a refusal changes nothing but speed.
    #[cfg(unix)]
    fn fetch_pages(&self, range: Range<usize>) {
        let _ = self.0.map.advise_range(memmap2::Advice::WillNeed, range.start, range.len());
    }

    #[cfg(windows)]
    fn fetch_pages(&self, range: Range<usize>) {
        let start = self.0.map[range.clone()].as_ptr().cast_mut().cast();
        let pages = Memory::WIN32_MEMORY_RANGE_ENTRY { VirtualAddress: start, NumberOfBytes: range.len() };
        // SAFETY: the one range lies in the mapping, and is only read.
        unsafe { Memory::PrefetchVirtualMemory(GetCurrentProcess(), 1, &pages, 0) };
    }

    #[cfg(unix)]
    fn drop_pages(&self, range: Range<usize>) {
        // SAFETY: the range lies in a read-only file mapping, so dropped pages come back with the same contents.
        let _ =
            unsafe { self.0.map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len()) };
    }

    #[cfg(windows)]
    fn drop_pages(&self, range: Range<usize>) {
        // SAFETY: the range lies in the mapping. Unlocking pages that are not locked only takes them out of the
        // working set.
        unsafe { Memory::VirtualUnlock(self.0.map.as_ptr().add(range.start).cast(), range.len()) };
    }
}

impl AsRef<[u8]> for MappedFile {
    fn as_ref(&self) -> &[u8] {
        &self.0.map
    }
}
