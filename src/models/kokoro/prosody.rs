//! How the phonemes are spoken: their durations, then the curves of pitch and energy.

use breeze_error::Result;
use breeze_nn::{Activation, AdaptiveNorm, Conv1d, ConvSpec, Fusion, Linear, Lstm};
use breeze_runtime::{Array, Input, Session, Tensor};
use breeze_weights::Loader;

use super::{config::Config, residual::ResidualBlock};

pub struct DurationPredictor {
    layers: Vec<(Lstm, AdaptiveNorm)>,
    lstm: Lstm,
    /// Each output votes for one more frame. As a convolution it is in F32, so no device rounds its input.
    votes: Conv1d,
}

pub struct Durations {
    /// `[hidden + style, tokens]`, which the curves are predicted from.
    pub features: Array,
    /// Of each token, unrounded.
    pub frames: Vec<f32>,
}

impl DurationPredictor {
    pub fn load(loader: &Loader, on_cpu: &Loader, config: &Config) -> Result<Self> {
        let lstm = |loader: &Loader| Lstm::load(&loader.at("lstm"), on_cpu, config.hidden + config.style);
        let layer = |loader: &Loader, _| Ok((lstm(loader)?, config.load_norm(&loader.at("norm"), config.hidden)?));
        Ok(Self {
            layers: loader.each("layers", loader.size("kokoro.durations.block_count")?, layer)?,
            lstm: lstm(loader)?,
            votes: Conv1d::load(
                &loader.at("votes"),
                ConvSpec::new(config.hidden, loader.shape("votes.weight")?[1], 1),
            )?,
        })
    }

    /// `context` is ALBERT's output.
    pub async fn predict(&self, session: &Session, context: Array, style: Input<'_>) -> Result<Durations> {
        let (mut state, mut features) = (context, Array::from_rows(1, Vec::new()));
        // Each graph reaches from one recurrence to the next.
        let norms = [None].into_iter().chain(self.layers.iter().map(|(_, norm)| Some(norm)));
        let lstms = self.layers.iter().map(|(lstm, _)| lstm).chain([&self.lstm]);
        for (norm, lstm) in norms.zip(lstms).collect::<Vec<_>>() {
            let begun;
            [features, begun] = session
                .run("durations", [state.input(), style], |_, [x, style]| {
                    let x = norm.map_or(x, |norm| norm.over_channels(x, style));
                    let styled = x.concat(style.repeat(&[style.len(0), x.len(1)]), 0);
                    [styled, lstm.begin(styled)]
                })
                .await?;
            state = lstm.finish(session, "durations", begun).await?;
        }
        let [frames] = session
            .run("durations", [state.input()], |_, [x]| [self.votes.fused(x, Fusion::after(Activation::Sigmoid)).sum()])
            .await?;
        Ok(Durations { features, frames: frames.values })
    }
}

pub struct CurvePredictor {
    lstm: Lstm,
    curves: [Curve; 2],
}

struct Curve {
    blocks: Vec<ResidualBlock>,
    output: Linear,
}

impl CurvePredictor {
    pub fn load(loader: &Loader, on_cpu: &Loader, config: &Config) -> Result<Self> {
        let curve = |loader: Loader| -> Result<Curve> {
            let output = Linear::load(&loader.at("output"), loader.shape("output.weight")?[0], 1)?;
            Ok(Curve { blocks: ResidualBlock::load_all(&loader, config)?, output })
        };
        Ok(Self {
            lstm: Lstm::load(&loader.at("lstm"), on_cpu, config.hidden + config.style)?,
            curves: [curve(loader.at("pitch"))?, curve(loader.at("energy"))?],
        })
    }

    /// The pitch in hertz and the energy, each `[1, 2 * frames]`. `alignment` is the token of each frame.
    pub async fn predict(
        &self,
        session: &Session,
        features: &Array,
        alignment: Input<'_>,
        style: Input<'_>,
    ) -> Result<[Array; 2]> {
        let [begun] = session
            .run("curves", [features.input(), alignment], |_, [x, alignment]| [self.lstm.begin_with_rows(x, alignment)])
            .await?;
        let shared = self.lstm.finish(session, "curves", begun).await?;
        session
            .run("curves", [shared.input(), style], |_, [x, style]| {
                self.curves.each_ref().map(|curve| curve.apply(x, style))
            })
            .await
    }
}

impl Curve {
    fn apply<'g>(&self, x: Tensor<'g>, style: Tensor<'g>) -> Tensor<'g> {
        self.output.apply(self.blocks.iter().fold(x, |x, block| block.apply(x, style)))
    }
}
