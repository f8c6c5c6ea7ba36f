//! The file formats that weights come in.

#[cfg(any(test, fuzzing))]
pub mod exercise;
pub mod gguf;
pub mod npy;
pub mod onnx;
pub mod recognise;
pub mod safetensors;
pub mod tensor_file;
pub mod tokenizer;
pub mod torch;
