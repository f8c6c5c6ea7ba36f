//! Every tensor of T3 and of S3Gen that speaking uses.

use super::{
    config::{BLOCK_TAPS, Config, HEAD_SIZE, MEL_BINS, SOUND_TOKENS},
    encoder::{BEHIND_TAPS, LOOK_AHEAD, UPSAMPLING_TAPS},
    estimator,
    estimator::INPUT_CHANNELS,
    perceiver::QUERIES,
    pitch, vocoder,
    vocoder::{SPECTRUM_WIDTH, STEPS},
    voice::{SPEAKER_SIZE, X_VECTOR_SIZE},
};
use crate::contract::{
    layout,
    layout::{TensorKind, list},
};

pub type Entry = layout::Entry<Kind>;
type Scope<'a> = layout::Scope<'a, Kind>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `[outputs, inputs]`, or a convolution's `[outputs, inputs, taps]`.
    Dense,
    /// GPT-2's `[inputs, outputs]`.
    Transposed,
    /// A convolution's weight that the makers store as lengths and directions.
    Normalized,
    /// The same for a transposed convolution, `[inputs, outputs, taps]`.
    NormalizedUpsampling,
    Table,
    /// A vector that multiplies.
    Scale,
    /// A vector that adds.
    Offset,
}

use Kind::*;

impl TensorKind for Kind {
    const BIAS: Self = Offset;

    fn output_axis(self) -> usize {
        usize::from(matches!(self, Transposed | NormalizedUpsampling))
    }
}

/// The names of the lengths and of the directions that make up a normalized weight.
pub fn normalized_parts(weight: &str) -> [String; 2] {
    let layer = weight.strip_suffix("weight").unwrap_or(weight);
    [0, 1].map(|part| format!("{layer}parametrizations.weight.original{part}"))
}

/// `speech_tokens` counts the ids that the checkpoint has rows for.
pub fn t3(config: &Config, speech_tokens: usize) -> Vec<Entry> {
    let width = config.width;
    list("t3.", |root| {
        root.weight("text_emb", "text_embeddings", &[config.text_tokens, width], Table);
        root.weight("speech_emb", "speech_embeddings", &[speech_tokens, width], Table);
        root.biased("cond_enc.spkr_enc", "speaker", &[width, SPEAKER_SIZE], Dense);
        if config.is_turbo() {
            gpt2(&mut root.at("tfmr.", ""), config);
            root.biased("speech_head", "speech_head", &[speech_tokens, width], Dense);
            return;
        }
        root.weight("text_pos_emb.emb", "text_positions", &[config.text_positions, width], Table);
        root.weight("speech_pos_emb.emb", "speech_positions", &[config.speech_positions, width], Table);
        root.weight("cond_enc.emotion_adv_fc", "emotion", &[width, 1], Dense);
        let mut perceiver = root.at("cond_enc.perceiver.", "perceiver.");
        perceiver.add("pre_attention_query", "queries", &[1, QUERIES, width], Table);
        perceiver.biased("attn.norm", "norm", &[width], Scale);
        for (source, target) in [("to_q", "query"), ("to_k", "key"), ("to_v", "value"), ("proj_out", "output")] {
            perceiver.biased(&format!("attn.{source}"), target, &[width, width], Dense);
        }
        llama(&mut root.at("tfmr.", ""), config);
        root.weight("speech_head", "speech_head", &[speech_tokens, width], Dense);
    })
}

fn gpt2(root: &mut Scope<'_>, &Config { layers, width, feed_forward, speech_positions, .. }: &Config) {
    root.weight("wpe", "positions", &[speech_positions, width], Table);
    for index in 0..layers {
        let mut layer = root.at(format!("h.{index}."), format!("blk.{index}."));
        layer.biased("ln_1", "attn_norm", &[width], Scale);
        layer.biased("attn.c_attn", "attn_qkv", &[width, 3 * width], Transposed);
        layer.biased("attn.c_proj", "attn_output", &[width, width], Transposed);
        layer.biased("ln_2", "ffn_norm", &[width], Scale);
        layer.biased("mlp.c_fc", "ffn_up", &[width, feed_forward], Transposed);
        layer.biased("mlp.c_proj", "ffn_down", &[feed_forward, width], Transposed);
    }
    root.biased("ln_f", "output_norm", &[width], Scale);
}

