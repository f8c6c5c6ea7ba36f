//! From a clip to a voice. Each of the three models is loaded for its turn, and freed after it.

pub mod config;
mod convert;
pub mod features;
pub mod layout;
mod lowpass;
mod speech_tokenizer;
#[cfg(test)]
mod tests;
mod voice_encoder;
mod x_vector;

use breeze_audio::{Clip, MAX_CLIP_SECONDS};
use breeze_error::{Result, error};
use breeze_runtime::Session;
use breeze_weights::Loader;
use config::Config;
pub use convert::convert;
use features::Features;
use speech_tokenizer::SpeechTokenizer;
use voice_encoder::VoiceEncoder;
use x_vector::CamPlusPlus;

use super::{Variant, voice::Voice};

/// Turbo's makers demand this much. The others set no limit, but a second is the least that holds a voice.
const SHORTEST_TURBO_SECONDS: f64 = 5.0;
const SHORTEST_SECONDS: f64 = 1.0;

pub struct Cloner {
    variant: Variant,
    models: Option<(VoiceEncoder, SpeechTokenizer, CamPlusPlus)>,
}

impl Cloner {
    pub fn load(loader: &Loader, variant: Variant) -> Result<Self> {
        let loader = loader.at("clone");
        let load = |config: Config| {
            Ok((
                VoiceEncoder::load(&loader.at("speaker"), &config)?,
                SpeechTokenizer::load(&loader.at("tokenizer"), &config)?,
                CamPlusPlus::load(&loader.at("x_vector"), &config)?,
            ))
        };
        Ok(Self { variant, models: Config::read(loader.metadata())?.map(load).transpose()? })
    }

    fn models(&self) -> Result<&(VoiceEncoder, SpeechTokenizer, CamPlusPlus)> {
        self.models.as_ref().ok_or_else(|| {
            error!(
                InvalidOption,
                "This model's files lack the cloning models, which listen to recordings. Load '{}', or speak text in a saved voice",
                self.variant.name()
            )
        })
    }

    /// What is said in samples at [`features::RATE`], whoever says it.
    pub async fn tokens_of(&self, samples: Vec<f32>, session: &Session) -> Result<Vec<usize>> {
        let (_, tokenizer, _) = self.models()?;
        let bands = session.pacer().in_background(move |_| features::whisper_bands(&samples)).await?;
        tokenizer.tokenize(session, [&bands]).await.map(|[tokens]| tokens)
    }

    pub async fn voice_of(&self, clip: &Clip, session: &Session) -> Result<Voice> {
        let (variant, clip) = (self.variant, clip.clone());
        let (voice_encoder, tokenizer, cam) = self.models()?;
        let shortest = if variant == Variant::Turbo { SHORTEST_TURBO_SECONDS } else { SHORTEST_SECONDS };
        let extract = move |control: &_| {
            clip.check_usable(shortest, MAX_CLIP_SECONDS.into())?;
            Features::of(&clip, variant, control)
        };
        let features = session.pacer().in_background(extract).await?;
        let speaker = voice_encoder.embed(session, &features.for_speaker).await?;
        let x_vector = cam.embed(session, &features.for_x_vector).await?;
        let [t3_tokens, mut flow_tokens] =
            tokenizer.tokenize(session, [&features.for_t3_tokens, &features.for_flow_tokens]).await?;
        flow_tokens.truncate(features.mel.rows() / 2);
        Voice { speaker, t3_tokens, flow_tokens, mel: features.mel.values, x_vector }.checked()
    }
}
