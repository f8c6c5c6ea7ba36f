//! Files that are read whole: settings, vocabularies and voices.

use std::{fs::File, io::Read, path::Path};

use crate::{Error, Result};

/// The file, or its first `limit` bytes.
pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| Error::io("read", path, &cause))
}

/// Editors on Windows put one in front of UTF-8, and JSON does not allow it.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
