//! Remembers how a GPU did on a model's known answers, as a file in `gpu-checks`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use breeze_runtime::Device;
use breeze_system::{AtomicFile, log};

use super::{
    key::{Key, Origin},
    stamp::this_release,
};

pub struct Verdict(PathBuf);

impl Verdict {
    /// Another card, driver, module, model or release has another file. `None` where a change could go unnoticed.
    pub fn on(gpu: Device, model: &Path, root: &Path) -> Option<Self> {
        let (module, identity) = gpu.identity()?;
        let sources = vec![Origin::local(module).ok()?, Origin::local(model).ok()?];
        let key = Key { name: gpu.name(), sources, recipe: format!("{identity}, {:?}", this_release()) };
        Some(Self(root.join("gpu-checks").join(key.entry_name().ok()?).with_extension("json")))
    }

    /// The fault that was found, if any. The outer `None` means that the GPU has not been tried.
    pub fn recall(&self) -> Option<Option<String>> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    /// Without a writable cache, the GPU is only tried again.
    pub fn remember(&self, fault: Option<&str>) {
        let content = serde_json::Value::from(fault).to_string();
        let written = (self.0.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| AtomicFile::holding(&self.0, content.as_bytes())?.publish());
        if let Err(cause) = written {
            log!("cannot write {}: {cause}", self.0.display());
        }
    }
}
