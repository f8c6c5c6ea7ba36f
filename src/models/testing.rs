//! What the families' tests share: converting and loading a checkpoint without an engine, and reading fixtures.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use breeze_error::Result;
use breeze_hub::{Hub, HubOptions};
use breeze_runtime::{Compute, DType, Device, Session, testing::relative_error};
pub use breeze_synthetic::miniature;
use breeze_task::{Control, Pacer, Phase};
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
};
use serde::Deserialize;
use tempfile::{TempDir, tempdir};

use crate::{Checkpoint, Context, Family, Location, Output, SpeechOptions};

pub fn real_size(name: &str) -> TempDir {
    let folder = tempdir().unwrap();
    breeze_synthetic::write(name, breeze_synthetic::Size::Real, folder.path()).unwrap();
    folder
}

/// Within the reference data beside the project. A test that reads it is ignored and has `shared_data` in its name,
/// by which `npm test` runs it where the data is.
pub fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(name)
}

/// From the names that JavaScript gives them.
pub fn options(json: serde_json::Value) -> SpeechOptions {
    serde_json::from_value(json).unwrap()
}

pub fn checkpoint(family: &dyn Family, folder: &Path) -> Result<Checkpoint> {
    let names = family.find_checkpoint(&Location::of_path(folder)).unwrap()?;
    Ok(Checkpoint { files: names.into_iter().map(|name| (name.clone(), folder.join(name))).collect() })
}

pub fn converted(family: &dyn Family, folder: &Path, dtype: DType) -> Result<GgufWriter> {
    family.convert(&checkpoint(family, folder)?, dtype)
}

pub fn written(writer: &GgufWriter, path: &Path) -> Result<Gguf> {
    writer.write(path, Phase::Convert, &Control::default())?;
    Gguf::open(path)
}

/// Fails if the model leaves a tensor unused.
pub fn load_on<M>(device: Device, file: Gguf, load: fn(&Loader) -> Result<M>) -> Result<M> {
    let loader = Loader::new(Arc::new(file), device);
    let model = load(&loader)?;
    loader.finish().map(|_| model)
}

/// A model on the CPU, with all that it needs to speak offline.
pub struct Loaded<M> {
    pub model: M,
    pub context: Context,
    _folder: TempDir,
}

impl<M> Loaded<M> {
    pub fn write(writer: &GgufWriter, load: fn(&Loader) -> Result<M>) -> Result<Self> {
        let folder = tempdir().unwrap();
        Self::within(written(writer, &folder.path().join("model.gguf"))?, folder, load)
    }

    pub fn open(path: &Path, load: fn(&Loader) -> Result<M>) -> Result<Self> {
        Self::within(Gguf::open(path)?, tempdir().unwrap(), load)
    }

    fn within(file: Gguf, folder: TempDir, load: fn(&Loader) -> Result<M>) -> Result<Self> {
        let cpu = Device::cpu()?;
        let model = load_on(cpu, file, load)?;
        let hub = Hub::new(HubOptions { cache_dir: Some(folder.path().into()), offline: true });
        // The graphs are thousands of tiny operations, which a second thread only slows.
        let session = Session::new(Arc::new(Compute::new(cpu, 1)?), Arc::new(Pacer::new(Control::default())));
        Ok(Self { model, context: Context { session, hub, folder: None, voices: None }, _folder: folder })
    }
}

#[derive(Default)]
pub struct Heard {
    /// A speaker returns these, so the test fills them in.
    pub tokens: Vec<usize>,
    pub chunks: Vec<Vec<f32>>,
    pub warnings: Vec<String>,
}

impl Output for Heard {
    fn audio(&mut self, samples: Vec<f32>) -> Result<()> {
        self.chunks.push(samples);
        Ok(())
    }

    fn timing(&mut self, _: usize, _: Range<f64>) {}

    fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }
}

/// Every `step`th value of a signal, as `thinned` of quality/results.py writes it.
#[derive(Deserialize)]
pub struct Thinned {
    length: usize,
    step: usize,
    values: Vec<f32>,
}

impl Thinned {
    #[track_caller]
    pub fn assert_matches(&self, name: &str, actual: &[f32], tolerance: f64) {
        assert_eq!(actual.len(), self.length, "{name}");
        let error = relative_error(&actual.iter().copied().step_by(self.step).collect::<Vec<_>>(), &self.values);
        println!("  {name:28} {error:.1e} (limit {tolerance:.0e})");
        assert!(error < tolerance, "{name} is off by {error:e}");
    }
}
