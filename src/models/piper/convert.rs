//! From a voice's `.onnx` and `.onnx.json` to GGUF.
//!
//! Exporters rename the weights that they fold, but keep the names of biases. So a convolution is found through its
//! bias, and its node gives the weight, the dilation and the stride.

use std::collections::{BTreeMap, BTreeSet};

use breeze_error::{Result, ensure, error};
use breeze_runtime::DType;
use breeze_weights::{
    formats::{
        gguf::{GgufWriter, Value},
        onnx::{Node, Onnx},
    },
    source::SourceTensor,
};
use serde::Deserialize;

use super::config::{FORMAT_VERSION, NAME};
use crate::Checkpoint;

/// Kept at full precision: rounding in the first two changes the durations, and in the decoder it is audible.
pub const EXACT: &[&str] = &["encoder.*", "durations.*", "decoder.*", "speakers"];
const MOST_SPEAKERS: usize = 1 << 16;

#[derive(Deserialize)]
struct VoiceFile {
    audio: AudioSection,
    espeak: Option<EspeakSection>,
    language: Option<LanguageSection>,
    #[serde(default)]
    inference: Inference,
    dataset: Option<String>,
    phoneme_type: Option<String>,
    phoneme_id_map: BTreeMap<String, Vec<i32>>,
    #[serde(default)]
    speaker_id_map: BTreeMap<String, usize>,
    default_speaker_id: Option<usize>,
    vowel_clusters: Option<Vec<Vec<String>>>,
}

#[derive(Deserialize)]
struct AudioSection {
    sample_rate: u32,
}

#[derive(Deserialize)]
struct EspeakSection {
    voice: String,
}

#[derive(Deserialize)]
struct LanguageSection {
    code: String,
}

#[derive(Default, Deserialize)]
struct Inference {
    noise_scale: Option<f32>,
    length_scale: Option<f32>,
    noise_w: Option<f32>,
}

pub fn convert(checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
    let (onnx, voice) = (Onnx::open(checkpoint.path(".onnx")?)?, checkpoint.json(".onnx.json")?);
    let mut converter = Converter { onnx: &onnx, writer: GgufWriter::new(), dtype };
    let converted = (|| {
        converter.settings(voice)?;
        converter.encoder()?;
        converter.durations()?;
        converter.flow()?;
        converter.decoder()
    })();
    converted.map_err(|error| {
        error.within(format_args!("{} is not a Piper voice that can be read", onnx.path().display()))
    })?;
    Ok(converter.writer)
}

#[derive(Clone)]
struct Layer {
    /// `[outputs, inputs, taps]`; a transposed convolution has its inputs first.
    weight: SourceTensor,
    bias: SourceTensor,
    dilation: usize,
    stride: usize,
}

impl Layer {
    fn sizes(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.weight.shape().get(axis).copied().unwrap_or(1))
    }

    /// The `index`th of `count` equal groups of outputs.
    fn part(&self, index: usize, count: usize) -> Result<Self> {
        let len = self.sizes()[0] / count;
        let outputs = index * len..(index + 1) * len;
        Ok(Self { weight: self.weight.slice(outputs.clone())?, bias: self.bias.slice(outputs)?, ..*self })
    }
}

fn reversed(tensor: &SourceTensor) -> Result<SourceTensor> {
    let rows = (0..tensor.shape().first().copied().unwrap_or(0)).rev().map(|row| tensor.slice(row..row + 1));
    SourceTensor::concat(&rows.collect::<Result<Vec<_>>>()?)
}

struct Converter<'a> {
    onnx: &'a Onnx,
    writer: GgufWriter,
    dtype: DType,
}

