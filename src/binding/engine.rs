//! An engine as JavaScript sees it.

use std::sync::Arc;

use breeze_engine::{Engine, Outcome, ReferenceSource, Task};
use breeze_error::Result;
use breeze_models::{SpeechOptions, VoiceChoice};
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;

use crate::{json::parse, task::NativeTask};

fn parse_reference(json: &str, bytes: &[u8]) -> Result<ReferenceSource> {
    Ok(ReferenceSource { bytes: bytes.to_vec(), ..parse(json)? })
}

#[napi]
pub struct NativeEngine {
    engine: Arc<Engine>,
}

#[napi]
impl NativeEngine {
    #[napi(catch_unwind)]
    pub fn preload(&self) -> NativeTask {
        self.engine.preload().into()
    }

    /// `reference` and `voice` are empty where there is none.
    #[napi(catch_unwind)]
    pub fn speak(
        &self,
        options: String,
        voice: Uint8ArraySlice<'_>,
        reference: String,
        clip: Uint8ArraySlice<'_>,
    ) -> NativeTask {
        let start = |mut options: SpeechOptions| {
            if !voice.is_empty() {
                options.voice = Some(VoiceChoice::Cloned(voice.to_vec()));
            }
            let reference = (!reference.is_empty()).then(|| parse_reference(&reference, &clip)).transpose()?;
            Ok(self.engine.speak(options, reference))
        };
        parse(&options).and_then(start).into()
    }

    #[napi(catch_unwind)]
    pub fn preview(&self, options: String) -> NativeTask {
        parse(&options).map(|options| self.engine.preview(options)).into()
    }

    #[napi(catch_unwind)]
    pub fn create_voice(&self, reference: String, clip: Uint8ArraySlice<'_>) -> NativeTask {
        parse_reference(&reference, &clip).map(|reference| self.engine.create_voice(reference)).into()
    }

    #[napi(catch_unwind)]
    pub fn trim(&self) -> NativeTask {
        self.engine.trim().into()
    }

    #[napi(catch_unwind)]
    pub fn dispose(&self) -> NativeTask {
        let engine = self.engine.clone();
        let dispose = async move {
            engine.dispose();
            Ok(Outcome::Nothing)
        };
        Task::new(|_, _| dispose).into()
    }
}

/// The engine that a finished load has made, once.
#[napi(catch_unwind)]
pub fn take_engine(load: &mut NativeTask) -> Option<NativeEngine> {
    load.take_engine().map(|engine| NativeEngine { engine })
}
