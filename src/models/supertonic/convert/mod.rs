//! From the makers' folder or a tts-cpp file to our GGUF. Whatever depends on the model alone is computed here.

mod layers;
pub mod makers;
pub mod source;
mod tts_cpp;

use breeze_error::{Result, ensure};
use breeze_runtime::{Array, DType};
use breeze_weights::{
    formats::gguf::GgufWriter,
    source::{SourceTensor, fold_batch_norm},
};
use layers::Converter;
pub use layers::EXACT;
pub use makers::{find_files, published_files};
use source::{HEAD_SLOPE, STEM_BIAS, STEM_WEIGHT, Source};

use super::{
    config::{FORMAT_VERSION, NAME},
    style::Style,
};
use crate::Checkpoint;

pub fn convert(checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
    let (source, path) = match checkpoint.files.as_slice() {
        [(_, path)] => (tts_cpp::read(path).map_err(|error| error.within(path.display()))?, path.as_path()),
        _ => (makers::read(checkpoint)?, checkpoint.path("tts.json").map(|path| path.parent().unwrap_or(path))?),
    };
    let mut converter = Converter { source: &source, writer: GgufWriter::new(), dtype };
    let stages = [settings, duration, encoder, estimator, vocoder];
    let converted = stages.into_iter().try_for_each(|stage| stage(&mut converter));
    converted.map_err(|error| error.within(format_args!("{} is not a usable Supertonic model", path.display())))?;
    Ok(converter.writer)
}

fn settings(converter: &mut Converter) -> Result<()> {
    let Source { usage, indexer, voices, .. } = converter.source;
    converter.writer.metadata_mut().set("general.architecture", NAME);
    converter.writer.metadata_mut().set("general.license", "openrail-m");
    converter.set("format_version", FORMAT_VERSION);
    converter.set("sample_rate", converter.setting("/ae/sample_rate")?.unwrap_or(44_100_u32));
    converter.set("style_head_count", converter.setting("/ttl/speech_prompted_text_encoder/n_heads")?.unwrap_or(2_u32));
    converter.set("languages", usage.languages.clone());
    converter.set("tags_language", usage.tags_language);
    converter.set("steps", usage.steps);
    converter.set("speed", usage.speed);

    let known = (0..).zip(indexer).filter_map(|(code, &id)| char::from_u32(code).zip((id >= 0).then_some(id)));
    let (characters, ids): (String, Vec<i32>) = known.unzip();
    converter.set("characters", characters);
    converter.set("character_ids", ids);

    ensure!(!voices.is_empty(), ModelInvalid, "it has no voices");
    converter.set("voices", voices.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>());
    let parts: [fn(&Style) -> &Array; 2] = [|style| &style.timbre, |style| &style.pace];
    for (name, part) in ["voices.timbre", "voices.pace"].into_iter().zip(parts) {
        let tokens = voices.iter().map(|(_, style)| part(style));
        let tokens =
            tokens.map(|array| SourceTensor::from_vec([1, array.rows(), array.shape[0]], array.values.clone()));
        converter.add(name, SourceTensor::concat(&tokens.collect::<Vec<_>>()).map_err(|error| error.within(name))?);
    }
    Ok(())
}

fn duration(converter: &mut Converter) -> Result<()> {
    let (encoder, predictor) = ("duration:tts.dp.sentence_encoder", "duration:tts.dp.predictor");
    converter.backbone("duration", encoder, "/dp/sentence_encoder")?;
    converter.add("duration.sentence_token", converter.vector(&format!("{encoder}.sentence_token"))?);
    converter.dense("duration.sentence", &[format!("{encoder}.proj_out.net")])?;
    converter.dense("duration.hidden", &[format!("{predictor}.layers.0")])?;
    converter.set("duration.slope", converter.scalar(&format!("{predictor}.activation.weight"))?);
    converter.copy("duration.output", &format!("{predictor}.layers.1"))
}

fn encoder(converter: &mut Converter) -> Result<()> {
    converter.backbone("encoder", "text_encoder:tts.ttl.text_encoder", "/ttl/text_encoder")?;
    let prompted = "text_encoder:tts.ttl.speech_prompted_text_encoder";
    let layers = [1, 2].map(|number| format!("{prompted}.attention{number}"));
    for (index, from) in layers.iter().enumerate() {
        // Versions 1 and 2 hold the finished keys in place of their layer, as `[heads, 1, head size, tokens]`.
        let finished = format!("text_encoder:/speech_prompted_text_encoder/attention{}/tanh/Tanh_output_0", index + 1);
        let keys = if converter.source.tensors.has(&finished) {
            converter.rows(&finished)?.permute(&[1, 0])?
        } else {
            let tokens = converter.rows("text_encoder:tts.ttl.style_encoder.style_token_layer.style_key")?;
            converter.project(&format!("{from}.W_key.linear"), &tokens)?.map(f32::tanh)
        };
        converter.add(&format!("encoder.styles.{index}.keys"), keys);
        converter.cross_attention(&format!("encoder.styles.{index}"), from)?;
    }
    converter.dense("encoder.style_values", &layers.map(|layer| format!("{layer}.W_value.linear")))?;
    converter.copy("encoder.norm", &format!("{prompted}.norm.norm"))
}

