//! Streams lazy tensors into safetensors files, for synthetic checkpoints of real size.

use std::{collections::BTreeMap, path::Path};

use breeze_error::{Result, bail, ensure};
use breeze_runtime::DType;
use breeze_task::{Control, Phase};
use breeze_weights::{
    output::{Entry, Part, write_parts},
    source::SourceTensor,
};
use serde_json::{Map, json};

#[derive(Default)]
pub struct SafetensorsWriter {
    entries: Vec<Entry>,
}

impl SafetensorsWriter {
    pub fn new() -> Self {
        Self::default()
    }

    /// `dtype` is any type that is not quantized. Faults show on writing.
    pub fn add(&mut self, name: impl Into<String>, tensor: SourceTensor, dtype: DType) {
        self.entries.push(Entry::new(name.into(), tensor, dtype));
    }

    /// Writes one file.
    pub fn write(&self, path: &Path) -> Result<()> {
        write_parts(path, &shard_parts(&self.entries)?, Phase::Convert, &Control::default())
    }

    /// Writes `model-00001-of-0000N.safetensors` and so on, and `model.safetensors.index.json`, as transformers does.
    /// Only a tensor larger than `max_shard_size` bytes makes a larger shard. The index comes last.
    pub fn write_sharded(&self, folder: &Path, max_shard_size: u64) -> Result<()> {
        let sizes = self.entries.iter().map(|entry| entry.data.size()).collect::<Result<Vec<_>>>()?;
        let (mut shards, mut start, mut filled) = (Vec::new(), 0, 0);
        for (index, size) in sizes.iter().enumerate() {
            if index > start && filled + size > max_shard_size {
                shards.push(&self.entries[start..index]);
                (start, filled) = (index, 0);
            }
            filled += size;
        }
        shards.push(&self.entries[start..]);

        let (mut files, mut weight_map) = (Vec::new(), BTreeMap::new());
        for (index, shard) in shards.iter().enumerate() {
            let file_name = format!("model-{:05}-of-{:05}.safetensors", index + 1, shards.len());
            for Entry { name, .. } in *shard {
                ensure!(
                    weight_map.insert(name, file_name.clone()).is_none(),
                    ModelInvalid,
                    "Two tensors are named {name}"
                );
            }
            files.push((folder.join(file_name), shard_parts(shard)?));
        }
        let index = json!({ "metadata": { "total_size": sizes.iter().sum::<u64>() }, "weight_map": weight_map });
        files.push((folder.join("model.safetensors.index.json"), vec![Part::Literal(format!("{index:#}\n").into())]));

        files.iter().try_for_each(|(path, parts)| write_parts(path, parts, Phase::Convert, &Control::default()))
    }
}

fn shard_parts(entries: &[Entry]) -> Result<Vec<Part>> {
    let mut header = Map::from_iter([("__metadata__".into(), json!({ "format": "pt" }))]);
    let mut offset = 0;
    for Entry { name, dtype, shape, data } in entries {
        let type_name = match dtype {
            DType::F32 => "F32",
            DType::F16 => "F16",
            DType::BF16 => "BF16",
            DType::I32 => "I32",
            DType::I64 => "I64",
            other => bail!(InvalidOption, "{name}: safetensors cannot hold {}", other.name()),
        };
        let end = offset + data.size()?;
        let info = json!({ "dtype": type_name, "shape": shape, "data_offsets": [offset, end] });
        ensure!(header.insert(name.clone(), info).is_none(), ModelInvalid, "Two tensors are named {name}");
        offset = end;
    }
    let mut json = serde_json::Value::Object(header).to_string().into_bytes();
    json.resize(json.len().next_multiple_of(size_of::<u64>()), b' ');
    let head = Part::Literal([&(json.len() as u64).to_le_bytes()[..], &json].concat());
    Ok(std::iter::once(head).chain(entries.iter().map(|entry| entry.data.clone())).collect())
}
