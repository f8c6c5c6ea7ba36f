//! Voice conversion, by the method of Breeze-TTS-2.cpp. A frame's first code says what is spoken, so it is taken from
//! the recording, and the depth decoder chooses the others for the new voice.

use breeze_audio::Excerpt;
use breeze_error::{Result, ensure};
use breeze_nn::sampling::Sampling;
use serde::Deserialize;

use super::speaker::BreezeSpeaker;
use crate::Output;

/// With no text at all the model loses words, and with any text of about the right length it does not.
const FILLER: &str = "The weather was mild that week, and most people went about their work as usual. ";
const CHARACTERS_PER_SECOND: f64 = 17.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConversionOptions {
    #[serde(default)]
    keep_acoustic: usize,
}

impl BreezeSpeaker<'_> {
    /// Speaks an excerpt, and gives its codes.
    pub async fn say_again(&mut self, excerpt: &Excerpt, words: &str, output: &mut dyn Output) -> Result<Vec<usize>> {
        ensure!(!self.is_own_voice, InvalidOption, "Give the voice to convert to, as a voice or a reference");
        let (model, options) = (self.model, self.options);
        let kept = (1 + options.read::<ConversionOptions>()?.keep_acoustic).min(model.config.codebooks);
        let codes = model.codec_encoder.encode(self.session, &excerpt.samples).await?;
        let starts: Vec<Vec<usize>> =
            codes.chunks_exact(model.config.codebooks).map(|frame| frame[..kept].into()).collect();
        let [_, depth] = &mut self.settings.sampling;
        *depth = Sampling { temperature: options.temperature.unwrap_or(0.0), ..*depth };
        self.max_frames = starts.len();

        let filler = filler(excerpt.seconds.end - excerpt.seconds.start);
        let (frames, voice_rows) = self.start_piece(if words.is_empty() { &filler } else { words }).await?;
        ensure!(frames.most_frames == starts.len(), Limit, "The voice and the text leave no room for the recording");
        self.finish_piece(frames.following(starts), voice_rows, output).await.map(|(codes, _)| codes)
    }
}

/// Whole words.
fn filler(seconds: f64) -> String {
    let (mut text, wanted) = (String::new(), (seconds * CHARACTERS_PER_SECOND) as usize);
    for word in FILLER.split_inclusive(' ').cycle() {
        text.push_str(word);
        if text.len() > wanted {
            break;
        }
    }
    format!("{}.", text.trim_end_matches([' ', ',', '.']))
}
