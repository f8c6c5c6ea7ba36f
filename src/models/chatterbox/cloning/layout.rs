//! Every tensor of the three cloning models. Their names in the checkpoint start with one of [`PREFIXES`].

use breeze_kernels::GATES;

use super::{
    config::Config,
    features::{SPEAKER_BANDS, TOKENIZER_BANDS},
    speech_tokenizer::{DIGITS, EXPANSION, INPUT_TAPS, MEMORY_TAPS},
    voice_encoder,
    x_vector::{ENTRY_TAPS, LAST_BANDS, RESIDUAL_BLOCKS, TAPS},
};
use crate::{
    chatterbox::voice::{SPEAKER_SIZE, X_VECTOR_SIZE},
    contract::{
        layout,
        layout::{TensorKind, list},
    },
};

/// The makers keep the voice encoder in a file of its own, without the prefix, and the other two in S3Gen's.
pub const VOICE_ENCODER: &str = "voice_encoder.";
/// Ours, and tts-cpp's.
pub const PREFIXES: [(&str, &str); 3] =
    [(VOICE_ENCODER, "voice_encoder/"), ("tokenizer.", "s3tokv2/"), ("speaker_encoder.", "campplus/")];

pub type Entry = layout::Entry<Kind>;
type Scope<'a> = layout::Scope<'a, Kind>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Of a dense layer or a convolution.
    Dense,
    /// `[channels, 1, taps]`
    Depthwise,
    /// `[outputs, inputs, taps over bands, taps over time]`
    Planar,
    Scale,
    Offset,
    /// An LSTM's bias for its input, to which that for its state is added: see [`state_bias`].
    InputBias,
    /// A whole layer, of statistics and, if it `learns`, a scale and a shift.
    BatchNorm {
        learns: bool,
    },
}

use Kind::*;

const NORM: Kind = BatchNorm { learns: true };

impl TensorKind for Kind {
    const BIAS: Self = Offset;

    fn output_axis(self) -> usize {
        0
    }
}

pub fn state_bias(input_bias: &str) -> String {
    input_bias.replace("_ih_", "_hh_")
}

pub fn entries(config: &Config) -> Vec<Entry> {
    list("clone.", |root| {
        voice_encoder(&mut root.at(PREFIXES[0].0, "speaker."), config.hidden);
        speech_tokenizer(&mut root.at(PREFIXES[1].0, "tokenizer."), config);
        let mut root = root.at(PREFIXES[2].0, "x_vector.");
        planar_layers(&mut root.at("head.", ""), config.planes);
        dense_layers(&mut root.at("xvector.", ""), config);
    })
}

fn voice_encoder(root: &mut Scope<'_>, hidden: usize) {
    for index in 0..voice_encoder::LAYERS {
        let (mut layer, gates) = (root.at("lstm.", format!("layers.{index}.")), GATES * hidden);
        let inputs = if index == 0 { SPEAKER_BANDS } else { hidden };
        layer.add(&format!("weight_ih_l{index}"), "input.weight", &[gates, inputs], Dense);
        layer.add(&format!("bias_ih_l{index}"), "input.bias", &[gates], InputBias);
        layer.add(&format!("weight_hh_l{index}"), "recurrent", &[gates, hidden], Dense);
    }
    root.biased("proj", "output", &[SPEAKER_SIZE, hidden], Dense);
}

