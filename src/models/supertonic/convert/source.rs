//! A model as it is published, whatever the container: its tensors by their names in the makers' PyTorch code.

use std::collections::HashMap;

use breeze_error::{Result, error};
use breeze_runtime::DType;
use breeze_weights::source::SourceTensor;
use serde_json::Value;

use crate::supertonic::{config::Release, style::Style};

/// The makers' four graphs, as tts-cpp calls them.
pub const STAGES: [&str; 4] = ["duration", "text_encoder", "vector_estimator", "vocoder"];
/// The vocoder's tensors that have no name of their own, as an input of a node.
pub const STEM_WEIGHT: &str = "node:/decoder/embed/net/Conv#1";
pub const STEM_BIAS: &str = "node:/decoder/embed/net/Conv#2";
pub const HEAD_SLOPE: &str = "node:/decoder/head/act/PRelu#1";

pub struct Source {
    pub tensors: Tensors,
    /// `tts.json`
    pub settings: Value,
    /// By code point; negative for a character that the model lacks.
    pub indexer: Vec<i32>,
    /// The first is the default.
    pub voices: Vec<(String, Style)>,
    pub usage: Usage,
}

/// What `tts.json` does not say.
pub struct Usage {
    pub languages: Vec<String>,
    pub tags_language: bool,
    pub steps: usize,
    pub speed: f32,
    /// The scales of the conditional and the unconditional velocity.
    pub guidance: Option<[f32; 2]>,
}

impl Usage {
    pub fn of(release: Release) -> Self {
        let is_guided = release == Release::Three;
        Self {
            languages: release.languages(),
            tags_language: release != Release::One,
            steps: if is_guided { 8 } else { 5 },
            speed: 1.05,
            guidance: is_guided.then_some([4.0, 3.0]),
        }
    }
}

/// By `stage:name`. Matrices are `[outputs, inputs]`.
#[derive(Default)]
pub struct Tensors(HashMap<String, (SourceTensor, DType)>);

impl Tensors {
    /// Version 3's estimator is exported inside a wrapper, whose name is dropped.
    pub fn insert(&mut self, stage: &str, name: &str, tensor: SourceTensor, stored: DType) {
        let name = name.find("tts.").map_or(name.trim_start_matches("/vector_estimator"), |start| &name[start..]);
        self.0.insert(format!("{stage}:{name}"), (tensor, stored));
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Result<SourceTensor> {
        self.0.get(name).map(|(tensor, _)| tensor.clone()).ok_or_else(|| error!(ModelInvalid, "it lacks {name}"))
    }

    /// The type that it is published in.
    pub fn dtype(&self, name: &str) -> Option<DType> {
        self.0.get(name).map(|&(_, dtype)| dtype)
    }
}
