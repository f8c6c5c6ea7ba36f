mod files;
mod stages;
mod text;

use std::{path::Path, sync::Arc};

use tempfile::TempDir;

use super::*;
use crate::{control::Phase, runtime::Device};

/// A file of the reference data, which is not part of the project.
fn shared(name: &str) -> Option<String> {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/models/supertonic").join(name)).ok()
}

fn synthetic(name: &str, size: SyntheticSize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Supertonic.write_synthetic(name, size, folder.path(), &Control::default()).unwrap();
    folder
}

fn checkpoint(folder: &Path) -> Result<Checkpoint> {
    let names = Supertonic.find_checkpoint(&Location::of_path(folder)).unwrap()?;
    Ok(Checkpoint { files: names.into_iter().map(|name| (name.clone(), folder.join(name))).collect() })
}

fn convert_into(checkpoint: &Checkpoint, path: &Path) -> Result<Arc<Gguf>> {
    Supertonic.convert(checkpoint, DType::F32)?.write(path, Phase::Convert, &Control::default())?;
    Gguf::open(path).map(Arc::new)
}

fn load(folder: &Path) -> Result<SupertonicModel> {
    let loader = Loader::new(convert_into(&checkpoint(folder)?, &folder.join("model.gguf"))?, Device::cpu()?);
    let model = SupertonicModel::load(&loader)?;
    loader.finish().map(|_| model)
}
