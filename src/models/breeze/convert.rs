//! From the makers' checkpoint to a GGUF file in the layout of the C++ port.

use std::{collections::HashSet, path::Path};

use breeze_error::{Result, bail, ensure};
use breeze_runtime::DType;
use breeze_system::{decode_text, read_at_most};
use breeze_weights::{
    formats::{gguf::GgufWriter, safetensors, tensor_file::TensorFile},
    source::SourceTensor,
};
use serde_json::Value as Json;

use super::{
    config::{Config, REPOSITORY},
    layout,
    layout::{END_OF_IMAGE, Entry, Kind},
    metadata::{Documents, describe_tokenizer},
};
use crate::{Checkpoint, Location, contract::family::LARGEST_TEXT};

pub const CONFIG: &str = "config.json";
pub const GENERATION_CONFIG: &str = "generation_config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const INDEX: &str = "model.safetensors.index.json";
pub const CODEC_CONFIG: &str = "audio_tokenizer/config.json";
pub const CODEC_WEIGHTS: &str = "audio_tokenizer/model.safetensors";
const UNSHARDED: &str = "model.safetensors";
/// Keeps a cluster that training never used from dividing by zero.
const LEAST_USAGE: f32 = 1e-5;

/// A folder is judged by its configuration. Of a hub repository only the names are known.
pub fn is_checkpoint(location: &Location) -> bool {
    let is_breeze = |path: &Path| {
        let bytes = path.is_file().then(|| read_at_most(path, LARGEST_TEXT).ok()).flatten()?;
        let config: Json = serde_json::from_str(&decode_text(&bytes)?).ok()?;
        Some(config["model_type"] == "breeze")
    };
    let by_names = || [CONFIG, TOKENIZER, CODEC_WEIGHTS].iter().all(|name| location.contains(name));
    let is_its_file = |name: &str| name == CONFIG || name == INDEX || name.ends_with(".safetensors");
    location.chosen().is_none_or(is_its_file)
        && match location {
            Location::Folder { root, .. } => is_breeze(&root.join(CONFIG)).unwrap_or_else(by_names),
            Location::Hub { .. } => by_names(),
        }
}

pub fn files(location: &Location) -> Result<Vec<String>> {
    ensure!(
        location.contains(CODEC_CONFIG) && location.contains(CODEC_WEIGHTS),
        ModelInvalid,
        "{location} lacks audio_tokenizer/, which holds the codec that makes the sound. Copy that folder, with its \
         config.json and model.safetensors, from huggingface.co/{REPOSITORY}, or load the model 'breeze'"
    );
    let weights = if location.contains(INDEX) || !location.contains(UNSHARDED) { INDEX } else { UNSHARDED };
    if let Some(missing) = [TOKENIZER, weights].into_iter().find(|name| !location.contains(name)) {
        bail!(ModelInvalid, "{location} lacks {missing}. Download it from huggingface.co/{REPOSITORY}");
    }
    let mut files = location.list("", ".safetensors");
    files.retain(|name| weights == INDEX && name.starts_with("model-"));
    let others = [CONFIG, GENERATION_CONFIG, TOKENIZER, weights, CODEC_CONFIG, CODEC_WEIGHTS];
    files.extend(others.into_iter().filter(|name| location.contains(name)).map(String::from));
    Ok(files)
}

pub fn convert(checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
    let has = |wanted: &str| checkpoint.files.iter().any(|(name, _)| name == wanted);
    let documents = Documents {
        model: checkpoint.json(CONFIG)?,
        codec: checkpoint.json(CODEC_CONFIG)?,
        generation: if has(GENERATION_CONFIG) { checkpoint.json(GENERATION_CONFIG)? } else { Json::Null },
    };
    let (mut metadata, vocabulary) = (documents.metadata()?, documents.text_vocabulary()?);
    let config = Config::read(&metadata)?;
    let shards = safetensors::open(checkpoint.path(if has(INDEX) { INDEX } else { UNSHARDED })?)?;
    let codec = safetensors::open(checkpoint.path(CODEC_WEIGHTS)?)?;

    let mut writer = GgufWriter::new();
    let entries = layout::language_model(&config, vocabulary);
    refuse_unknown_layers(&shards, &entries)?;
    for entry in entries {
        let may_narrow = matches!(entry.kind, Kind::Matrix | Kind::Embeddings);
        writer.add(&entry.target, transformed(&shards, &entry)?, if may_narrow { dtype } else { DType::F32 });
    }
    for entry in layout::codec(&config) {
        writer.add(&entry.target, transformed(&codec, &entry)?, DType::F32);
    }
    // As metadata, so that the list of tensors stays the port's.
    metadata.set("breeze.te.eoi_embedding", shaped(&shards, END_OF_IMAGE, &[config.text.shape.width])?.to_vec()?);
    describe_tokenizer(&checkpoint.json(TOKENIZER)?, vocabulary, &mut metadata)?;
    *writer.metadata_mut() = metadata;
    Ok(writer)
}

/// A bias or an adapter that we passed over would change the speech. `codec_model` is a codec that the model never runs.
fn refuse_unknown_layers(shards: &TensorFile, entries: &[Entry]) -> Result<()> {
    let known: HashSet<&str> = entries.iter().map(|entry| entry.source.as_str()).collect();
    let is_unknown =
        |name: &&str| name.contains(".layers.") && !name.starts_with("codec_model.") && !known.contains(name);
    match shards.names().find(is_unknown) {
        Some(name) => {
            bail!(ModelInvalid, "{} holds {name}, which config.json does not explain", shards.path().display())
        }
        None => Ok(()),
    }
}

fn shaped(file: &TensorFile, name: &str, expected: &[usize]) -> Result<SourceTensor> {
    let tensor = file.tensor(name)?;
    let found = tensor.shape();
    ensure!(found == expected, ModelInvalid, "{name} has the shape {found:?}, and the configuration says {expected:?}");
    Ok(tensor)
}

fn transformed(file: &TensorFile, entry: &Entry) -> Result<SourceTensor> {
    let (tensor, shape) = (shaped(file, &entry.source, &entry.shape)?, &entry.shape);
    match entry.kind {
        Kind::Matrix => tensor.reshape(&shape[..2]),
        Kind::ScaleLessOne => Ok(tensor.map(|value| value + 1.0)),
        Kind::Heads => tensor.permute(&[0, 2, 1]),
        Kind::Depthwise => tensor.reshape([shape[0], shape[2]])?.permute(&[1, 0]),
        Kind::Codebook => {
            let (usage, row_len) = (shaped(file, &entry.usage_source(), &shape[..1])?, shape[1]);
            Ok(SourceTensor::computed(shape.clone(), move || {
                let (sums, usage) = (tensor.to_vec()?, usage.to_vec()?);
                Ok(sums.iter().enumerate().map(|(at, sum)| sum / usage[at / row_len].max(LEAST_USAGE)).collect())
            }))
        }
        Kind::Embeddings | Kind::Convolution | Kind::TransposedConvolution | Kind::Scale | Kind::Offset => Ok(tensor),
    }
}
