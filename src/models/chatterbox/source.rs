//! The weight files that a model is converted from.

use crate::{
    Result,
    weights::{gguf::Gguf, safetensors::Safetensors, source::SourceTensor},
};

/// A file of the makers', whose tensors have PyTorch's names.
pub trait StateDict {
    fn contains(&self, name: &str) -> bool;
    fn tensor(&self, name: &str) -> Result<SourceTensor>;
}

impl StateDict for Safetensors {
    fn contains(&self, name: &str) -> bool {
        self.contains(name)
    }

    fn tensor(&self, name: &str) -> Result<SourceTensor> {
        self.tensor(name)
    }
}

pub enum Source {
    Makers { t3: Box<dyn StateDict>, s3gen: Box<dyn StateDict>, voice_encoder: Box<dyn StateDict> },
    TtsCpp { t3: Box<Gguf>, s3gen: Box<Gguf> },
}
