//! A file of named tensors in either of PyTorch's formats, told apart by its contents.

use std::path::Path;

use super::{
    mapped::MappedFile, recognise::Format, safetensors::Safetensors, source::SourceTensor, torch::TorchArchive,
};
use crate::Result;

#[derive(Debug)]
pub enum TensorFile {
    Safetensors(Safetensors),
    Torch(TorchArchive),
}

impl TensorFile {
    pub fn open(path: &Path) -> Result<Self> {
        match Format::of(MappedFile::open(path)?.as_ref()) {
            Format::Zip => TorchArchive::open(path).map(Self::Torch),
            _ => Safetensors::open(path).map(Self::Safetensors),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Safetensors(file) => file.path(),
            Self::Torch(file) => file.path(),
        }
    }

    /// The tensors' names, sorted.
    pub fn names(&self) -> Box<dyn Iterator<Item = &str> + '_> {
        match self {
            Self::Safetensors(file) => Box::new(file.names()),
            Self::Torch(file) => Box::new(file.names()),
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::Safetensors(file) => file.contains(name),
            Self::Torch(file) => file.contains(name),
        }
    }

    pub fn tensor(&self, name: &str) -> Result<SourceTensor> {
        match self {
            Self::Safetensors(file) => file.tensor(name),
            Self::Torch(file) => file.tensor(name),
        }
    }
}
