//! Voice conversion, by the method of Breeze-TTS-2.cpp. A frame's first code says what is spoken, so it is taken from
//! the recording, and the depth decoder chooses the others for the new voice.

use serde::Deserialize;

/// With no text at all the model loses words, and with any text of about the right length it does not.
const FILLER: &str = "The weather was mild that week, and most people went about their work as usual. ";
const CHARACTERS_PER_SECOND: f64 = 17.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConversionOptions {
    #[serde(default)]
    keep_acoustic: usize,
}

impl ConversionOptions {
    /// The codes that each of the recording's frames keeps.
    pub fn starts(&self, codes: &[usize], codebooks: usize) -> Vec<Vec<usize>> {
        codes
            .chunks_exact(codebooks)
            .map(|frame| frame.iter().copied().take(1 + self.keep_acoustic).collect())
            .collect()
    }
}

/// Stands in for the transcript of a recording of this length.
pub fn filler(seconds: f64) -> String {
    let (mut text, wanted) = (String::new(), (seconds * CHARACTERS_PER_SECOND) as usize);
    for word in FILLER.split_inclusive(' ').cycle() {
        text.push_str(word);
        if text.len() > wanted {
            break;
        }
    }
    format!("{}.", text.trim_end_matches([' ', ',', '.']))
}