fn estimator(converter: &mut Converter) -> Result<()> {
    let field = "vector_estimator:tts.ttl.vector_field";
    let block = |group: usize, index: usize| format!("{field}.main_blocks.{}", 6 * group + index);
    let groups = converter.count(|group| format!("{}.norm.norm.bias", block(group, 5)));
    let all = |index: usize, layer: &str| -> Vec<String> {
        (0..groups).map(|group| format!("{}.{layer}.linear", block(group, index))).collect()
    };
    converter.set("estimator.block_count", groups);
    converter.set("estimator.rotary_angles", converter.vector(&format!("{}.attn.theta", block(0, 3)))?.to_vec()?);
    converter.dense("estimator.input", &[format!("{field}.proj_in.net")])?;
    converter.dense("estimator.time.hidden", &[format!("{field}.time_encoder.mlp.0.linear")])?;
    converter.dense("estimator.time.output", &[format!("{field}.time_encoder.mlp.2.linear")])?;
    converter.dense("estimator.time.shifts", &all(1, "linear"))?;
    converter.dense("estimator.text_keys", &all(3, "attn.W_key"))?;
    converter.dense("estimator.text_values", &all(3, "attn.W_value"))?;
    converter.dense("estimator.style_values", &all(5, "attention.W_value"))?;

    let special = |name: &str| format!("vector_estimator:tts.ttl.uncond_masker.{name}_special_token");
    let mut key_tokens = vec![converter.rows("vector_estimator:/Expand_output_0")?];
    let mut blank_text = None;
    if let Some(scales) = converter.source.usage.guidance {
        converter.set("estimator.guidance", scales.as_slice());
        key_tokens.push(converter.rows(&special("style_key"))?);
        let token = converter.vector(&special("text"))?;
        blank_text = Some(token.reshape([1, token.shape()[0]])?);
        let tokens = converter.rows(&special("style_value"))?;
        let by_channel = |layer: &String| converter.project(layer, &tokens)?.permute(&[1, 0]);
        let values = all(5, "attention.W_value").iter().map(by_channel).collect::<Result<Vec<_>>>()?;
        converter.add("estimator.unconditional_style_values", SourceTensor::concat(&values)?.permute(&[1, 0])?);
    }

    for group in 0..groups {
        let to = format!("estimator.groups.{group}");
        let stacks = [("before_time", &[1, 2, 4, 8][..]), ("before_text", &[]), ("before_style", &[])];
        for (index, (name, usual)) in stacks.into_iter().enumerate() {
            let settings = format!("/ttl/vector_field/main_blocks/convnext_{index}");
            let dilations =
                converter.convolutions(&format!("{to}.{name}"), &block(group, 2 * index), &settings, usual)?;
            converter.set(&format!("estimator.{name}.dilations"), dilations);
        }
        let (text, style) = (format!("{}.attn", block(group, 3)), format!("{}.attention", block(group, 5)));
        for (name, index, attention) in [("text", 3, &text), ("style", 5, &style)] {
            converter.cross_attention(&format!("{to}.{name}"), attention)?;
            converter.copy(&format!("{to}.{name}.norm"), &format!("{}.norm.norm", block(group, index)))?;
        }
        let keys = converter.project(&format!("{style}.W_key.linear"), &SourceTensor::concat(&key_tokens)?)?;
        let shape = [key_tokens.len(), key_tokens[0].shape()[0], keys.shape()[1]];
        converter.add(&format!("{to}.style.keys"), keys.map(f32::tanh).reshape(shape)?);
        if let Some(token) = &blank_text {
            let value = converter.project(&format!("{text}.W_value.linear"), token)?;
            converter
                .add(&format!("{to}.text.unconditional"), converter.project(&format!("{text}.out_fc.linear"), &value)?);
        }
    }
    let last = format!("{field}.last_convnext");
    let dilations = converter.convolutions("estimator.last", &last, "/ttl/vector_field/last_convnext", &[])?;
    converter.set("estimator.last.dilations", dilations);
    converter.dense("estimator.output", &[format!("{field}.proj_out.net")])
}

fn vocoder(converter: &mut Converter) -> Result<()> {
    let decoder = "vocoder:tts.ae.decoder";
    let normalizer = converter.scalar("vocoder:tts.ttl.normalizer.scale")?;
    let deviations = converter.vector("vocoder:tts.ae.latent_std")?;
    converter.add("vocoder.latent_scale", deviations.map(move |deviation| deviation / normalizer));
    converter.add("vocoder.latent_shift", converter.vector("vocoder:tts.ae.latent_mean")?);
    for (to, from) in [("weight", STEM_WEIGHT), ("bias", STEM_BIAS)] {
        converter.add(&format!("vocoder.stem.{to}"), converter.source.tensors.get(&format!("vocoder:{from}"))?);
    }
    let dilations = converter.convolutions("vocoder.convolutions", decoder, "/ae/decoder", &[1, 2, 4, 1, 2, 4])?;
    converter.set("vocoder.dilations", dilations);

    let [weight, bias, mean, variance] = ["weight", "bias", "running_mean", "running_var"]
        .map(|part| converter.vector(&format!("{decoder}.final_norm.norm.{part}")));
    let [scale, shift] = fold_batch_norm([weight?, bias?], [mean?, variance?])?;
    converter.add("vocoder.norm.bias", shift);
    converter.add("vocoder.norm.weight", scale);

    converter.copy("vocoder.head", &format!("{decoder}.head.layer1.net"))?;
    converter.set("vocoder.slope", converter.scalar(&format!("vocoder:{HEAD_SLOPE}"))?);
    converter.dense("vocoder.output", &[format!("{decoder}.head.layer2")])
}
