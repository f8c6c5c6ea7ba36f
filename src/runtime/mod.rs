//! Safe ownership of ggml, and the kernels of our own.

mod dtype;

pub use dtype::DType;
