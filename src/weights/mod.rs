//! Weight files: reading checkpoints, writing and quantizing GGUF, and keeping the results.

pub mod cache;
#[cfg(any(test, fuzzing))]
pub mod exercise;
pub mod gguf;
pub mod hub;
pub mod layout;
mod loader;
mod mapped;
pub mod onnx;
mod output;
pub mod quantize;
pub mod random;
mod recognise;
pub mod safetensors;
pub mod source;
#[cfg(test)]
mod tests;

pub use loader::{FileTensor, Loader, StageContents};
pub use output::write_atomically;
pub use recognise::explain_unrecognised;
