mod files;
mod stages;
mod text;

use std::path::Path;

use breeze_runtime::Device;

use super::*;
use crate::testing::{checkpoint, load_on, miniature, real_size, shared, written};

fn published(name: &str) -> String {
    std::fs::read_to_string(shared("models/supertonic").join(name)).unwrap()
}

fn convert_into(checkpoint: &Checkpoint, path: &Path) -> Result<Gguf> {
    written(&Supertonic.convert(checkpoint, DType::F32)?, path)
}

fn load(folder: &Path) -> Result<SupertonicModel> {
    let file = convert_into(&checkpoint(&Supertonic, folder)?, &folder.join("model.gguf"))?;
    load_on(Device::cpu()?, file, SupertonicModel::load)
}
