//! GGUF files, read in place. Everything that the header claims is checked on opening, before ggml sees any of it.

mod cursor;
mod metadata;
mod value;
mod writer;

use std::{collections::HashMap, ops::Range, path::Path};

use breeze_error::{Result, ensure, error};
use breeze_runtime::DType;
use breeze_system::MappedFile;
use bytes::Bytes;
use cursor::Cursor;
pub use metadata::Metadata;
pub use value::{FromValue, Value};
pub use writer::GgufWriter;

use super::recognise::{Format, truncated};
use crate::source::{Encoding, SourceTensor, element_count};

const MAGIC: &[u8] = b"GGUF";
/// The version that is written. Version 2 has the same layout.
const VERSION: u32 = 3;
const MAX_AXES: usize = 4;
/// Far beyond any model's tensors or keys; bounds the memory that a header can make us take.
const MAX_ENTRIES: usize = 1 << 18;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorInfo {
    pub name: String,
    pub dtype: DType,
    /// In ggml's order: the first axis is contiguous. One to four axes.
    pub shape: Vec<usize>,
    /// Bytes from the start of the tensor data.
    range: Range<usize>,
}

impl TensorInfo {
    pub fn byte_len(&self) -> usize {
        self.range.len()
    }

    pub fn element_count(&self) -> usize {
        self.shape.iter().product()
    }

    fn parse(name: &str, cursor: &mut Cursor<'_>) -> Result<Self> {
        let axes = cursor.u32()? as usize;
        ensure!(axes <= MAX_AXES, ModelInvalid, "it has {axes} axes, and at most {MAX_AXES} are possible");
        let shape = if axes == 0 { vec![1] } else { (0..axes).map(|_| cursor.size()).collect::<Result<_>>()? };
        let id = cursor.u32()?;
        let dtype = DType::from_id(id).ok_or_else(|| {
            error!(ModelInvalid, "its type (ggml id {id}) is not supported. Use an F16, Q8_0 or K-quant file.")
        })?;
        let size = dtype.byte_len(element_count(&shape)?).filter(|_| shape[0].is_multiple_of(dtype.block_len()));
        let size = size.ok_or_else(|| error!(ModelInvalid, "rows of {} do not fit {}", shape[0], dtype.name()))?;
        let start = cursor.size()?;
        Ok(Self { name: name.into(), dtype, shape, range: start..start.saturating_add(size) })
    }
}

