//! The file formats that weights come in.

#[cfg(any(test, fuzzing))]
pub mod exercise;
pub mod explain;
pub mod gguf;
pub mod npy;
pub mod onnx;
pub mod recognise;
pub mod safetensors;
pub mod tensor_file;
pub mod tokenizer;
pub mod torch;

use std::path::Path;

use breeze_error::Result;
use breeze_system::MappedFile;
use recognise::Format;
use tensor_file::TensorFile;

/// Opens a PyTorch archive or a safetensors file, told apart by its contents.
pub fn open_tensors(path: &Path) -> Result<TensorFile> {
    match Format::of(MappedFile::open(path)?.as_ref()) {
        Format::Zip => torch::open(path),
        _ => safetensors::open(path),
    }
}
