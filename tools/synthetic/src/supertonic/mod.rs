//! A checkpoint with seeded random weights, with the real names and the nodes that the converter reads.

mod numbering;
pub mod tts_cpp;

use std::path::Path;

use breeze_error::{Error, Result};
use breeze_models::supertonic::{
    config::Release,
    convert::makers::{GRAPHS, VOICES},
};
use breeze_weights::{random::seeded, source::SourceTensor};
use serde_json::{Value, json};

use numbering::numbered_matrices;

use crate::{
    Size,
    writers::{OnnxWriter, write_json},
};

const SEED: u64 = 1;
const STYLE_TOKENS: usize = 50;
const PACE_SHAPE: [usize; 3] = [1, 8, 16];
const CHANNELS: usize = 24;
const ROWS_PER_FRAME: usize = 6;
const SAMPLES_PER_ROW: usize = 512;

#[derive(Clone, Copy)]
struct Sizes {
    duration: usize,
    /// Of the text and of the style.
    text: usize,
    /// Of the estimator and of the vocoder.
    width: usize,
    head: usize,
    groups: usize,
    voices: usize,
    /// Of every piece, roughly: random weights do not learn from the text how long it is.
    seconds: f32,
}

pub fn write(release: Release, size: Size, folder: &Path) -> Result<()> {
    let sizes = match size {
        Size::Real => Sizes { duration: 64, text: 256, width: 512, head: 64, groups: 4, voices: 10, seconds: 10.5 },
        Size::Miniature => Sizes { duration: 16, text: 32, width: 32, head: 8, groups: 2, voices: 2, seconds: 0.3 },
    };
    let (indexer, graphs) = (indexer(release), folder.join("onnx"));
    let characters = match (size, release) {
        (Size::Real, Release::Three) => 8322,
        (Size::Real, Release::Two) => 163,
        _ => indexer.iter().filter(|&&id| id >= 0).count(),
    };
    write_json(&graphs.join("tts.json"), &settings(release))?;
    write_compact(&graphs.join("unicode_indexer.json"), &json!(indexer))?;
    for voice in VOICES.iter().step_by(VOICES.len() / sizes.voices) {
        let tokens = |part: &str, shape @ [_, _, width]: [usize; 3]| {
            let values =
                seeded(SEED, &format!("{voice}.{part}"), shape, 0.0, (width as f32).sqrt().recip()).to_vec()?;
            Ok::<_, Error>(
                json!({ "data": [values.chunks(width).collect::<Vec<_>>()], "dims": shape, "type": "float32" }),
            )
        };
        let style = json!({ "style_ttl": tokens("ttl", [1, STYLE_TOKENS, sizes.text])?, "style_dp": tokens("dp", PACE_SHAPE)? });
        write_compact(&folder.join(format!("voice_styles/{voice}.json")), &style)?;
    }
    for (file, fill) in GRAPHS.into_iter().zip([Graph::duration, Graph::encoder, Graph::estimator, Graph::vocoder]) {
        let mut graph = Graph { writer: OnnxWriter::new(), release, sizes: &sizes, characters, wrapper: "" };
        fill(&mut graph);
        graph.writer.write(&graphs.join(file))?;
    }
    Ok(())
}

fn write_compact(path: &Path, value: &Value) -> Result<()> {
    let written =
        std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| std::fs::write(path, value.to_string()));
    written.map_err(|cause| Error::io("write", path, &cause))
}

/// Each version has the scripts of the one before, within the size of its real vocabulary.
fn indexer(release: Release) -> Vec<i32> {
    let is_known = |character: char| match character {
        '=' | '^' | '{' | '}' | '\\' | '`' | '_' | '|' | '[' | ']' | '#' | '@' | '~' | '*' | '+' => false,
        ' '..='~' | '\u{301}' => true,
        '\u{300}'..='\u{303}' | '\u{308}' | '\u{327}' | '¡' | '¿' | 'œ' => release != Release::One,
        '\u{1100}'..='\u{1112}' | '\u{1161}'..='\u{1175}' | '\u{11a8}'..='\u{11c2}' => release != Release::One,
        'А'..='я' | '、' | '。' | '\u{3041}'..='\u{30ff}' => release == Release::Three,
        _ => false,
    };
    let mut ids = 0..;
    let id =
        |code| char::from_u32(code).filter(|&character| is_known(character)).and_then(|_| ids.next()).unwrap_or(-1);
    (0..=u16::MAX.into()).map(id).collect()
}

