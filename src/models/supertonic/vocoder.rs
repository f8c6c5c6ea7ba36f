//! The vocoder: a causal ConvNeXt stack whose output channels are the samples of a row.
//!
//! It runs in windows. Each convolution keeps the last rows of its input for the next window, so that nothing is
//! computed twice.

use std::ops::Range;

use super::{
    blocks::{ConvNext, load_dense},
    config::Config,
};
use crate::{
    Result, ensure,
    nn::{Activation, Conv1d, ConvSpec, Fusion, Linear, Pointwise},
    runtime::{Array, DType, Session, State, Tensor, Weight},
    weights::Loader,
};

/// Bounds the memory of a window, and the samples of a piece.
const MOST_SAMPLES_PER_FRAME: usize = 1 << 14;

pub struct Vocoder {
    /// These undo the latent's normalisation, for each channel of a row.
    latent_scale: Vec<f32>,
    latent_shift: Vec<f32>,
    rows_per_frame: usize,
    stem: Conv1d,
    blocks: Vec<ConvNext>,
    /// A batch norm, as a scale and a shift.
    norm: [Weight; 2],
    head: Conv1d,
    activation: Activation,
    output: Linear,
    samples_per_row: usize,
}

impl Vocoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let convolution = |name: &str| {
            let [taps, inputs, outputs, _] = loader.at(name).shape("weight")?;
            Conv1d::load(&loader.at(name), ConvSpec::new(inputs, outputs, taps).padding(0, 0).direct())
        };
        let (stem, head) = (convolution("stem")?, convolution("head")?);
        let (channels, width) = (stem.shape().inputs, stem.shape().outputs);
        let (output, samples_per_row) = load_dense(loader, "output", head.shape().outputs)?;
        let rows_per_frame = config.latent / channels;
        let fits = config.latent.is_multiple_of(channels)
            && rows_per_frame.saturating_mul(samples_per_row) <= MOST_SAMPLES_PER_FRAME;
        ensure!(fits, ModelInvalid, "its vocoder does not fit its latent");
        Ok(Self {
            latent_scale: loader.tensor("latent_scale", &[channels])?.to_vec(),
            latent_shift: loader.tensor("latent_shift", &[channels])?.to_vec(),
            rows_per_frame,
            stem,
            blocks: ConvNext::load_stack(loader, "convolutions", "vocoder", width)?,
            norm: [loader.floats("norm.weight", &[width])?, loader.floats("norm.bias", &[width])?],
            head,
            activation: Activation::LeakyRelu(loader.metadata().get("supertonic.vocoder.slope")?),
            output,
            samples_per_row,
        })
    }

    pub fn samples_per_row(&self) -> usize {
        self.samples_per_row
    }

    pub fn samples_per_frame(&self) -> usize {
        self.samples_per_row * self.rows_per_frame
    }

    /// Unfolds each latent frame, which interleaves several rows, and restores their scale.
    pub fn rows(&self, latent: &Array) -> Array {
        let mut values = Vec::with_capacity(latent.values.len());
        for row in 0..latent.rows() * self.rows_per_frame {
            let channels = latent.row(row / self.rows_per_frame)[row % self.rows_per_frame..].iter();
            let channels = channels.step_by(self.rows_per_frame).zip(&self.latent_scale).zip(&self.latent_shift);
            values.extend(channels.map(|((value, scale), shift)| value * scale + shift));
        }
        Array::from_rows(self.latent_scale.len(), values)
    }

    /// Room for what the stem, each block and the head keep of earlier windows.
    pub fn history(&self, session: &Session) -> Result<State> {
        let kept = |layer: &Conv1d| (layer.shape().inputs, layer.shape().span() - 1);
        let blocks = self.blocks.iter().map(|block| (self.stem.shape().outputs, block.overhang()));
        let shapes = [kept(&self.stem)].into_iter().chain(blocks).chain([kept(&self.head)]);
        session.state(&shapes.map(|(channels, rows)| (DType::F32, [channels, rows, 1, 1])).collect::<Vec<_>>())
    }

    /// The samples of a window of [`Self::rows`]. The windows of one history must follow each other from row 0.
    pub async fn decode(
        &self,
        session: &Session,
        rows: &Array,
        window: Range<usize>,
        history: &State,
    ) -> Result<Vec<f32>> {
        let is_first = window.start == 0;
        let [samples] = session
            .run("vocoder", [rows.input_rows(window)], |graph, [rows]| {
                let continued = |x, index| after_history(x, graph.state(history, index), is_first);
                let mut x = self.stem.apply(continued(rows, 0));
                for (index, block) in self.blocks.iter().enumerate() {
                    x = block.apply(x, continued(x, 1 + index));
                }
                let norm = self.norm.each_ref().map(|weight| graph.weight(weight));
                let before = Pointwise { affine: Some(norm), ..Default::default() };
                let fusion = Fusion { before, ..Fusion::after(self.activation) };
                [self.output.apply(self.head.fused(continued(x, 1 + self.blocks.len()), fusion).end_block())]
            })
            .await?;
        Ok(samples.values)
    }
}

/// Puts the earlier rows in front of `x`, or at the start copies of its first, and keeps the last for the next window.
fn after_history<'g>(x: Tensor<'g>, history: Tensor<'g>, is_first: bool) -> Tensor<'g> {
    let joined = if is_first { x.pad_with_edges(1, history.len(1), 0) } else { history.concat(x, 1) };
    joined.slice(1, x.len(1)..joined.len(1)).store(history);
    joined
}