#[derive(Debug)]
pub struct Gguf {
    file: MappedFile,
    metadata: Metadata,
    tensors: Vec<TensorInfo>,
    index_by_name: HashMap<String, usize>,
    data_start: usize,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Format::Gguf.open(path)?;
        let gguf = Self::parse(file.clone()).map_err(|error| file.blame(error))?;
        gguf.release_metadata();
        Ok(gguf)
    }

    fn parse(file: MappedFile) -> Result<Self> {
        let bytes = file.share();
        let mut cursor = Cursor { rest: &bytes };
        cursor.take(MAGIC.len())?;
        check_version(cursor.u32()?)?;
        let (tensor_count, key_count) = (cursor.size()?, cursor.size()?);
        ensure!(
            tensor_count.max(key_count) <= MAX_ENTRIES,
            ModelInvalid,
            "the header claims {tensor_count} tensors and {key_count} metadata keys. The file is damaged."
        );
        let metadata = parse_metadata(&mut cursor, key_count, &bytes)?;

        let (mut tensors, mut index_by_name) = (Vec::new(), HashMap::new());
        for index in 0..tensor_count {
            let name = cursor.name()?;
            tensors.push(TensorInfo::parse(name, &mut cursor).map_err(|error| error.within(format!("tensor {name}")))?);
            ensure!(index_by_name.insert(name.into(), index).is_none(), ModelInvalid, "two tensors are named {name}");
        }

        let alignment = metadata.alignment()?;
        let data_start = (bytes.len() - cursor.rest.len()).next_multiple_of(alignment);
        check_layout(&tensors, alignment, bytes.len().checked_sub(data_start))?;
        Ok(Self { file, metadata, tensors, index_by_name, data_start: data_start.min(bytes.len()) })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// All that comes before the tensors' data.
    pub fn header_bytes(&self) -> usize {
        self.data_start
    }

    /// The tensors, in the order of the header.
    pub fn tensors(&self) -> &[TensorInfo] {
        &self.tensors
    }

    pub fn tensor(&self, name: &str) -> Option<&TensorInfo> {
        self.index_by_name.get(name).map(|&index| &self.tensors[index])
    }

    /// The stored bytes of one of this file's tensors, aligned as the file is: to 32 bytes as a rule, to 4 at least.
    pub fn bytes(&self, tensor: &TensorInfo) -> &[u8] {
        &self.file.as_ref()[self.data_start..][tensor.range.clone()]
    }

    /// Copies a small part of a tensor, from the byte `start` on, and leaves no page resident.
    pub fn read_part(&self, tensor: &TensorInfo, start: usize, target: &mut [u8]) -> Result<()> {
        self.file.read_at(self.data_start + tensor.range.start + start, target)
    }

    /// One of this file's tensors as a converter's input: decoded on demand, its shape in PyTorch's order.
    pub fn source(&self, tensor: &TensorInfo) -> Result<SourceTensor> {
        Encoding::Ggml(tensor.dtype).tensor(
            tensor.shape.iter().rev().copied().collect(),
            &self.file,
            self.shared_bytes(tensor),
        )
    }

    /// [`Self::source`] of a tensor that must be there.
    pub fn source_named(&self, name: &str) -> Result<SourceTensor> {
        self.source(self.tensor(name).ok_or_else(|| error!(ModelInvalid, "{} lacks {name}", self.path().display()))?)
    }

    fn shared_bytes(&self, tensor: &TensorInfo) -> Bytes {
        self.file.share().slice_ref(self.bytes(tensor))
    }

    /// Drops the mapped pages under `bytes` from the resident set; they stay readable. Other memory is left alone.
    pub fn release(&self, bytes: &[u8]) {
        self.file.release_around(bytes);
    }

    /// Drops the header's pages, which a large vocabulary makes many.
    pub fn release_metadata(&self) {
        self.file.release(&self.file.as_ref()[..self.data_start]);
    }

    /// Starts reading `bytes` from the disk in the background.
    pub fn prefetch(&self, bytes: &[u8]) {
        self.file.prefetch(bytes);
    }
}

fn check_version(version: u32) -> Result<()> {
    let known = 2..=VERSION;
    ensure!(!known.contains(&version.swap_bytes()), ModelInvalid, "it is big-endian. Use a little-endian GGUF file.");
    ensure!(known.contains(&version), ModelInvalid, "GGUF version {version} is not supported, only 2 and {VERSION}");
    Ok(())
}

fn parse_metadata(cursor: &mut Cursor<'_>, count: usize, file: &Bytes) -> Result<Metadata> {
    let mut metadata = Metadata::default();
    for _ in 0..count {
        let key = cursor.name()?;
        ensure!(!metadata.contains(key), ModelInvalid, "the metadata has {key} twice");
        metadata.set(key, Value::parse(cursor, file)?);
    }
    Ok(metadata)
}

/// `data_len` is `None` when the file ends before its data would start.
fn check_layout(tensors: &[TensorInfo], alignment: usize, data_len: Option<usize>) -> Result<()> {
    let mut by_offset: Vec<_> = tensors.iter().collect();
    by_offset.sort_by_key(|tensor| (tensor.range.start, tensor.range.end));
    let mut previous_end = 0;
    for TensorInfo { name, range, .. } in by_offset {
        ensure!(
            range.start.is_multiple_of(alignment),
            ModelInvalid,
            "tensor {name} is not aligned to {alignment} bytes"
        );
        ensure!(range.start >= previous_end, ModelInvalid, "tensor {name} overlaps another");
        if data_len.is_none_or(|len| range.end > len) {
            return Err(truncated(format_args!("tensor {name}")));
        }
        previous_end = range.end;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
