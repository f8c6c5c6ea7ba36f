//! A voice with seeded random weights, with the real names and the nodes that the converter reads.

use std::path::Path;

use breeze_error::Result;
use breeze_weights::random::seeded;
use serde_json::{Map, json};

use crate::{
    Size,
    writers::{OnnxWriter, write_json},
};

const SEED: u64 = 1;
const SYMBOLS: &str = "_^$ !\"'(),-.:;?abcdefghijklmnopqrstuvwxyzæçðŋɐɑɒɔəɚɛɜɡɪɬɹɾʃʊʌʒʔʲˈˌː\u{303}\u{329}θᵻ";

struct Sizes {
    hidden: usize,
    encoder_layers: usize,
    decoder: usize,
    /// With more than one, the voice is conditioned on an embedding of 16 values.
    speakers: usize,
}

struct Voice {
    writer: OnnxWriter,
    sizes: Sizes,
}

pub fn write(size: Size, folder: &Path) -> Result<()> {
    let sizes = match size {
        Size::Real => Sizes { hidden: 192, encoder_layers: 6, decoder: 256, speakers: 1 },
        Size::Miniature => Sizes { hidden: 32, encoder_layers: 2, decoder: 64, speakers: 3 },
    };
    let ids: Map<_, _> = SYMBOLS.chars().enumerate().map(|(id, symbol)| (symbol.to_string(), json!([id]))).collect();
    let speakers: Map<_, _> = (0..sizes.speakers).map(|id| (format!("speaker{id}"), json!(id))).collect();
    let settings = json!({
        "dataset": "synthetic",
        "audio": { "sample_rate": 22050 },
        "espeak": { "voice": "en" },
        "language": { "code": "en_US" },
        "inference": { "noise_scale": 0.667, "length_scale": 1, "noise_w": 0.333 },
        "phoneme_id_map": ids,
        "speaker_id_map": speakers,
    });
    write_json(&folder.join("synthetic.onnx.json"), &settings)?;
    let mut voice = Voice { writer: OnnxWriter::new(), sizes };
    voice.encoder();
    voice.durations();
    voice.flow();
    voice.decoder();
    voice.writer.write(&folder.join("synthetic.onnx"))
}

impl Voice {
    fn encoder(&mut self) {
        let Sizes { hidden, encoder_layers, speakers, .. } = self.sizes;
        self.tensor("enc_p.emb.weight", &[256, hidden], 0.0, (hidden as f32).sqrt().recip());
        if speakers > 1 {
            self.tensor("emb_g.weight", &[speakers, 16], 0.0, 1.0);
        }
        for layer in 0..encoder_layers {
            for part in ["q", "k", "v", "o"] {
                self.convolution(&format!("enc_p.encoder.attn_layers.{layer}.conv_{part}"), [hidden, hidden, 1], 1);
            }
            for part in ["k", "v"] {
                self.tensor(
                    &format!("enc_p.encoder.attn_layers.{layer}.emb_rel_{part}"),
                    &[1, 9, hidden / 2],
                    0.0,
                    0.3,
                );
            }
            self.convolution(&format!("enc_p.encoder.ffn_layers.{layer}.conv_1"), [4 * hidden, hidden, 3], 1);
            self.convolution(&format!("enc_p.encoder.ffn_layers.{layer}.conv_2"), [hidden, 4 * hidden, 3], 1);
            self.norm(&format!("enc_p.encoder.norm_layers_1.{layer}"));
            self.norm(&format!("enc_p.encoder.norm_layers_2.{layer}"));
        }
        self.convolution("enc_p.proj", [2 * hidden, hidden, 1], 1);
    }

