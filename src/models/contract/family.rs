//! What a family tells the engine about its files.

use std::path::{Path, PathBuf};

use breeze_error::{Result, ensure, error};
use breeze_hub::{Hub, PinnedFile};
use breeze_runtime::DType;
use breeze_system::{decode_text, read_at_most};
use breeze_task::Control;
use breeze_weights::{
    Loader, explain_unrecognised,
    formats::gguf::{Gguf, GgufWriter},
    quantize::{Policy, QuantizationType},
};

use crate::{Location, Model, Offer, PublishedVoices};

/// Several times the largest vocabulary.
pub const LARGEST_TEXT: u64 = 256 << 20;

pub trait Family: Sync {
    fn name(&self) -> &'static str;

    /// The names that `model` takes, for messages and listings.
    fn model_names(&self) -> &'static [&'static str];

    /// Where a name of this family is published; `None` for other names.
    fn find_named(&self, name: &str) -> Option<Result<NamedModel>>;

    /// The name of the model that a file of a named model's repository belongs to, if [`Self::model_names`] lacks it.
    fn name_of_file(&self, _file: &str) -> Option<String> {
        None
    }

    /// Every voice of its named models, in each language that `is_wanted`. It may fetch lists, but no weights.
    fn offers(&self, is_wanted: &(dyn Fn(&str) -> bool + Sync), hub: &Hub, control: &Control) -> Result<Vec<Offer>>;

    /// What a model that is loaded by name fetches along with its files, to speak with its default options.
    fn extras(&self) -> &'static [PinnedFile] {
        &[]
    }

    /// Those of a model that came from `location`.
    fn published_voices(&self, _location: &Location) -> Option<PublishedVoices> {
        None
    }

    /// The files of a checkpoint as its makers publish it, judged by their names; `None` if it is not this family's.
    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>>;

    /// Lists the GGUF file's metadata and tensors, lazily. `dtype` is F32 or F16, for the matrices that may be narrowed.
    fn convert(&self, checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter>;

    /// Raise it when `convert` writes something else, so that cached conversions are rebuilt.
    fn converter_version(&self) -> u32;

    /// The type of a conversion that nobody chose one for.
    fn default_dtype(&self) -> DType {
        DType::F32
    }

    fn quantization_policy(&self) -> &'static Policy;

    /// Whether a GGUF file is another program's, which `convert` takes as a checkpoint of one file.
    fn converts(&self, _file: &Gguf) -> bool {
        false
    }

    /// The files that belong with one that it [`Self::converts`], and join its checkpoint.
    fn companions(&self, _file: &Gguf) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    fn opens(&self, file: &Gguf) -> bool {
        file.metadata().get::<&str>("general.architecture") == Ok(self.name())
    }

    /// Reads the configuration and declares the weights.
    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>>;
}

#[derive(PartialEq)]
pub struct NamedModel {
    pub repository: &'static str,
    /// That of the first download, where the makers have published one.
    pub commit: Option<&'static str>,
    pub files: Vec<String>,
    /// Unless the caller chooses one.
    pub quantization: Option<QuantizationType>,
}

/// The files that `find_named` or `find_checkpoint` asked for, on disk.
pub struct Checkpoint {
    pub files: Vec<(String, PathBuf)>,
}

impl Checkpoint {
    /// The file of this name, or else the first whose name ends so.
    pub fn path(&self, ending: &str) -> Result<&Path> {
        let found = self.files.iter().filter(|(name, _)| name.ends_with(ending)).min_by_key(|(name, _)| name != ending);
        found.map(|(_, path)| path.as_path()).ok_or_else(|| error!(ModelInvalid, "The checkpoint has no {ending}"))
    }

    pub fn text(&self, ending: &str) -> Result<String> {
        let path = self.path(ending)?;
        let bytes = read_at_most(path, LARGEST_TEXT + 1)?;
        // Unlike JSON, a list of lines would not show that it was cut.
        ensure!(bytes.len() as u64 <= LARGEST_TEXT, ModelInvalid, "{} is too large", path.display());
        let text = decode_text(&bytes).map(String::from);
        text.ok_or_else(|| error!(ModelInvalid, "{} is not text. Save it as UTF-8", path.display()))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, ending: &str) -> Result<T> {
        let path = self.path(ending)?;
        let bytes = read_at_most(path, LARGEST_TEXT)?;
        let text = decode_text(&bytes).ok_or_else(|| explain_unrecognised(path))?;
        serde_json::from_str(&text).map_err(|cause| match text.trim_ascii_start().chars().next() {
            Some('{' | '[') => error!(ModelInvalid, "{} is not as expected: {cause}", path.display()),
            _ => explain_unrecognised(path),
        })
    }
}
