//! Weight files: reading checkpoints, writing and quantizing GGUF, and keeping the results.

pub mod formats;
pub mod layout;
mod loader;
pub(crate) mod output;
pub mod quantize;
pub mod random;
pub mod source;
#[cfg(test)]
pub(crate) mod tests;

pub use formats::recognise::explain_unrecognised;
pub use loader::{FileTensor, Loader, StageContents};
pub use output::write_atomically;
