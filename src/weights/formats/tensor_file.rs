//! A file of named tensors in either of PyTorch's formats.

use std::{collections::BTreeMap, path::Path};

use breeze_error::{Result, error};
use breeze_system::MappedFile;

use super::recognise::Format;
use crate::source::SourceTensor;

/// A tensor that cannot be read is an error only for whoever asks for it.
pub(crate) type Tensors = BTreeMap<String, Result<SourceTensor>>;

#[derive(Debug)]
pub struct TensorFile {
    /// The file that was opened, which may be an index of shards.
    pub(crate) file: MappedFile,
    pub(crate) tensors: Tensors,
}

impl TensorFile {
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn is_torch(&self) -> bool {
        Format::of(self.file.as_ref()) == Format::Zip
    }

    /// The tensors' names, sorted. The keys of nested dictionaries are joined with dots.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    pub fn tensor(&self, name: &str) -> Result<SourceTensor> {
        self.tensors.get(name).ok_or_else(|| error!(ModelInvalid, "{} lacks {name}", self.path().display()))?.clone()
    }
}
