mod caching;
mod integrity;
mod network;
mod pinned;
mod server;

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use breeze_error::{Error, ErrorCode, Result};
use breeze_task::Control;
use server::{Reply, Request, Server};
use tempfile::TempDir;

use crate::{Hub, HubOptions, Repository, settings::Settings};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const MODEL: &str = "en/Zoë #1/model.onnx";
const MODEL_BYTES: usize = 100_000;
/// From Python's hashlib.
const MODEL_SHA256: &str = "cd2df694e424bc7968cc37f47751019e5ca0cd1bdf2e479ea537c3a1c32ee1aa";
const CONFIG: &str = "config.json";
/// From `git hash-object`.
const CONFIG_SHA1: &str = "0967ef424bce6791893e9a57bb952f80fd536e93";

fn model() -> Vec<u8> {
    (0..MODEL_BYTES).map(|index| (index % 251) as u8).collect()
}

fn repository() -> Repository {
    Repository::parse("owner/voices").unwrap()
}

/// What a healthy hub answers.
fn healthy(request: &Request) -> Reply {
    let (content, etag) = match &request.target {
        target if target.contains("/api/models/owner/voices/revision/") => {
            let siblings = [MODEL, CONFIG, "../outside"].map(|file| serde_json::json!({ "rfilename": file }));
            return Reply::new(200, serde_json::json!({ "sha": COMMIT, "siblings": siblings }).to_string());
        }
        target if target.ends_with("/en/Zo%C3%AB%20%231/model.onnx") => (model(), format!("\"{MODEL_SHA256}\"")),
        target if target.ends_with(CONFIG) => (b"{}\n".to_vec(), format!("W/\"{CONFIG_SHA1}\"")),
        _ => return Reply::new(404, ""),
    };
    let reply = match request.range_start() {
        Some(start) => Reply::new(206, &content[start..])
            .with("content-range", format!("bytes {start}-{}/{}", content.len() - 1, content.len())),
        None => Reply::new(200, content),
    };
    reply.with("etag", etag).with("x-repo-commit", COMMIT)
}

/// A server and an empty cache.
struct Fixture {
    server: Server,
    home: TempDir,
}

impl Fixture {
    fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { server: Server::start(answer), home: tempfile::Builder::new().prefix("Zoë 语音 ").tempdir().unwrap() }
    }

    fn settings(&self, variables: &[(&str, &str)]) -> Settings {
        let endpoint = self.server.url();
        let defaults = [("HF_ENDPOINT", endpoint.as_str()), ("HF_HOME", self.home.path().to_str().unwrap())];
        let mut settings = Settings::read(HubOptions::default(), |name| {
            variables.iter().chain(&defaults).find(|(key, _)| *key == name).map(|(_, value)| value.into())
        });
        settings.first_backoff = Duration::from_millis(1);
        settings.proxies = Some(Vec::new());
        settings
    }

    fn hub(&self, variables: &[(&str, &str)]) -> Hub {
        Hub { settings: Arc::new(self.settings(variables)) }
    }

    fn fetch(&self, file: &str) -> Result<PathBuf> {
        fetch(&self.hub(&[]), file)
    }

    /// A path in the repository's cache folder.
    fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join("hub/models--owner--voices").join(relative)
    }

    fn plant(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
}

fn fetch(hub: &Hub, file: &str) -> Result<PathBuf> {
    hub.fetch(&repository(), file, &Control::default())
}

fn list(hub: &Hub) -> Result<Vec<String>> {
    hub.list(&repository(), &Control::default())
}

#[track_caller]
fn assert_is_model(result: Result<PathBuf>) {
    assert!(fs::read(result.unwrap()).unwrap() == model());
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, code: ErrorCode, words: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.code == code && error.message.contains(words), "{error:?}");
    error
}
