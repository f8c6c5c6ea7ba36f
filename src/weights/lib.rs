//! Weight files: reading checkpoints, writing and quantizing GGUF, and handing a file's tensors to a model.

pub mod formats;
mod loader;
pub mod output;
pub mod quantize;
pub mod random;
pub mod source;
pub mod testing;
#[cfg(test)]
mod tests;

pub use formats::explain::explain_unrecognised;
pub use loader::{FileTensor, Loader, StageContents};
