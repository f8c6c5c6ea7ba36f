//! From a model's files to a GGUF file of the wanted precision, converted and quantized once into the cache.

use std::path::PathBuf;

use breeze_error::Result;
use breeze_hub::{Hub, HubOptions};
use breeze_models::{Checkpoint, FAMILIES, Family};
use breeze_runtime::{BudgetOption, DType};
use breeze_task::Control;
use breeze_weights::quantize::QuantizationType;
use serde::Deserialize;

use crate::{
    cache::{ConversionCache, default_root},
    conversion::Converter,
    resolve::{Files, resolve},
};

/// Which model, and where its files are kept.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelOptions {
    pub model: Option<String>,
    /// `f32`, or a [`QuantizationType`].
    pub quantization: Option<String>,
    pub cache_dir: Option<PathBuf>,
    pub offline: bool,
    pub memory_budget: Option<BudgetOption>,
}

pub struct Prepared {
    pub path: PathBuf,
    /// See [`breeze_models::Context::folder`].
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum Precision {
    Full,
    Narrow(QuantizationType),
}

impl ModelOptions {
    pub fn model(&self) -> &str {
        self.model.as_deref().unwrap_or(FAMILIES[0].name())
    }

    pub fn hub(&self) -> Hub {
        Hub::new(HubOptions { cache_dir: self.cache_dir.clone(), offline: self.offline })
    }

    pub fn cache_root(&self) -> PathBuf {
        self.cache_dir.clone().unwrap_or_else(default_root)
    }

    pub fn prepare(&self, control: &Control) -> Result<Prepared> {
        let parse = |name: &str| {
            if name.eq_ignore_ascii_case("f32") { Ok(Precision::Full) } else { name.parse().map(Precision::Narrow) }
        };
        let chosen = self.quantization.as_deref().map(parse).transpose()?;
        let source = resolve(self.model(), &self.hub(), control)?;
        let precision = chosen.or(source.quantization.map(Precision::Narrow));
        let cache = ConversionCache::new(self.cache_root());
        let converter = Converter::new(self.memory_budget.as_ref(), control)?;
        let path = match (source.files, precision) {
            (Files::Checkpoint(family, checkpoint), _) => {
                from_checkpoint(&cache, family, &checkpoint, precision, &converter)?
            }
            (Files::Gguf(path), Some(Precision::Narrow(kind))) => {
                let name = path.file_stem().unwrap_or_default().to_string_lossy();
                let sources = std::slice::from_ref(&path);
                cache.get_or_build(&name, sources, kind.name(), control, |output| {
                    converter.narrow(&path, output, kind)
                })?
            }
            (Files::Gguf(path), _) => path,
        };
        Ok(Prepared { path, folder: source.folder })
    }
}

fn from_checkpoint(
    cache: &ConversionCache,
    family: &dyn Family,
    checkpoint: &Checkpoint,
    precision: Option<Precision>,
    converter: &Converter<'_>,
) -> Result<PathBuf> {
    let (dtype, then) = match precision {
        None => (family.default_dtype(), None),
        Some(Precision::Full) => (DType::F32, None),
        Some(Precision::Narrow(QuantizationType::F16)) => (DType::F16, None),
        Some(Precision::Narrow(kind)) => (family.default_dtype(), Some(kind)),
    };
    let recipe = format!("{} {}", family.converter_version(), then.map_or(dtype.name(), QuantizationType::name));
    let sources: Vec<_> = checkpoint.files.iter().map(|(_, path)| path.clone()).collect();
    cache.get_or_build(family.name(), &sources, &recipe, converter.control, |output| {
        let Some(kind) = then else { return converter.convert(family, checkpoint, dtype, output) };
        // The cache clears an entry's folder before it builds there again, so a killed process leaves nothing for long.
        let unquantized = output.with_extension(format!("{}.gguf", dtype.name()));
        converter.convert(family, checkpoint, dtype, &unquantized)?;
        let quantized = converter.narrow(&unquantized, output, kind);
        let _ = std::fs::remove_file(unquantized);
        quantized
    })
}
