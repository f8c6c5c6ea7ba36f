//! Files that are read whole, such as settings, vocabularies and voices.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::{self, Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use breeze_error::{Error, Result, error};
use encoding_rs::UTF_8;

/// How much of a file tells what kind of text it is.
const HEAD_LEN: usize = 512;
/// Whoever reads a pipe holds a place that other requests may need.
const PIPE_PATIENCE: Duration = Duration::from_secs(10);
const PIPE_POLL: Duration = Duration::from_millis(2);

/// A regular file, or its first `limit` bytes.
pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = open_without_waiting(path).and_then(|file| match file.metadata()? {
        status if status.is_file() || status.is_dir() => file.take(limit).read_to_end(&mut bytes),
        _ => Err(not_regular()),
    });
    read.map(|_| bytes).map_err(|cause| Error::io("read", path, &cause))
}

/// The same, but it may be a pipe. That is given up on if it stays silent, or once `go_on` fails.
pub fn read_file_or_pipe(path: &Path, limit: u64, go_on: impl Fn() -> Result<()>) -> Result<Vec<u8>> {
    let failed = |cause| Error::io("read", path, &cause);
    let file = open_without_waiting(path).map_err(failed)?;
    let is_regular = file.metadata().map_err(failed)?.is_file();
    let (mut file, mut bytes, mut last_heard) = (file.take(limit), Vec::new(), Instant::now());
    loop {
        let before = bytes.len();
        match file.read_to_end(&mut bytes) {
            Err(cause) if cause.kind() != io::ErrorKind::WouldBlock => return Err(failed(cause)),
            // A pipe also seems to end until its writer has opened it.
            Ok(_) if is_regular || !bytes.is_empty() => return Ok(bytes),
            _ if bytes.len() > before => last_heard = Instant::now(),
            _ if last_heard.elapsed() < PIPE_PATIENCE => thread::sleep(PIPE_POLL),
            _ => return Err(failed(io::Error::other(format!("nothing was written to it for {PIPE_PATIENCE:?}")))),
        }
        go_on()?;
    }
}

/// A plain `open` of a pipe waits for its writer, and nothing can interrupt that.
#[cfg(unix)]
fn open_without_waiting(path: &Path) -> io::Result<File> {
    std::os::unix::fs::OpenOptionsExt::custom_flags(File::options().read(true), libc::O_NONBLOCK).open(path)
}

/// Windows cannot read a pipe or a console without waiting, so they are refused.
#[cfg(windows)]
fn open_without_waiting(path: &Path) -> io::Result<File> {
    use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};
    let file = File::open(path)?;
    // SAFETY: the handle is open.
    let kind = unsafe { GetFileType(std::os::windows::io::AsRawHandle::as_raw_handle(&file)) };
    if kind == FILE_TYPE_DISK { Ok(file) } else { Err(not_regular()) }
}

fn not_regular() -> io::Error {
    io::Error::other("it is not a regular file")
}

/// UTF-8, or the encoding that a byte-order mark names. `None` if the bytes are not valid in it.
pub fn decode_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, has_errors) = UTF_8.decode(bytes);
    (!has_errors).then_some(text)
}

/// The start of a file as text, in lower case and without leading space.
pub fn text_head(bytes: &[u8]) -> String {
    UTF_8.decode(&bytes[..bytes.len().min(HEAD_LEN)]).0.trim_ascii_start().to_ascii_lowercase()
}

/// The one name of a file that exists. Windows cannot follow links on some drives, such as RAM disks.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|cause| if path.exists() { path::absolute(path) } else { Err(cause) })
}

/// Whether the process or the system has too many files open.
pub fn is_out_of_descriptors(cause: &io::Error) -> bool {
    #[cfg(unix)]
    let codes = [libc::EMFILE, libc::ENFILE];
    #[cfg(windows)]
    let codes = [windows_sys::Win32::Foundation::ERROR_TOO_MANY_OPEN_FILES as i32];
    cause.raw_os_error().is_some_and(|code| codes.contains(&code))
}

pub fn unwritable_cache(path: &Path, cause: &io::Error) -> Error {
    let failure = Error::io("write", path, cause);
    error!(Io, "{failure}. Set `cacheDir` or BREEZE_CACHE_DIR to a writable folder with free space")
}
