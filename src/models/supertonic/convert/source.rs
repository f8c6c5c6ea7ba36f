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

/// The weight of each linear layer that the exporter renames to `onnx::MatMul_N`, with the `N` of versions 1 and 2
/// (which have no key layers in the text encoder) and of version 3.
pub fn numbered_matrices(groups: usize) -> Vec<(&'static str, String, Option<usize>, usize)> {
    const PARTS: [&str; 4] = ["W_query", "W_key", "W_value", "out_fc"];
    let mut matrices = Vec::new();
    for (index, part) in PARTS.into_iter().cycle().take(8).enumerate() {
        let name = format!("tts.ttl.speech_prompted_text_encoder.attention{}.{part}.linear.weight", 1 + index / 4);
        matrices.push((STAGES[1], name, (part != "W_key").then_some(3678 + index), 3680 + index));
    }
    for group in 0..groups {
        let text = PARTS.into_iter().zip([6, 7, 8, 15]).map(|(part, offset)| (3, format!("attn.{part}"), offset));
        let style = PARTS.into_iter().zip(21..).map(|(part, offset)| (5, format!("attention.{part}"), offset));
        for (block, part, offset) in [(1, "linear".to_owned(), 0)].into_iter().chain(text).chain(style) {
            let name = format!("tts.ttl.vector_field.main_blocks.{}.{part}.linear.weight", 6 * group + block);
            matrices.push((STAGES[2], name, Some(3095 + 45 * group + offset), 3384 + 45 * group + offset));
        }
    }
    matrices
}
