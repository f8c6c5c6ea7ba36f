//! The hash that the hub sends as a file's ETag. It names the file in the cache and proves its content.

use std::{fs::File, io::Read, path::Path};

use breeze_error::{Error, Result};
use breeze_task::Control;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::repository::is_hex;

const SHA256_DIGITS: usize = 64;
const SHA1_DIGITS: usize = 40;
const READ_BYTES: usize = 256 << 10;

/// The SHA-256 of a large file, or the git blob SHA-1 of a small one.
pub struct Checksum(String);

impl Checksum {
    pub fn from_etag(etag: &str) -> Option<Self> {
        let digits = etag.trim_start_matches("W/").trim_matches('"');
        (is_hex(digits, SHA256_DIGITS) || is_hex(digits, SHA1_DIGITS)).then(|| Self(digits.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// As the hub would give it for a file that it stores as a large one, or as a small one.
    pub fn of(path: &Path, is_large: bool, control: &Control) -> Result<Self> {
        if is_large {
            return hash_file(Sha256::new(), path, control).map(Self);
        }
        let length = path.metadata().map_err(|cause| Error::io("read", path, &cause))?.len();
        hash_file(Sha1::new_with_prefix(format!("blob {length}\0")), path, control).map(Self)
    }

    pub fn matches(&self, path: &Path, control: &Control) -> Result<bool> {
        Ok(Self::of(path, self.0.len() == SHA256_DIGITS, control)?.0 == self.0)
    }
}

fn hash_file(mut hasher: impl Digest, path: &Path, control: &Control) -> Result<String> {
    let unreadable = |cause| Error::io("read", path, &cause);
    let mut file = File::open(path).map_err(unreadable)?;
    let mut buffer = vec![0; READ_BYTES];
    loop {
        control.check()?;
        match file.read(&mut buffer).map_err(unreadable)? {
            0 => return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
            length => hasher.update(&buffer[..length]),
        }
    }
}