/// The part of `tts.json` that we and the makers' runners read.
fn settings(release: Release) -> Value {
    let stack = |dilations: &[usize]| json!({ "dilation_lst": dilations });
    let latent = |mut section: Value| {
        (section["latent_dim"], section["chunk_compress_factor"]) = (json!(CHANNELS), json!(ROWS_PER_FRAME));
        section
    };
    let main_blocks =
        json!({ "convnext_0": stack(&[1, 2, 4, 8]), "convnext_1": stack(&[1]), "convnext_2": stack(&[1]) });
    json!({
        "tts_version": "synthetic",
        "split": if release == Release::One { "opensource-en" } else { "opensource-multilingual" },
        "dp": latent(json!({ "sentence_encoder": { "convnext": stack(&[1; 6]) } })),
        "ttl": latent(json!({
            "text_encoder": { "convnext": stack(if release == Release::Three { &[1, 1, 2, 2, 4, 4] } else { &[1; 6] }) },
            "speech_prompted_text_encoder": { "n_heads": 2 },
            "vector_field": { "main_blocks": main_blocks, "last_convnext": stack(&[1; 4]) },
        })),
        "ae": {
            "sample_rate": 44_100,
            "base_chunk_size": SAMPLES_PER_ROW,
            "chunk_compress_factor": 1,
            "ldim": CHANNELS,
            "decoder": stack(&[1, 2, 4, 1, 2, 4, 1, 1, 1, 1]),
        },
    })
}

struct Graph<'a> {
    writer: OnnxWriter,
    release: Release,
    sizes: &'a Sizes,
    characters: usize,
    /// What stands before each name.
    wrapper: &'static str,
}

