//! Writers for the formats that the library only reads.

mod json;
mod onnx;
mod safetensors;
#[cfg(test)]
mod tests;
mod torch;

pub use json::write_json;
pub use onnx::OnnxWriter;
pub use safetensors::SafetensorsWriter;
pub use torch::TorchWriter;
