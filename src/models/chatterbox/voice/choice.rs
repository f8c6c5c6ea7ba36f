//! Finds the voice that a call asks for.

use std::path::Path;

use breeze_error::{Result, ensure};

use super::{BUILT_IN, Voice};
use crate::{Context, SpeechOptions, VoiceSource, contract::model::blame_voice};

/// Of a saved voice that is found by name beside the model.
const EXTENSION: &str = "voice";

/// The voice that a call asks for; `None` for the built-in one.
pub async fn chosen(options: &SpeechOptions, context: &Context) -> Result<Option<Voice>> {
    match options.voice_source()? {
        VoiceSource::Unspecified | VoiceSource::Named(BUILT_IN) => Ok(None),
        VoiceSource::Saved(bytes) => Voice::parse(bytes).map(Some).map_err(blame_voice),
        VoiceSource::Named(name) => {
            let found = context.open_voice(name, Some(EXTENSION), Path::exists, Voice::open).await?;
            ensure!(
                found.is_some(),
                InvalidOption,
                "Unknown voice '{name}'. Give '{BUILT_IN}', the path of a saved voice, or a reference"
            );
            Ok(found)
        }
    }
}
