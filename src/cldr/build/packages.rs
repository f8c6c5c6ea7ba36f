//! Reads CLDR's JSON packages.

use std::{env, error::Error, fs, path::PathBuf};

use serde_json::Value;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub struct Packages(PathBuf);

impl Packages {
    pub fn find() -> Result<Self> {
        let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
        // The files themselves get new times at each install.
        println!("cargo::rerun-if-changed={}", root.join("package-lock.json").display());
        let packages = Self(root.join("node_modules"));
        if !packages.has("cldr-core/package") {
            return Err("CLDR's data is not installed. Run `npm ci --ignore-scripts` first".into());
        }
        Ok(packages)
    }

    pub fn has(&self, file: &str) -> bool {
        self.0.join(format!("{file}.json")).is_file()
    }

    /// The part of a file at a JSON pointer.
    pub fn read(&self, file: &str, pointer: &str) -> Result<Value> {
        let content = fs::read(self.0.join(format!("{file}.json"))).map_err(|cause| format!("{file}: {cause}"))?;
        let mut whole: Value = serde_json::from_slice(&content)?;
        Ok(whole.pointer_mut(pointer).ok_or_else(|| format!("{file} has no {pointer}"))?.take())
    }

    /// The same in a locale's file.
    pub fn of_locale(&self, package: &str, tag: &str, file: &str, pointer: &str) -> Result<Value> {
        self.read(&format!("cldr-{package}-full/main/{tag}/{file}"), &format!("/main/{tag}/{pointer}"))
    }
}

pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// As cleaned text has it: with plain spaces and apostrophes, and no invisible marks. Empty if there is none.
pub fn text(value: &Value) -> String {
    let visible =
        value.as_str().unwrap_or_default().replace(['\u{AD}', '\u{200B}', '\u{200E}', '\u{200F}', '\u{61C}'], "");
    visible.replace(['\u{A0}', '\u{202F}'], " ").replace(['’', 'ʼ'], "'")
}
