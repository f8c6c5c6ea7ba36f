//! Models are immutable, so engines that open the same file on the same device share one, in any JavaScript thread.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::SystemTime,
};

use parking_lot::Mutex;

use super::resolve::family_of;
use crate::{
    Error, Result,
    models::Model,
    runtime::{Device, Residency, Stage},
    weights::{Loader, StageContents, gguf::Gguf},
};

#[derive(PartialEq)]
struct Identity {
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
    device: Device,
}

static OPEN: Mutex<Vec<(Identity, Weak<SharedModel>)>> = Mutex::new(Vec::new());

pub struct SharedModel {
    pub model: Box<dyn Model>,
    /// In the order in which an utterance needs them.
    pub stages: Vec<StageContents>,
}

impl SharedModel {
    /// Reads the header and takes memory for the weights, but loads none of them.
    pub fn open(path: &Path, device: Device) -> Result<Arc<Self>> {
        let identity = path.canonicalize().and_then(|path| {
            let status = path.metadata()?;
            Ok(Identity { size: status.len(), modified: status.modified().ok(), path, device })
        });
        let identity = identity.map_err(|cause| Error::io("read", path, &cause))?;
        let mut open = OPEN.lock();
        open.retain(|(_, model)| model.strong_count() > 0);
        if let Some(model) = open.iter().filter(|(other, _)| *other == identity).find_map(|(_, model)| model.upgrade())
        {
            return Ok(model);
        }
        let model = Arc::new(Self::read(path, device)?);
        model.preloaded().into_iter().try_for_each(Stage::reserve)?;
        open.push((identity, Arc::downgrade(&model)));
        Ok(model)
    }

    pub fn read(path: &Path, device: Device) -> Result<Self> {
        let file = Arc::new(Gguf::open(path)?);
        let (family, loader) = (family_of(&file)?, Loader::new(file.clone(), device));
        let read = family.load(&loader).and_then(|model| Ok((model, loader.finish()?)));
        let (model, stages) = read.map_err(|error| error.within(path.display()))?;
        file.release_metadata();
        Ok(Self { model, stages })
    }

    pub fn preloaded(&self) -> Vec<&Stage> {
        self.stages
            .iter()
            .map(|(stage, _)| &**stage)
            .filter(|stage| stage.residency() == Residency::Preloaded)
            .collect()
    }
}
