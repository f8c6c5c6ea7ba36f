//! Turns a checkpoint's configuration files and tokenizer into the port's GGUF metadata.

use breeze_error::{Result, ensure, error};
use breeze_weights::formats::{
    gguf::{Metadata, Value},
    tokenizer::{BYTE_TYPE, NORMAL_TYPE, SPECIAL_TYPE, TYPES_KEY, TokenizerFile},
};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{
    config::{ARCHITECTURE, FORMAT_VERSION},
    tokenizer::{ADDED_TOKENS_KEY, byte_token},
};

const MOST_TOKENS: usize = 1 << 20;

/// `config.json`, `audio_tokenizer/config.json` and `generation_config.json`.
pub struct Documents {
    pub model: Json,
    pub codec: Json,
    pub generation: Json,
}

/// A part of a configuration file, by a name for messages and a JSON pointer.
#[derive(Clone, Copy)]
struct Section<'a>(&'a Json, &'a str, &'a str);

impl Section<'_> {
    fn optional<T: DeserializeOwned>(self, path: &str) -> Result<Option<T>> {
        let Self(document, file, prefix) = self;
        let read =
            |value| T::deserialize(value).map_err(|cause| error!(ModelInvalid, "{file}: {prefix}{path}: {cause}"));
        document.pointer(&format!("/{prefix}{path}")).filter(|value| !value.is_null()).map(read).transpose()
    }

    fn get<T: DeserializeOwned>(self, path: &str) -> Result<T> {
        self.optional(path)?.ok_or_else(|| error!(ModelInvalid, "{} lacks {}{path}", self.1, self.2))
    }

    /// Refuses a setting that would need other code than ours. One that is absent has its default, which is ours.
    fn require(self, path: &str, wanted: impl Into<Json>) -> Result<()> {
        let (wanted, Self(_, file, prefix)) = (wanted.into(), self);
        let found: Json = self.optional(path)?.unwrap_or_else(|| wanted.clone());
        ensure!(found == wanted, ModelInvalid, "{file} sets {prefix}{path} to {found}, and only {wanted} is supported");
        Ok(())
    }
}

/// Writes the keys that start with `breeze.` and a prefix, from one section.
struct Copier<'a>(&'a mut Metadata, &'a str, Section<'a>);

impl Copier<'_> {
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.set(format!("breeze.{}{key}", self.1), value);
    }

    /// Each entry is a key and its path, or one name for both.
    fn copy<T: DeserializeOwned + Into<Value>>(&mut self, entries: &[&str]) -> Result<()> {
        for entry in entries {
            let (key, path) = entry.split_once(" = ").unwrap_or((entry, entry));
            self.set(key, self.2.get::<T>(path)?);
        }
        Ok(())
    }

    fn layers(&mut self) -> Result<()> {
        let sizes = ["block_count = num_hidden_layers", "head_count = num_attention_heads", "hidden_size", "head_dim"];
        self.copy::<u32>(&sizes)?;
        self.copy::<u32>(&["feed_forward_length = intermediate_size"])
    }

    fn rms_layers(&mut self) -> Result<()> {
        self.layers()?;
        self.2.require("hidden_act", "silu")?;
        self.copy::<u32>(&["head_count_kv = num_key_value_heads"])?;
        self.copy::<f32>(&["rms_eps = rms_norm_eps"])
    }
}

impl Documents {
    fn section<'a>(&'a self, prefix: &'a str) -> Section<'a> {
        Section(&self.model, "config.json", prefix)
    }

    pub fn text_vocabulary(&self) -> Result<usize> {
        let size = self.section("text_encoder_config/").get("vocab_size")?;
        ensure!(size <= MOST_TOKENS, ModelInvalid, "config.json claims {size} tokens");
        Ok(size)
    }

    /// All but the tokenizer.
    pub fn metadata(&self) -> Result<Metadata> {
        let mut metadata = Metadata::default();
        metadata.set("general.architecture", ARCHITECTURE);
        metadata.set("general.name", "Breeze-TTS-2");
        metadata.set("breeze.format_version", FORMAT_VERSION);
        self.describe_codes(&mut metadata)?;
        self.describe_text_encoder(&mut metadata)?;
        self.describe_decoders(&mut metadata)?;
        self.describe_codec(&mut metadata)?;
        self.describe_sampling(&mut metadata)?;
        Ok(metadata)
    }

    fn describe_codes(&self, metadata: &mut Metadata) -> Result<()> {
        let section = self.section("");
        section.require("backbone_model_type", "qwen3")?;
        section.require("text_encoder_proj_type", "linear")?;
        section.require("tie_codebooks_embeddings", true)?;
        metadata.set("tokenizer.ggml.bos_token_id", section.get::<u32>("bos_token_id")?);
        metadata.set("tokenizer.ggml.eos_token_id", section.get::<u32>("eos_token_id")?);
        metadata.set("tokenizer.ggml.padding_token_id", section.get::<u32>("pad_token_id")?);
        Copier(metadata, "", section).copy::<u32>(&[
            "hidden_size",
            "num_codebooks",
            "audio_vocab_size",
            "audio_token_id",
            "audio_eos_token_id",
            "codebook_pad_token_id",
            "codebook_eos_token_id",
            "codec_codebook_size = codec_config/codebook_size",
            "backbone_eos_token_id = vocab_size",
        ])
    }

