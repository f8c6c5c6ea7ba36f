//! Tells a file's format from its first bytes.

use std::path::Path;

use breeze_error::{Error, Result, error};
use breeze_system::{MappedFile, text_head};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Gguf,
    Safetensors,
    Onnx,
    Zip,
    Npy,
    Json,
    Unknown,
}

impl Format {
    /// Judges by the first bytes alone.
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            [b'G', b'G', b'U', b'F', ..] => Self::Gguf,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            // The header's length as 64 bits, then the header in JSON.
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Self::Safetensors,
            // Protobuf field 1, the version of the format.
            [8, 1..=127, ..] => Self::Onnx,
            _ if text_head(bytes).starts_with('{') => Self::Json,
            _ => Self::Unknown,
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Gguf => "a GGUF file",
            Self::Safetensors => "a safetensors file",
            Self::Onnx => "an ONNX file",
            Self::Zip => "a zip archive or a pickled PyTorch checkpoint",
            Self::Npy => "a NumPy array",
            Self::Json => "a JSON document",
            Self::Unknown => "a file of unknown format",
        }
    }

    /// Maps a file that must be of this format.
    pub fn open(self, path: &Path) -> Result<MappedFile> {
        let file = MappedFile::open(path)?;
        match Self::of(file.as_ref()) {
            found if found == self => Ok(file),
            found => {
                Err(error!(ModelInvalid, "{} is {}, not {}", path.display(), found.description(), self.description()))
            }
        }
    }
}

/// The error for a file that ends before `part` does.
pub(crate) fn truncated(part: impl std::fmt::Display) -> Error {
    error!(ModelInvalid, "the file is truncated: it ends inside {part}. Download it again.")
}
