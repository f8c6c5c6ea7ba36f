//! Files that are read whole, such as settings, vocabularies and voices.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::{self, Path, PathBuf},
};

use breeze_error::{Error, Result, error};
use encoding_rs::UTF_8;

/// How much of a file tells what kind of text it is.
const HEAD_LEN: usize = 512;

/// The file, or its first `limit` bytes.
pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| Error::io("read", path, &cause))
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
