//! From a model's files to a GGUF file of the wanted precision, converted and quantized once into the cache.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use breeze_error::Result;
use breeze_hub::{Hub, HubOptions, Published};
use breeze_models::{Checkpoint, FAMILIES, Family, Location, Model, PublishedVoices};
use breeze_runtime::{BudgetOption, DType};
use breeze_task::Control;
use breeze_weights::quantize::QuantizationType;
use serde::Deserialize;

use crate::{
    cache::{self, ConversionCache, Key, Origin, default_root},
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

#[derive(Clone)]
pub struct Prepared {
    pub path: PathBuf,
    /// See [`breeze_models::Context::folder`].
    pub folder: Option<PathBuf>,
    location: Location,
    maker: Maker,
}

/// Who can make a prepared file again.
#[derive(Clone)]
enum Maker {
    Caller,
    Converter,
    Hub(Hub, Published),
}

impl Prepared {
    pub fn voices_of(&self, model: &dyn Model) -> Option<Arc<PublishedVoices>> {
        let family = FAMILIES.iter().find(|family| family.name() == model.info().family)?;
        family.published_voices(&self.location).map(Arc::new)
    }

    pub fn is_conversion(&self) -> bool {
        matches!(self.maker, Maker::Converter)
    }

    /// For after a failure: reads the whole file, and discards it if it is a damaged one of the cache's. Gives whether
    /// preparing the model again would help.
    pub fn discard_if_damaged(&self, control: &Control) -> Result<bool> {
        match &self.maker {
            Maker::Caller => Ok(false),
            Maker::Converter => cache::discard_if_damaged(&self.path, control),
            Maker::Hub(hub, published) => hub.discard_if_damaged(published, control),
        }
    }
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
        let hub = self.hub();
        let source = resolve(self.model(), &hub, control)?;
        let precision = chosen.or(source.quantization.map(Precision::Narrow));
        let converter = Converter::new(self.memory_budget.as_ref(), control)?;
        let cached = |name: &str, recipe: String, build: &dyn Fn(&Path) -> Result<()>| {
            let origin = |(path, published): (&Path, Option<Published>)| {
                published.map_or_else(|| Origin::local(path), |file| Ok((&file).into()))
            };
            let sources = source.paths(&hub).into_iter().map(origin).collect::<Result<_>>()?;
            let key = Key { name: name.into(), sources, recipe };
            let cache = ConversionCache::new(self.cache_root());
            if let Some(path) = cache.find(&key, control)? {
                return Ok((path, Maker::Converter));
            }
            source.ensure_present(control)?;
            let build = |output: &Path| source.ensure_intact(control).and_then(|()| build(output));
            cache.get_or_build(key, control, build).map(|path| (path, Maker::Converter))
        };
        let (path, maker) = match (&source.files, precision) {
            (Files::Checkpoint(family, checkpoint), _) => {
                let steps = Steps::new(*family, precision);
                cached(family.name(), steps.recipe(), &|output| steps.run(&converter, checkpoint, output))?
            }
            (Files::Gguf(path), Some(Precision::Narrow(kind))) => {
                let name = path.file_stem().unwrap_or_default().to_string_lossy();
                cached(&name, kind.name().into(), &|output| converter.narrow(path, output, kind))?
            }
            (Files::Gguf(path), _) => {
                let published = source.paths(&hub).pop().and_then(|(_, published)| published);
                (path.clone(), published.map_or(Maker::Caller, |published| Maker::Hub(hub.clone(), published)))
            }
        };
        Ok(Prepared { path, folder: source.folder(), location: source.location, maker })
    }
}

/// From a checkpoint to a file of the wanted precision.
struct Steps {
    family: &'static dyn Family,
    dtype: DType,
    then: Option<QuantizationType>,
}

impl Steps {
    fn new(family: &'static dyn Family, precision: Option<Precision>) -> Self {
        let (dtype, then) = match precision {
            None => (family.default_dtype(), None),
            Some(Precision::Full) => (DType::F32, None),
            Some(Precision::Narrow(QuantizationType::F16)) => (DType::F16, None),
            Some(Precision::Narrow(kind)) => (family.default_dtype(), Some(kind)),
        };
        Self { family, dtype, then }
    }

    fn recipe(&self) -> String {
        format!("{} {}", self.family.converter_version(), self.then.map_or(self.dtype.name(), QuantizationType::name))
    }

    fn run(&self, converter: &Converter<'_>, checkpoint: &Checkpoint, output: &Path) -> Result<()> {
        let Self { family, dtype, then } = *self;
        let Some(kind) = then else { return converter.convert(family, checkpoint, dtype, output) };
        // The cache clears an entry's folder before it builds there again, so a killed process leaves nothing for long.
        let unquantized = output.with_extension(format!("{}.gguf", dtype.name()));
        converter.convert(family, checkpoint, dtype, &unquantized)?;
        let quantized = converter.narrow(&unquantized, output, kind);
        let _ = std::fs::remove_file(unquantized);
        quantized
    }
}
