//! An engine as JavaScript sees it.

use std::sync::Arc;

use breeze_engine::{Engine, Outcome, ReferenceSource, Request, Task};
use breeze_error::Result;
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;

use crate::{json::parse, task::NativeTask};

fn parse_reference(json: &str, bytes: &[u8]) -> Result<ReferenceSource> {
    Ok(ReferenceSource { bytes: bytes.to_vec(), ..parse(json)? })
}

fn parse_request(options: &str, pronunciations: String) -> Result<Request> {
    let pronunciations = Some(pronunciations).filter(|json| !json.is_empty());
    Ok(Request { options: parse(options)?, pronunciations, ..Request::default() })
}

fn with_voice(request: Request, voice: &[u8], reference: &str, clip: &[u8]) -> Result<Request> {
    let reference = (!reference.is_empty()).then(|| parse_reference(reference, clip)).transpose()?;
    Ok(Request { voice: (!voice.is_empty()).then(|| voice.to_vec()), reference, ..request })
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

    /// `pronunciations`, `voice` and `reference` are empty where there is none.
    #[napi(catch_unwind)]
    pub fn speak(
        &self,
        options: String,
        pronunciations: String,
        voice: Uint8ArraySlice<'_>,
        reference: String,
        clip: Uint8ArraySlice<'_>,
    ) -> NativeTask {
        let request = parse_request(&options, pronunciations);
        request
            .and_then(|request| with_voice(request, &voice, &reference, &clip))
            .map(|request| self.engine.speak(request))
            .into()
    }

    /// `voice` and `reference` are empty where there is none.
    #[napi(catch_unwind)]
    pub fn convert_voice(
        &self,
        options: String,
        recording: String,
        sound: Uint8ArraySlice<'_>,
        voice: Uint8ArraySlice<'_>,
        reference: String,
        clip: Uint8ArraySlice<'_>,
    ) -> NativeTask {
        let start = |request| {
            let request = with_voice(request, &voice, &reference, &clip)?;
            Ok(self.engine.convert_voice(parse_reference(&recording, &sound)?, request))
        };
        parse_request(&options, String::new()).and_then(start).into()
    }

    #[napi(catch_unwind)]
    pub fn preview(&self, options: String, pronunciations: String) -> NativeTask {
        parse_request(&options, pronunciations).map(|request| self.engine.preview(request)).into()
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
