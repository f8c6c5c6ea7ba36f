mod files;
mod speech;
mod stages;

use super::config::{MEL_BINS, SOUND_TOKENS};
use super::{speaker::ChatterboxSpeaker, vocoder::Vocoder};
use crate::{Context, SpeechOptions};
use std::path::Path;

use breeze_runtime::Session;
use breeze_task::run_to_end;

use super::{generation::Bounds, *};
use crate::{
    WatermarkChoice, testing,
    testing::{Heard, converted, miniature},
};

pub type Loaded = testing::Loaded<ChatterboxModel>;

/// What the makers' code made of a miniature's text, clip and watermarker.
pub fn fixture(variant: Variant) -> serde_json::Value {
    let path =
        format!("{}/../../__test__/fixtures/chatterbox/{}.front.json", env!("CARGO_MANIFEST_DIR"), variant.name());
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn unmarked() -> SpeechOptions {
    SpeechOptions { watermark: Some(WatermarkChoice::Switch(false)), ..Default::default() }
}

impl Loaded {
    pub fn miniature(variant: Variant) -> Self {
        Self::from_checkpoint(miniature(variant.name()).path())
    }

    pub fn from_checkpoint(checkpoint: &Path) -> Self {
        Self::write(&converted(&Chatterbox, checkpoint, DType::F32).unwrap(), ChatterboxModel::load).unwrap()
    }

    fn say(&self, text: &str, options: &SpeechOptions) -> Heard {
        let mut heard = Heard::default();
        let reader = run_to_end(self.model.frontend.reader(options, &self.context)).unwrap();
        let text::Encoded { ids, letters } = run_to_end(reader.encode(text, &mut heard)).unwrap();
        let bounds = Bounds::new(text, letters, options.max_frames);
        let mut speaker = run_to_end(ChatterboxSpeaker::new(&self.model, options, &self.context)).unwrap();
        heard.tokens = run_to_end(speaker.say(&ids, bounds, &mut heard)).unwrap();
        heard
    }
}