impl Converter<'_> {
    fn settings(&mut self, voice: VoiceFile) -> Result<()> {
        self.writer.metadata_mut().set("general.architecture", NAME);
        self.set("format_version", FORMAT_VERSION);
        self.set("sample_rate", voice.audio.sample_rate);
        self.set("noise_scale", voice.inference.noise_scale.unwrap_or(0.667));
        self.set("length_scale", voice.inference.length_scale.unwrap_or(1.0));
        self.set("duration_noise_scale", voice.inference.noise_w.unwrap_or(0.8));

        let espeak = voice.espeak.map_or_else(|| "und".into(), |espeak| espeak.voice);
        let language = voice.language.map_or_else(|| espeak.clone(), |language| language.code);
        self.set("language", language.replace('_', "-").as_str());
        self.set("phonemizer", espeak.as_str());
        // Some voices have `PhonemeType.ESPEAK`.
        let kind =
            voice.phoneme_type.as_deref().and_then(|kind| kind.rsplit('.').next()).unwrap_or("espeak").to_lowercase();
        self.set("phoneme_type", kind.as_str());
        let single = voice.phoneme_id_map.iter().filter_map(|(symbol, ids)| Some((symbol.parse::<char>().ok()?, ids)));
        let (symbols, ids): (String, Vec<i32>) =
            single.flat_map(|(symbol, ids)| ids.iter().map(move |&id| (symbol, id))).unzip();
        self.set("symbols", symbols.as_str());
        self.set("symbol_ids", ids);

        // For these two kinds, a table may have symbols of several characters that the voice was not trained on.
        let listed = voice.phoneme_id_map.keys().filter(|_| !["espeak", "text"].contains(&&*kind)).cloned();
        let joined: BTreeSet<String> =
            voice.vowel_clusters.iter().flatten().map(|parts| parts.concat()).chain(listed).collect();
        let (mut clusters, mut ids) = (Vec::new(), Vec::<i32>::new());
        for cluster in joined.iter().filter(|cluster| cluster.chars().count() > 1) {
            let own = voice
                .phoneme_id_map
                .get(cluster)
                .ok_or_else(|| error!(ModelInvalid, "its vowel cluster {cluster} has no id"))?;
            clusters.extend(own.iter().map(|_| cluster.as_str()));
            ids.extend(own);
        }
        if !clusters.is_empty() {
            self.set("clusters", clusters);
            self.set("cluster_ids", ids);
        }

        let mut voices = vec![voice.dataset.unwrap_or_else(|| "default".into())];
        if self.onnx.contains("dp.cond.bias") {
            let speakers = self.table("emb_g.weight", "sid")?;
            let &[count @ 1..=MOST_SPEAKERS, width] = speakers.shape() else {
                return Err(error!(ModelInvalid, "its speaker table is misshapen"));
            };
            voices = (0..count).map(|id| id.to_string()).collect();
            voice.speaker_id_map.into_iter().filter(|&(_, id)| id < count).for_each(|(name, id)| voices[id] = name);
            self.set("default_voice", voice.default_speaker_id.unwrap_or(0));
            self.set("speaker_size", width);
            self.writer.add("speakers", speakers, DType::F32);
        }
        self.set("voices", voices.iter().map(String::as_str).collect::<Vec<_>>());
        Ok(())
    }

    fn encoder(&mut self) -> Result<()> {
        let prior = self.layer("enc_p.proj")?;
        let [doubled_latent, hidden, _] = prior.sizes();
        self.set("hidden_size", hidden);
        self.set("latent_size", doubled_latent / 2);
        let scale = (hidden as f32).sqrt();
        self.writer.add(
            "encoder.embedding",
            self.table("enc_p.emb.weight", "input")?.map(move |value| value * scale),
            DType::F32,
        );
        self.add("encoder.prior", prior)?;

        let count = self.count(|index| format!("enc_p.encoder.attn_layers.{index}.conv_q"));
        self.set("encoder.block_count", count);
        for index in 0..count {
            let (to, from) = (format!("encoder.layers.{index}"), |part: &str| format!("enc_p.encoder.{part}.{index}"));
            let attention = from("attn_layers");
            let [queries, keys, values] = ["q", "k", "v"].map(|part| self.layer(&format!("{attention}.conv_{part}")));
            let parts = [queries?, keys?, values?];
            let weight = SourceTensor::concat(&parts.clone().map(|part| part.weight))?;
            let bias = SourceTensor::concat(&parts.map(|part| part.bias))?;
            self.add(&format!("{to}.qkv"), Layer { weight, bias, dilation: 1, stride: 1 })?;
            for (ours, theirs) in [("relative_keys", "emb_rel_k"), ("relative_values", "emb_rel_v")] {
                let table = self.tensor(&format!("{attention}.{theirs}"))?;
                self.set(
                    "encoder.head_count",
                    hidden.checked_div(table.shape().last().copied().unwrap_or(0)).unwrap_or(0),
                );
                self.writer.add(format!("{to}.{ours}"), table, DType::F32);
            }
            self.copy(&format!("{to}.output"), &format!("{attention}.conv_o"))?;
            let [inner, _, taps] =
                self.copy(&format!("{to}.expand"), &format!("{}.conv_1", from("ffn_layers")))?.sizes();
            self.copy(&format!("{to}.contract"), &format!("{}.conv_2", from("ffn_layers")))?;
            self.copy_norm(&format!("{to}.attention_norm"), &from("norm_layers_1"))?;
            self.copy_norm(&format!("{to}.feed_forward_norm"), &from("norm_layers_2"))?;
            self.set("encoder.feed_forward_length", inner);
            self.set("encoder.taps", taps);
        }
        Ok(())
    }

    fn durations(&mut self) -> Result<()> {
        self.separable_network("durations.text", "dp")?;
        self.copy_conditioning("durations.speaker", "dp.cond")?;
        // The model's couplings are its flows 1, 3, 5 and so on. They run backwards, and the first is left out.
        let count = self.count(|index| format!("dp.flows.{}.pre", 2 * index + 3));
        self.set("durations.coupling_count", count);
        for index in 0..count {
            let outputs = self.separable_network(
                &format!("durations.couplings.{index}"),
                &format!("dp.flows.{}", 2 * (count - index) + 1),
            )?;
            self.set("durations.bin_count", outputs.div_ceil(3));
        }
        self.writer.add("durations.shift", self.tensor("dp.flows.0.m")?.reshape([2])?, DType::F32);
        self.writer.add("durations.scale", self.duration_scale()?.reshape([2])?, DType::F32);
        Ok(())
    }

    /// Returns its number of outputs.
    fn separable_network(&mut self, to: &str, from: &str) -> Result<usize> {
        let count = self.count(|index| format!("{from}.convs.convs_sep.{index}"));
        self.set("durations.block_count", count);
        self.copy(&format!("{to}.input"), &format!("{from}.pre"))?;
        for index in 0..count {
            let (to, from) = (format!("{to}.layers.{index}"), |part: &str| format!("{from}.convs.{part}.{index}"));
            let [width, _, taps] = self.copy(&format!("{to}.depthwise"), &from("convs_sep"))?.sizes();
            self.copy(&format!("{to}.pointwise"), &from("convs_1x1"))?;
            self.copy_norm(&format!("{to}.depthwise_norm"), &from("norms_1"))?;
            self.copy_norm(&format!("{to}.pointwise_norm"), &from("norms_2"))?;
            self.set("durations.hidden_size", width);
            self.set("durations.taps", taps);
        }
        Ok(self.copy(&format!("{to}.output"), &format!("{from}.proj"))?.sizes()[0])
    }

    /// `exp(-logs)`, of which exporters fold the negation, both steps or neither.
    fn duration_scale(&self) -> Result<SourceTensor> {
        if self.onnx.contains("dp.flows.0.logs") {
            return Ok(self.tensor("dp.flows.0.logs")?.map(|log| (-log).exp()));
        }
        let product = self
            .consumer("dp.flows.0.m", "Sub")
            .and_then(|difference| self.consumer(difference.outputs.first()?, "Mul"));
        let factor = product
            .and_then(|product| product.inputs.get(1))
            .ok_or_else(|| error!(ModelInvalid, "its durations have no scale"))?;
        match self.onnx.producer(factor).filter(|node| node.op_type == "Exp").and_then(|node| node.inputs.first()) {
            Some(exponent) => Ok(self.tensor(exponent)?.map(f32::exp)),
            None => self.tensor(factor),
        }
    }

    fn flow(&mut self) -> Result<()> {
        let count = self.count(|index| format!("flow.flows.{}.pre", 2 * index));
        self.set("flow.coupling_count", count);
        for index in 0..count {
            let (to, from) = (format!("flow.couplings.{index}"), format!("flow.flows.{}", 2 * (count - 1 - index)));
            let (mut input, mut output) = (self.layer(&format!("{from}.pre"))?, self.layer(&format!("{from}.post"))?);
            // The channels are flipped before each coupling, so every other one sees them in reverse.
            if index % 2 == 0 {
                input.weight = reversed(&input.weight.permute(&[1, 0, 2])?)?.permute(&[1, 0, 2])?;
                (output.weight, output.bias) = (reversed(&output.weight)?, reversed(&output.bias)?);
            }
            // Running backwards subtracts the output; negated, it can be a fused residual.
            (output.weight, output.bias) = (output.weight.map(|value| -value), output.bias.map(|value| -value));
            self.add(&format!("{to}.input"), input)?;
            self.add(&format!("{to}.output"), output)?;
            self.wavenet(&to, &format!("{from}.enc"))?;
        }
        Ok(())
    }

    fn wavenet(&mut self, to: &str, from: &str) -> Result<()> {
        let count = self.count(|index| format!("{from}.in_layers.{index}"));
        let conditioning = format!("{from}.cond_layer");
        let mut dilations = Vec::new();
        for index in 0..count {
            let to = format!("{to}.layers.{index}");
            let filter = self.copy(&format!("{to}.filter"), &format!("{from}.in_layers.{index}"))?;
            self.set("flow.taps", filter.sizes()[2]);
            dilations.push(filter.dilation);
            if self.has(&conditioning) {
                self.add(&format!("{to}.speaker"), self.layer(&conditioning)?.part(index, count)?)?;
            }
            let mut skip = self.layer(&format!("{from}.res_skip_layers.{index}"))?;
            if index + 1 < count {
                self.add(&format!("{to}.residual"), skip.part(0, 2)?)?;
                skip = skip.part(1, 2)?;
            }
            self.add(&format!("{to}.skip"), skip)?;
        }
        self.set("flow.dilations", dilations);
        Ok(())
    }

    fn decoder(&mut self) -> Result<()> {
        self.copy("decoder.input", "dec.conv_pre")?;
        self.copy_conditioning("decoder.speaker", "dec.cond")?;
        self.writer.add("decoder.output.weight", self.tensor("dec.conv_post.weight")?, DType::F32);
        let dilated = if self.has("dec.resblocks.0.convs1.0") { "convs1" } else { "convs" };
        let steps = self.count(|index| format!("dec.ups.{index}"));
        ensure!(steps > 0, ModelInvalid, "it has no decoder");
        let blocks = self.count(|index| format!("dec.resblocks.{index}.{dilated}.0")) / steps;
        self.set("decoder.block_count", blocks);
        let mut strides = Vec::new();
        for step in 0..steps {
            strides.push(self.copy(&format!("decoder.steps.{step}.upsample"), &format!("dec.ups.{step}"))?.stride);
            for block in 0..blocks {
                let from = format!("dec.resblocks.{}", step * blocks + block);
                let mut dilations = Vec::new();
                for branch in 0..self.count(|index| format!("{from}.{dilated}.{index}")) {
                    let to = format!("decoder.steps.{step}.blocks.{block}.branches.{branch}");
                    dilations
                        .push(self.copy(&format!("{to}.dilated"), &format!("{from}.{dilated}.{branch}"))?.dilation);
                    if dilated == "convs1" {
                        self.copy(&format!("{to}.plain"), &format!("{from}.convs2.{branch}"))?;
                    }
                }
                self.set(&format!("decoder.dilations.{block}"), dilations);
            }
        }
        self.set("decoder.strides", strides);
        Ok(())
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.writer.metadata_mut().set(format!("{NAME}.{key}"), value);
    }

    fn has(&self, layer: &str) -> bool {
        self.onnx.contains(&format!("{layer}.bias"))
    }

    fn count(&self, layer: impl Fn(usize) -> String) -> usize {
        (0..).take_while(|&index| self.has(&layer(index))).count()
    }

    fn consumer(&self, value: &str, operation: &str) -> Option<&Node> {
        self.onnx.consumers(value).into_iter().find(|node| node.op_type.starts_with(operation))
    }

    /// Exporters store equal tensors once, and reach the copies through `Identity` nodes.
    fn tensor(&self, name: &str) -> Result<SourceTensor> {
        let original =
            self.onnx.producer(name).filter(|node| node.op_type == "Identity").and_then(|node| node.inputs.first());
        self.onnx.initializer(original.map_or(name, String::as_str))
    }

    /// The table that a graph input is looked up in. Some exports give it the name of another input.
    fn table(&self, name: &str, input: &str) -> Result<SourceTensor> {
        let lookup = self
            .onnx
            .consumers(input)
            .into_iter()
            .find(|node| node.op_type == "Gather" && node.inputs.get(1).is_some_and(|ids| ids == input));
        self.tensor(lookup.map_or(name, |node| &node.inputs[0]))
    }

    fn layer(&self, name: &str) -> Result<Layer> {
        let bias = format!("{name}.bias");
        let node = self.consumer(&bias, "Conv").filter(|node| node.inputs.len() == 3);
        let node = node.ok_or_else(|| error!(ModelInvalid, "it has no layer {name}"))?;
        let (weight, bias) = (self.tensor(&node.inputs[1])?, self.tensor(&bias)?);
        ensure!(weight.shape().len() == 3, ModelInvalid, "its layer {name} is misshapen");
        Ok(Layer { weight, bias, dilation: node.spacing("dilations"), stride: node.spacing("strides") })
    }

    /// The flow's filters become matrices, which may be narrowed.
    fn add(&mut self, name: &str, layer: Layer) -> Result<()> {
        let [outputs, inputs, taps] = layer.sizes();
        let (weight, dtype) = if name.starts_with("flow.") {
            (layer.weight.reshape([outputs, inputs * taps])?, self.dtype)
        } else {
            (layer.weight, DType::F32)
        };
        self.writer.add(format!("{name}.weight"), weight, dtype);
        self.writer.add(format!("{name}.bias"), layer.bias, DType::F32);
        Ok(())
    }

    fn copy(&mut self, to: &str, from: &str) -> Result<Layer> {
        let layer = self.layer(from)?;
        self.add(to, layer.clone())?;
        Ok(layer)
    }

    fn copy_conditioning(&mut self, to: &str, from: &str) -> Result<()> {
        if self.has(from) { self.copy(to, from).map(drop) } else { Ok(()) }
    }

    fn copy_norm(&mut self, to: &str, from: &str) -> Result<()> {
        for (ours, theirs) in [("weight", "gamma"), ("bias", "beta")] {
            self.writer.add(format!("{to}.{ours}"), self.tensor(&format!("{from}.{theirs}"))?, DType::F32);
        }
        Ok(())
    }
}
