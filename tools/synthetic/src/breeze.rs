//! A checkpoint in the makers' layout, with seeded random weights and a made-up vocabulary.

use std::path::Path;

use breeze_error::Result;
use breeze_models::breeze::{
    config::Config,
    convert::{CODEC_CONFIG, CODEC_WEIGHTS, CONFIG, GENERATION_CONFIG, TOKENIZER},
    layout,
    layout::{END_OF_IMAGE, Entry, Kind},
    metadata::Documents,
    tokenizer::byte_token,
};
use breeze_runtime::DType;
use breeze_weights::{random::seeded, source::SourceTensor};
use serde_json::{Map, Value as Json, json};

use crate::{
    Size,
    words::made_up_words,
    writers::{SafetensorsWriter, write_json},
};

const SEED: u64 = 2;
const GEMMA_SPECIAL: [&str; 5] = ["<pad>", "<eos>", "<bos>", "<unk>", "<end_of_image>"];
const GEMMA_MARKUP: [&str; 3] = ["\n", "\n\n", "<b>"];
/// The last tokens of the vocabulary.
const CONTROL_TOKENS: &str =
    "<|AUDIO|> <|audio_eos|> [S0] [S1] [S2] [S3] [S4] [S5] [S6] [S7] [S8] [S9] <ins_bos> <ins_eos>";
const LETTERS: &str = "▁etaoinshrdlucmfwypvbgkqjxz";

pub fn write(size: Size, folder: &Path) -> Result<()> {
    let documents = documents(size);
    let (config, vocabulary) = (Config::read(&documents.metadata()?)?, documents.text_vocabulary()?);
    write_json(&folder.join(CONFIG), &documents.model)?;
    write_json(&folder.join(CODEC_CONFIG), &documents.codec)?;
    write_json(&folder.join(GENERATION_CONFIG), &documents.generation)?;
    write_json(&folder.join(TOKENIZER), &tokenizer(vocabulary))?;

    let mut shards = writer(&layout::language_model(&config, vocabulary), DType::BF16)?;
    let (text_width, width) = (config.text.shape.width, config.backbone.shape.width);
    // The last two stand for what a real checkpoint holds and the model never uses.
    for (name, shape) in [
        (END_OF_IMAGE, vec![text_width]),
        ("embed_text_tokens.weight", vec![vocabulary, width]),
        ("codec_model.encoder.layers.0.conv.weight", vec![64, 1, 7]),
    ] {
        shards.add(name, seeded(SEED, name, shape, 0.0, 1.0), DType::BF16);
    }
    shards.write_sharded(folder, if size == Size::Real { 5_000_000_000 } else { 2_000_000 })?;
    writer(&layout::codec(&config), DType::F32)?.write(&folder.join(CODEC_WEIGHTS))
}

fn writer(entries: &[Entry], dtype: DType) -> Result<SafetensorsWriter> {
    let mut writer = SafetensorsWriter::new();
    for entry in entries {
        let (mean, deviation) = distribution(entry);
        let mut tensor = seeded(SEED, &entry.source, entry.shape.clone(), mean, deviation);
        if entry.target == "bb.lm_head.weight" {
            // A logit of 0 is never among the likeliest, so speech always runs to `maxFrames`, and timings compare.
            let end = SourceTensor::from_vec([1, entry.shape[1]], vec![0.0; entry.shape[1]]);
            tensor = SourceTensor::concat(&[tensor.slice(0..entry.shape[0] - 1)?, end])?;
        }
        writer.add(&entry.source, tensor, dtype);
        if entry.kind == Kind::Codebook {
            writer.add(entry.usage_source(), seeded(SEED, &entry.usage_source(), &entry.shape[..1], 2.0, 0.2), dtype);
        }
    }
    Ok(writer)
}

/// A mean and a deviation that keep activations near 1, and the samples clear of the final clamp.
fn distribution(Entry { target, shape, kind, .. }: &Entry) -> (f32, f32) {
    let gain = match target {
        _ if target.starts_with("codec.dfin.conv") => 0.04,
        _ if target.contains(".conv2.") => 0.3,
        _ => 1.0,
    };
    let by_inputs = |inputs: usize| (0.0, gain / (inputs as f32).sqrt());
    match kind {
        Kind::Matrix | Kind::Convolution | Kind::Depthwise => by_inputs(shape[1..].iter().product()),
        Kind::Heads => by_inputs(shape[1]),
        Kind::TransposedConvolution => by_inputs(2 * shape[0]),
        Kind::Embeddings => (0.0, 0.25),
        Kind::Codebook => (0.0, 0.5),
        Kind::Scale => (0.9, 0.2),
        Kind::ScaleLessOne | Kind::Offset => (0.0, 0.15 * gain),
    }
}

