//! Configuration files.

use std::path::Path;

use breeze_error::{Error, Result};

/// Writes the file, and the folders above it.
pub fn write_json(path: &Path, value: &serde_json::Value) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, format!("{value:#}\n")));
    written.map_err(|cause| Error::io("write", path, &cause))
}
