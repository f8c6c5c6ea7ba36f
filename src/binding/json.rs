//! Options cross as JSON that JavaScript has checked, because a wrongly typed argument crashes Bare.

use breeze_error::{Result, error};
use serde::de::DeserializeOwned;

pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| error!(InvalidOption, "Invalid options: {cause}"))
}
