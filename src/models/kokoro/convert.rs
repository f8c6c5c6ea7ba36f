//! From `onnx/model.onnx` and `tokenizer.json` to GGUF.
//!
//! The exporter renamed the weights that it folded, but its nodes keep the paths of their modules. So each weight is
//! found as an input of a node.

use std::collections::{BTreeMap, HashMap};

use breeze_error::{Result, bail, ensure, error};
use breeze_runtime::DType;
use breeze_weights::{
    formats::{
        gguf::{GgufWriter, Value},
        onnx::{Node, Onnx},
    },
    source::SourceTensor,
};
use serde::Deserialize;

use super::{
    config::{FORMAT_VERSION, MODEL_FILE, NAME, REPOSITORY, TOKENIZER_FILE},
    voices,
};
use crate::Checkpoint;

/// Matrices that are expanded to F32 when loaded, so that narrowing them would save no memory. Filters with three
/// axes, such as the vocoder's, are never narrowed.
pub const EXACT: &[&str] = &["albert.positions", voices::EMBEDDED];
pub const ALBERT_LAYER: &str = "/encoder/bert/encoder/albert_layer_groups.0/albert_layers.0";
pub const DECODER: &str = "/decoder/decoder";
pub const VOCODER: &str = "/decoder/decoder/generator";
/// The block length of Q8_0, which the decoder's 514 and 1090 channels are padded to.
const CHANNEL_MULTIPLE: usize = 32;

#[derive(Deserialize)]
struct Tokenizer {
    model: Vocabulary,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: BTreeMap<String, i32>,
}

pub fn convert(checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
    let (onnx, tokenizer) = (Onnx::open(checkpoint.path(".onnx")?)?, checkpoint.json(TOKENIZER_FILE)?);
    let nodes = onnx.nodes().iter().map(|node| (node.name.as_str(), node)).collect();
    let mut converter = Converter { onnx: &onnx, nodes, writer: GgufWriter::new(), dtype };
    let style = converter.model(tokenizer).map_err(|error| {
        let path = onnx.path().display();
        error.within(format_args!("{path} is not Kokoro at full precision, as in {MODEL_FILE} of {REPOSITORY}"))
    })?;
    if let Ok(path) = checkpoint.path(".bin") {
        let table = SourceTensor::from_vec([voices::ROWS, 2 * style], voices::read(path, 2 * style)?);
        converter.writer.add(voices::EMBEDDED, table, DType::F32);
    }
    Ok(converter.writer)
}

/// The name of a Snake's frequencies, which the exporter kept.
pub fn snake_name(block: &str, layer: usize, branch: usize) -> String {
    format!("{}.alpha{}.{branch}", block[1..].replace('/', "."), layer + 1)
}

fn sizes<const AXES: usize>(tensor: &SourceTensor) -> Result<[usize; AXES]> {
    let sizes = tensor.shape().try_into().ok().filter(|sizes: &[usize; AXES]| !sizes.contains(&0));
    sizes.ok_or_else(|| error!(ModelInvalid, "a {tensor:?} should have {AXES} axes"))
}

/// Cuts the first axis into `count` equal parts, and joins those at `order`.
fn parts(tensor: &SourceTensor, count: usize, order: &[usize]) -> Result<SourceTensor> {
    let len = tensor.shape().first().map_or(0, |len| len / count);
    let parts = order.iter().map(|part| tensor.slice(part * len..(part + 1) * len));
    SourceTensor::concat(&parts.collect::<Result<Vec<_>>>()?)
}

/// Adds zeros until the first axis is a multiple of `multiple`.
fn padded(tensor: &SourceTensor, multiple: usize) -> Result<SourceTensor> {
    let mut shape = tensor.shape().to_vec();
    shape.iter_mut().take(1).for_each(|len| *len = len.next_multiple_of(multiple) - *len);
    SourceTensor::concat(&[tensor.clone(), SourceTensor::from_fn(shape, |_, zeros| zeros.fill(0.0))])
}

fn sum(first: SourceTensor, second: SourceTensor) -> Result<SourceTensor> {
    SourceTensor::combined([first, second], |[first, second]| first + second)
}

struct Converter<'a> {
    onnx: &'a Onnx,
    nodes: HashMap<&'a str, &'a Node>,
    writer: GgufWriter,
    dtype: DType,
}