fn llama(root: &mut Scope<'_>, &Config { layers, width, heads, feed_forward, .. }: &Config) {
    for index in 0..layers {
        let mut layer = root.at(format!("layers.{index}."), format!("blk.{index}."));
        layer.weight("input_layernorm", "attn_norm", &[width], Scale);
        for part in ["q", "k", "v"] {
            layer.weight(
                &format!("self_attn.{part}_proj"),
                &format!("attn_{part}"),
                &[heads * HEAD_SIZE, width],
                Dense,
            );
        }
        layer.weight("self_attn.o_proj", "attn_output", &[width, heads * HEAD_SIZE], Dense);
        layer.weight("post_attention_layernorm", "ffn_norm", &[width], Scale);
        layer.weight("mlp.gate_proj", "ffn_gate", &[feed_forward, width], Dense);
        layer.weight("mlp.up_proj", "ffn_up", &[feed_forward, width], Dense);
        layer.weight("mlp.down_proj", "ffn_down", &[width, feed_forward], Dense);
    }
    root.weight("norm", "output_norm", &[width], Scale);
}

pub fn s3gen(config: &Config) -> Vec<Entry> {
    list("", |root| {
        encoder(&mut root.at("flow.", "encoder."), config);
        root.biased("flow.spk_embed_affine_layer", "estimator.speaker", &[MEL_BINS, X_VECTOR_SIZE], Dense);
        estimator(&mut root.at("flow.decoder.estimator.", "estimator."), config);
        vocoder(&mut root.at("mel2wav.", "vocoder."), config);
    })
}

fn encoder(root: &mut Scope<'_>, config: &Config) {
    let (width, inner) = (config.encoder_width(), config.encoder_feed_forward);
    root.weight("input_embedding", "embeddings", &[SOUND_TOKENS, width], Table);
    root.biased("encoder.pre_lookahead_layer.conv1", "ahead", &[width, width, LOOK_AHEAD + 1], Dense);
    root.biased("encoder.pre_lookahead_layer.conv2", "behind", &[width, width, BEHIND_TAPS], Dense);
    root.biased("encoder.up_layer.conv", "upsample", &[width, width, UPSAMPLING_TAPS], Dense);
    for (source, target, layers) in [("", "tokens.", config.token_layers), ("up_", "frames.", config.frame_layers)] {
        let mut stack = root.at(format!("encoder.{source}"), target);
        stack.biased("embed.out.0", "input", &[width, width], Dense);
        stack.biased("embed.out.1", "input_norm", &[width], Scale);
        for index in 0..layers {
            let mut layer = stack.at(format!("encoders.{index}."), format!("blk.{index}."));
            layer.biased("norm_mha", "attn_norm", &[width], Scale);
            for (source, target) in [("q", "q"), ("k", "k"), ("v", "v"), ("out", "output")] {
                layer.at("self_attn.linear_", "attn_").biased(source, target, &[width, width], Dense);
            }
            layer.weight("self_attn.linear_pos", "attn_distance", &[width, width], Dense);
            layer.add("self_attn.pos_bias_u", "content_bias", &[config.encoder_heads, HEAD_SIZE], Offset);
            layer.add("self_attn.pos_bias_v", "distance_bias", &[config.encoder_heads, HEAD_SIZE], Offset);
            layer.biased("norm_ff", "ffn_norm", &[width], Scale);
            layer.biased("feed_forward.w_1", "ffn_up", &[inner, width], Dense);
            layer.biased("feed_forward.w_2", "ffn_down", &[width, inner], Dense);
        }
    }
    root.biased("encoder.after_norm", "output_norm", &[width], Scale);
    root.biased("encoder_proj", "output", &[MEL_BINS, width], Dense);
}

