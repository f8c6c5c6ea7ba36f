//! The speech options that are Breeze's own.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    pub instruction: Option<String>,
    pub guidance: Option<f32>,
    pub top_k: Option<usize>,
    pub top_p: Option<f32>,
    pub repetition_penalty: Option<f32>,
    pub max_frames: Option<usize>,
    pub depth_temperature: Option<f32>,
    pub depth_top_k: Option<usize>,
    pub depth_top_p: Option<f32>,
}
