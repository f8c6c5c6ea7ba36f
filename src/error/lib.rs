//! The one error type. Its code is part of the public API; its message says what to do next.

use std::{any::Any, fmt, io, path::Path};

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ErrorCode {
    #[serde(rename = "ERR_INVALID_OPTION")]
    InvalidOption,
    #[serde(rename = "ERR_MODEL_NOT_FOUND")]
    ModelNotFound,
    #[serde(rename = "ERR_MODEL_INVALID")]
    ModelInvalid,
    #[serde(rename = "ERR_INVALID_AUDIO")]
    InvalidAudio,
    #[serde(rename = "ERR_LIMIT")]
    Limit,
    #[serde(rename = "ERR_MEMORY_BUDGET")]
    MemoryBudget,
    #[serde(rename = "ERR_DOWNLOAD")]
    Download,
    #[serde(rename = "ERR_DEVICE")]
    Device,
    #[serde(rename = "ERR_PHONEMIZER")]
    Phonemizer,
    #[serde(rename = "ERR_DISPOSED")]
    Disposed,
    #[serde(rename = "ERR_IO")]
    Io,
    /// A caught panic: always a fault of this library.
    #[serde(rename = "ERR_INTERNAL")]
    Internal,
    #[serde(rename = "ABORT_ERR")]
    Aborted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn aborted() -> Self {
        Self::new(ErrorCode::Aborted, "The operation was aborted")
    }

    /// A failed file operation: `Error::io("read", path, &cause)`.
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        Self::new(ErrorCode::Io, format!("Cannot {action} {}: {cause}", path.display()))
    }

    /// What `catch_unwind` caught.
    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Self::new(ErrorCode::Internal, format!("A bug in breeze-tts, please report it: {}", text.unwrap_or("a panic")))
    }

    /// Puts what was being worked on, such as a file name, in front of the message.
    pub fn within(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`]: `error!(ModelInvalid, "{name} is missing")`.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorCode::$code, format!($($message)+))
    };
}

/// Returns an [`Error`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($error)+);
        }
    }};
}
