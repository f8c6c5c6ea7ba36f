//! The voice encoder: an LSTM hears overlapping windows of the clip, and the mean of what it makes of them is T3's
//! speaker embedding.

use std::sync::Arc;

use breeze_error::{Result, ensure};
use breeze_nn::{Activation, Fusion, Linear, Lstm};
use breeze_runtime::{Array, Input, Residency::OnDemand, Session, Stage};
use breeze_weights::Loader;

use super::{config::Config, features::SPEAKER_BANDS};
use crate::chatterbox::voice::SPEAKER_SIZE;

pub const LAYERS: usize = 3;
const NAME: &str = "voice encoder";
const WINDOW: usize = 160;
const STEP: usize = 77;
/// A last window counts if the clip fills this much of it.
const LEAST_FRAMES: usize = WINDOW * 4 / 5;
const WINDOWS_AT_ONCE: usize = 8;

pub struct VoiceEncoder {
    stages: [Arc<Stage>; 2],
    layers: Vec<Lstm>,
    projection: Linear,
}

impl VoiceEncoder {
    pub fn load(loader: &Loader, &Config { hidden, .. }: &Config) -> Result<Self> {
        let (loader, on_cpu) = (loader.stage(NAME, OnDemand), loader.cpu_stage(NAME, OnDemand)?);
        let layer = |layer: &Loader, index| Lstm::load(layer, &on_cpu, if index == 0 { SPEAKER_BANDS } else { hidden });
        let layers = loader.each("layers", LAYERS, layer)?;
        ensure!(
            layers.iter().all(|layer| layer.outputs() == hidden),
            ModelInvalid,
            "its voice encoder is not {hidden} wide"
        );
        let stages = [&loader, &on_cpu].map(|loader| loader.current_stage().clone());
        Ok(Self { stages, layers, projection: Linear::load(&loader.at("output"), hidden, SPEAKER_SIZE)? })
    }

    pub async fn embed(&self, session: &Session, bands: &Array) -> Result<Vec<f32>> {
        let _weights = (self.stages[0].hold()?, self.stages[1].hold()?);
        let starts: Vec<usize> = (0..=bands.rows().saturating_sub(LEAST_FRAMES)).step_by(STEP).collect();
        let mut sum = vec![0.0; SPEAKER_SIZE];
        for starts in starts.chunks(WINDOWS_AT_ONCE) {
            let window = |start: &usize| {
                bands.values[start * SPEAKER_BANDS..]
                    .iter()
                    .copied()
                    .chain(std::iter::repeat(0.0))
                    .take(WINDOW * SPEAKER_BANDS)
            };
            let mut signal = Array {
                shape: [SPEAKER_BANDS, WINDOW, starts.len(), 1],
                values: starts.iter().flat_map(window).collect(),
            };
            for layer in &self.layers {
                let [begun] = session.run("clone", [signal.input()], |_, [x]| [layer.begin(x)]).await?;
                signal = layer.finish(session, "clone", begun).await?;
            }
            let ends: Vec<f32> =
                (1..=starts.len()).flat_map(|window| signal.row(window * WINDOW - 1)).copied().collect();
            let ends = Input::floats(&ends, &[signal.shape[0], starts.len()]);
            let [embeddings] = session
                .run("clone", [ends], |_, [x]| [self.projection.fused(x, Fusion::after(Activation::RELU))])
                .await?;
            for embedding in embeddings.values.chunks_exact(SPEAKER_SIZE) {
                sum.iter_mut().zip(of_unit_length(embedding)).for_each(|(sum, value)| *sum += value);
            }
        }
        Ok(of_unit_length(&sum).collect())
    }
}

fn of_unit_length(vector: &[f32]) -> impl Iterator<Item = f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter().map(move |value| value / length)
}
