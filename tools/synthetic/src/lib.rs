//! Checkpoints with seeded random weights in their makers' layouts, for tests and measurements. They need no network.

mod breeze;
pub mod chatterbox;
mod kokoro;
mod piper;
mod size;
pub mod supertonic;
mod words;
mod writers;

use std::{fs, path::Path};

use breeze_error::{Error, Result, bail};
use breeze_models::{chatterbox::Release as ChatterboxRelease, model_names, supertonic::config::Release};
pub use size::Size;
use tempfile::TempDir;

/// Fills `folder` so that it loads as the model `name`.
pub fn write(name: &str, size: Size, folder: &Path) -> Result<()> {
    let create = || fs::create_dir_all(folder).map(|()| folder).map_err(|cause| Error::io("create", folder, &cause));
    match (name, Release::named(name), ChatterboxRelease::named(name)) {
        ("piper", ..) => piper::write(size, create()?),
        ("kokoro", ..) => kokoro::write(size, create()?),
        ("breeze", ..) => breeze::write(size, create()?),
        (_, Some(release), _) => supertonic::write(release, size, create()?),
        (.., Some(release)) => chatterbox::write(release, size, create()?),
        _ => bail!(ModelNotFound, "There is no model '{name}'. Use one of: {}", model_names().join(", ")),
    }
}

/// For tests: a temporary folder with the miniature of a model.
pub fn miniature(name: &str) -> TempDir {
    let folder = tempfile::tempdir().expect("a temporary folder");
    write(name, Size::Miniature, folder.path()).expect("a miniature");
    folder
}
