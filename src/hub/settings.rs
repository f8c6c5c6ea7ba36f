//! What the options and the `HF_*` variables ask for.

use std::{ffi::OsString, fs, path::PathBuf, time::Duration};

use reqwest::Proxy;

#[derive(Clone, Debug, Default)]
pub struct HubOptions {
    /// Downloads go to its `hub` folder. By default: `BREEZE_CACHE_DIR`, then the cache shared with Python tools.
    pub cache_dir: Option<PathBuf>,
    /// Never make a request. `HF_HUB_OFFLINE` also turns this on.
    pub offline: bool,
}

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_GITHUB_ENDPOINT: &str = "https://raw.githubusercontent.com";
const GITHUB_VARIABLE: &str = "BREEZE_GITHUB_ENDPOINT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// People set huge timeouts to mean "never"; this keeps deadline arithmetic far from overflow.
const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

/// Not `Debug`, as it holds the token.
#[derive(Clone)]
pub struct Settings {
    pub cache_root: PathBuf,
    pub offline: bool,
    /// Whether the names that are asked for are this library's own, and so spelt right.
    pub is_built_in: bool,
    /// Takes the place of a branch in a repository that has no pin yet.
    pub first_commit: Option<&'static str>,
    pub endpoint: String,
    /// If not, `endpoint` serves GitHub's files, and is never told the token.
    pub is_hub: bool,
    github_endpoint: String,
    /// How long to wait for a file's description.
    pub metadata_timeout: Duration,
    /// How long a transfer may be silent.
    pub stall_timeout: Duration,
    /// The pause before the first retry. Each further one is twice as long.
    pub first_backoff: Duration,
    /// `None` follows the `*_PROXY` variables and the system's settings.
    pub proxies: Option<Vec<Proxy>>,
    pub sends_token: bool,
    token: Option<String>,
    token_file: PathBuf,
}

impl Settings {
    pub fn read(options: HubOptions, environment: impl Fn(&str) -> Option<OsString>) -> Self {
        let home = dirs::home_dir().unwrap_or_else(std::env::temp_dir);
        let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let text = |name: &str| variable(name).and_then(|value| trimmed(&value.to_string_lossy()));
        let path = |name: &str| {
            let path = PathBuf::from(variable(name)?);
            Some(path.strip_prefix("~").map(|rest| home.join(rest)).unwrap_or(path))
        };
        let timeout = |name: &str| {
            text(name)
                .and_then(|value| value.parse::<f64>().ok())
                .filter(|&seconds| seconds > 0.0)
                .map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS)))
        };

        // The Python tools use ~/.cache on every system.
        let hub_home = path("HF_HOME")
            .unwrap_or_else(|| path("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache")).join("huggingface"));
        let cache_root = match options.cache_dir.or_else(|| path("BREEZE_CACHE_DIR")) {
            Some(folder) => folder.join("hub"),
            None => path("HF_HUB_CACHE").unwrap_or_else(|| hub_home.join("hub")),
        };
        let is_on = |name: &str| {
            text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_ascii_lowercase().as_str()))
        };
        Self {
            cache_root,
            is_built_in: false,
            first_commit: None,
            offline: options.offline || is_on("HF_HUB_OFFLINE"),
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.into()),
            is_hub: true,
            github_endpoint: text(GITHUB_VARIABLE).unwrap_or_else(|| DEFAULT_GITHUB_ENDPOINT.into()),
            metadata_timeout: timeout("HF_HUB_ETAG_TIMEOUT"),
            stall_timeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
            first_backoff: Duration::from_millis(250),
            proxies: None,
            sends_token: !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"),
            token: text("HF_TOKEN"),
            token_file: path("HF_TOKEN_PATH").unwrap_or_else(|| hub_home.join("token")),
        }
    }

    pub fn for_github(&self) -> Self {
        Self { endpoint: self.github_endpoint.clone(), is_hub: false, sends_token: false, ..self.clone() }
    }

    /// The variable that sets `endpoint`.
    pub fn endpoint_variable(&self) -> &'static str {
        if self.is_hub { "HF_ENDPOINT" } else { GITHUB_VARIABLE }
    }

    /// `HF_TOKEN`, or else what `hf auth login` stored.
    pub fn token(&self) -> Option<String> {
        self.token.clone().or_else(|| trimmed(&fs::read_to_string(&self.token_file).ok()?))
    }
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cache_dir: Option<&str>, variables: &[(&str, &str)]) -> Settings {
        let options = HubOptions { cache_dir: cache_dir.map(PathBuf::from), offline: false };
        Settings::read(options, |name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into()))
    }

    #[test]
    fn the_most_specific_cache_setting_wins() {
        let variables = [("BREEZE_CACHE_DIR", "b"), ("HF_HUB_CACHE", "c"), ("HF_HOME", "d"), ("XDG_CACHE_HOME", "e")];
        assert_eq!(read(Some("a"), &variables).cache_root, PathBuf::from("a/hub"));
        for (first, expected) in ["b/hub", "c", "d/hub", "e/huggingface/hub"].into_iter().enumerate() {
            assert_eq!(read(None, &variables[first..]).cache_root, PathBuf::from(expected));
        }
        let home = dirs::home_dir().unwrap();
        assert_eq!(read(None, &[("HF_HOME", "")]).cache_root, home.join(".cache/huggingface/hub"));
        assert_eq!(read(None, &[("HF_HOME", "~/models")]).cache_root, home.join("models/hub"));
    }

    #[test]
    fn odd_timeouts_become_usable_ones() {
        for (value, seconds) in [("2.5", 2.5), ("1500000000", 3600.0), ("inf", 3600.0), ("NaN", 10.0), ("-1", 10.0)] {
            assert_eq!(read(None, &[("HF_HUB_ETAG_TIMEOUT", value)]).metadata_timeout.as_secs_f64(), seconds);
        }
    }
}
