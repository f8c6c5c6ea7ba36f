//! Work on model files that needs no engine. Each function blocks, and runs as a background task.

use std::{collections::BTreeMap, path::Path};

use breeze_error::{Result, bail, error};
use breeze_runtime::{BudgetOption, DType, Device};
use breeze_system::real_path;
use breeze_task::Control;
use breeze_weights::{formats::gguf::Gguf, quantize::QuantizeOptions};
use serde_json::{Value, json};

use crate::{
    conversion::Converter,
    prepare::ModelOptions,
    resolve::{Files, resolve},
    shared::SharedModel,
};

pub fn convert(source: &ModelOptions, output: &Path, dtype: Option<&str>, control: &Control) -> Result<()> {
    let parse = |name: &str| {
        let found = [DType::F16, DType::F32].into_iter().find(|dtype| dtype.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            error!(InvalidOption, "Unknown dtype '{name}'. Use f16 or f32, and quantize for smaller types")
        })
    };
    let dtype = dtype.map(parse).transpose()?;
    let Files::Checkpoint(family, checkpoint) = resolve(source.model(), &source.hub(), control)?.files else {
        bail!(
            InvalidOption,
            "{} is not a checkpoint to convert. If it is a GGUF file, it loads as it is",
            source.model()
        );
    };
    let target = real_path(output).ok();
    if checkpoint.files.iter().any(|(_, path)| target.is_some() && real_path(path).ok() == target) {
        bail!(InvalidOption, "{} is part of the checkpoint. Choose another output", output.display());
    }
    let dtype = dtype.unwrap_or(family.default_dtype());
    Converter::new(source.memory_budget.as_ref(), control)?.convert(family, &checkpoint, dtype, output)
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
    let path = options.prepare(control)?.path;
    let (model, file) = (SharedModel::read(&path, Device::cpu()?)?, Gguf::open(&path)?);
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
    Ok(json!({ "path": path.to_string_lossy(), "bytes": bytes, "info": model.model.info(), "stages": stages }))
}