    fn durations(&mut self) {
        let hidden = self.sizes.hidden;
        for (name, inputs, outputs) in
            [("dp", hidden, hidden), ("dp.flows.3", 1, 29), ("dp.flows.5", 1, 29), ("dp.flows.7", 1, 29)]
        {
            self.convolution(&format!("{name}.pre"), [hidden, inputs, 1], 1);
            for (layer, dilation) in [1, 3, 9].into_iter().enumerate() {
                self.convolution(&format!("{name}.convs.convs_sep.{layer}"), [hidden, 1, 3], dilation);
                self.convolution(&format!("{name}.convs.convs_1x1.{layer}"), [hidden, hidden, 1], 1);
                self.norm(&format!("{name}.convs.norms_1.{layer}"));
                self.norm(&format!("{name}.convs.norms_2.{layer}"));
            }
            self.convolution(&format!("{name}.proj"), [outputs, hidden, 1], 1);
        }
        self.conditioning("dp.cond", hidden);
        // About two and a half frames a token, like real speech.
        self.tensor("dp.flows.0.m", &[2, 1], -1.8, 0.05);
        self.tensor("dp.flows.0.logs", &[2, 1], 1.0, 0.05);
    }

    fn flow(&mut self) {
        let hidden = self.sizes.hidden;
        for name in [0, 2, 4, 6].map(|index| format!("flow.flows.{index}")) {
            self.convolution(&format!("{name}.pre"), [hidden, hidden / 2, 1], 1);
            self.conditioning(&format!("{name}.enc.cond_layer"), 8 * hidden);
            for layer in 0..4 {
                self.convolution(&format!("{name}.enc.in_layers.{layer}"), [2 * hidden, hidden, 5], 1);
                let outputs = if layer < 3 { 2 * hidden } else { hidden };
                self.convolution(&format!("{name}.enc.res_skip_layers.{layer}"), [outputs, hidden, 1], 1);
            }
            self.convolution(&format!("{name}.post"), [hidden / 2, hidden, 1], 1);
        }
    }

    fn decoder(&mut self) {
        let mut channels = self.sizes.decoder;
        self.convolution("dec.conv_pre", [channels, self.sizes.hidden, 7], 1);
        self.conditioning("dec.cond", channels);
        for (step, stride) in [8, 8, 4].into_iter().enumerate() {
            let shape = [channels, channels / 2, 2 * stride];
            self.layer("ConvTranspose", &format!("dec.ups.{step}"), shape, 2 * channels, ("strides", stride));
            channels /= 2;
            for (block, (taps, dilations)) in [(3, [1, 2]), (5, [2, 6]), (7, [3, 12])].into_iter().enumerate() {
                for (branch, dilation) in dilations.into_iter().enumerate() {
                    self.convolution(
                        &format!("dec.resblocks.{}.convs.{branch}", 3 * step + block),
                        [channels, channels, taps],
                        dilation,
                    );
                }
            }
        }
        self.tensor("dec.conv_post.weight", &[1, channels, 7], 0.0, 0.3 / (7.0 * channels as f32).sqrt());
    }

    fn tensor(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32) {
        self.writer.add_initializer(name, seeded(SEED, name, shape, mean, deviation));
    }

    fn norm(&mut self, name: &str) {
        self.tensor(&format!("{name}.gamma"), &[self.sizes.hidden], 1.0, 0.1);
        self.tensor(&format!("{name}.beta"), &[self.sizes.hidden], 0.0, 0.1);
    }

    fn conditioning(&mut self, name: &str, outputs: usize) {
        if self.sizes.speakers > 1 {
            self.convolution(name, [outputs, 16, 1], 1);
        }
    }

    fn convolution(&mut self, name: &str, shape: [usize; 3], dilation: usize) {
        self.layer("Conv", name, shape, shape[1] * shape[2], ("dilations", dilation));
    }

    fn layer(
        &mut self,
        operation: &str,
        name: &str,
        shape: [usize; 3],
        fan_in: usize,
        (attribute, value): (&str, usize),
    ) {
        let (weight, bias) = (format!("{name}.weight"), format!("{name}.bias"));
        self.tensor(&weight, &shape, 0.0, 0.8 / (fan_in as f32).sqrt());
        self.tensor(&bias, &[shape[usize::from(operation != "Conv")]], 0.0, 0.05);
        self.writer.add_node(operation, name, &["signal", &weight, &bias], &[name], &[(attribute, &[value as i64])]);
    }
}
