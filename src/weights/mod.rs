//! Weight files: reading checkpoints, writing and quantizing GGUF, and keeping the results.

pub mod gguf;
pub mod hub;
mod mapped;
pub mod onnx;
mod output;
pub mod random;
mod recognise;
pub mod safetensors;
pub mod source;

pub use recognise::explain_unrecognised;
