mod files;
mod speech;
pub mod stages;

use std::{ops::Range, path::Path, sync::Arc};

use tempfile::{TempDir, tempdir};

use super::{generation::Bounds, *};
use crate::{
    control::Phase,
    engine::testing::miniature,
    models::{Output, WatermarkChoice},
    runtime::{Compute, Device, Pacer, Session, run_to_end},
    weights::hub::{Hub, HubOptions},
};

pub struct Loaded {
    pub model: ChatterboxModel,
    pub context: Context,
    _folder: TempDir,
}

#[derive(Default)]
pub struct Heard {
    tokens: Vec<usize>,
    chunks: Vec<Vec<f32>>,
    pub warnings: Vec<String>,
}

impl Output for Heard {
    fn audio(&mut self, samples: Vec<f32>) -> Result<()> {
        self.chunks.push(samples);
        Ok(())
    }

    fn timing(&mut self, _: Range<usize>, _: Range<f64>) {}

    fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }
}

/// What the makers' code made of a miniature's text, clip and watermarker.
pub fn fixture(variant: Variant) -> serde_json::Value {
    let path = format!("{}/__test__/fixtures/chatterbox/{}.front.json", env!("CARGO_MANIFEST_DIR"), variant.name());
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn unmarked() -> SpeechOptions {
    SpeechOptions { watermark: Some(WatermarkChoice::Switch(false)), ..Default::default() }
}

fn converted(checkpoint: &Path, dtype: DType) -> Result<GgufWriter> {
    let names = Chatterbox.find_checkpoint(&Location::of_path(checkpoint)).unwrap()?;
    let files = names.into_iter().map(|name| (name.clone(), checkpoint.join(name))).collect();
    Chatterbox.convert(&Checkpoint { files }, dtype)
}

impl Loaded {
    pub fn miniature(variant: Variant) -> Self {
        Self::from_checkpoint(miniature(variant.name()).path())
    }

    pub fn from_checkpoint(checkpoint: &Path) -> Self {
        let folder = tempdir().unwrap();
        let (path, control) = (folder.path().join("model.gguf"), Control::default());
        converted(checkpoint, DType::F32).unwrap().write(&path, Phase::Convert, &control).unwrap();
        let cpu = Device::cpu().unwrap();
        let model = ChatterboxModel::load(&Loader::new(Arc::new(Gguf::open(&path).unwrap()), cpu)).unwrap();
        let hub = Hub::new(HubOptions { cache_dir: Some(folder.path().into()), offline: true });
        let session = Session::new(Arc::new(Compute::new(cpu, 1).unwrap()), Arc::new(Pacer::new(control)));
        Self { model, context: Context { session, hub, folder: None }, _folder: folder }
    }

    fn say(&self, text: &str, options: &SpeechOptions) -> Heard {
        let mut heard = Heard::default();
        let reader = run_to_end(self.model.frontend.reader(options, &self.context)).unwrap();
        let ids = run_to_end(reader.encode(text, &mut heard)).unwrap();
        let bounds = Bounds::new(text, reader.rules().limit, options.max_frames);
        let mut speaker = run_to_end(ChatterboxSpeaker::new(&self.model, options, &self.context)).unwrap();
        heard.tokens = run_to_end(speaker.say(&ids, bounds, &mut heard)).unwrap();
        heard
    }
}
