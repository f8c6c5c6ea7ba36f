//! Predicts each frame's pitch from the mel spectrogram.

use std::ops::Range;

use breeze_error::Result;
use breeze_nn::{Activation, Conv1d, ConvSpec, Fusion, Linear, widen};
use breeze_runtime::{Array, Session};
use breeze_weights::Loader;

use super::config::{Config, MEL_BINS};

pub const LAYERS: usize = 5;
pub const TAPS: usize = 3;
/// Frames on either side that a pitch depends on.
pub const MARGIN: usize = LAYERS * (TAPS / 2);

pub struct PitchPredictor {
    layers: Vec<Conv1d>,
    output: Linear,
}

impl PitchPredictor {
    pub fn load(loader: &Loader, &Config { pitch_channels, .. }: &Config) -> Result<Self> {
        // Direct, because the source sums the pitch into a phase, and with it every error.
        let layer = |loader: &Loader, index| {
            Conv1d::load(
                loader,
                ConvSpec::new(if index == 0 { MEL_BINS } else { pitch_channels }, pitch_channels, TAPS).direct(),
            )
        };
        Ok(Self {
            layers: loader.each("layers", LAYERS, layer)?,
            output: Linear::load(&loader.at("output"), pitch_channels, 1)?,
        })
    }

    /// In hertz, for some frames of `mel`.
    pub async fn predict(&self, session: &Session, mel: &Array, frames: Range<usize>) -> Result<Vec<f32>> {
        let read = widen(&frames, MARGIN, mel.rows());
        let [signed] = session
            .run("vocoder", [mel.input_rows(read.clone())], |_, [mel]| {
                let x =
                    self.layers.iter().fold(mel, |x, layer| layer.fused(x, Fusion::after(Activation::Elu)).end_block());
                [self.output.apply(x)]
            })
            .await?;
        Ok(signed.values.into_iter().skip(frames.start - read.start).take(frames.len()).map(f32::abs).collect())
    }
}