impl Graph<'_> {
    fn duration(&mut self) {
        let (name, width) = ("tts.dp.sentence_encoder", self.sizes.duration);
        self.backbone(name, width, 2, 2);
        self.tensor(&format!("{name}.sentence_token"), &[1, width, 1], 0.0, 1.0);
        self.weight(&format!("{name}.proj_out.net"), &[width, width, 1]);
        self.layer("tts.dp.predictor.layers.0", &[2 * width, width + PACE_SHAPE[1] * PACE_SHAPE[2]]);
        self.tensor("tts.dp.predictor.activation.weight", &[1], 0.25, 0.05);
        self.tensor("tts.dp.predictor.layers.1.weight", &[1, 2 * width], 0.0, 0.1 / (width as f32).sqrt());
        self.tensor("tts.dp.predictor.layers.1.bias", &[1], self.sizes.seconds.ln(), 0.01);
    }

    fn encoder(&mut self) {
        let (name, width) = ("tts.ttl.speech_prompted_text_encoder", self.sizes.text);
        self.backbone("tts.ttl.text_encoder", width, 4, 4);
        if self.release == Release::Three {
            self.tensor("tts.ttl.style_encoder.style_token_layer.style_key", &[1, STYLE_TOKENS, width], 0.0, 1.0);
        }
        for layer in ["attention1", "attention2"] {
            self.attention(&format!("{name}.{layer}"), width, width);
            if self.release != Release::Three {
                let keys = format!("/speech_prompted_text_encoder/{layer}/tanh/Tanh_output_0");
                self.tensor(&keys, &[2, 1, width / 2, STYLE_TOKENS], 0.0, 0.5);
            }
        }
        self.norm(&format!("{name}.norm"), width);
    }

    fn estimator(&mut self) {
        let (name, Sizes { text, width, head, groups, .. }) = ("tts.ttl.vector_field", *self.sizes);
        let (is_guided, tokens, latent) =
            (self.release == Release::Three, [1, STYLE_TOKENS, text], CHANNELS * ROWS_PER_FRAME);
        let (inner, attention) = if is_guided { (4 * width, width) } else { (2 * width, width / 2) };
        self.tensor(
            if is_guided { "/vector_estimator/Expand_output_0" } else { "/Expand_output_0" },
            &tokens,
            0.0,
            1.0,
        );
        if is_guided {
            self.wrapper = "vector_estimator.";
            for (token, shape) in [("text", [1, text, 1]), ("style_key", tokens), ("style_value", tokens)] {
                self.tensor(&format!("tts.ttl.uncond_masker.{token}_special_token"), &shape, 0.0, 0.5);
            }
        }
        self.weight(&format!("{name}.proj_in.net"), &[width, latent, 1]);
        self.layer(&format!("{name}.time_encoder.mlp.0.linear"), &[text, 64]);
        self.layer(&format!("{name}.time_encoder.mlp.2.linear"), &[64, text]);
        for group in 0..groups {
            let block = |index: usize| format!("{name}.main_blocks.{}", 6 * group + index);
            for (index, count) in [(0, 4), (2, 1), (4, 1)] {
                self.convolutions(&block(index), count, [width, inner], "dwconv", 5);
            }
            self.linear(&format!("{}.linear", block(1)), 64, width);
            for (index, layer, inner) in [(3, "attn", attention), (5, "attention", text)] {
                self.attention(&format!("{}.{layer}", block(index)), width, inner);
                self.norm(&format!("{}.norm", block(index)), width);
            }
        }
        let angles = (0..head / 2).map(|pair| 10.0 * 10_000_f32.powf(-2.0 * pair as f32 / head as f32)).collect();
        let theta = format!("{}{name}.main_blocks.3.attn.theta", self.wrapper);
        self.writer.add_initializer(theta, SourceTensor::from_vec([1, 1, head / 2], angles));
        self.convolutions(&format!("{name}.last_convnext"), 4, [width, inner], "dwconv", 5);
        self.weight(&format!("{name}.proj_out.net"), &[latent, width, 1]);
    }

    fn vocoder(&mut self) {
        let (name, width, later) = ("tts.ae.decoder", self.sizes.width, usize::from(self.release == Release::Three));
        self.tensor("tts.ttl.normalizer.scale", &[], 0.25, 0.0);
        self.tensor("tts.ae.latent_mean", &[1, CHANNELS, 1], 0.0, 0.5);
        self.tensor("tts.ae.latent_std", &[1, CHANNELS, 1], 0.1, 0.02);
        let [weight, bias] = [1440, 1441].map(|number| format!("onnx::Conv_{}", number + later));
        self.tensor(&weight, &[width, CHANNELS, 7], 0.0, 0.08);
        self.tensor(&bias, &[width], 0.0, 0.05);
        self.writer.add_node("Conv", "/decoder/embed/net/Conv", &["latent", &weight, &bias], &["embedded"], &[]);
        self.convolutions(name, 10, [width, 4 * width], "dwconv.net", 7);
        self.norm(&format!("{name}.final_norm"), width);
        self.tensor(&format!("{name}.final_norm.norm.running_mean"), &[width], 0.0, 0.2);
        self.tensor(&format!("{name}.final_norm.norm.running_var"), &[width], 1.5, 0.3);
        self.layer(&format!("{name}.head.layer1.net"), &[4 * width, width, 3]);
        let slope = format!("onnx::PRelu_{}", 1505 + later);
        self.tensor(&slope, &[1, 1], 0.1, 0.02);
        self.writer.add_node("PRelu", "/decoder/head/act/PRelu", &["hidden", &slope], &["activated"], &[]);
        let quiet = 0.1 / (width as f32).sqrt();
        self.tensor(&format!("{name}.head.layer2.weight"), &[SAMPLES_PER_ROW, 4 * width, 1], 0.0, quiet);
    }

    fn backbone(&mut self, name: &str, width: usize, heads: usize, layers: usize) {
        self.tensor(&format!("{name}.text_embedder.char_embedder.weight"), &[self.characters, width], 0.0, 1.0);
        self.convolutions(&format!("{name}.convnext"), 6, [width, 4 * width], "dwconv", 5);
        for layer in 0..layers {
            let list = |list: &str| format!("{name}.attn_encoder.{list}.{layer}");
            for part in ["conv_q", "conv_k", "conv_v", "conv_o"] {
                self.layer(&format!("{}.{part}", list("attn_layers")), &[width, width, 1]);
            }
            for part in ["emb_rel_k", "emb_rel_v"] {
                self.tensor(&format!("{}.{part}", list("attn_layers")), &[1, 9, width / heads], 0.0, 0.5);
            }
            self.layer(&format!("{}.conv_1", list("ffn_layers")), &[4 * width, width, 1]);
            self.layer(&format!("{}.conv_2", list("ffn_layers")), &[width, 4 * width, 1]);
            self.norm(&list("norm_layers_1"), width);
            self.norm(&list("norm_layers_2"), width);
        }
    }

    fn convolutions(&mut self, name: &str, count: usize, [width, inner]: [usize; 2], depthwise: &str, taps: usize) {
        for name in (0..count).map(|index| format!("{name}.convnext.{index}")) {
            self.tensor(&format!("{name}.gamma"), &[1, width, 1], 0.5, 0.2);
            self.layer(&format!("{name}.{depthwise}"), &[width, 1, taps]);
            self.norm(&format!("{name}.norm"), width);
            self.layer(&format!("{name}.pwconv1"), &[inner, width, 1]);
            self.layer(&format!("{name}.pwconv2"), &[width, inner, 1]);
        }
    }

    fn attention(&mut self, name: &str, width: usize, inner: usize) {
        let other = self.sizes.text;
        for (part, inputs) in [("W_query", width), ("W_key", other), ("W_value", other)] {
            self.linear(&format!("{name}.{part}"), inputs, inner);
        }
        self.linear(&format!("{name}.out_fc"), inner, width);
    }

    /// As it is exported: an anonymous matrix `[inputs, outputs]`, and a named bias. Nothing, if this version lacks it.
    fn linear(&mut self, name: &str, inputs: usize, outputs: usize) {
        let (weight, bias) = (format!("{name}.linear.weight"), format!("{name}.linear.bias"));
        let numbers = numbered_matrices(self.sizes.groups).into_iter().find(|(_, name, ..)| *name == weight);
        let number =
            numbers.and_then(|(.., older, newer)| if self.release == Release::Three { Some(newer) } else { older });
        let Some(matrix) = number.map(|number| format!("onnx::MatMul_{number}")) else { return };
        self.writer
            .add_initializer(&matrix, seeded(SEED, &weight, [inputs, outputs], 0.0, (inputs as f32).sqrt().recip()));
        self.tensor(&bias, &[outputs], 0.0, 0.05);
        let (product, bias) = (format!("{name}/product"), format!("{}{bias}", self.wrapper));
        self.writer.add_node("MatMul", &format!("{name}/MatMul"), &["signal", &matrix], &[&product], &[]);
        self.writer.add_node("Add", &format!("{name}/Add"), &[&bias, &product], &[name], &[]);
    }

    fn layer(&mut self, name: &str, shape: &[usize]) {
        self.weight(name, shape);
        self.tensor(&format!("{name}.bias"), &shape[..1], 0.0, 0.05);
    }

    fn weight(&mut self, name: &str, shape: &[usize]) {
        let inputs: usize = shape[1..].iter().product();
        self.tensor(&format!("{name}.weight"), shape, 0.0, (inputs as f32).sqrt().recip());
    }

    fn norm(&mut self, name: &str, width: usize) {
        self.tensor(&format!("{name}.norm.weight"), &[width], 1.0, 0.1);
        self.tensor(&format!("{name}.norm.bias"), &[width], 0.0, 0.1);
    }

    fn tensor(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32) {
        self.writer.add_initializer(format!("{}{name}", self.wrapper), seeded(SEED, name, shape, mean, deviation));
    }
}
