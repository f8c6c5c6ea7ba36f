//! How each kind of layer is converted. `to` is its name in our file, and `from` that in the [`Source`].

use breeze_error::{Result, ensure, error};
use breeze_runtime::DType;
use breeze_weights::{
    formats::gguf::{GgufWriter, Value},
    quantize::matches_any,
    source::SourceTensor,
};
use serde::Deserialize;

use super::source::Source;
use crate::supertonic::config::NAME;

/// Kept at full precision. Rounding in the duration changes the number of frames, and so all of the noise; in the
/// vocoder it is audible; the rest is small, and enters every frame.
pub const EXACT: &[&str] = &[
    "duration.*",
    "vocoder.*",
    "voices.*",
    "estimator.time.*",
    "estimator.input.*",
    "estimator.output.*",
    "*keys",
    "*values",
];

/// Multiplications in a projection that is computed here: ten times what the real models need.
const LARGEST_PROJECTION: usize = 1 << 26;

pub struct Converter<'a> {
    pub source: &'a Source,
    pub writer: GgufWriter,
    /// For the matrices that may be narrowed.
    pub dtype: DType,
}

impl Converter<'_> {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.writer.metadata_mut().set(format!("{NAME}.{key}"), value);
    }

    pub fn add(&mut self, name: &str, tensor: SourceTensor) {
        self.writer.add(name, tensor, DType::F32);
    }

    /// A value of `tts.json`, by its JSON pointer.
    pub fn setting<T: for<'de> Deserialize<'de>>(&self, pointer: &str) -> Result<Option<T>> {
        let value = self.source.settings.pointer(pointer).map_or(Ok(None), Option::<T>::deserialize);
        value.map_err(|cause| error!(ModelInvalid, "{pointer} in its tts.json is not as expected: {cause}"))
    }

    /// How many of the tensors that `name` numbers from 0 there are.
    pub fn count(&self, name: impl Fn(usize) -> String) -> usize {
        (0..).take_while(|&index| self.source.tensors.has(&name(index))).count()
    }

    pub fn vector(&self, name: &str) -> Result<SourceTensor> {
        let tensor = self.source.tensors.get(name)?;
        tensor.reshape([tensor.shape().iter().product()])
    }

    pub fn scalar(&self, name: &str) -> Result<f32> {
        Ok(self.vector(name)?.reshape([1]).map_err(|error| error.within(name))?.to_vec()?[0])
    }

    /// As a matrix whose rows are the last axis.
    pub fn rows(&self, name: &str) -> Result<SourceTensor> {
        let tensor = self.source.tensors.get(name)?;
        let (&row_len, rest) = tensor.shape().split_last().unwrap_or((&1, &[]));
        tensor.reshape([rest.iter().product(), row_len])
    }

    /// A layer's weight as `[outputs, inputs]`, also if it is a convolution of one tap.
    fn matrix(&self, layer: &str) -> Result<SourceTensor> {
        let tensor = self.source.tensors.get(&format!("{layer}.weight"))?;
        let (&outputs, rest) = tensor.shape().split_first().unwrap_or((&1, &[]));
        tensor.reshape([outputs, rest.iter().product()])
    }

    /// A dense layer applied to the constant `[rows, inputs]`.
    pub fn project(&self, layer: &str, rows: &SourceTensor) -> Result<SourceTensor> {
        let (weight, bias, rows) = (self.matrix(layer)?, self.vector(&format!("{layer}.bias"))?, rows.clone());
        let (count, outputs, inputs) = (rows.shape()[0], weight.shape()[0], weight.shape()[1]);
        let fits = rows.shape() == [count, inputs] && bias.shape() == [outputs];
        let work = count.saturating_mul(outputs * inputs);
        ensure!(fits && (1..=LARGEST_PROJECTION).contains(&work), ModelInvalid, "{layer} does not fit its input");
        Ok(SourceTensor::computed([count, outputs], move || {
            let (weight, bias, mut projected) = (weight.to_vec()?, bias.to_vec()?, Vec::new());
            for row in rows.to_vec()?.chunks_exact(inputs) {
                projected.extend(weight.chunks_exact(inputs).zip(&bias).map(|(weights, &bias)| {
                    let products =
                        weights.iter().zip(row).map(|(&weight, &value)| f64::from(weight) * f64::from(value));
                    (products.sum::<f64>() + f64::from(bias)) as f32
                }));
            }
            Ok(projected)
        }))
    }

    /// `weight` and `bias`, as they are.
    pub fn copy(&mut self, to: &str, from: &str) -> Result<()> {
        for part in ["weight", "bias"] {
            self.add(&format!("{to}.{part}"), self.source.tensors.get(&format!("{from}.{part}"))?);
        }
        Ok(())
    }

    /// Dense layers on the same input, as one.
    pub fn dense(&mut self, to: &str, from: &[String]) -> Result<()> {
        let weights = from.iter().map(|layer| self.matrix(layer)).collect::<Result<Vec<_>>>()?;
        self.add_matrix(
            &format!("{to}.weight"),
            SourceTensor::concat(&weights).map_err(|error| error.within(to))?,
            self.dtype,
        );
        // Only the projections into and out of a stage have no bias.
        if from.iter().any(|layer| !layer.ends_with(".net") && !layer.ends_with(".layer2")) {
            let biases = from.iter().map(|layer| self.vector(&format!("{layer}.bias"))).collect::<Result<Vec<_>>>()?;
            self.add(&format!("{to}.bias"), SourceTensor::concat(&biases)?);
        }
        Ok(())
    }

    fn add_matrix(&mut self, name: &str, matrix: SourceTensor, dtype: DType) {
        self.writer.add(name, matrix, if matches_any(EXACT, name) { DType::F32 } else { dtype });
    }

    pub fn cross_attention(&mut self, to: &str, from: &str) -> Result<()> {
        self.dense(&format!("{to}.query"), &[format!("{from}.W_query.linear")])?;
        self.dense(&format!("{to}.output"), &[format!("{from}.out_fc.linear")])
    }

    /// A stack of ConvNeXt blocks. Returns their dilations: those under `settings`, or else `usual` and then ones.
    pub fn convolutions(&mut self, to: &str, from: &str, settings: &str, usual: &[usize]) -> Result<Vec<usize>> {
        let count = self.count(|index| format!("{from}.convnext.{index}.gamma"));
        let usual = || (0..count).map(|index| usual.get(index).copied().unwrap_or(1)).collect();
        let dilations: Vec<usize> = self.setting(&format!("{settings}/dilation_lst"))?.unwrap_or_else(usual);
        let stated = dilations.len();
        ensure!(stated == count, ModelInvalid, "{from} has {count} blocks, but its tts.json describes {stated}");
        for index in 0..count {
            let (to, from) = (format!("{to}.{index}"), format!("{from}.convnext.{index}"));
            let wrapper = if self.source.tensors.has(&format!("{from}.dwconv.bias")) { "" } else { ".net" };
            self.copy(&format!("{to}.depthwise"), &format!("{from}.dwconv{wrapper}"))?;
            self.copy(&format!("{to}.norm"), &format!("{from}.norm.norm"))?;
            let gamma = self.vector(&format!("{from}.gamma"))?;
            for (ours, theirs, scales) in [("expand", "pwconv1", None), ("contract", "pwconv2", Some(&gamma))] {
                let layer = format!("{from}.{theirs}");
                let scaled = |tensor| {
                    scales.map_or_else(|| Ok(SourceTensor::clone(tensor)), |scales| scale_rows(tensor, scales))
                };
                let (weight, bias) = (self.matrix(&layer)?, self.vector(&format!("{layer}.bias"))?);
                // These matrices are most of the model, so a quantized file stays small. Scaling whole rows keeps
                // their blocks as they are.
                let published =
                    self.source.tensors.dtype(&format!("{layer}.weight")).filter(|dtype| dtype.is_quantized());
                self.add_matrix(&format!("{to}.{ours}.weight"), scaled(&weight)?, published.unwrap_or(self.dtype));
                self.add(&format!("{to}.{ours}.bias"), scaled(&bias)?);
            }
        }
        Ok(dilations)
    }

    /// The embedding, convolutions and attention layers of `stage`.
    pub fn backbone(&mut self, stage: &str, from: &str, settings: &str) -> Result<()> {
        let embedding = self.rows(&format!("{from}.text_embedder.char_embedder.weight"))?;
        let (rows, largest) =
            (embedding.shape()[0], self.source.indexer.iter().max().map_or(0, |&id| id.max(0) as usize));
        ensure!(
            largest < rows,
            ModelInvalid,
            "its indexer has the id {largest}, but the model has {rows}. Is it of another version?"
        );
        self.add_matrix(&format!("{stage}.embedding"), embedding, self.dtype);
        let (to, stack) = (format!("{stage}.convolutions"), format!("{from}.convnext"));
        let dilations = self.convolutions(&to, &stack, &format!("{settings}/convnext"), &[])?;
        self.set(&format!("{stage}.dilations"), dilations);

        let count = self.count(|index| format!("{from}.attn_encoder.attn_layers.{index}.emb_rel_k"));
        self.set(&format!("{stage}.block_count"), count);
        for index in 0..count {
            let to = |part: &str| format!("{stage}.layers.{index}.{part}");
            let from = |list: &str, part: &str| format!("{from}.attn_encoder.{list}.{index}.{part}");
            self.dense(&to("qkv"), &["conv_q", "conv_k", "conv_v"].map(|part| from("attn_layers", part)))?;
            self.add(&to("relative_keys"), self.rows(&from("attn_layers", "emb_rel_k"))?);
            self.add(&to("relative_values"), self.rows(&from("attn_layers", "emb_rel_v"))?);
            self.dense(&to("output"), &[from("attn_layers", "conv_o")])?;
            self.copy(&to("attention_norm"), &from("norm_layers_1", "norm"))?;
            self.dense(&to("expand"), &[from("ffn_layers", "conv_1")])?;
            self.dense(&to("contract"), &[from("ffn_layers", "conv_2")])?;
            self.copy(&to("feed_forward_norm"), &from("norm_layers_2", "norm"))?;
        }
        Ok(())
    }
}

/// Multiplies each entry of the first axis by its own scale.
fn scale_rows(tensor: &SourceTensor, scales: &SourceTensor) -> Result<SourceTensor> {
    let fits = tensor.shape().first() == scales.shape().first() && !tensor.shape().contains(&0);
    ensure!(fits, ModelInvalid, "a ConvNeXt block has {scales:?} as the scale of {tensor:?}");
    let (tensor, scales) = (tensor.clone(), scales.clone());
    Ok(SourceTensor::computed(tensor.shape().to_vec(), move || {
        let (mut values, scales) = (tensor.to_vec()?, scales.to_vec()?);
        let row_len = values.len() / scales.len();
        for (row, scale) in values.chunks_exact_mut(row_len).zip(scales) {
            row.iter_mut().for_each(|value| *value *= scale);
        }
        Ok(values)
    }))
}
