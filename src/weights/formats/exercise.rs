//! Opens a file and reads all that it holds. The mutation tests and the fuzz targets feed these arbitrary bytes.

use std::{hint::black_box, path::Path};

use breeze_error::Result;

use super::{gguf::Gguf, onnx::Onnx};
use crate::source::SourceTensor;

/// Reads every tensor, whatever becomes of the others, and gives the first error.
fn read_all(tensors: impl Iterator<Item = Result<SourceTensor>>) -> Result<()> {
    let outcomes: Vec<_> = tensors.map(|tensor| tensor?.to_vec().map(|values| drop(black_box(values)))).collect();
    outcomes.into_iter().collect()
}

pub fn gguf(path: &Path) -> Result<()> {
    let gguf = Gguf::open(path)?;
    let metadata = gguf.metadata();
    for (key, value) in metadata.iter() {
        let singles = (metadata.get::<usize>(key), metadata.get::<f32>(key), metadata.get::<&str>(key));
        let arrays = (metadata.get::<Vec<i32>>(key), metadata.get::<Vec<f32>>(key), metadata.get::<Vec<&str>>(key));
        drop(black_box((value.to_string(), singles, arrays)));
    }
    for tensor in gguf.tensors() {
        assert_eq!(tensor.dtype.byte_len(tensor.element_count()), Some(gguf.bytes(tensor).len()));
        assert!(gguf.bytes(tensor).as_ptr().cast::<f32>().is_aligned());
    }
    read_all(gguf.tensors().iter().map(|tensor| gguf.source(tensor)))
}

pub fn onnx(path: &Path) -> Result<()> {
    let onnx = Onnx::open(path)?;
    for node in onnx.nodes() {
        black_box(node.spacing("strides"));
        black_box(node.inputs.first().map(|input| (onnx.producer(input), onnx.consumers(input))));
    }
    read_all(onnx.initializer_names().map(|name| onnx.initializer(name)))
}

pub fn safetensors(path: &Path) -> Result<()> {
    let checkpoint = super::safetensors::open(path)?;
    read_all(checkpoint.names().map(|name| checkpoint.tensor(name)))
}

pub fn torch(path: &Path) -> Result<()> {
    let archive = super::torch::open(path)?;
    read_all(archive.names().map(|name| archive.tensor(name)))
}

pub fn npy(path: &Path) -> Result<()> {
    read_all(std::iter::once(super::npy::open(path)))
}
