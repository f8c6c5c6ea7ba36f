//! Weight files: reading checkpoints, writing and quantizing GGUF, and keeping the results.

pub mod cache;
#[cfg(any(test, fuzzing))]
pub mod exercise;
pub mod gguf;
pub mod hub;
pub mod layout;
mod loader;
mod mapped;
pub mod npy;
pub mod onnx;
mod output;
pub mod quantize;
pub mod random;
mod recognise;
pub mod safetensors;
mod small;
pub mod source;
pub mod tensor_file;
#[cfg(test)]
mod tests;
pub mod torch;

pub use loader::{FileTensor, Loader, StageContents};
pub use mapped::map_file;
pub use output::write_atomically;
pub use recognise::explain_unrecognised;
pub use small::{read_at_most, without_byte_order_mark};
