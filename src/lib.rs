//! On-device text-to-speech. Each module imports only those listed after it in `docs/architecture.md`.

pub mod audio;
#[cfg(feature = "node")]
pub mod binding;
pub mod catalog;
pub mod engine;
pub mod error;
pub mod hub;
pub mod kernels;
pub mod models;
pub mod nn;
pub mod runtime;
pub mod system;
pub mod task;
pub mod text;
pub mod weights;

pub use error::{Error, ErrorCode, Result};
