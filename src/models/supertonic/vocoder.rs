//! The vocoder: a causal ConvNeXt stack whose output channels are the samples of a row.
//!
//! It runs in windows. Each convolution keeps the last rows of its input for the next window, so that nothing is
//! computed twice.

use std::ops::Range;

use breeze_error::{Result, ensure};
use breeze_nn::{Activation, Conv1d, ConvSpec, Fusion, Histories, History, Linear, Pointwise};
use breeze_runtime::{Array, Session, State, Weight};
use breeze_weights::Loader;

use super::{
    blocks::{ConvNext, load_dense},
    config::Config,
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
    histories: Histories,
    /// Of the stem, each block and the head.
    kept: Vec<History>,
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
        let blocks = ConvNext::load_stack(loader, "convolutions", "vocoder", width)?;
        let [first, last] = [&stem, &head].map(|layer| (layer.shape().inputs, layer.shape().span() - 1));
        let shapes = [first].into_iter().chain(blocks.iter().map(|block| (width, block.overhang()))).chain([last]);
        let mut histories = Histories::default();
        Ok(Self {
            kept: shapes.map(|(channels, rows)| histories.add(channels, rows)).collect(),
            histories,
            latent_scale: loader.tensor("latent_scale", &[channels])?.to_vec(),
            latent_shift: loader.tensor("latent_shift", &[channels])?.to_vec(),
            rows_per_frame,
            stem,
            blocks,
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

    /// Room for what the layers keep of earlier windows.
    pub fn history(&self, session: &Session) -> Result<State> {
        self.histories.lease(session)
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
                let continued = |x, layer: usize| {
                    if is_first {
                        self.kept[layer].start_with_edge(x, history);
                    }
                    self.kept[layer].before(x, history)
                };
                let mut x = self.stem.apply(continued(rows, 0));
                for (index, block) in self.blocks.iter().enumerate() {
                    x = block.apply_causal(x, continued(x, 1 + index));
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
