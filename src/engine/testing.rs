//! Whole engines in Rust tests, without an event loop.

use std::{path::Path, sync::Arc};

use breeze_catalog::ModelOptions;
use breeze_error::Result;
use breeze_models::SpeechOptions;
pub use breeze_synthetic::miniature;

use crate::{Chunk, Engine, LoadOptions, Outcome, Request};

/// On one CPU thread, converting into `cache`.
pub fn load(model: &Path, cache: &Path) -> Result<Arc<Engine>> {
    let model = ModelOptions {
        model: Some(model.to_string_lossy().into()),
        cache_dir: Some(cache.into()),
        ..Default::default()
    };
    match Engine::load(LoadOptions { model, device: Some("cpu".into()), threads: Some(1), ..Default::default() })
        .run_to_end()?
    {
        Outcome::Engine(engine) => Ok(Engine::of(engine).unwrap()),
        _ => unreachable!("loading gives an engine"),
    }
}

/// From the names that JavaScript gives them.
pub fn options(json: serde_json::Value) -> SpeechOptions {
    serde_json::from_value(json).unwrap()
}

pub fn speak(engine: &Engine, text: &str, options: SpeechOptions) -> Result<Vec<Chunk>> {
    let task = engine.speak(Request { options, ..Request::default() });
    task.mailbox().push_text(text, true);
    task.run_to_end().map(|_| task.mailbox().take_chunks().into())
}
