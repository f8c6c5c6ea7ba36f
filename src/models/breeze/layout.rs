//! Every tensor of a checkpoint that the model uses.

use breeze_nn::{BranchEnd, TransformerShape};

use super::{
    codec_encoder::{self, LAYERS_PER_STEP},
    config::{Config, EncoderConfig, Stack, VocoderConfig},
    vocoder::{self, DILATIONS, EXPANSION, TAPS},
};
use crate::contract::{
    layout,
    layout::{TensorKind, list},
};

pub const END_OF_IMAGE: &str = "text_encoder.embed_tokens.eoi_embedding";

pub type Entry = layout::Entry<Kind>;
type Scope<'a> = layout::Scope<'a, Kind>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `[outputs, inputs]`, or with a last axis of 1, which is dropped.
    Matrix,
    Embeddings,
    /// The depth decoder's heads, `[codebooks - 1, inputs, outputs]`.
    Heads,
    Convolution,
    TransposedConvolution,
    /// `[channels, 1, taps]`, written as `[taps, channels]`.
    Depthwise,
    /// The sums of a codebook's clusters. Their sizes lie beside them.
    Codebook,
    /// A vector that multiplies.
    Scale,
    /// One that is stored less 1, as Gemma's norms are.
    ScaleLessOne,
    /// A vector that adds, or a logarithm.
    Offset,
}

use Kind::*;

impl Entry {
    /// For a codebook, the name of its clusters' sizes.
    pub fn usage_source(&self) -> String {
        format!("{}.cluster_usage", self.source.rsplit_once('.').map_or("", |(codebook, _)| codebook))
    }
}

impl TensorKind for Kind {
    const BIAS: Self = Offset;

    fn output_axis(self) -> usize {
        usize::from(self == TransposedConvolution)
    }
}

impl Scope<'_> {
    fn snake(&mut self, source: &str, [alpha, beta]: [&str; 2], channels: usize) {
        self.add(&format!("{source}.alpha"), alpha, &[channels], Offset);
        self.add(&format!("{source}.beta"), beta, &[channels], Offset);
    }

    fn layers(&mut self, Stack { shape, style, .. }: &Stack) {
        let &TransformerShape { width, head_size, feed_forward, .. } = shape;
        let (queries, keys) = (shape.heads * head_size, shape.kv_heads * head_size);
        let (norms, norm_kind): (&[_], _) = match style.branch_end {
            BranchEnd::Norm => (
                &[
                    ("pre_self_attn_layernorm", "attn_norm"),
                    ("post_self_attn_layernorm", "post_attn_norm"),
                    ("pre_feedforward_layernorm", "ffn_norm"),
                    ("post_feedforward_layernorm", "post_ffn_norm"),
                ],
                ScaleLessOne,
            ),
            _ => (&[("input_layernorm", "attn_norm"), ("post_attention_layernorm", "ffn_norm")], Scale),
        };
        for index in 0..shape.layers {
            let mut layer = self.at(format!("layers.{index}."), format!("blk.{index}."));
            let add_norm = if style.centred_norms { Scope::biased } else { Scope::weight };
            norms.iter().for_each(|(source, target)| add_norm(&mut layer, source, target, &[width], norm_kind));
            if style.head_norms {
                layer.weight("self_attn.q_norm", "attn_q_norm", &[head_size], norm_kind);
                layer.weight("self_attn.k_norm", "attn_k_norm", &[head_size], norm_kind);
            }
            if style.branch_end == BranchEnd::Scale {
                layer.add("self_attn_layer_scale.scale", "attn_scale", &[width], Scale);
                layer.add("mlp_layer_scale.scale", "ffn_scale", &[width], Scale);
            }
            layer.weight("self_attn.q_proj", "attn_q", &[queries, width], Matrix);
            layer.weight("self_attn.k_proj", "attn_k", &[keys, width], Matrix);
            layer.weight("self_attn.v_proj", "attn_v", &[keys, width], Matrix);
            layer.weight("self_attn.o_proj", "attn_output", &[width, queries], Matrix);
            let [up, down] = if style.gated { ["mlp.up_proj", "mlp.down_proj"] } else { ["mlp.fc1", "mlp.fc2"] };
            if style.gated {
                layer.weight("mlp.gate_proj", "ffn_gate", &[feed_forward, width], Matrix);
            }
            layer.weight(up, "ffn_up", &[feed_forward, width], Matrix);
            layer.weight(down, "ffn_down", &[width, feed_forward], Matrix);
        }
    }
}

/// The tensors of the checkpoint's shards.
pub fn language_model(config: &Config, text_vocabulary: usize) -> Vec<Entry> {
    let &Config { codebooks, code_stride, .. } = config;
    let [text_width, width, depth_width] = [config.text, config.backbone, config.depth].map(|stack| stack.shape.width);
    list("", |root| {
        let mut text = root.at("text_encoder.", "te.");
        text.weight("embed_tokens", "token_embd", &[text_vocabulary, text_width], Embeddings);
        text.layers(&config.text);
        text.weight("norm", "output_norm", &[text_width], ScaleLessOne);
        root.weight("text_encoder_proj", "te.proj", &[width, text_width], Matrix);

        let mut backbone = root.at("backbone_model.", "bb.");
        backbone.layers(&config.backbone);
        backbone.weight("norm", "output_norm", &[width], Scale);
        root.weight("lm_head", "bb.lm_head", &[code_stride + 1, width], Matrix);

        root.weight("depth_decoder.model.embed_tokens", "audio_embd", &[codebooks * code_stride, width], Embeddings);
        let mut depth = root.at("depth_decoder.model.", "dd.");
        depth.weight("inputs_embeds_projector", "in_proj", &[depth_width, width], Matrix);
        depth.layers(&config.depth);
        depth.weight("norm", "output_norm", &[depth_width], Scale);
        root.weight(
            "depth_decoder.codebooks_head",
            "dd.codebooks_head",
            &[codebooks - 1, depth_width, code_stride],
            Heads,
        );
    })
}

