//! The names that become paths in the cache. Each is checked here, so none can lead out of it.

use std::fmt;

const DEFAULT_REVISION: &str = "main";
const MAX_NAME_LENGTH: usize = 96;
const MAX_PATH_LENGTH: usize = 1024;

/// A model repository at a branch, tag or commit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Repository {
    pub(crate) owner: String,
    pub(crate) name: String,
    pub(crate) revision: String,
}

impl Repository {
    /// Reads `owner/name` or `owner/name@revision`.
    pub fn parse(text: &str) -> Option<Self> {
        let (id, revision) = text.split_once('@').unwrap_or((text, DEFAULT_REVISION));
        let (owner, name) = id.split_once('/')?;
        (is_hub_name(owner) && is_hub_name(name) && is_contained_path(revision)).then(|| Self {
            owner: owner.into(),
            name: name.into(),
            revision: revision.into(),
        })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.owner, self.name)?;
        if self.revision != DEFAULT_REVISION {
            write!(formatter, "@{}", self.revision)?;
        }
        Ok(())
    }
}

/// A full git commit hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit(String);

impl Commit {
    pub fn parse(text: &str) -> Option<Self> {
        is_hex(text, 40).then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a `/`-separated path stays inside the folder it is joined to, on every system. Windows also splits at
/// backslashes, reads a colon as a drive, and drops trailing dots and spaces.
pub fn is_contained_path(path: &str) -> bool {
    path.len() <= MAX_PATH_LENGTH
        && !path.contains(|character: char| character.is_control() || matches!(character, '\\' | ':'))
        && path.split('/').all(|part| !part.is_empty() && !part.ends_with(['.', ' ']))
}

/// The hub's rule. It keeps `--` out of names because the cache joins owner and name with it.
fn is_hub_name(name: &str) -> bool {
    (1..=MAX_NAME_LENGTH).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'))
        && !name.starts_with(['-', '.'])
        && !name.ends_with(['-', '.'])
        && !name.contains("--")
        && !name.contains("..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_print_as_they_were_written() {
        for text in ["rhasspy/piper-voices", "onnx-community/Kokoro-82M-v1.0-ONNX@v1.0", "a/b@refs/pr/7"] {
            assert_eq!(Repository::parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn paths_and_malformed_names_are_not_repositories() {
        for text in ["", "piper", "./b", "../b", "/b", "a/", "a/b/c", "a--b/c", "a/b@", "a/b@../c", "C:/b", "a b/c"] {
            assert_eq!(Repository::parse(text), None, "{text}");
        }
    }
}
