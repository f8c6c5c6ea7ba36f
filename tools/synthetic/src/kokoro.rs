//! A checkpoint with seeded random weights, with the real names of the nodes that the converter reads.

use std::path::Path;

use breeze_error::{Error, Result};
use breeze_models::kokoro::{
    config::{MODEL_FILE, TOKENIZER_FILE},
    convert::{ALBERT_LAYER, DECODER, VOCODER, snake_name},
    voices,
};
use breeze_weights::random::seeded;
use serde_json::{Map, json};

use crate::{
    Size,
    writers::{OnnxWriter, write_json},
};

const SEED: u64 = 1;
const SYMBOLS: &str = "$;:,.!?—…\"()“” AIOQSTWYᵊabdefhijklmnopstuvwzɑɐɒæɔðʤəɚɛɜɡɪŋθɹɾʃʧʊʌʒʔˈˌːᵻ";
const VOCABULARY: usize = 178;
const ALBERT_REPEATS: usize = 12;
/// Of the vocoder's spectra: 11 magnitudes and 11 phases.
const SPECTRUM: usize = 22;

/// Every width is a multiple of the style's size, so a miniature is the real graph made narrower.
struct Network {
    writer: OnnxWriter,
    style: usize,
}

pub fn write(size: Size, folder: &Path) -> Result<()> {
    let style = if size == Size::Real { 128 } else { 16 };
    let ids: Map<_, _> = SYMBOLS.chars().enumerate().map(|(id, symbol)| (symbol.to_string(), json!(id))).collect();
    write_json(&folder.join(TOKENIZER_FILE), &json!({ "model": { "vocab": ids } }))?;
    for subfolder in ["onnx", "voices"].map(|name| folder.join(name)) {
        std::fs::create_dir_all(&subfolder).map_err(|cause| Error::io("create", &subfolder, &cause))?;
    }
    for name in voices::NAMES {
        let (path, table) =
            (folder.join(voices::file_of(name)), seeded(SEED, name, [voices::ROWS, 2 * style], 0.0, 0.3));
        let bytes: Vec<u8> = table.to_vec()?.into_iter().flat_map(f32::to_le_bytes).collect();
        std::fs::write(&path, bytes).map_err(|cause| Error::io("write", &path, &cause))?;
    }
    let mut network = Network { writer: OnnxWriter::new(), style };
    network.albert();
    network.prosody();
    network.encoder();
    network.decoder();
    network.vocoder();
    network.writer.write(&folder.join(MODEL_FILE))
}

/// An input of a node: its position, shape, mean and deviation.
type Parameter<'a> = (usize, &'a [usize], f32, f32);

fn deviation(fan_in: usize) -> f32 {
    0.8 / (fan_in as f32).sqrt()
}

impl Network {
    fn albert(&mut self) {
        let (embedding, width, inner) = (self.style, 6 * self.style, 16 * self.style);
        for (name, rows) in [("word", VOCABULARY), ("position", 512), ("token_type", 2)] {
            self.node(
                &format!("/encoder/bert/embeddings/{name}_embeddings/Gather"),
                &[(0, &[rows, embedding], 0.0, 1.0)],
            );
        }
        self.layer_norm("/encoder/bert/embeddings/LayerNorm", embedding);
        self.dense("/encoder/bert/encoder/embedding_hidden_mapping_in", [embedding, width], 0.0);
        for part in ["query", "key", "value", "dense"] {
            self.dense(&format!("{ALBERT_LAYER}/attention/{part}"), [width, width], 0.0);
        }
        self.node(&format!("{ALBERT_LAYER}/attention/Concat"), &[(2, &[1], 12.0, 0.0)]);
        (0..ALBERT_REPEATS).for_each(|repeat| self.node(&format!("{ALBERT_LAYER}/repeat.{repeat}/Softmax"), &[]));
        self.layer_norm(&format!("{ALBERT_LAYER}/attention/LayerNorm"), width);
        self.dense(&format!("{ALBERT_LAYER}/ffn"), [width, inner], 0.0);
        self.dense(&format!("{ALBERT_LAYER}/ffn_output"), [inner, width], 0.0);
        self.layer_norm(&format!("{ALBERT_LAYER}/full_layer_layer_norm"), width);
        self.dense("/encoder/bert_encoder", [width, 4 * self.style], 0.0);
    }

