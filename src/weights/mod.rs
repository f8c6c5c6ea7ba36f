//! Weight files: reading checkpoints, writing and quantizing GGUF, and handing a file's tensors to a model.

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
