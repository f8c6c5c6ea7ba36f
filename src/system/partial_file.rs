//! A file that is being written and has not got its name yet. A process that is killed should leave none behind.
//!
//! On most of Linux's file systems it has no name at all, so the system frees it. Elsewhere it is hidden and locked,
//! and the next process to write in that folder deletes those that nobody holds.

use std::{
    fs::{self, File, OpenOptions},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use parking_lot::Mutex;
use tempfile::{Builder, NamedTempFile, TempPath};

const PREFIX: &str = ".breeze-";
const SUFFIX: &str = ".partial";
/// A file is without its lock for a moment, after it is made and before it is renamed.
const GRACE: Duration = Duration::from_secs(60);

pub struct PartialFile {
    pub file: File,
    /// Deletes the file when dropped, which is after it has been closed.
    name: Option<TempPath>,
    folder: PathBuf,
}

impl PartialFile {
    /// `options` allow writing, and say nothing of creating.
    pub fn create(folder: &Path, options: &OpenOptions) -> io::Result<Self> {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        match nameless::create(folder, options) {
            Some(file) => Ok(Self { file, name: None, folder: folder.into() }),
            None => Self::create_named(folder, options),
        }
    }

    fn create_named(folder: &Path, options: &OpenOptions) -> io::Result<Self> {
        // Listing a large folder for every file that is saved in it would be slow.
        static LAST_SWEPT: Mutex<Option<PathBuf>> = Mutex::new(None);
        if LAST_SWEPT.lock().replace(folder.into()).as_deref() != Some(folder) {
            sweep(folder);
        }
        let (file, name) = with_fresh_name(folder, |path| options.clone().create_new(true).open(path))?.into_parts();
        // Where nothing can be locked, nothing is swept either.
        let _ = file.try_lock();
        Ok(Self { file, name: Some(name), folder: folder.into() })
    }

    /// Closes it, under a temporary name that can be renamed.
    pub fn into_path(self) -> io::Result<TempPath> {
        let Self { file, name, folder } = self;
        let link = || with_fresh_name(&folder, |path| nameless::link(&file, path));
        name.map_or_else(|| link().map(NamedTempFile::into_temp_path), Ok)
    }
}

fn with_fresh_name<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder, make)
}

fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_partial =
            entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX));
        let age = || entry.metadata().ok().filter(|status| status.is_file())?.modified().ok()?.elapsed().ok();
        if is_partial && age() > Some(GRACE) && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::{
        ffi::CString,
        fs::{File, OpenOptions},
        io,
        os::{
            fd::AsRawFd,
            unix::{ffi::OsStrExt, fs::OpenOptionsExt},
        },
        path::Path,
    };

    /// `None` where the file system has no such files, or there is no `/proc` through which to name one.
    pub fn create(folder: &Path, options: &OpenOptions) -> Option<File> {
        options.clone().custom_flags(libc::O_TMPFILE).open(folder).ok().filter(|file| Path::new(&handle(file)).exists())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let (from, to) = (CString::new(handle(file))?, CString::new(path.as_os_str().as_bytes())?);
        // SAFETY: both are C strings that outlive the call.
        let status = unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::{
        fs::{File, OpenOptions},
        io,
        path::Path,
    };

    pub fn create(_folder: &Path, _options: &OpenOptions) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[test]
fn a_sweep_takes_only_old_partial_files_that_nobody_holds() {
    let folder = tempfile::tempdir().unwrap();
    let held = PartialFile::create_named(folder.path(), File::options().write(true)).unwrap();
    let long_ago = std::time::SystemTime::now() - 2 * GRACE;
    held.file.set_modified(long_ago).unwrap();
    let [abandoned, other, fresh] =
        [".breeze-a.partial", "notes.partial", ".breeze-b.partial"].map(|name| folder.path().join(name));
    [&abandoned, &other].iter().for_each(|path| File::create(path).unwrap().set_modified(long_ago).unwrap());
    File::create(&fresh).unwrap();
    sweep(folder.path());
    assert_eq!([&*abandoned, &other, &fresh, held.name.as_ref().unwrap()].map(Path::exists), [false, true, true, true]);
}