fn estimator(root: &mut Scope<'_>, config: &Config) {
    let (width, inner, attended) =
        (config.estimator_width, config.estimator_inner(), config.estimator_heads * HEAD_SIZE);
    let block = |scope: &mut Scope<'_>, source: &str, target: &str, inputs| {
        let mut block = scope.at(source, target);
        block.biased(".block.0", ".filter", &[width, inputs, estimator::TAPS], Dense);
        block.biased(".block.2", ".norm", &[width], Scale);
    };
    root.biased("time_mlp.linear_1", "time.hidden", &[inner, INPUT_CHANNELS], Dense);
    root.biased("time_mlp.linear_2", "time.output", &[inner, inner], Dense);
    if config.is_turbo() {
        root.weight("time_embed_mixer", "time.mixer", &[inner, 2 * inner], Dense);
    }
    let middle = (0..config.middle_stages).map(|index| format!("mid_blocks.{index}."));
    for (index, source) in
        ["down_blocks.0.".into()].into_iter().chain(middle).chain(["up_blocks.0.".into()]).enumerate()
    {
        let (mut stage, inputs) = (root.at(source, format!("stages.{index}.")), estimator::stage_inputs(config, index));
        stage.biased("0.mlp.1", "time", &[width, inner], Dense);
        block(&mut stage, "0.block1", "first", inputs);
        block(&mut stage, "0.block2", "second", width);
        stage.biased("0.res_conv", "shortcut", &[width, inputs, 1], Dense);
        for index in 0..config.stage_layers {
            let mut layer = stage.at(format!("1.{index}."), format!("blk.{index}."));
            layer.biased("norm1", "attn_norm", &[width], Scale);
            for part in ["q", "k", "v"] {
                layer.at("attn1.to_", "attn_").weight(part, part, &[attended, width], Dense);
            }
            layer.biased("attn1.to_out.0", "attn_output", &[width, attended], Dense);
            layer.biased("norm3", "ffn_norm", &[width], Scale);
            layer.biased("ff.net.0.proj", "ffn_up", &[inner, width], Dense);
            layer.biased("ff.net.2", "ffn_down", &[width, inner], Dense);
        }
    }
    root.biased("down_blocks.0.2", "down", &[width, width, estimator::TAPS], Dense);
    root.biased("up_blocks.0.2", "up", &[width, width, estimator::TAPS], Dense);
    block(root, "final_block", "last", width);
    root.biased("final_proj", "output", &[MEL_BINS, width, 1], Dense);
}

fn vocoder(root: &mut Scope<'_>, config: &Config) {
    for index in 0..pitch::LAYERS {
        let shape = [config.pitch_channels, if index == 0 { MEL_BINS } else { config.pitch_channels }, pitch::TAPS];
        root.biased(
            &format!("f0_predictor.condnet.{}", 2 * index),
            &format!("pitch.layers.{index}"),
            &shape,
            Normalized,
        );
    }
    root.biased("f0_predictor.classifier", "pitch.output", &[1, config.pitch_channels], Dense);
    root.biased("m_source.l_linear", "source", &[1, vocoder::HARMONICS], Dense);
    root.biased("conv_pre", "input", &[config.vocoder_channels, MEL_BINS, vocoder::OUTER_TAPS], Normalized);
    for (index, spec) in STEPS.iter().enumerate() {
        let (mut step, channels) = (root.at("", format!("steps.{index}.")), config.vocoder_channels >> (index + 1));
        step.biased(&format!("ups.{index}"), "upsample", &[2 * channels, channels, spec.taps], NormalizedUpsampling);
        step.biased(
            &format!("source_downs.{index}"),
            "source_filter",
            &[channels, SPECTRUM_WIDTH, spec.source_filter_taps()],
            Dense,
        );
        let mut block = |source: String, target: String, taps| {
            for (branch, layer) in (0..config.vocoder_branches).flat_map(|branch| [(branch, 1), (branch, 2)]) {
                let mut scope = step.at(&source, format!("{target}branches.{branch}.{}.", layer - 1));
                scope.add(&format!("activations{layer}.{branch}.alpha"), "snake", &[channels], Scale);
                scope.biased(&format!("convs{layer}.{branch}"), "filter", &[channels, channels, taps], Normalized);
            }
        };
        block(format!("source_resblocks.{index}."), "source_block.".into(), spec.source_block_taps);
        for (number, &taps) in BLOCK_TAPS.iter().enumerate().take(config.vocoder_blocks) {
            block(format!("resblocks.{}.", index * config.vocoder_blocks + number), format!("blocks.{number}."), taps);
        }
    }
    let shape = [SPECTRUM_WIDTH, config.vocoder_channels >> STEPS.len(), vocoder::OUTER_TAPS];
    root.biased("conv_post", "output", &shape, Normalized);
}
