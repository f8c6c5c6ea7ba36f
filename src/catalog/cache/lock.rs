//! The right to change one cache entry, between threads and processes. The system takes it from a process that dies.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    path::Path,
    thread,
    time::Duration,
};

use breeze_error::Result;
use breeze_system::{log, unwritable_cache};
use breeze_task::Control;

const LOCK: &str = "entry.lock";
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct EntryLock<'a> {
    entry: &'a Path,
    file: File,
}

impl<'a> EntryLock<'a> {
    /// Creates the entry's folder and waits for its lock. It polls, because a blocking wait could not be cancelled.
    pub fn acquire(entry: &'a Path, control: &Control) -> Result<Self> {
        loop {
            control.check()?;
            fs::create_dir_all(entry).map_err(|cause| unwritable_cache(entry, &cause))?;
            match Self::attempt(entry, true) {
                Ok(Some(lock)) => return Ok(lock),
                // A missing folder was swept away since it was created.
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(unwritable_cache(entry, &cause)),
                _ => thread::sleep(POLL_INTERVAL),
            }
        }
    }

    /// `None` while someone else holds the lock, and for a folder without one, which is not ours to remove.
    pub fn if_idle(entry: &'a Path) -> Option<Self> {
        Self::attempt(entry, false).ok()?
    }

    fn attempt(entry: &'a Path, create: bool) -> io::Result<Option<Self>> {
        let file = File::options().write(true).create(create).truncate(false).open(entry.join(LOCK))?;
        match file.try_lock() {
            // A lock file that is not empty was deleted after it was opened here, and guards nothing.
            Ok(()) => Ok((file.metadata()?.len() == 0).then_some(Self { entry, file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    /// Deletes all that the entry holds, except its lock and `keep`.
    pub fn clear(&self, keep: Option<&Path>) -> io::Result<()> {
        for item in fs::read_dir(self.entry)? {
            let item = item?;
            let path = item.path();
            if item.file_name() != LOCK && keep != Some(&path) {
                if item.file_type()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
            }
        }
        Ok(())
    }

    /// Whatever cannot be removed now is left for a later sweep.
    pub fn remove_entry(self) {
        let entry = self.entry;
        let emptied =
            self.clear(None).and_then(|()| fs::remove_file(entry.join(LOCK))).and_then(|()| self.file.set_len(1));
        // On some file systems of Windows, a deleted file keeps its name until it is closed.
        drop(self);
        if let Err(cause) = emptied.and_then(|()| fs::remove_dir(entry)) {
            log!("cannot remove {}: {cause}", entry.display());
        }
    }
}

impl Drop for EntryLock<'_> {
    /// Closing alone would leave the lock with a child process that is being started at that moment.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}