/// The tensors of `audio_tokenizer/model.safetensors`.
pub fn codec(config: &Config) -> Vec<Entry> {
    list("codec.", |root| {
        encoder(&mut root.at("encoder.", ""), config);
        vocoder(&mut root.at("decoder.", ""), config);
    })
}

fn encoder(root: &mut Scope<'_>, config: &Config) {
    let &EncoderConfig { ref stack, channels, ref strides, code_width } = &config.encoder;
    let (width, taps) = (stack.shape.width, codec_encoder::TAPS);
    let mut convolution = |index: usize, name: &str, shape: [usize; 3]| {
        root.at(format!("encoder.layers.{index}."), format!("enc.{index}.")).biased(name, name, &shape, Convolution);
    };
    convolution(0, "conv", [channels, 1, codec_encoder::INPUT_TAPS]);
    for (index, stride) in strides.iter().enumerate() {
        let (first, channels) = (LAYERS_PER_STEP * index + 1, channels << index);
        convolution(first, "block.1.conv", [channels / 2, channels, taps]);
        convolution(first, "block.3.conv", [channels, channels / 2, 1]);
        convolution(first + 2, "conv", [2 * channels, channels, 2 * stride]);
    }
    convolution(LAYERS_PER_STEP * strides.len() + 2, "conv", [width, channels << strides.len(), taps]);
    root.at("encoder_transformer.", "enct.").layers(stack);
    root.weight("downsample.conv", "downsample.conv", &[width, width, 2 * EncoderConfig::ROWS_PER_FRAME], Convolution);
    for (source, target, count) in [("semantic", "sq.", 1), ("acoustic", "aq.", config.codebooks - 1)] {
        let mut quantizer = root.at(format!("quantizer.{source}_residual_vector_quantizer."), target);
        quantizer.weight("input_proj", "in_proj", &[code_width, width, 1], Matrix);
        quantizer.weight("output_proj", "out_proj", &[width, code_width, 1], Matrix);
        for index in 0..count {
            let (source, target) = (format!("layers.{index}.codebook.embed_sum"), format!("{index}.embed"));
            quantizer.add(&source, &target, &[config.codebook_size, code_width], Codebook);
        }
    }
}

fn vocoder(root: &mut Scope<'_>, config: &Config) {
    let &VocoderConfig { ref stack, code_width, latent, channels, ref latent_strides, ref strides, .. } =
        &config.vocoder;
    for (group, count) in [("first", 1), ("rest", config.codebooks - 1)] {
        let mut quantizer = root.at(format!("quantizer.rvq_{group}."), format!("dq.{group}."));
        quantizer.weight("output_proj", "out_proj", &[code_width, code_width / 2, 1], Matrix);
        for index in 0..count {
            let (source, target) = (format!("vq.layers.{index}._codebook.embedding_sum"), format!("{index}.embed"));
            quantizer.add(&source, &target, &[config.codebook_size, code_width / 2], Codebook);
        }
    }
    root.biased("pre_conv.conv", "dpre.conv", &[latent, code_width, vocoder::INPUT_TAPS], Convolution);

    let (mut transformer, width) = (root.at("pre_transformer.", "dtf."), stack.shape.width);
    transformer.biased("input_proj", "in_proj", &[width, latent], Matrix);
    transformer.layers(stack);
    transformer.weight("norm", "norm", &[width], Scale);
    transformer.biased("output_proj", "out_proj", &[latent, width], Matrix);

    for (index, &stride) in latent_strides.iter().enumerate() {
        let mut step = root.at(format!("upsample.{index}."), format!("dup.{index}."));
        step.biased("0.conv", "up.conv", &[latent, latent, stride], TransposedConvolution);
        step.biased("1.dwconv.conv", "dw", &[latent, 1, TAPS], Depthwise);
        step.biased("1.norm", "norm", &[latent], Scale);
        step.biased("1.pwconv1", "pw1", &[EXPANSION * latent, latent], Matrix);
        step.biased("1.pwconv2", "pw2", &[latent, EXPANSION * latent], Matrix);
        step.add("1.gamma", "gamma", &[latent], Scale);
    }

    root.biased("decoder.0.conv", "dhead.conv", &[channels, latent, TAPS], Convolution);
    for (index, stride) in strides.iter().enumerate() {
        let mut block = root.at(format!("decoder.{}.block.", index + 1), format!("dblk.{index}."));
        let (inputs, outputs) = (channels >> index, channels >> (index + 1));
        block.snake("0", ["alpha", "beta"], inputs);
        block.biased("1.conv", "up.conv", &[inputs, outputs, 2 * stride], TransposedConvolution);
        for index in 0..DILATIONS.len() {
            let mut unit = block.at(format!("{}.", index + 2), format!("res.{index}."));
            unit.snake("act1", ["a1", "b1"], outputs);
            unit.biased("conv1.conv", "conv1.conv", &[outputs, outputs, TAPS], Convolution);
            unit.snake("act2", ["a2", "b2"], outputs);
            unit.biased("conv2.conv", "conv2.conv", &[outputs, outputs, 1], Convolution);
        }
    }
    let (mut last, blocks) = (root.at("decoder.", "dfin."), strides.len());
    last.snake(&(blocks + 1).to_string(), ["alpha", "beta"], channels >> blocks);
    last.biased(&format!("{}.conv", blocks + 2), "conv", &[1, channels >> blocks, TAPS], Convolution);
}
