mod files;
mod stages;
mod text;

use std::path::Path;

use tempfile::TempDir;

use super::*;
use crate::{
    models::testing::{checkpoint, load_on, written},
    runtime::Device,
    task::Phase,
};

/// A file of the reference data, which is not part of the project.
fn shared(name: &str) -> Option<String> {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/models/supertonic").join(name)).ok()
}

fn synthetic(name: &str, size: SyntheticSize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Supertonic.write_synthetic(name, size, folder.path(), &Control::default()).unwrap();
    folder
}

fn convert_into(checkpoint: &Checkpoint, path: &Path) -> Result<Gguf> {
    written(&Supertonic.convert(checkpoint, DType::F32)?, path)
}

fn load(folder: &Path) -> Result<SupertonicModel> {
    let file = convert_into(&checkpoint(&Supertonic, folder)?, &folder.join("model.gguf"))?;
    load_on(Device::cpu()?, file, SupertonicModel::load)
}
