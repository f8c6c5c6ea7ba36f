//! Files that are written whole or not at all. Here rather than in JavaScript, because Node and Bare share no file
//! system API.

use std::{
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use breeze_engine::{Outcome, Owned, PROCESS, Task};
use breeze_error::Error;
use breeze_system::AtomicFile;
use napi::{Env, bindgen_prelude::Uint8ArraySlice};
use napi_derive::napi;
use parking_lot::Mutex;

use crate::{environment, task::NativeTask};

enum Stage {
    Unopened,
    Open(AtomicFile),
    /// Published or discarded.
    Closed,
}

struct Draft {
    target: PathBuf,
    stage: Mutex<Stage>,
}

impl Owned for Draft {
    fn dispose(&self) {
        *self.stage.lock() = Stage::Closed;
    }
}

/// A file that is written in parts. It is discarded if its thread or the process ends first.
#[napi]
pub struct NativeFile {
    draft: Arc<Draft>,
}

/// Nothing is made until the first write.
#[napi(catch_unwind)]
pub fn draft_file(env: Env, path: String) -> NativeFile {
    let draft = Arc::new(Draft { target: path.into(), stage: Mutex::new(Stage::Unopened) });
    PROCESS.adopt_task(draft.clone());
    environment::owner_of(&env).inspect(|owner| owner.adopt_task(draft.clone()));
    NativeFile { draft }
}

#[napi]
impl NativeFile {
    /// `position` is in bytes.
    #[napi(catch_unwind)]
    pub fn write(&self, bytes: Uint8ArraySlice<'_>, position: f64) -> NativeTask {
        let bytes = bytes.to_vec();
        self.start(move |stage, target| {
            if matches!(stage, Stage::Unopened) {
                *stage = Stage::Open(AtomicFile::create(target)?);
            }
            let Stage::Open(open) = stage else { return Err(closed()) };
            open.file().seek(SeekFrom::Start(position as u64))?;
            open.file().write_all(&bytes)
        })
    }

    /// On a thread of its own, because it waits for the disk.
    #[napi(catch_unwind)]
    pub fn publish(&self) -> NativeTask {
        let draft = self.draft.clone();
        Task::in_background(move |_| {
            let published = match std::mem::replace(&mut *draft.stage.lock(), Stage::Closed) {
                Stage::Open(open) => open.publish(),
                _ => Err(closed()),
            };
            published.map(|()| Outcome::Nothing).map_err(|cause| Error::io("write", &draft.target, &cause))
        })
        .into()
    }

    /// Deletes what was not published. It blocks, so that it can be called as the process exits.
    #[napi(catch_unwind)]
    pub fn discard(&self) {
        self.draft.dispose();
    }
}

impl NativeFile {
    /// The work is one slice on a pool thread, as a write of the host's own is.
    fn start(&self, work: impl FnOnce(&mut Stage, &Path) -> io::Result<()> + Send + 'static) -> NativeTask {
        let draft = self.draft.clone();
        let work = async move {
            work(&mut draft.stage.lock(), &draft.target).map_err(|cause| Error::io("write", &draft.target, &cause))?;
            Ok(Outcome::Nothing)
        };
        Task::new(|_, _| work).into()
    }
}

fn closed() -> io::Error {
    io::Error::other("it is not open")
}
