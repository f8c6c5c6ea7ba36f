//! Checkpoints in the safetensors format: one file, or shards listed in an index.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    path::Path,
};

use breeze_error::{Result, bail, ensure, error};
use breeze_runtime::DType;
use breeze_system::{MappedFile, decode_text};
use safetensors::{Dtype, tensor::Metadata};
use serde::Deserialize;

use super::{
    recognise::{Format, truncated},
    tensor_file::{TensorFile, Tensors},
};
use crate::source::Encoding;

/// The most JSON that is parsed, in a header or an index. A model of ten thousand tensors needs about a megabyte.
const MAX_JSON_LEN: usize = 16 << 20;

#[derive(Deserialize)]
struct Index {
    /// From a tensor's name to its shard's file name.
    weight_map: BTreeMap<String, String>,
}

/// Opens a `.safetensors` file, or a `.safetensors.index.json` with all its shards.
pub fn open(path: &Path) -> Result<TensorFile> {
    let file = MappedFile::open(path)?;
    let tensors = if Format::of(file.as_ref()) == Format::Json { read_index(&file) } else { read_shard(path) }?;
    Ok(TensorFile { file, tensors })
}

fn encoding(dtype: Dtype) -> Result<Encoding> {
    Ok(match dtype {
        Dtype::F64 => Encoding::F64,
        Dtype::F32 => Encoding::Ggml(DType::F32),
        Dtype::F16 => Encoding::Ggml(DType::F16),
        Dtype::BF16 => Encoding::Ggml(DType::BF16),
        Dtype::I64 => Encoding::Ggml(DType::I64),
        Dtype::I32 => Encoding::Ggml(DType::I32),
        Dtype::I16 => Encoding::I16,
        Dtype::I8 => Encoding::I8,
        Dtype::U8 | Dtype::BOOL => Encoding::U8,
        other => bail!(ModelInvalid, "its type {other:?} is not supported. Use the BF16, F16 or F32 checkpoint."),
    })
}

fn parse_json<'a, T: Deserialize<'a>>(json: &'a [u8], what: &str) -> Result<T> {
    ensure!(json.len() <= MAX_JSON_LEN, ModelInvalid, "it is too large for a safetensors {what}");
    serde_json::from_slice(json).map_err(|cause| match cause.is_eof() {
        true => truncated(format_args!("its {what}")),
        false => error!(ModelInvalid, "it has no valid safetensors {what} ({cause})"),
    })
}

fn read_index(file: &MappedFile) -> Result<Tensors> {
    let text = decode_text(file.as_ref()).ok_or_else(|| file.blame(error!(ModelInvalid, "it is not text")))?;
    let index: Index = parse_json(text.as_bytes(), "index").map_err(|error| file.blame(error))?;
    let (mut shards, mut tensors) = (BTreeMap::new(), BTreeMap::new());
    for (name, shard_name) in index.weight_map {
        // Judged by name, not by where it leads: in the hub's cache every shard is a link to elsewhere.
        if matches!(shard_name.as_str(), "" | "." | "..") || shard_name.contains(['/', '\\', ':', '\0']) {
            return Err(file.blame(error!(ModelInvalid, "the shard {shard_name:?} is not a file beside the index")));
        }
        let path = file.path().with_file_name(&shard_name);
        let shard = match shards.entry(shard_name) {
            Entry::Occupied(opened) => opened.into_mut(),
            Entry::Vacant(unopened) => unopened.insert(read_shard(&path)?),
        };
        let missing = || error!(ModelInvalid, "{} lacks {name}, which its index lists", path.display());
        let stored = shard.remove(&name).ok_or_else(missing)?;
        tensors.insert(name, stored);
    }
    Ok(tensors)
}

fn read_shard(path: &Path) -> Result<Tensors> {
    let shard = Format::Safetensors.open(path)?;
    parse_shard(&shard).map_err(|error| shard.blame(error))
}

fn parse_shard(shard: &MappedFile) -> Result<Tensors> {
    let file = shard.share();
    let parts = file
        .split_first_chunk()
        .and_then(|(header_len, rest)| rest.split_at_checked(u64::from_le_bytes(*header_len).try_into().ok()?));
    let (header, data) = parts.ok_or_else(|| truncated("its header"))?;
    // Deserialising checks that the tensors' sizes match their shapes, and that they follow each other without gaps.
    let metadata: Metadata = parse_json(header, "header")?;
    let mut tensors = BTreeMap::new();
    for (name, info) in metadata.tensors() {
        let bytes = data.get(info.data_offsets.0..info.data_offsets.1).ok_or_else(|| truncated("its tensors"))?;
        let tensor =
            encoding(info.dtype).and_then(|encoding| encoding.tensor(info.shape.clone(), shard, file.slice_ref(bytes)));
        let tensor = tensor.map_err(|error| shard.blame(error.within(&name)));
        tensors.insert(name, tensor);
    }
    Ok(tensors)
}

#[cfg(test)]
mod tests;
