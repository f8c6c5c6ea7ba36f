//! Models are immutable, so engines that open the same file on the same device share one, in any JavaScript thread.

use std::{
    fs::{File, Metadata},
    future::poll_fn,
    path::{Path, PathBuf},
    pin::pin,
    sync::{Arc, Weak},
    time::SystemTime,
};

use breeze_error::{Error, Result, ensure};
use breeze_models::Model;
use breeze_runtime::{Assignment, Residency, Stage};
use breeze_system::real_path;
use breeze_weights::{Loader, StageContents, formats::gguf::Gguf};
use parking_lot::Mutex;

use crate::resolve::family_of;

#[derive(PartialEq)]
struct Identity {
    path: PathBuf,
    version: Version,
    assignment: Assignment,
}

/// Tells that a file was written to.
#[derive(PartialEq)]
struct Version {
    size: u64,
    modified: Option<SystemTime>,
}

impl From<Metadata> for Version {
    fn from(status: Metadata) -> Self {
        Self { size: status.len(), modified: status.modified().ok() }
    }
}

static OPEN: Mutex<Vec<(Identity, Weak<SharedModel>)>> = Mutex::new(Vec::new());

pub struct SharedModel {
    pub model: Box<dyn Model>,
    /// In the order in which an utterance needs them.
    pub stages: Vec<StageContents>,
    /// What it keeps on the heap, such as a tokenizer: about as much as the file's header.
    pub table_bytes: usize,
    /// The mapped file itself, whatever becomes of its name.
    handle: File,
    version: Version,
}

impl SharedModel {
    /// Reads the header, unless an engine has the model open already.
    pub fn open(path: &Path, assignment: impl Into<Assignment>) -> Result<Arc<Self>> {
        let assignment = assignment.into();
        let identity =
            real_path(path).and_then(|path| Ok(Identity { version: path.metadata()?.into(), path, assignment }));
        let identity = identity.map_err(|cause| Error::io("read", path, &cause))?;
        let mut open = OPEN.lock();
        open.retain(|(_, model)| model.strong_count() > 0);
        if let Some(model) = open.iter().filter(|(other, _)| *other == identity).find_map(|(_, model)| model.upgrade())
        {
            return Ok(model);
        }
        let model = Arc::new(Self::read(path, identity.assignment.clone())?);
        open.push((identity, Arc::downgrade(&model)));
        Ok(model)
    }

    pub fn read(path: &Path, assignment: impl Into<Assignment>) -> Result<Self> {
        let file = Arc::new(Gguf::open(path)?);
        let opened = File::open(path).and_then(|handle| Ok((Version::from(handle.metadata()?), handle)));
        let (version, handle) = opened.map_err(|cause| Error::io("read", path, &cause))?;
        let (family, loader) = (family_of(&file)?, Loader::new(file.clone(), assignment));
        let read = family.load(&loader).and_then(|model| Ok((model, loader.finish()?)));
        let (model, stages) = read.map_err(|error| error.within(path.display()))?;
        file.release_metadata();
        Ok(Self { model, stages, table_bytes: file.header_bytes(), handle, version })
    }

    /// Looks at the file before each slice of `work`. Reading a mapping past the end of its file ends the process,
    /// and copying over a file truncates it first.
    pub async fn while_unchanged<T>(self: Arc<Self>, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = pin!(work);
        poll_fn(|context| {
            self.ensure_unchanged()?;
            work.as_mut().poll(context)
        })
        .await
    }

    fn ensure_unchanged(&self) -> Result<()> {
        ensure!(
            self.handle.metadata().is_ok_and(|status| self.version == status.into()),
            ModelInvalid,
            "The model's file was written to while it was open. Load it again, and update models by renaming a new file over the old"
        );
        Ok(())
    }

    pub fn weight_bytes(&self) -> usize {
        self.stages.iter().flat_map(|(stage, _)| stage.weights()).map(|weight| weight.footprint()).sum()
    }

    pub fn preloaded(&self) -> Vec<&Stage> {
        self.stages.iter().map(|(stage, _)| &**stage).filter(|stage| stage.residency() != Residency::OnDemand).collect()
    }
}
