//! The loaded model: its stages, and what it tells callers of itself.

use breeze_error::{Result, ensure};
use breeze_runtime::{
    Residency::{OnDemand, Preloaded},
    Session,
};
use breeze_weights::Loader;

use super::{
    backbone::Backbone,
    codec_encoder::CodecEncoder,
    config::{Config, LONGEST_CLIP_SECONDS, NAME, REPOSITORY, SHORTEST_CLIP_SECONDS},
    depth::DepthDecoder,
    options::Options,
    text_encoder::TextEncoder,
    tokenizer::Tokenizer,
    vocoder::Vocoder,
    voice::Voice,
};
use crate::{ModelInfo, Reference, contract::options::option_names};

pub const LANGUAGES: [&str; 2] = ["en", "zh"];
pub const LICENSE: &str = "BreezeBlue Research and Non-Commercial License: the weights, and the speech made with them, are for \
                       research and non-commercial use only";

pub struct BreezeModel {
    pub config: Config,
    pub info: ModelInfo,
    pub tokenizer: Tokenizer,
    pub text_encoder: TextEncoder,
    pub backbone: Backbone,
    pub depth: DepthDecoder,
    pub vocoder: Vocoder,
    pub codec_encoder: CodecEncoder,
}

impl BreezeModel {
    pub fn load(loader: &Loader) -> Result<Self> {
        ensure!(
            loader.has("bb.lm_head.weight"),
            ModelInvalid,
            "it has the tensor names of another program. Use a file of Breeze-TTS-2.cpp, or the checkpoint {REPOSITORY}"
        );
        let config = Config::read(loader.metadata())?;
        // These two stay in the file, and only the rows that are used are read.
        let text_shape = [config.text.shape.width, loader.shape("te.token_embd.weight")?[1]];
        let text_embeddings = loader.tensor("te.token_embd.weight", &text_shape)?;
        let code_embeddings = loader.tensor("audio_embd.weight", &config.code_table_shape())?;
        let model = Self {
            tokenizer: Tokenizer::read(loader.metadata())?,
            text_encoder: TextEncoder::load(&loader.stage("text", Preloaded).at("te"), &config, text_embeddings)?,
            backbone: Backbone::load(&loader.stage("backbone", Preloaded).at("bb"), &config, code_embeddings.clone())?,
            depth: DepthDecoder::load(&loader.stage("depth", Preloaded).at("dd"), &config, code_embeddings)?,
            vocoder: Vocoder::load(&loader.stage("vocoder", Preloaded).at("codec").only_heard(), &config)?,
            codec_encoder: CodecEncoder::load(&loader.stage("clone", OnDemand).at("codec"), &config)?,
            info: ModelInfo {
                family: NAME,
                sample_rate: config.sample_rate,
                voices: [].into(),
                languages: LANGUAGES.map(String::from).into(),
                license: LICENSE.into(),
                options: [&["reference"], option_names::<Options>()].concat(),
            },
            config,
        };
        loader.file().release_metadata();
        Ok(model)
    }

    pub async fn clone_voice(&self, Reference { clip, text }: &Reference, session: &Session) -> Result<Voice> {
        let transcript = text.as_deref().unwrap_or_default().trim();
        ensure!(
            !transcript.is_empty(),
            InvalidOption,
            "This model needs the words of the clip as well. Give them as text"
        );
        self.tokenizer.encode(transcript).map_err(|error| error.within("The clip's text"))?;
        clip.check_usable(SHORTEST_CLIP_SECONDS, LONGEST_CLIP_SECONDS)?;
        let (clip, rate) = (clip.clone(), self.config.sample_rate);
        let clip = session.pacer().in_background(move |_| clip.resampled(rate)).await?;
        Ok(self.voice(transcript.into(), self.codec_encoder.encode(session, &clip.samples).await?))
    }

    pub fn voice(&self, transcript: String, codes: Vec<usize>) -> Voice {
        Voice { sample_rate: self.config.sample_rate, codebooks: self.config.codebooks, transcript, codes }
    }

    pub fn seconds(&self, voice: &Voice) -> f64 {
        (voice.frames() * self.config.samples_per_frame) as f64 / f64::from(self.config.sample_rate)
    }
}