fn speech_tokenizer(root: &mut Scope<'_>, &Config { tokenizer_width: width, tokenizer_layers, .. }: &Config) {
    root.biased("encoder.conv1", "inputs.0", &[width, TOKENIZER_BANDS, INPUT_TAPS], Dense);
    root.biased("encoder.conv2", "inputs.1", &[width, width, INPUT_TAPS], Dense);
    for index in 0..tokenizer_layers {
        let mut layer = root.at(format!("encoder.blocks.{index}."), format!("blk.{index}."));
        layer.biased("attn_ln", "attn_norm", &[width], Scale);
        layer.biased("attn.query", "attn_q", &[width, width], Dense);
        layer.weight("attn.key", "attn_k", &[width, width], Dense);
        layer.biased("attn.value", "attn_v", &[width, width], Dense);
        layer.weight("attn.fsmn_block", "memory", &[width, 1, MEMORY_TAPS], Depthwise);
        layer.biased("attn.out", "attn_output", &[width, width], Dense);
        layer.biased("mlp_ln", "ffn_norm", &[width], Scale);
        layer.biased("mlp.0", "ffn_up", &[EXPANSION * width, width], Dense);
        layer.biased("mlp.2", "ffn_down", &[width, EXPANSION * width], Dense);
    }
    root.biased("quantizer._codebook.project_down", "output", &[DIGITS, width], Dense);
}

fn planar_layers(root: &mut Scope<'_>, planes: usize) {
    let planar = |scope: &mut Scope<'_>, [filter, norm]: [&str; 2], target: &str, inputs, taps| {
        let mut layer = scope.at("", target);
        layer.weight(filter, ".filter", &[planes, inputs, taps, taps], Planar);
        layer.add(norm, ".norm", &[planes], NORM);
    };
    planar(root, ["conv1", "bn1"], "first", 1, TAPS);
    for index in 0..RESIDUAL_BLOCKS {
        let mut block = root.at(format!("layer{}.{}.", index / 2 + 1, index % 2), format!("residual.{index}."));
        planar(&mut block, ["conv1", "bn1"], "first", planes, TAPS);
        planar(&mut block, ["conv2", "bn2"], "second", planes, TAPS);
        if index % 2 == 0 {
            planar(&mut block, ["shortcut.0", "shortcut.1"], "shortcut", planes, 1);
        }
    }
    planar(root, ["conv2", "bn2"], "last", planes, TAPS);
}

fn dense_layers(root: &mut Scope<'_>, config: &Config) {
    let &Config { planes, first_channels, growth, bottleneck, block_layers, .. } = config;
    root.weight("tdnn.linear", "entry", &[first_channels, planes * LAST_BANDS, ENTRY_TAPS], Dense);
    root.add("tdnn.nonlinear.batchnorm", "entry_norm", &[first_channels], NORM);
    for (index, layers) in block_layers.into_iter().enumerate() {
        let (number, channels) = (index + 1, |layers: usize| config.channels_before(index) + layers * growth);
        let mut block = root.at("", format!("blocks.{index}."));
        for index in 0..layers {
            let mut layer = block.at(format!("block{number}.tdnnd{}.", index + 1), format!("layers.{index}."));
            layer.add("nonlinear1.batchnorm", "norm", &[channels(index)], NORM);
            layer.weight("linear1", "narrow", &[bottleneck, channels(index), 1], Dense);
            layer.add("nonlinear2.batchnorm", "narrow_norm", &[bottleneck], NORM);
            layer.weight("cam_layer.linear_local", "filter", &[growth, bottleneck, TAPS], Dense);
            layer.biased("cam_layer.linear1", "context", &[bottleneck / 2, bottleneck, 1], Dense);
            layer.biased("cam_layer.linear2", "gate", &[growth, bottleneck / 2, 1], Dense);
        }
        let mut transition = block.at(format!("transit{number}."), "");
        transition.add("nonlinear.batchnorm", "norm", &[channels(layers)], NORM);
        transition.weight("linear", "transition", &[channels(layers) / 2, channels(layers), 1], Dense);
    }
    let channels = config.channels_before(block_layers.len());
    root.add("out_nonlinear.batchnorm", "pooling_norm", &[channels], NORM);
    root.weight("dense.linear", "output", &[X_VECTOR_SIZE, 2 * channels, 1], Dense);
    root.add("dense.nonlinear.batchnorm", "output_norm", &[X_VECTOR_SIZE], BatchNorm { learns: false });
}