    fn prosody(&mut self) {
        let (hidden, styled) = (4 * self.style, 5 * self.style);
        for index in [0, 2, 4] {
            self.lstm(&format!("/encoder/predictor/text_encoder/lstms.{index}"), styled);
            self.adaptive_norm(&format!("/encoder/predictor/text_encoder/lstms.{}", index + 1), hidden);
        }
        self.lstm("/encoder/predictor/lstm", styled);
        // About two and a half frames a token, like real speech.
        self.dense("/encoder/predictor/duration_proj/linear_layer", [hidden, 50], -2.95);
        self.lstm("/encoder/shared", styled);
        for (curve, mean, spread) in [("F0", 120.0, 8.0), ("N", 0.0, 0.1)] {
            let half = hidden / 2;
            for (index, widths) in [[hidden, hidden], [hidden, half], [half, half]].into_iter().enumerate() {
                self.residual_block(&format!("/encoder/{curve}.{index}"), widths, index == 1);
            }
            self.node(&format!("/encoder/{curve}_proj/Conv"), &[(1, &[1, half, 1], 0.0, spread), (2, &[1], mean, 0.0)]);
        }
    }

    fn encoder(&mut self) {
        let hidden = 4 * self.style;
        self.node("/encoder/text_encoder/embedding/Gather", &[(0, &[VOCABULARY, hidden], 0.0, 1.0)]);
        for index in 0..3 {
            self.convolution(&format!("/encoder/text_encoder/cnn.{index}/cnn.{index}.0"), [hidden, hidden, 5], 1);
            self.layer_norm(&format!("/encoder/text_encoder/cnn.{index}/cnn.{index}.1"), hidden);
        }
        self.lstm("/encoder/text_encoder/lstm", hidden);
    }

    fn decoder(&mut self) {
        let (hidden, wide, reminder) = (4 * self.style, 8 * self.style, self.style / 2);
        self.node(&format!("{DECODER}/F0_conv/Conv"), &[(1, &[1, 1, 3], 0.0, 0.01), (2, &[1], 0.0, 0.05)]);
        self.convolution(&format!("{DECODER}/N_conv"), [1, 1, 3], 1);
        self.convolution(&format!("{DECODER}/asr_res/asr_res.0"), [reminder, hidden, 1], 1);
        self.residual_block(&format!("{DECODER}/encode"), [hidden + 2, wide], false);
        for (index, outputs) in [wide, wide, wide, hidden].into_iter().enumerate() {
            self.residual_block(&format!("{DECODER}/decode.{index}"), [wide + reminder + 2, outputs], index == 3);
        }
    }

    fn vocoder(&mut self) {
        self.node(&format!("{VOCODER}/STFT"), &[(1, &[], 5.0, 0.0), (3, &[], 20.0, 0.0)]);
        self.dense(&format!("{VOCODER}/m_source/l_linear"), [9, 1], 0.0);
        let mut channels = 4 * self.style;
        for (step, (stride, source_taps, source_block_taps)) in [(10, 12, 7), (6, 1, 11)].into_iter().enumerate() {
            let weight = (1, &[channels, channels / 2, 2 * stride][..], 0.0, deviation(2 * channels));
            channels /= 2;
            let name = format!("{VOCODER}/ups.{step}/ConvTranspose");
            self.node_with(&name, &[weight, (2, &[channels], 0.0, 0.05)], &[("strides", &[stride as i64])]);
            self.convolution(&format!("{VOCODER}/noise_convs.{step}"), [channels, SPECTRUM, source_taps], 1);
            self.snake_block(&format!("{VOCODER}/noise_res.{step}"), channels, source_block_taps);
            for (block, taps) in [3, 7, 11].into_iter().enumerate() {
                self.snake_block(&format!("{VOCODER}/resblocks.{}", 3 * step + block), channels, taps);
            }
        }
        let weight = (1, &[SPECTRUM, channels, 7][..], 0.0, 0.3 * deviation(7 * channels));
        self.node(&format!("{VOCODER}/conv_post/Conv"), &[weight, (2, &[SPECTRUM], -2.0, 0.3)]);
    }

