mod ahead;
mod lifecycle;
mod mutation;
mod tts_cpp;

use std::path::{Path, PathBuf};

use breeze_catalog::ModelOptions;
use breeze_task::Control;

use crate::testing::miniature;

/// The miniature of a model name, converted into `cache`.
fn miniature_gguf(name: &str, cache: &Path) -> PathBuf {
    let checkpoint = miniature(name);
    let model = Some(checkpoint.path().to_string_lossy().into());
    let options = ModelOptions { model, cache_dir: Some(cache.into()), ..Default::default() };
    options.prepare(&Control::default()).unwrap().path
}
