//! Writes a file whole or not at all.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use crate::partial_file::PartialFile;

/// Linux's own limit. It ends a loop of links.
const MOST_LINKS: usize = 40;

/// A file that gets its name only when it is published. Dropping it deletes it.
pub struct AtomicFile {
    partial: PartialFile,
    target: PathBuf,
}

impl AtomicFile {
    /// As with a plain write, a symbolic link leads to the file that is replaced, and that file's permissions stay.
    pub fn create(target: &Path) -> io::Result<Self> {
        let replaced = target.metadata().ok();
        // Renaming would replace a device such as /dev/null, and fail on a folder only after all the work.
        if replaced.as_ref().is_some_and(|status| !status.is_file()) {
            return Err(io::Error::other("it is not a regular file. Give a file name."));
        }
        let permissions = replaced.map(|status| status.permissions());
        let follow = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
        let target = std::iter::successors(Some(target.into()), follow).take(MOST_LINKS).last().unwrap_or_default();

        let mut options = File::options();
        options.read(true).write(true);
        #[cfg(unix)]
        if let Some(permissions) = &permissions {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            options.mode(permissions.mode());
        }
        let partial = PartialFile::create(target.parent().unwrap_or(Path::new("")), &options)?;
        if let Some(permissions) = permissions {
            // This gives back what the umask took. A file system without permissions refuses, and needs none.
            let _ = partial.file.set_permissions(permissions);
        }
        Ok(Self { partial, target })
    }

    /// One that holds all of `content`.
    pub fn holding(target: &Path, mut content: impl io::Read) -> io::Result<Self> {
        let created = Self::create(target)?;
        io::copy(&mut content, &mut created.file())?;
        Ok(created)
    }

    pub fn file(&self) -> &File {
        &self.partial.file
    }

    pub fn publish(self) -> io::Result<()> {
        self.sync()?;
        let mut partial = self.partial.into_path()?;
        match fs::rename(&partial, &self.target) {
            Err(cause) if cfg!(windows) && self.target.is_file() => {
                replace_in_two_steps(&partial, &self.target).map_err(|_| cause)?;
            }
            renamed => renamed?,
        }
        partial.disable_cleanup(true);
        Ok(())
    }

    /// Fails where the target exists, so that of several processes only one succeeds.
    pub fn publish_as_new(self) -> io::Result<()> {
        self.sync()?;
        Ok(self.partial.into_path()?.persist_noclobber(self.target)?)
    }

    /// Without this, a power cut could leave the final name on a file whose data never reached the disk.
    fn sync(&self) -> io::Result<()> {
        self.file().sync_all()
    }
}

/// Windows may refuse to replace a file that is mapped, but lets it be renamed. The old file goes once it is closed.
fn replace_in_two_steps(new: &Path, target: &Path) -> io::Result<()> {
    let old = new.with_extension("replaced");
    fs::rename(target, &old)?;
    if let Err(cause) = fs::rename(new, target) {
        return fs::rename(&old, target).and(Err(cause));
    }
    if fs::remove_file(&old).is_err() {
        #[cfg(windows)]
        {
            use std::os::windows::fs::OpenOptionsExt;

            use windows_sys::Win32::Storage::FileSystem::{DELETE, FILE_FLAG_DELETE_ON_CLOSE};
            let _ = File::options().access_mode(DELETE).custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(&old);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(target: &Path, content: &str) -> io::Result<()> {
        AtomicFile::holding(target, content.as_bytes())?.publish()
    }

    #[test]
    fn the_target_changes_only_when_the_file_is_published() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("speech.wav");
        write(&target, "old").unwrap();
        drop(AtomicFile::holding(&target, &b"dropped"[..]).unwrap());
        AtomicFile::holding(&target, &b"too late"[..]).unwrap().publish_as_new().unwrap_err();
        assert_eq!(fs::read_to_string(&target).unwrap(), "old");
        write(&target, "new").unwrap();
        assert_eq!(fs::read_to_string(&target).unwrap(), "new");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        assert!(write(folder.path(), "").unwrap_err().to_string().contains("not a regular file"));
    }

    #[test]
    fn replacing_in_two_steps_leaves_one_file_and_on_failure_the_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let [new, target] = ["new.partial", "model.gguf"].map(|name| folder.path().join(name));
        fs::write(&target, "old").unwrap();
        replace_in_two_steps(&new, &target).unwrap_err();
        assert_eq!(fs::read_to_string(&target).unwrap(), "old");
        fs::write(&new, "new").unwrap();
        replace_in_two_steps(&new, &target).unwrap();
        assert_eq!(fs::read_to_string(&target).unwrap(), "new");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_stay() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [file, inner, outer] = ["file", "links/inner", "outer"].map(|name| folder.path().join(name));
        fs::create_dir(folder.path().join("links")).unwrap();
        symlink("../file", &inner).unwrap();
        symlink(&inner, &outer).unwrap();
        write(&outer, "through links that led nowhere").unwrap();
        for mode in [0o600, 0o666] {
            fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
            write(&outer, "new").unwrap();
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, mode);
        }
        assert!(inner.is_symlink() && outer.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    }
}
