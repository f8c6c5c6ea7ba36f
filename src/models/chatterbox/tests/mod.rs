mod files;
mod speech;
mod stages;

use std::path::Path;

use breeze_error::Result;
use breeze_runtime::Session;
use breeze_task::run_to_end;
use breeze_text::{Piece, Span, Style};
use serde_json::json;

use super::{
    config::{MEL_BINS, SOUND_TOKENS},
    generation::Bounds,
    speaker::ChatterboxSpeaker,
    vocoder::Vocoder,
    *,
};
use crate::{
    Context, Reader, SpeechOptions, testing,
    testing::{Heard, converted, miniature},
};

pub type Loaded = testing::Loaded<ChatterboxModel>;

/// What the makers' code made of a miniature's text, clip and watermarker.
pub fn fixture(variant: Variant) -> serde_json::Value {
    let path =
        format!("{}/../../__test__/fixtures/chatterbox/{}.front.json", env!("CARGO_MANIFEST_DIR"), variant.name());
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

impl Loaded {
    pub fn miniature(variant: Variant) -> Self {
        Self::from_checkpoint(miniature(variant.name()).path())
    }

    pub fn from_checkpoint(checkpoint: &Path) -> Self {
        Self::write(&converted(&Chatterbox, checkpoint, DType::F32).unwrap(), ChatterboxModel::load).unwrap()
    }

    /// The text as one piece, as the model's reader leaves it.
    pub fn read(&self, text: &str, options: &SpeechOptions) -> Result<Piece> {
        let reader = run_to_end(self.model.frontend.reader(options, &self.context))?;
        let mut piece = Piece::verbatim(Span::Text(text.into()), Style::plain(reader.rules().language));
        reader.fit(&mut piece).map(|()| piece)
    }

    fn say(&self, text: &str, options: &SpeechOptions) -> Heard {
        let mut heard = Heard::default();
        let mut speaker = run_to_end(ChatterboxSpeaker::new(&self.model, options, &self.context)).unwrap();
        heard.tokens = run_to_end(speaker.say(&self.read(text, options).unwrap(), &mut heard)).unwrap();
        heard
    }
}
