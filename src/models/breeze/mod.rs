//! Breeze-TTS-2: a language model over the frames of a codec. A text encoder makes the prompt. For each frame of 80 ms
//! the backbone chooses the first code and the depth decoder the other fifteen, and the vocoder turns them into samples.

mod backbone;
mod choice;
mod codec_encoder;
pub mod config;
pub mod convert;
mod depth;
mod frames;
pub mod layout;
pub mod metadata;
mod speaker;
#[cfg(test)]
mod tests;
mod text_encoder;
pub mod tokenizer;
mod vocoder;
pub mod voice;

use async_trait::async_trait;
use backbone::Backbone;
use breeze_error::{Result, ensure};
use breeze_runtime::{
    DType,
    Residency::{OnDemand, Preloaded},
    Session,
};
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
    quantize::{DepthGroup, Policy, QuantizationType},
};
use codec_encoder::CodecEncoder;
use config::Config;
use depth::DepthDecoder;
use speaker::BreezeSpeaker;
use text_encoder::TextEncoder;
use tokenizer::Tokenizer;
use vocoder::Vocoder;
use voice::Voice;

use crate::{Checkpoint, Context, Family, Location, Model, ModelInfo, NamedModel, Reference, Speaker, SpeechOptions};

const NAME: &str = "breeze";
const ARCHITECTURE: &str = "breeze-tts-2";
const REPOSITORY: &str = "BreezeBlue/Breeze-TTS-2";
const LICENSE: &str = "BreezeBlue Research and Non-Commercial License: the weights, and the speech made with them, are for \
                       research and non-commercial use only";
const SHORTEST_CLIP_SECONDS: f64 = 0.5;
const LONGEST_CLIP_SECONDS: f64 = 60.0;

pub struct Breeze;

impl Family for Breeze {
    fn name(&self) -> &'static str {
        NAME
    }

    fn model_names(&self) -> &'static [&'static str] {
        &[NAME]
    }

    fn find_named(&self, name: &str) -> Option<Result<NamedModel>> {
        use convert::{CODEC_CONFIG, CODEC_WEIGHTS, CONFIG, GENERATION_CONFIG, INDEX, TOKENIZER};
        let [first, second] = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
        let files = [CONFIG, GENERATION_CONFIG, CODEC_CONFIG, INDEX, TOKENIZER, CODEC_WEIGHTS, first, second];
        let files = files.map(String::from).into();
        (name == NAME).then_some(Ok(NamedModel {
            repository: REPOSITORY,
            files,
            quantization: Some(QuantizationType::Q8_0),
        }))
    }

    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>> {
        convert::is_checkpoint(location).then(|| convert::files(location))
    }

    fn convert(&self, checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
        convert::convert(checkpoint, dtype)
    }

    fn converter_version(&self) -> u32 {
        1
    }

    fn default_dtype(&self) -> DType {
        DType::F16
    }

    fn quantization_policy(&self) -> &'static Policy {
        &Policy {
            keep_f32: true,
            untouched: &["codec.*"],
            embeddings: &["te.token_embd.weight", "audio_embd.weight"],
            depth: Some(DepthGroup {
                tensors: &["dd.*"],
                warning: "With a depth decoder below Q8_0, long passages lose their top end. Set depth to q8_0 to keep it.",
            }),
        }
    }

    fn opens(&self, file: &Gguf) -> bool {
        file.metadata().get::<&str>("general.architecture") == Ok(ARCHITECTURE)
    }

    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>> {
        Ok(Box::new(BreezeModel::load(loader)?))
    }
}

struct BreezeModel {
    config: Config,
    info: ModelInfo,
    tokenizer: Tokenizer,
    text_encoder: TextEncoder,
    backbone: Backbone,
    depth: DepthDecoder,
    vocoder: Vocoder,
    codec_encoder: CodecEncoder,
}

impl BreezeModel {
    fn load(loader: &Loader) -> Result<Self> {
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
            vocoder: Vocoder::load(&loader.stage("vocoder", Preloaded).at("codec"), &config)?,
            codec_encoder: CodecEncoder::load(&loader.stage("clone", OnDemand).at("codec"), &config)?,
            info: ModelInfo {
                family: NAME,
                sample_rate: config.sample_rate,
                voices: Vec::new(),
                languages: vec!["en".into(), "zh".into()],
                license: LICENSE.into(),
                options: vec![
                    "instruction",
                    "reference",
                    "guidance",
                    "topK",
                    "topP",
                    "repetitionPenalty",
                    "maxFrames",
                    "depthTemperature",
                    "depthTopK",
                    "depthTopP",
                ],
            },
            config,
        };
        loader.file().release_metadata();
        Ok(model)
    }

    async fn clone_voice(&self, Reference { clip, text }: &Reference, session: &Session) -> Result<Voice> {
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

    fn voice(&self, transcript: String, codes: Vec<usize>) -> Voice {
        Voice { sample_rate: self.config.sample_rate, codebooks: self.config.codebooks, transcript, codes }
    }

    fn seconds(&self, voice: &Voice) -> f64 {
        (voice.frames() * self.config.samples_per_frame) as f64 / f64::from(self.config.sample_rate)
    }
}

#[async_trait]
impl Model for BreezeModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        Ok(Box::new(BreezeSpeaker::new(self, options, context).await?))
    }

    async fn create_voice(&self, reference: &Reference, context: &Context) -> Result<Vec<u8>> {
        Ok(self.clone_voice(reference, &context.session).await?.to_bytes())
    }
}
