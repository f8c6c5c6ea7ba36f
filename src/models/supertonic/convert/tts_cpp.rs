//! tts-cpp's GGUF files. They hold the ONNX tensors as they are, under numbers, with tables of their names.

use std::{collections::HashMap, path::Path};

use breeze_error::{Result, bail, ensure, error};
use breeze_runtime::Array;
use breeze_weights::formats::gguf::{Gguf, Metadata};
use serde_json::{Value, json};

use super::source::{Source, Tensors, Usage};
use crate::supertonic::{config::Release, style::Style};

pub fn read(path: &Path) -> Result<Source> {
    let file = Gguf::open(path)?;
    let metadata = file.metadata();
    let array = |name: &str| {
        let tensor = file.source_named(&format!("supertonic/{name}"))?;
        Ok::<_, breeze_error::Error>(Array::from_rows(tensor.shape().last().copied().unwrap_or(1), tensor.to_vec()?))
    };
    let mut names: Vec<&str> = metadata.get("supertonic.voice_names")?;
    let default = metadata.optional("supertonic.default_voice")?;
    names.sort_by_key(|&name| (Some(name) != default, name));
    names.dedup();
    let voice = |name: &str| {
        let style = Style { timbre: array(&format!("voices/{name}/ttl"))?, pace: array(&format!("voices/{name}/dp"))? };
        Ok((name.to_owned(), style))
    };
    Ok(Source {
        tensors: tensors(&file)?,
        settings: settings(metadata)?,
        indexer: array("unicode_indexer")?.values.into_iter().map(|id| id as i32).collect(),
        voices: names.into_iter().map(voice).collect::<Result<_>>()?,
        usage: usage(metadata)?,
    })
}

fn tensors(file: &Gguf) -> Result<Tensors> {
    let pairs = |first, second| {
        let [first, second] =
            [first, second].map(|key| file.metadata().get::<Vec<String>>(&format!("supertonic.{key}")));
        Ok::<_, breeze_error::Error>(first?.into_iter().zip(second?).collect::<Vec<_>>())
    };
    let stored: HashMap<_, _> = pairs("source_names", "tensor_names")?.into_iter().collect();
    ensure!(
        file.metadata().contains("supertonic.source_aliases"),
        ModelInvalid,
        "it is from an early converter of tts-cpp. Convert it again with a current one, or load the model by its name"
    );
    let aliases = pairs("source_aliases", "source_alias_targets")?;

    let mut tensors = Tensors::default();
    let own_names = stored.keys().map(|name| (name, name));
    for (name, source) in own_names.chain(aliases.iter().map(|(alias, target)| (alias, target))) {
        let (Some((stage, name)), Some(stored)) = (name.split_once(':'), stored.get(source)) else { continue };
        let Some(info) = file.tensor(stored) else { continue };
        let tensor = file.source(info)?;
        let tensor =
            if source.contains("onnx::MatMul") && info.shape.len() == 2 { tensor.permute(&[1, 0])? } else { tensor };
        tensors.insert(stage, name, tensor, info.dtype);
    }
    Ok(tensors)
}

/// The embedded `tts.json`, under the keys that tts-cpp itself goes by.
fn settings(metadata: &Metadata) -> Result<Value> {
    let embedded = metadata.optional("supertonic.tts_json")?.map_or(Ok(json!({})), serde_json::from_str);
    let embedded: Value = embedded.map_err(|cause| error!(ModelInvalid, "its tts_json is damaged: {cause}"))?;
    let dilations = metadata.optional::<Vec<usize>>("supertonic.text_convnext_dilations")?;
    let stated = &embedded["ttl"]["text_encoder"]["convnext"];
    Ok(json!({
        "dp": embedded["dp"],
        "ae": { "sample_rate": metadata.optional::<u32>("supertonic.sample_rate")?, "decoder": embedded["ae"]["decoder"] },
        "ttl": {
            "text_encoder": { "convnext": dilations.map_or(stated.clone(), |list| json!({ "dilation_lst": list })) },
            "speech_prompted_text_encoder": embedded["ttl"]["speech_prompted_text_encoder"],
            "vector_field": embedded["ttl"]["vector_field"],
        },
    }))
}

fn usage(metadata: &Metadata) -> Result<Usage> {
    let usual = Usage::of(match metadata.get("supertonic.arch")? {
        "supertonic" => Release::One,
        "supertonic2" => Release::Two,
        "supertonic3" => Release::Three,
        other => bail!(ModelInvalid, "its architecture {other:.64} is unknown. Update breeze-tts"),
    });
    let mut languages: Vec<String> = metadata.optional("supertonic.languages")?.unwrap_or(usual.languages);
    languages.sort_by_key(|language| language != "en");
    let mode = metadata.optional::<&str>("supertonic.language_wrap_mode")?.map(|mode| mode != "none");
    let scales = metadata.optional("supertonic.cfg_cond_scale")?.zip(metadata.optional("supertonic.cfg_uncond_scale")?);
    Ok(Usage {
        languages,
        tags_language: mode.unwrap_or(usual.tags_language),
        steps: metadata.optional("supertonic.default_steps")?.unwrap_or(5),
        speed: metadata.optional("supertonic.default_speed")?.unwrap_or(usual.speed),
        guidance: scales.map(<[f32; 2]>::from).filter(|&scales| scales != [1.0, 0.0]),
    })
}
