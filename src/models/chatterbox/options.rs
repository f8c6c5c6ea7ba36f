//! The speech options that are Chatterbox's own.

use std::path::PathBuf;

use serde::Deserialize;

use super::Variant;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    pub top_k: Option<usize>,
    pub min_p: Option<f32>,
    pub guidance: Option<f32>,
    pub exaggeration: Option<f32>,
    pub top_p: Option<f32>,
    pub repetition_penalty: Option<f32>,
    pub steps: Option<usize>,
    pub max_frames: Option<usize>,
    pub watermark: Option<WatermarkChoice>,
    pub kanji_dictionary: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum WatermarkChoice {
    Switch(bool),
    /// On, with the weights in this file.
    Weights(PathBuf),
}

impl Options {
    /// Whether a variant has a use for the option with this JavaScript name.
    pub fn suits(name: &str, variant: Variant) -> bool {
        match name {
            "topK" => variant == Variant::Turbo,
            "minP" | "guidance" | "exaggeration" => variant != Variant::Turbo,
            "kanjiDictionary" => variant == Variant::Multilingual,
            _ => true,
        }
    }
}
