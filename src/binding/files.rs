//! Files that are written whole or not at all. Here rather than in JavaScript, because Node and Bare share no file
//! system API.

use std::{
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use breeze_engine::{Outcome, Task};
use breeze_error::Error;
use breeze_system::AtomicFile;
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;
use parking_lot::Mutex;

use crate::task::NativeTask;

#[napi(catch_unwind)]
pub fn write_file(path: String, bytes: Uint8ArraySlice<'_>) -> NativeTask {
    let bytes = bytes.to_vec();
    Task::in_background(move |control| {
        let failed = |cause| Error::io("write", path.as_ref(), &cause);
        let file = AtomicFile::holding(path.as_ref(), &bytes[..]).map_err(failed)?;
        control.check()?;
        file.publish().map(|()| Outcome::Nothing).map_err(failed)
    })
    .into()
}

enum Draft {
    Unopened,
    Open(AtomicFile),
    /// Published or discarded.
    Closed,
}

/// A file that is written in parts.
#[napi]
pub struct NativeFile {
    target: PathBuf,
    draft: Arc<Mutex<Draft>>,
}

/// Nothing is made until the first write.
#[napi(catch_unwind)]
pub fn draft_file(path: String) -> NativeFile {
    NativeFile { target: path.into(), draft: Arc::new(Mutex::new(Draft::Unopened)) }
}

#[napi]
impl NativeFile {
    /// `position` is in bytes.
    #[napi(catch_unwind)]
    pub fn write(&self, bytes: Uint8ArraySlice<'_>, position: f64) -> NativeTask {
        let bytes = bytes.to_vec();
        self.start(move |draft, target| {
            if matches!(draft, Draft::Unopened) {
                *draft = Draft::Open(AtomicFile::create(target)?);
            }
            let Draft::Open(open) = draft else { return Err(closed()) };
            open.file().seek(SeekFrom::Start(position as u64))?;
            open.file().write_all(&bytes)
        })
    }

    #[napi(catch_unwind)]
    pub fn publish(&self) -> NativeTask {
        self.start(|draft, _| match std::mem::replace(draft, Draft::Closed) {
            Draft::Open(open) => open.publish(),
            _ => Err(closed()),
        })
    }

    /// Deletes what was not published. It blocks, so that it can be called as the process exits.
    #[napi(catch_unwind)]
    pub fn discard(&self) {
        *self.draft.lock() = Draft::Closed;
    }
}

impl NativeFile {
    /// The work is one slice on a pool thread, as a write of the host's own is.
    fn start(&self, work: impl FnOnce(&mut Draft, &Path) -> io::Result<()> + Send + 'static) -> NativeTask {
        let (draft, target) = (self.draft.clone(), self.target.clone());
        let work = async move {
            work(&mut draft.lock(), &target).map_err(|cause| Error::io("write", &target, &cause))?;
            Ok(Outcome::Nothing)
        };
        Task::new(|_, _| work).into()
    }
}

fn closed() -> io::Error {
    io::Error::other("it is not open")
}