    fn describe_text_encoder(&self, metadata: &mut Metadata) -> Result<()> {
        let section = self.section("text_encoder_config/");
        section.require("hidden_activation", "gelu_pytorch_tanh")?;
        section.require("attn_logit_softcapping", Json::Null)?;
        section.require("rope_parameters/full_attention/rope_type", "linear")?;
        let mut text = Copier(metadata, "te.", section);
        text.rms_layers()?;
        text.copy::<u32>(&["sliding_window", "eoi_token_id = eoi_token_index"])?;
        text.copy::<f32>(&[
            "query_pre_attn_scalar",
            "rope_theta_full = rope_parameters/full_attention/rope_theta",
            "rope_theta_sliding = rope_parameters/sliding_attention/rope_theta",
        ])?;
        text.set("rope_freq_scale_full", section.get::<f32>("rope_parameters/full_attention/factor")?.recip());
        text.set("embed_scale", section.get::<f32>("hidden_size")?.sqrt());
        let types: Vec<String> = section.get("layer_types")?;
        text.set("layer_is_full", types.iter().map(|kind| i32::from(kind == "full_attention")).collect::<Vec<_>>());
        Ok(())
    }

    /// The top level of the file has keys of the same names, with values that the makers' code does not use.
    fn describe_decoders(&self, metadata: &mut Metadata) -> Result<()> {
        let mut backbone = Copier(metadata, "bb.", self.section("backbone_config/"));
        backbone.2.require("rope_scaling", Json::Null)?;
        backbone.rms_layers()?;
        backbone.copy::<f32>(&["rope_theta"])?;

        let mut depth = Copier(metadata, "dd.", self.section("depth_decoder_config/"));
        depth.2.require("rope_scaling/rope_type", "llama3")?;
        depth.rms_layers()?;
        depth.copy::<u32>(&["rope_orig_ctx = rope_scaling/original_max_position_embeddings"])?;
        depth.copy::<f32>(&[
            "rope_theta",
            "rope_factor = rope_scaling/factor",
            "rope_high_freq_factor = rope_scaling/high_freq_factor",
            "rope_low_freq_factor = rope_scaling/low_freq_factor",
        ])
    }

    fn describe_codec(&self, metadata: &mut Metadata) -> Result<()> {
        let section = |prefix| Section(&self.codec, "audio_tokenizer/config.json", prefix);
        Copier(metadata, "", section(""))
            .copy::<u32>(&["sample_rate = output_sample_rate", "samples_per_frame = decode_upsample_rate"])?;

        let mut encoder = Copier(metadata, "codec.", section("encoder_config/"));
        encoder.2.require("pad_mode", "constant")?;
        encoder.2.require("use_causal_conv", true)?;
        encoder.layers()?;
        encoder.copy::<u32>(&[
            "sliding_window",
            "num_filters",
            "codebook_dim",
            "num_semantic = num_semantic_quantizers",
        ])?;
        encoder.copy::<f32>(&["rope_theta", "layer_norm_eps = norm_eps"])?;
        encoder.copy::<Vec<i32>>(&["upsampling_ratios"])?;

        let mut decoder = Copier(metadata, "codec.dec.", section("decoder_config/"));
        decoder.rms_layers()?;
        decoder.copy::<u32>(&["sliding_window", "latent_dim", "codebook_dim", "decoder_dim"])?;
        decoder.copy::<f32>(&["rope_theta"])?;
        decoder.copy::<Vec<i32>>(&["upsample_rates", "upsampling_ratios"])
    }

    /// What the file leaves out has the value that the makers' command line uses.
    fn describe_sampling(&self, metadata: &mut Metadata) -> Result<()> {
        for (prefix, path_prefix) in [("", ""), ("depth_", "depth_decoder_")] {
            let section = Section(&self.generation, "generation_config.json", path_prefix);
            let mut sampler = Copier(metadata, prefix, section);
            sampler.set("temperature", section.optional("temperature")?.unwrap_or(0.9_f32));
            sampler.set("top_k", section.optional("top_k")?.unwrap_or(50_u32));
            sampler.set("top_p", section.optional("top_p")?.unwrap_or(1.0_f32));
            if prefix.is_empty() {
                sampler.set("repetition_penalty", section.optional("repetition_penalty")?.unwrap_or(1.1_f32));
                sampler.set("max_new_tokens", section.optional("max_new_tokens")?.unwrap_or(750_u32));
            }
        }
        Ok(())
    }
}

/// `size` is the rows of the embedding table.
pub fn describe_tokenizer(file: &TokenizerFile, size: usize, metadata: &mut Metadata) -> Result<()> {
    file.store(size, metadata)?;
    let mut types = vec![NORMAL_TYPE; size];
    (0..=u8::MAX).filter_map(|byte| file.model.vocab.get(&byte_token(byte))).for_each(|&id| types[id] = BYTE_TYPE);
    file.added_tokens.iter().filter(|token| token.special).for_each(|token| types[token.id] = SPECIAL_TYPE);
    metadata.set("tokenizer.ggml.model", "breeze-bpe");
    metadata.set(TYPES_KEY, types);
    // As the port writes it, although every segment does start with that token.
    metadata.set("tokenizer.ggml.add_bos_token", false);
    metadata.set(ADDED_TOKENS_KEY, file.added_tokens.iter().map(|token| token.id).collect::<Vec<_>>());
    Ok(())
}
