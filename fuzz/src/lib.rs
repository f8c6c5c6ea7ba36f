//! Fuzz targets for the parsers of files and of text. On the stable toolchain, from the repository's root:
//!
//! ```sh
//! mkdir -p fuzz/corpus/gguf
//! cargo fuzz run -s none gguf fuzz/corpus/gguf src/weights/formats/samples -- -max_total_time=600
//! ```

use std::{fs, path::Path};

use breeze_error::{ErrorCode, Result};

/// Hands `bytes` to a parser as a file, since the parsers map what they read. A refusal must blame the model.
pub fn as_file(bytes: &[u8], parse: fn(&Path) -> Result<()>) {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    fs::write(&file, bytes).expect("room for a temporary file");
    if let Err(error) = parse(file.path()) {
        assert!(matches!(error.code, ErrorCode::ModelInvalid | ErrorCode::ModelNotFound | ErrorCode::Io), "{error:?}");
    }
}
