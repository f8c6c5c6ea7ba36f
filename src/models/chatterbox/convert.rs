//! From the makers' files, or tts-cpp's, to one GGUF file.

use breeze_error::{Result, ensure, error};
use breeze_runtime::DType;
use breeze_weights::{formats::gguf::GgufWriter, quantize::matches_any};

use super::{
    Variant, cloning,
    config::{Config, HEAD_SIZE, NAME},
    layout,
    layout::{Entry, Kind},
    source::{BUILT_IN_VOICE, Part, Source},
    t3::SPEECH_TOKENS,
    text, tts_cpp,
    voice::Voice,
    watermark,
};
use crate::Checkpoint;

/// Never quantized. T3's last norm may leave a few channels far larger than the rest, as GPT-2's does. In 8 bits they
/// drown their neighbours, so the head stays in F16.
pub const UNQUANTIZED: &[&str] = &[
    "t3.speech_head.weight",
    "vocoder.*",
    "voice.*",
    "clone.*",
    "perth.*",
    "*positions.weight",
    "*speaker.weight",
    "*_bias",
    "t3.emotion.weight",
    "encoder.output.weight",
];
/// All those but the head stay in F32. Rounding is audible in the vocoder, and ruins a voice. The rest is small, or read
/// by the row.
const EXACT: &[&str] = UNQUANTIZED.split_at(1).1;
/// Each of these enters every token or frame, so they go no lower than Q8_0.
pub const SENSITIVE: &[&str] = &["*embeddings.weight", "t3.perceiver.*", "*.time.*", "*.input.weight"];

pub fn convert(checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
    let (source, mut writer) = (Source::open(checkpoint)?, GgufWriter::new());
    let config = measure(&source)?;
    writer.metadata_mut().set("general.architecture", NAME);
    writer.metadata_mut().set("general.license", "mit");
    config.store(writer.metadata_mut());
    // Checks the sizes before the lists are built from them.
    Config::read(writer.metadata_mut())?;
    let t3 = layout::t3(&config, length(&source.t3, "speech_emb.weight", 0)?);
    for (part, entries) in [(&source.t3, t3), (&source.s3gen, layout::s3gen(&config))] {
        entries.iter().try_for_each(|entry| add(&mut writer, part, entry, dtype))?;
    }
    if let (Part::TtsCpp(t3), Part::TtsCpp(s3gen)) = (&source.t3, &source.s3gen) {
        text::convert_tts_cpp(t3.metadata(), writer.metadata_mut())?;
        Voice::from_tts_cpp(t3, s3gen)?.store(&mut writer);
    } else {
        text::convert(checkpoint, source.variant, writer.metadata_mut())?;
        if let Ok(path) = checkpoint.path(BUILT_IN_VOICE) {
            Voice::open(path)?.store(&mut writer);
        }
    }
    cloning::convert(checkpoint, &source, &mut writer)?;
    watermark::convert(checkpoint, &mut writer)?;
    Ok(writer)
}

fn add(writer: &mut GgufWriter, part: &Part, entry: &Entry, dtype: DType) -> Result<()> {
    let Entry { source, target, shape, kind } = entry;
    let (mut tensor, mut expected) = (part.tensor(source)?, shape.clone());
    let is_turned_already = *kind == Kind::Transposed && matches!(part, Part::TtsCpp(_));
    if is_turned_already {
        expected.reverse();
    }
    tensor = tensor.with_shape(&expected).map_err(|error| error.within(source))?;
    if *kind == Kind::Transposed && !is_turned_already {
        tensor = tensor.permute(&[1, 0])?;
    }
    let has_spare_rows =
        (source.starts_with("speech_emb") || source.starts_with("speech_head")) && shape[0] != SPEECH_TOKENS;
    if has_spare_rows {
        tensor = tensor.slice(0..SPEECH_TOKENS).map_err(|error| error.within(source))?;
    }
    let dtype = if shape.len() == 2 && !matches_any(EXACT, target) { dtype } else { DType::F32 };
    if let Part::TtsCpp(file) = part
        && let Some(stored) = file.tensor(&tts_cpp::tensor_name(source)).filter(|stored| stored.dtype.is_quantized())
        && dtype != DType::F32
        && !has_spare_rows
    {
        writer.copy(target, file, stored);
    } else {
        writer.add(target, tensor, dtype);
    }
    Ok(())
}

fn length(part: &Part, name: &str, axis: usize) -> Result<usize> {
    part.tensor(name)?.shape().get(axis).copied().ok_or_else(|| error!(ModelInvalid, "{name} has too few axes"))
}

/// How many tensors a pattern names, with 0, 1 and so on for its `#`.
fn count(part: &Part, pattern: &str) -> usize {
    (0..).take_while(|index: &usize| part.contains(&pattern.replace('#', &index.to_string()))).count()
}

fn measure(&Source { variant, ref t3, ref s3gen }: &Source) -> Result<Config> {
    let [rows_in_t3, rows] = [t3, s3gen].map(|part| move |name: &str| length(part, name, 0));
    let width = length(t3, "speech_emb.weight", 1)?;
    let (layers, attended, feed_forward, positions) = match variant {
        Variant::Turbo => {
            (count(t3, "tfmr.h.#.ln_1.weight"), width, rows_in_t3("tfmr.h.0.mlp.c_fc.bias")?, ["tfmr.wpe.weight"; 2])
        }
        _ => (
            count(t3, "tfmr.layers.#.input_layernorm.weight"),
            rows_in_t3("tfmr.layers.0.self_attn.q_proj.weight")?,
            rows_in_t3("tfmr.layers.0.mlp.up_proj.weight")?,
            ["text_pos_emb.emb.weight", "speech_pos_emb.emb.weight"],
        ),
    };
    let estimator = |name: &str| format!("flow.decoder.estimator.{name}");
    let is_mean_flow = s3gen.contains(&estimator("time_embed_mixer.weight"));
    ensure!(
        is_mean_flow == (variant == Variant::Turbo),
        ModelInvalid,
        "The S3Gen file is not that of {}",
        variant.name()
    );
    Ok(Config {
        variant,
        layers,
        width,
        heads: attended / HEAD_SIZE,
        feed_forward,
        text_tokens: rows_in_t3("text_emb.weight")?,
        text_positions: rows_in_t3(positions[0])?,
        speech_positions: rows_in_t3(positions[1])?,
        encoder_heads: rows("flow.encoder.after_norm.bias")? / HEAD_SIZE,
        encoder_feed_forward: rows("flow.encoder.encoders.0.feed_forward.w_1.bias")?,
        token_layers: count(s3gen, "flow.encoder.encoders.#.norm_ff.bias"),
        frame_layers: count(s3gen, "flow.encoder.up_encoders.#.norm_ff.bias"),
        estimator_width: rows(&estimator("final_block.block.0.bias"))?,
        estimator_heads: rows(&estimator("down_blocks.0.1.0.attn1.to_q.weight"))? / HEAD_SIZE,
        middle_stages: count(s3gen, &estimator("mid_blocks.#.0.res_conv.bias")),
        stage_layers: count(s3gen, &estimator("down_blocks.0.1.#.norm1.bias")),
        vocoder_channels: rows("mel2wav.conv_pre.bias")?,
        vocoder_blocks: count(s3gen, "mel2wav.resblocks.#.convs1.0.bias") / super::vocoder::STEPS.len(),
        vocoder_branches: count(s3gen, "mel2wav.resblocks.0.convs1.#.bias"),
        pitch_channels: rows("mel2wav.f0_predictor.condnet.0.bias")?,
    })
}
