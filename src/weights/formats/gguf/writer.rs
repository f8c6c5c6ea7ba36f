//! Collects metadata and lazy tensors, and streams them into a GGUF file.

use std::{collections::HashSet, path::Path};

use breeze_error::{Result, ensure};
use breeze_runtime::DType;
use breeze_task::{Control, Phase};

use super::{
    Gguf, MAGIC, MAX_AXES, Metadata, TensorInfo, VERSION,
    cursor::{put_size, put_string},
};
use crate::{
    output::{Entry, Part, write_parts},
    source::SourceTensor,
};

#[derive(Default)]
pub struct GgufWriter {
    metadata: Metadata,
    entries: Vec<Entry>,
}

impl GgufWriter {
    pub fn new() -> Self {
        Self::default()
    }

    /// The most that one tensor keeps in memory while it is written, besides its chunks.
    pub fn held_bytes(&self) -> usize {
        let held = |entry: &Entry| if let Part::Tensor { tensor, .. } = &entry.data { tensor.held_bytes() } else { 0 };
        self.entries.iter().map(held).max().unwrap_or(0)
    }

    pub fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }

    /// The shape is stored reversed, in ggml's order, and a scalar as `[1]`. Faults show in `write`.
    pub fn add(&mut self, name: impl Into<String>, tensor: SourceTensor, dtype: DType) {
        self.entries.push(Entry::new(name.into(), tensor, dtype));
    }

    /// Takes over a tensor of another GGUF file, bit for bit.
    pub fn copy(&mut self, name: impl Into<String>, source: &Gguf, tensor: &TensorInfo) {
        let data = Part::Copy { file: source.file.clone(), bytes: source.shared_bytes(tensor) };
        let shape = tensor.shape.iter().rev().copied().collect();
        self.entries.push(Entry { name: name.into(), dtype: tensor.dtype, shape, data });
    }

    /// Writes the file whole or not at all. A value that its type cannot hold is an error that names the tensor.
    pub fn write(&self, path: &Path, phase: Phase, control: &Control) -> Result<()> {
        let alignment = self.metadata.alignment()?;
        let mut header = MAGIC.to_vec();
        header.extend(VERSION.to_le_bytes());
        put_size(&mut header, self.entries.len());
        put_size(&mut header, self.metadata.iter().len());
        for (key, value) in self.metadata.iter() {
            put_string(&mut header, key);
            value.encode(&mut header);
        }

        let (mut parts, mut names, mut offset) = (Vec::new(), HashSet::new(), 0_u64);
        for Entry { name, dtype, shape, data } in &self.entries {
            ensure!(names.insert(name), ModelInvalid, "Two tensors are named {name}");
            ensure!(shape.len() <= MAX_AXES, ModelInvalid, "{name} has more than {MAX_AXES} axes");
            let shape = if shape.is_empty() { &[1] } else { shape.as_slice() };
            put_string(&mut header, name);
            header.extend((shape.len() as u32).to_le_bytes());
            shape.iter().rev().for_each(|&size| put_size(&mut header, size));
            header.extend(dtype.id().to_le_bytes());
            header.extend(offset.to_le_bytes());

            let size = data.size()?;
            let padded = size.next_multiple_of(alignment as u64);
            parts.extend([data.clone(), Part::Literal(vec![0; (padded - size) as usize])]);
            offset = offset.saturating_add(padded);
        }
        header.resize(header.len().next_multiple_of(alignment), 0);
        parts.insert(0, Part::Literal(header));
        write_parts(path, &parts, phase, control)
    }
}
