//! A checkpoint in the makers' layout, with seeded random weights, a made-up vocabulary and a made-up voice.

mod cloning;
mod text;
pub mod tts_cpp;
mod voice;
mod watermark;

use std::path::Path;

use breeze_error::Result;
use breeze_models::chatterbox::{
    Release, Variant,
    config::{Config, SOUND_TOKENS},
    layout,
    layout::{Entry, Kind, normalized_parts},
    source::BUILT_IN_VOICE,
    t3::SPEECH_TOKENS,
};
use breeze_runtime::DType;
use breeze_weights::{random::seeded, source::SourceTensor};

use crate::{
    Size,
    writers::{SafetensorsWriter, TorchWriter},
};

const SEED: u64 = 6;
const LLAMA_SPEECH_TOKENS: usize = 8194;
/// The layers that end a residual branch.
const BRANCH_ENDS: [&str; 3] = [".attn_output.", ".ffn_down.", ".1.filter."];

type Tensors = Vec<(String, SourceTensor)>;

pub fn write(Release { name, variant, t3_file, .. }: Release, size: Size, folder: &Path) -> Result<()> {
    let (mut config, is_real) = (config(variant, size), size == Size::Real);
    if is_real && name == Release::NANO.name {
        config = Config { layers: 12, width: 768, heads: 12, feed_forward: 3072, ..config };
    }
    let mut t3 = tensors(&layout::t3(&config, if config.is_turbo() { SPEECH_TOKENS } else { LLAMA_SPEECH_TOKENS }))?;
    // What the makers' code insists on and never uses.
    let own_table =
        if config.is_turbo() { ("tfmr.wte.weight", config.text_tokens) } else { ("tfmr.embed_tokens.weight", 8) };
    for (name, rows) in [own_table, ("text_head.weight", config.text_tokens)] {
        t3.push((name.into(), seeded(SEED, name, [rows, config.width], 0.0, 1.0)));
    }
    let [_, s3gen_file, voice_encoder_file] = variant.weight_files().map(|name| folder.join(name));
    save(t3, &folder.join(t3_file))?;
    let [voice_encoder, for_cloning] = cloning::tensors(size)?;
    save([tensors(&layout::s3gen(&config))?, for_cloning].concat(), &s3gen_file)?;
    save(voice_encoder, &voice_encoder_file)?;
    watermark::write(size, folder)?;
    text::write(variant, config.text_tokens, folder)?;
    let [t3_tokens, flow_tokens] = if is_real { [if config.is_turbo() { 375 } else { 150 }, 250] } else { [9, 6] };
    voice::write(&folder.join(BUILT_IN_VOICE), t3_tokens, flow_tokens)
}

fn save(tensors: Tensors, path: &Path) -> Result<()> {
    if path.extension().is_some_and(|extension| extension == "pt") {
        let mut writer = TorchWriter::new();
        tensors.into_iter().for_each(|(name, tensor)| writer.add(name, tensor, DType::F32));
        return writer.write(path);
    }
    let mut writer = SafetensorsWriter::new();
    tensors.into_iter().for_each(|(name, tensor)| writer.add(name, tensor, DType::F32));
    writer.write(path)
}

fn tensors(entries: &[Entry]) -> Result<Tensors> {
    let mut tensors = Vec::new();
    for entry @ Entry { source, shape, kind, .. } in entries {
        let (mean, deviation) = distribution(entry);
        let mut tensor = seeded(SEED, source, shape.clone(), mean, deviation);
        if source.starts_with("speech_head") {
            // A logit of 0 is never among the likeliest, so speech always runs to its limit, and timings compare.
            let rest = seeded(SEED, source, shape.clone(), 0.0, 0.0).slice(SOUND_TOKENS..shape[0])?;
            tensor = SourceTensor::concat(&[tensor.slice(0..SOUND_TOKENS)?, rest])?;
        }
        if matches!(kind, Kind::Normalized | Kind::NormalizedUpsampling) {
            let [lengths, directions] = normalized_parts(source);
            let length = deviation * ((shape[1] * shape[2]) as f32).sqrt();
            tensors.push((lengths.clone(), seeded(SEED, &lengths, [shape[0], 1, 1], length, 0.1 * length)));
            tensors.push((directions, tensor.map(|value| 3.0 * value)));
        } else {
            tensors.push((source.clone(), tensor));
        }
    }
    Ok(tensors)
}

/// A mean and a deviation that keep activations near 1, the frames voiced, and the samples clear of the final clamp.
fn distribution(Entry { target, shape, kind, .. }: &Entry) -> (f32, f32) {
    let gain = match target.as_str() {
        "vocoder.pitch.output.bias" => return (150.0, 1.0),
        "vocoder.pitch.output.weight" => 20.0,
        "vocoder.source.weight" | "estimator.speaker.weight" => 5.0,
        "vocoder.output.weight" => 0.2,
        "t3.speech_head.weight" => 2.0,
        // The square root of the width follows.
        _ if target.contains(".input_norm.") => 0.05,
        _ if BRANCH_ENDS.iter().any(|end| target.contains(end)) => 0.4,
        _ => 1.0,
    };
    let by_inputs = |inputs: usize| (0.0, gain / (inputs as f32).sqrt());
    match kind {
        Kind::Dense | Kind::Normalized => by_inputs(shape[1..].iter().product()),
        Kind::Transposed => by_inputs(shape[0]),
        Kind::NormalizedUpsampling => by_inputs(2 * shape[0]),
        Kind::Table => (0.0, 0.3),
        Kind::Scale => (0.9 * gain, 0.2 * gain),
        Kind::Offset => (0.0, 0.15 * gain),
    }
}

/// Llama's miniatures have few speech positions, which keeps their speech short and tests quick.
fn config(variant: Variant, size: Size) -> Config {
    let pick = |real: usize, miniature: usize| if size == Size::Real { real } else { miniature };
    let (layers, heads, text_tokens, [text_positions, speech_positions]) = match variant {
        Variant::Turbo => (pick(24, 2), pick(16, 1), pick(50_276, 600), [pick(8196, 2050); 2]),
        _ => (pick(30, 2), pick(16, 2), if variant == Variant::English { 704 } else { 2454 }, [2050, pick(4100, 33)]),
    };
    Config {
        variant,
        layers,
        width: pick(1024, if variant == Variant::Turbo { 64 } else { 32 }),
        heads,
        feed_forward: pick(4096, 96),
        text_tokens,
        text_positions,
        speech_positions,
        encoder_heads: pick(8, 1),
        encoder_feed_forward: pick(2048, 96),
        token_layers: pick(6, 2),
        frame_layers: pick(4, 1),
        estimator_width: pick(256, 32),
        estimator_heads: pick(8, 1),
        middle_stages: pick(12, 1),
        stage_layers: pick(4, 1),
        vocoder_channels: pick(512, 32),
        vocoder_blocks: pick(3, 2),
        vocoder_branches: pick(3, 2),
        pitch_channels: pick(512, 16),
    }
}