/// The miniature keeps the real head sizes and rotary settings. Its windows are short, so that tests cross them.
fn documents(size: Size) -> Documents {
    let is_real = size == Size::Real;
    let pick = |real: usize, miniature: usize| if is_real { real } else { miniature };
    // Layers, width, feed-forward width, heads and key heads.
    let stack = |real: [usize; 5], miniature: [usize; 5], head_size: usize, mut others: Json| {
        let keys =
            ["num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads"];
        keys.into_iter().zip(if is_real { real } else { miniature }).for_each(|(key, size)| others[key] = size.into());
        others["head_dim"] = head_size.into();
        others
    };
    let (tokens, codes, width, codec_width) = (pick(262_158, 1200), pick(2048, 256), pick(2048, 64), pick(512, 32));
    let layer_type =
        |layer: usize| if (layer + 1).is_multiple_of(pick(6, 2)) { "full_attention" } else { "sliding_attention" };
    let text_encoder = json!({
        "model_type": "t5gemma2_text", "vocab_size": tokens, "rms_norm_eps": 1e-6, "hidden_activation": "gelu_pytorch_tanh",
        "sliding_window": pick(512, 9), "query_pre_attn_scalar": 256, "eoi_token_index": GEMMA_SPECIAL.len() - 1,
        "layer_types": (0..pick(26, 2)).map(layer_type).collect::<Vec<_>>(),
        "rope_parameters": {
            "full_attention": { "rope_type": "linear", "factor": 8.0, "rope_theta": 1e6 },
            "sliding_attention": { "rope_type": "default", "rope_theta": 1e4 },
        },
    });
    let backbone = json!({ "model_type": "qwen3", "rms_norm_eps": 1e-6, "rope_theta": 1e6, "rope_scaling": null });
    let depth = json!({
        "model_type": "breeze_depth_decoder_model", "vocab_size": codes + 3, "num_codebooks": 16,
        "backbone_hidden_size": width, "rms_norm_eps": 1e-5, "rope_theta": 5e5, "max_position_embeddings": 33,
        "rope_scaling": {
            "rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0 / 512.0, "high_freq_factor": 1.0 / 128.0,
            "original_max_position_embeddings": 16,
        },
    });
    let encoder = json!({
        "num_filters": pick(64, 4), "upsampling_ratios": [8, 6, 5, 4], "norm_eps": 1e-5, "rope_theta": 1e4,
        "sliding_window": pick(250, 12), "codebook_size": codes, "codebook_dim": pick(256, 8),
        "vector_quantization_hidden_dimension": pick(256, 8), "num_quantizers": 16, "num_semantic_quantizers": 1,
        "upsample_groups": codec_width, "pad_mode": "constant", "use_causal_conv": true,
    });
    let decoder = json!({
        "codebook_size": codes, "codebook_dim": pick(512, 24), "num_quantizers": 16, "latent_dim": pick(1024, 48),
        "decoder_dim": pick(1536, 96), "upsampling_ratios": [2, 2], "upsample_rates": [8, 5, 4, 3],
        "rms_norm_eps": 1e-5, "rope_theta": 1e4, "sliding_window": pick(72, 5),
    });
    let first_control = tokens - CONTROL_TOKENS.split(' ').count();
    Documents {
        model: json!({
            "model_type": "breeze", "architectures": ["BreezeForConditionalGeneration"], "hidden_size": width,
            "num_codebooks": 16, "vocab_size": codes + 3, "audio_vocab_size": codes + 3, "text_vocab_size": tokens,
            "audio_token_id": first_control, "audio_eos_token_id": first_control + 1,
            "codebook_pad_token_id": codes + 2, "codebook_eos_token_id": 0,
            "bos_token_id": 2, "eos_token_id": 1, "pad_token_id": 0,
            "codec_config": { "codebook_size": codes, "sampling_rate": 24_000 },
            "text_encoder_config": stack([26, 1152, 6912, 4, 1], [2, 32, 80, 2, 1], 256, text_encoder),
            "backbone_config": stack([28, 2048, 6144, 16, 8], [2, 64, 256, 4, 2], 128, backbone),
            "depth_decoder_config": stack([12, 1024, 8192, 8, 2], [2, 32, 256, 2, 1], 128, depth),
        }),
        codec: json!({
            "model_type": "qwen3_tts_tokenizer_12hz", "input_sample_rate": 24_000, "output_sample_rate": 24_000,
            "encode_downsample_rate": 1920, "decode_upsample_rate": 1920, "encoder_valid_num_quantizers": 16,
            "encoder_config": stack([8, 512, 2048, 8, 8], [2, 32, 48, 2, 2], 64, encoder),
            "decoder_config": stack([8, 512, 1024, 16, 16], [2, 32, 48, 2, 2], 64, decoder),
        }),
        generation: json!({ "temperature": 0.9, "depth_decoder_temperature": 0.9, "max_new_tokens": pick(750, 4) }),
    }
}

fn tokenizer(size: usize) -> Json {
    let named = GEMMA_SPECIAL.into_iter().chain(GEMMA_MARKUP).map(String::from);
    let mut tokens: Vec<String> = named.chain((0..=u8::MAX).map(byte_token)).collect();
    tokens.extend(LETTERS.chars().map(String::from));
    let words = size - CONTROL_TOKENS.split(' ').count();
    let (made_up, merges) = made_up_words(LETTERS, words - tokens.len());
    tokens.extend(made_up);
    tokens.extend(CONTROL_TOKENS.split(' ').map(String::from));
    let added = (0..GEMMA_SPECIAL.len() + GEMMA_MARKUP.len()).chain(words..size).map(|id| {
        json!({
            "id": id, "content": tokens[id], "special": !GEMMA_MARKUP.contains(&tokens[id].as_str()),
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    let mut file = json!({
        "version": "1.0", "added_tokens": added.collect::<Vec<_>>(),
        "normalizer": { "type": "Replace", "pattern": { "String": " " }, "content": "▁" },
        "model": { "type": "BPE", "unk_token": "<unk>", "byte_fallback": true, "fuse_unk": true },
    });
    file["model"]["vocab"] = tokens.into_iter().zip((0..size).map(Json::from)).collect::<Map<_, _>>().into();
    file["model"]["merges"] = merges.into();
    file
}
