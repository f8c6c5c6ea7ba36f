//! Work on model files that needs no engine. Each function blocks, and runs as a background task.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use breeze_error::{ErrorCode, Result, bail, error};
use breeze_hub::Hub;
use breeze_models::PublishedVoices;
use breeze_runtime::{BudgetOption, DType, Device};
use breeze_system::real_path;
use breeze_task::Control;
use breeze_weights::{formats::gguf::Gguf, quantize::QuantizeOptions};
use serde_json::{Value, json};

use crate::{
    conversion::Converter,
    prepare::{ModelOptions, Prepared},
    resolve::{Files, family_of, resolve},
    shared::SharedModel,
};

/// Returns warnings.
pub fn convert(source: &ModelOptions, output: &Path, dtype: Option<&str>, control: &Control) -> Result<Vec<String>> {
    let parse = |name: &str| {
        let found = [DType::F16, DType::F32].into_iter().find(|dtype| dtype.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            error!(InvalidOption, "Unknown dtype '{name}'. Use f16 or f32, and quantize for smaller types")
        })
    };
    let dtype = dtype.map(parse).transpose()?;
    let hub = source.hub();
    let found = resolve(source.model(), &hub, control)?;
    found.ensure_intact(control)?;
    let is_download = found.folder().is_none();
    let Files::Checkpoint(family, mut checkpoint) = found.files else {
        bail!(
            InvalidOption,
            "{} is not a checkpoint to convert. If it is a GGUF file, it loads as it is",
            source.model()
        );
    };
    // So that the file speaks by itself. A folder has the voice beside its weights, or is meant to do without.
    let mut warnings = Vec::new();
    if let Some(voices) = family.published_voices(&found.location).filter(|_| is_download) {
        match fetch_voice(&hub, &voices, &voices.names[0], control) {
            Err(error) if error.code == ErrorCode::ModelNotFound => {
                warnings.push(format!("The file has no voice built in, so give it one when it speaks. {error}"));
            }
            fetched => checkpoint.files.push(((voices.file_of)(&voices.names[0]), fetched?)),
        }
    }
    let target = real_path(output).ok();
    if checkpoint.files.iter().any(|(_, path)| target.is_some() && real_path(path).ok() == target) {
        bail!(InvalidOption, "{} is part of the checkpoint. Choose another output", output.display());
    }
    let dtype = dtype.unwrap_or(family.default_dtype());
    Converter::new(source.memory_budget.as_ref(), control)?.convert(family, &checkpoint, dtype, output)?;
    Ok(warnings)
}

/// Returns warnings.
pub fn quantize(
    input: &Path,
    output: &Path,
    kind: &str,
    depth: Option<&str>,
    budget: Option<&BudgetOption>,
    control: &Control,
) -> Result<Vec<String>> {
    let options = QuantizeOptions { kind: kind.parse()?, depth: depth.map(str::parse).transpose()? };
    Converter::new(budget, control)?.quantize(&Gguf::open(input)?, output, options)
}

/// Downloads and converts as loading would, checks the result, and describes it.
pub fn inspect(options: &ModelOptions, control: &Control) -> Result<Value> {
    let (prepared, model) = open(options, control)?;
    describe(&prepared, &model)
}

/// The same, but it reads all of the cached file, and also downloads what speaking would. The description has `warnings`.
pub fn pull(options: &ModelOptions, control: &Control) -> Result<Value> {
    options.prepare(control)?.discard_if_damaged(control)?;
    let ((prepared, model), hub, mut warnings) = (open(options, control)?, options.hub(), Vec::new());
    // What was named by path has such files beside it, or is meant to do without.
    if prepared.folder.is_none() {
        let family = family_of(&Gguf::open(&prepared.path)?)?;
        family.extras().iter().try_for_each(|file| hub.fetch_pinned_intact(file, control).map(drop))?;
        if let Some(voices) = prepared.voices_of(&*model.model) {
            fetch_voice(&hub, &voices, &voices.names[0], control)
                .map_err(|error| error.within("The weights are in the cache, but not the default voice"))?;
            for name in &voices.names[1..] {
                // A mirror may hold only some.
                match fetch_voice(&hub, &voices, name, control) {
                    Err(error) if error.code == ErrorCode::ModelNotFound => {
                        let file = (voices.file_of)(name);
                        warnings.push(format!("{file} could not be had, so that voice will not work offline"))
                    }
                    fetched => drop(fetched?),
                }
            }
        }
    }
    let mut description = describe(&prepared, &model)?;
    description["warnings"] = warnings.into();
    Ok(description)
}

fn fetch_voice(hub: &Hub, voices: &PublishedVoices, name: &str, control: &Control) -> Result<PathBuf> {
    hub.fetch_intact(&voices.repository, &(voices.file_of)(name), control)
}

/// A damaged file in the cache is made again.
fn open(options: &ModelOptions, control: &Control) -> Result<(Prepared, SharedModel)> {
    let read = |prepared: Prepared| Ok((SharedModel::read(&prepared.path, Device::cpu()?)?, prepared));
    let prepared = options.prepare(control)?;
    let opened: Result<_> = read(prepared.clone());
    let (model, prepared) = match opened {
        Err(error) if error.code == ErrorCode::ModelInvalid && prepared.discard_if_damaged(control)? => {
            read(options.prepare(control)?)?
        }
        opened => opened?,
    };
    Ok((prepared, model))
}

fn describe(prepared: &Prepared, model: &SharedModel) -> Result<Value> {
    let (path, info) = (&prepared.path, model.model.info().with_voices(prepared.voices_of(&*model.model).as_deref()));
    let file = Gguf::open(path)?;
    let stages = model.stages.iter().map(|(stage, tensors)| {
        let mut bytes_by_type = BTreeMap::<_, usize>::new();
        let mut parameters = 0;
        for tensor in tensors.iter().filter_map(|name| file.tensor(name)) {
            *bytes_by_type.entry(tensor.dtype.name()).or_default() += tensor.byte_len();
            parameters += tensor.element_count();
        }
        let bytes: usize = bytes_by_type.values().sum();
        json!({ "name": stage.name(), "tensors": tensors.len(), "parameters": parameters, "bytes": bytes, "types": bytes_by_type })
    });
    let stages: Vec<_> = stages.filter(|stage| stage["tensors"] != 0).collect();
    let bytes = path.metadata().map_or(0, |status| status.len());
    Ok(json!({ "path": path.to_string_lossy(), "bytes": bytes, "info": info, "stages": stages }))
}
