//! The speech options that are Supertonic's own.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    pub steps: Option<usize>,
}