    fn snake_block(&mut self, name: &str, channels: usize, taps: usize) {
        for (branch, dilation) in [1, 3, 5].into_iter().enumerate() {
            for (layer, dilation) in [dilation, 1].into_iter().enumerate() {
                self.adaptive_norm(&format!("{name}/adain{}.{branch}", layer + 1), channels);
                let snake = snake_name(name, layer, branch);
                self.writer.add_initializer(&snake, seeded(SEED, &snake, [1, channels, 1], 1.0, 0.3));
                self.convolution(&format!("{name}/convs{}.{branch}", layer + 1), [channels, channels, taps], dilation);
            }
        }
    }

    fn residual_block(&mut self, name: &str, [inputs, outputs]: [usize; 2], upsamples: bool) {
        for (index, inputs) in [(1, inputs), (2, outputs)] {
            self.adaptive_norm(&format!("{name}/norm{index}"), inputs);
            self.convolution(&format!("{name}/conv{index}"), [outputs, inputs, 3], 1);
        }
        if inputs != outputs {
            self.node(&format!("{name}/conv1x1/Conv"), &[(1, &[outputs, inputs, 1], 0.0, deviation(inputs))]);
        }
        if upsamples {
            self.layer(&format!("{name}/pool/ConvTranspose"), &[inputs, 1, 3], 1);
        }
    }

    fn lstm(&mut self, name: &str, inputs: usize) {
        let (hidden, gates) = (2 * self.style, 8 * self.style);
        let input = (1, &[2, gates, inputs][..], 0.0, 2.0 * deviation(inputs));
        let recurrent = (2, &[2, gates, hidden][..], 0.0, deviation(hidden));
        self.node(&format!("{name}/LSTM"), &[input, recurrent, (3, &[2, 2 * gates], 0.0, 0.1)]);
    }

    fn adaptive_norm(&mut self, name: &str, channels: usize) {
        self.layer(&format!("{name}/fc/Gemm"), &[2 * channels, self.style], 1);
    }

    fn layer_norm(&mut self, name: &str, channels: usize) {
        self.node(&format!("{name}/LayerNormalization"), &[(1, &[channels], 1.0, 0.1), (2, &[channels], 0.0, 0.1)]);
    }

    fn dense(&mut self, name: &str, shape: [usize; 2], bias: f32) {
        self.node(&format!("{name}/MatMul"), &[(1, &shape, 0.0, deviation(shape[0]))]);
        self.node(&format!("{name}/Add"), &[(0, &[shape[1]], bias, 0.05)]);
    }

    fn convolution(&mut self, name: &str, shape: [usize; 3], dilation: i64) {
        self.layer(&format!("{name}/Conv"), &shape, dilation);
    }

    /// A node with a weight whose outputs come first, and a bias.
    fn layer(&mut self, name: &str, shape: &[usize], dilation: i64) {
        let weight = (1, shape, 0.0, deviation(shape[1..].iter().product()));
        self.node_with(name, &[weight, (2, &shape[..1], 0.0, 0.05)], &[("dilations", &[dilation])]);
    }

    fn node(&mut self, name: &str, parameters: &[Parameter<'_>]) {
        self.node_with(name, parameters, &[]);
    }

    /// The last part of the name is the operation.
    fn node_with(&mut self, name: &str, parameters: &[Parameter<'_>], attributes: &[(&str, &[i64])]) {
        let mut inputs = Vec::new();
        for &(position, shape, mean, deviation) in parameters {
            let input = format!("{name}:{position}");
            let tensor = seeded(SEED, &input, shape, mean, deviation);
            self.writer.add_initializer(&input, tensor);
            inputs.resize(position, "signal".to_owned());
            inputs.push(input);
        }
        let inputs: Vec<&str> = inputs.iter().map(String::as_str).collect();
        self.writer.add_node(name.rsplit('/').next().unwrap_or(name), name, &inputs, &[name], attributes);
    }
}