impl Converter<'_> {
    /// Returns the size of a style.
    fn model(&mut self, tokenizer: Tokenizer) -> Result<usize> {
        self.writer.metadata_mut().set("general.architecture", NAME);
        self.set("format_version", FORMAT_VERSION);
        let single =
            tokenizer.model.vocab.into_iter().filter_map(|(symbol, id)| Some((symbol.parse::<char>().ok()?, id)));
        let (symbols, ids): (String, Vec<i32>) = single.unzip();
        self.set("symbols", symbols.as_str());
        self.set("symbol_ids", ids);
        let [_, style] = sizes(&self.input(&format!("{DECODER}/encode/norm1/fc/Gemm"), 1)?)?;
        self.set("style_size", style);
        self.albert()?;
        self.prosody()?;
        self.encoder()?;
        self.decoder()?;
        self.vocoder()?;
        Ok(style)
    }

    fn albert(&mut self) -> Result<()> {
        let table = |name: &str| self.input(&format!("/encoder/bert/embeddings/{name}_embeddings/Gather"), 0);
        let (symbols, positions) = (table("word")?, table("position")?);
        let [rows, _] = sizes(&positions)?;
        let positions = sum(positions, SourceTensor::concat(&vec![table("token_type")?.slice(0..1)?; rows])?)?;
        self.writer.add("albert.symbols", symbols, self.dtype);
        self.writer.add("albert.positions", positions, DType::F32);
        self.layer_norm("albert.embedding_norm", "/encoder/bert/embeddings/LayerNorm")?;
        self.dense("albert.input", &["/encoder/bert/encoder/embedding_hidden_mapping_in".into()])?;
        let part = |name: &str| format!("{ALBERT_LAYER}/{name}");
        self.dense("albert.qkv", &["attention/query", "attention/key", "attention/value"].map(part))?;
        for (ours, theirs) in [("mix", "attention/dense"), ("expand", "ffn"), ("contract", "ffn_output")] {
            self.dense(&format!("albert.{ours}"), &[part(theirs)])?;
        }
        self.layer_norm("albert.attention_norm", &part("attention/LayerNorm"))?;
        self.layer_norm("albert.feed_forward_norm", &part("full_layer_layer_norm"))?;
        self.set("albert.head_count", self.number(&part("attention/Concat"), 2)?);
        self.set("albert.block_count", self.onnx.nodes().iter().filter(|node| node.op_type == "Softmax").count());
        self.dense("albert.output", &["/encoder/bert_encoder".into()])
    }

    fn prosody(&mut self) -> Result<()> {
        let module = |index: usize| format!("/encoder/predictor/text_encoder/lstms.{index}");
        let count = self.count(|index| format!("{}/LSTM", module(2 * index)));
        self.set("durations.block_count", count);
        for index in 0..count {
            self.lstm(&format!("durations.layers.{index}.lstm"), &module(2 * index))?;
            self.adaptive_norm(&format!("durations.layers.{index}.norm"), &module(2 * index + 1), 1)?;
        }
        self.lstm("durations.lstm", "/encoder/predictor/lstm")?;
        self.dense("durations.votes", &["/encoder/predictor/duration_proj/linear_layer".into()])?;
        self.lstm("curves.lstm", "/encoder/shared")?;
        for (ours, theirs) in [("curves.pitch", "/encoder/F0"), ("curves.energy", "/encoder/N")] {
            for index in 0..self.count(|index| format!("{theirs}.{index}/conv1/Conv")) {
                self.residual_block(&format!("{ours}.blocks.{index}"), &format!("{theirs}.{index}"))?;
            }
            self.matrix(&format!("{ours}.output"), &format!("{theirs}_proj"), 1)?;
        }
        Ok(())
    }

    fn encoder(&mut self) -> Result<()> {
        let symbols = self.input("/encoder/text_encoder/embedding/Gather", 0)?;
        self.set("hidden_size", sizes::<2>(&symbols)?[1]);
        self.writer.add("encoder.symbols", symbols, self.dtype);
        let module = |index: usize, part: usize| format!("/encoder/text_encoder/cnn.{index}/cnn.{index}.{part}");
        let count = self.count(|index| format!("{}/Conv", module(index, 0)));
        self.set("encoder.block_count", count);
        for index in 0..count {
            self.matrix(&format!("encoder.layers.{index}.filter"), &module(index, 0), 1)?;
            self.layer_norm(&format!("encoder.layers.{index}.norm"), &module(index, 1))?;
        }
        self.lstm("encoder.lstm", "/encoder/text_encoder/lstm")
    }

    fn decoder(&mut self) -> Result<()> {
        self.copy("decoder.pitch", &format!("{DECODER}/F0_conv/Conv"))?;
        self.copy("decoder.energy", &format!("{DECODER}/N_conv/Conv"))?;
        self.matrix("decoder.reminder", &format!("{DECODER}/asr_res/asr_res.0"), 1)?;
        self.residual_block("decoder.blocks.0", &format!("{DECODER}/encode"))?;
        for index in 0..self.count(|index| format!("{DECODER}/decode.{index}/conv1/Conv")) {
            self.residual_block(&format!("decoder.blocks.{}", index + 1), &format!("{DECODER}/decode.{index}"))?;
        }
        Ok(())
    }

    fn vocoder(&mut self) -> Result<()> {
        self.set("vocoder.hop", self.number(&format!("{VOCODER}/STFT"), 1)?);
        self.set("vocoder.fft_size", self.number(&format!("{VOCODER}/STFT"), 3)?);
        self.dense("vocoder.source", &[format!("{VOCODER}/m_source/l_linear")])?;
        let upsample = |step: usize| format!("{VOCODER}/ups.{step}/ConvTranspose");
        let steps = self.count(upsample);
        ensure!(steps > 0, ModelInvalid, "it has no vocoder");
        let blocks = self.count(|index| format!("{VOCODER}/resblocks.{index}/convs1.0/Conv")) / steps;
        self.set("vocoder.block_count", blocks);
        let strides = (0..steps).map(|step| self.spacing(&upsample(step), "strides"));
        self.set("vocoder.strides", strides.collect::<Result<Vec<_>>>()?);
        let dilations = self.dilations(&format!("{VOCODER}/resblocks.0"))?;
        self.set("vocoder.dilations", dilations.clone());
        for step in 0..steps {
            let to = format!("vocoder.steps.{step}");
            self.copy(&format!("{to}.upsample"), &upsample(step))?;
            self.copy(&format!("{to}.source_filter"), &format!("{VOCODER}/noise_convs.{step}/Conv"))?;
            self.snake_block(&format!("{to}.source_block"), &format!("{VOCODER}/noise_res.{step}"), &dilations)?;
            for block in 0..blocks {
                let from = format!("{VOCODER}/resblocks.{}", step * blocks + block);
                self.snake_block(&format!("{to}.blocks.{block}"), &from, &dilations)?;
            }
        }
        self.copy("vocoder.output", &format!("{VOCODER}/conv_post/Conv"))
    }

    fn dilations(&self, block: &str) -> Result<Vec<usize>> {
        let node = |branch: usize| format!("{block}/convs1.{branch}/Conv");
        (0..self.count(node)).map(|branch| self.spacing(&node(branch), "dilations")).collect()
    }

    fn snake_block(&mut self, to: &str, from: &str, dilations: &[usize]) -> Result<()> {
        ensure!(self.dilations(from)? == dilations, ModelInvalid, "the dilations of {from} are unlike the others");
        for (branch, layer) in (0..dilations.len()).flat_map(|branch| [(branch, 0), (branch, 1)]) {
            let to = format!("{to}.branches.{branch}.{layer}");
            self.adaptive_norm(&format!("{to}.norm"), &format!("{from}/adain{}.{branch}", layer + 1), 1)?;
            self.writer.add(
                format!("{to}.snake"),
                self.onnx.initializer(&snake_name(from, layer, branch))?,
                DType::F32,
            );
            self.copy(&format!("{to}.filter"), &format!("{from}/convs{}.{branch}/Conv", layer + 1))?;
        }
        Ok(())
    }

    fn residual_block(&mut self, to: &str, from: &str) -> Result<()> {
        let has_shortcut = self.nodes.contains_key(format!("{from}/conv1x1/Conv").as_str());
        let multiple = if has_shortcut { CHANNEL_MULTIPLE } else { 1 };
        if has_shortcut {
            self.matrix(&format!("{to}.shortcut"), &format!("{from}/conv1x1"), multiple)?;
        }
        for (index, multiple) in [multiple, 1].into_iter().enumerate() {
            self.adaptive_norm(&format!("{to}.norms.{index}"), &format!("{from}/norm{}", index + 1), multiple)?;
            self.matrix(&format!("{to}.filters.{index}"), &format!("{from}/conv{}", index + 1), multiple)?;
        }
        let pool = format!("{from}/pool/ConvTranspose");
        if self.nodes.contains_key(pool.as_str()) {
            // A transposed convolution is a plain one, with its taps reversed, over rows with zeros between them.
            let reversed = parts(&self.input(&pool, 1)?.permute(&[2, 1, 0])?, 3, &[2, 1, 0])?.permute(&[2, 1, 0])?;
            let bias = padded(&self.input(&pool, 2)?, multiple)?;
            self.add(&format!("{to}.upsample"), padded(&reversed, multiple)?, Some(bias));
        }
        Ok(())
    }

    /// The model scales by one more than its projection gives; the one goes into the bias.
    fn adaptive_norm(&mut self, to: &str, from: &str, multiple: usize) -> Result<()> {
        let node = format!("{from}/fc/Gemm");
        let halves = |input: usize, offset: f32| {
            let whole = self.input(&node, input)?;
            let scales = parts(&whole, 2, &[0])?.map(move |value| value + offset);
            SourceTensor::concat(&[padded(&scales, multiple)?, padded(&parts(&whole, 2, &[1])?, multiple)?])
        };
        let (weight, bias) = (halves(1, 0.0)?, halves(2, 1.0)?);
        self.add(to, weight, Some(bias));
        Ok(())
    }

    fn lstm(&mut self, to: &str, from: &str) -> Result<()> {
        let node = format!("{from}/LSTM");
        let (input, recurrent, biases) = (self.input(&node, 1)?, self.input(&node, 2)?, self.input(&node, 3)?);
        let [2, gates, hidden] = sizes(&recurrent)? else { bail!(ModelInvalid, "{node} is not bidirectional") };
        // ONNX orders each direction's gates as input, output, forget, cell.
        let reordered = |rows: SourceTensor| parts(&rows, 8, &[0, 2, 3, 1, 4, 6, 7, 5]);
        let biases = biases.reshape([4 * gates])?;
        let bias = reordered(sum(parts(&biases, 4, &[0, 2])?, parts(&biases, 4, &[1, 3])?)?)?;
        self.add(&format!("{to}.input"), reordered(input.reshape([2 * gates, sizes::<3>(&input)?[2]])?)?, Some(bias));
        let recurrent = reordered(recurrent.reshape([2 * gates, hidden])?)?.reshape([2, gates, hidden])?;
        self.writer.add(format!("{to}.recurrent"), recurrent, DType::F32);
        Ok(())
    }

    /// Dense layers on one input, joined into one.
    fn dense(&mut self, to: &str, from: &[String]) -> Result<()> {
        let weights = from.iter().map(|from| self.input(&format!("{from}/MatMul"), 1)?.permute(&[1, 0]));
        let biases = from.iter().map(|from| self.input(&format!("{from}/Add"), 0));
        let (weights, biases) = (weights.collect::<Result<Vec<_>>>()?, biases.collect::<Result<Vec<_>>>()?);
        self.add(to, SourceTensor::concat(&weights)?, Some(SourceTensor::concat(&biases)?));
        Ok(())
    }

    /// A convolution as a dense layer on unfolded rows, with its inputs padded to a multiple.
    fn matrix(&mut self, to: &str, from: &str, multiple: usize) -> Result<()> {
        let node = format!("{from}/Conv");
        let by_input = padded(&self.input(&node, 1)?.permute(&[1, 0, 2])?, multiple)?;
        let [inputs, outputs, taps] = sizes(&by_input)?;
        let bias = (self.node(&node)?.inputs.len() > 2).then(|| self.input(&node, 2)).transpose()?;
        self.add(to, by_input.permute(&[1, 2, 0])?.reshape([outputs, taps * inputs])?, bias);
        Ok(())
    }

    fn layer_norm(&mut self, to: &str, from: &str) -> Result<()> {
        self.copy(to, &format!("{from}/LayerNormalization"))
    }

    fn copy(&mut self, to: &str, node: &str) -> Result<()> {
        self.add(to, self.input(node, 1)?, Some(self.input(node, 2)?));
        Ok(())
    }

    fn add(&mut self, to: &str, weight: SourceTensor, bias: Option<SourceTensor>) {
        let dtype = if matches!(weight.shape(), [rows, _] if *rows > 1) { self.dtype } else { DType::F32 };
        self.writer.add(format!("{to}.weight"), weight, dtype);
        bias.into_iter().for_each(|bias| self.writer.add(format!("{to}.bias"), bias, DType::F32));
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.writer.metadata_mut().set(format!("{NAME}.{key}"), value);
    }

    fn count(&self, node: impl Fn(usize) -> String) -> usize {
        (0..).take_while(|&index| self.nodes.contains_key(node(index).as_str())).count()
    }

    fn node(&self, name: &str) -> Result<&Node> {
        self.nodes.get(name).copied().ok_or_else(|| error!(ModelInvalid, "it has no node {name}"))
    }

    fn input(&self, node: &str, index: usize) -> Result<SourceTensor> {
        let name = self.node(node)?.inputs.get(index);
        self.onnx.initializer(name.ok_or_else(|| error!(ModelInvalid, "its node {node} has too few inputs"))?)
    }

    /// An input that is one whole number.
    fn number(&self, node: &str, index: usize) -> Result<usize> {
        Ok(self.input(node, index)?.reshape([1])?.to_vec()?[0] as usize)
    }

    fn spacing(&self, node: &str, attribute: &str) -> Result<usize> {
        Ok(self.node(node)?.spacing(attribute))
    }
}
