//! A folder or a hub repository that may hold a checkpoint. Names are relative, with `/` between their parts.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use breeze_error::Result;
use breeze_hub::{Hub, Repository};
use breeze_task::Control;

#[derive(Clone)]
pub enum Location {
    /// `chosen` is the file within it that the caller named, if not the folder itself.
    Folder {
        root: PathBuf,
        chosen: Option<String>,
    },
    Hub {
        hub: Hub,
        repository: Repository,
        files: Vec<String>,
    },
}

impl Location {
    pub fn of_path(path: &Path) -> Self {
        match (path.is_dir(), path.parent(), path.file_name()) {
            (false, Some(root), Some(name)) => {
                Self::Folder { root: root.into(), chosen: Some(name.to_string_lossy().into()) }
            }
            _ => Self::Folder { root: path.into(), chosen: None },
        }
    }

    pub fn chosen(&self) -> Option<&str> {
        match self {
            Self::Folder { chosen, .. } => chosen.as_deref(),
            Self::Hub { .. } => None,
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::Folder { root, .. } => root.join(name).is_file(),
            Self::Hub { files, .. } => files.iter().any(|file| file == name),
        }
    }

    /// The files directly in `folder` (empty, or ending in `/`) whose names end so, sorted.
    pub fn list(&self, folder: &str, ending: &str) -> Vec<String> {
        let mut names: Vec<String> = match self {
            Self::Folder { root, .. } => {
                let entries = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
                entries.map(|entry| format!("{folder}{}", entry.file_name().to_string_lossy())).collect()
            }
            Self::Hub { files, .. } => files.clone(),
        };
        names
            .retain(|name| name.ends_with(ending) && name.strip_prefix(folder).is_some_and(|rest| !rest.contains('/')));
        names.sort();
        names
    }

    /// Downloads the file if need be.
    pub fn fetch(&self, name: &str, control: &Control) -> Result<PathBuf> {
        match self {
            Self::Folder { root, .. } => Ok(root.join(name)),
            Self::Hub { hub, repository, .. } => hub.fetch(repository, name, control),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { root, chosen: Some(name) } => root.join(name).display().fmt(formatter),
            Self::Folder { root, chosen: None } => root.display().fmt(formatter),
            Self::Hub { repository, .. } => repository.fmt(formatter),
        }
    }
}
