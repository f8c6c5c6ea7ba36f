//! S3Gen's estimator: the velocity that carries noise to a mel spectrogram, and Euler's method along it.
//!
//! Turbo's predicts the mean velocity over a whole step, so two steps do. The others take ten, and guide the velocity
//! away from that of a branch without conditions. The branches are the batch axis.

use std::f32::consts::FRAC_PI_2;

use breeze_error::Result;
use breeze_nn::{
    Activation, Conv1d, ConvSpec, Fusion, LayerNorm, Linear, Transformer,
    attention::{AttentionOptions, attend},
};
use breeze_runtime::{Array, Input, Precision, Session, Tensor};
use breeze_weights::Loader;

use super::{
    config::{Config, EPSILON, MEL_BINS},
    voice::X_VECTOR_SIZE,
};

/// The noisy spectrogram, the encoder's, the speaker, and the frames that are known.
pub const INPUT_CHANNELS: usize = 4 * MEL_BINS;
pub const TAPS: usize = 3;
const GUIDANCE: f32 = 0.7;

pub struct Estimator {
    width: usize,
    speaker: Linear,
    time_hidden: Linear,
    time_output: Linear,
    /// Of a step's start and end, in a model of the mean velocity.
    time_mixer: Option<Linear>,
    stages: Vec<Stage>,
    /// After the first stage, and after the last.
    down: Conv1d,
    up: Conv1d,
    last: Block,
    output: Linear,
}

/// A residual pair of convolutions that is told the time, then transformer layers.
struct Stage {
    time: Linear,
    first: Block,
    second: Block,
    shortcut: Linear,
    transformer: Transformer,
    precision: Precision,
}

struct Block {
    filter: Conv1d,
    norm: LayerNorm,
}

/// What depends only on the number of steps.
pub struct Schedule {
    /// From 0 to 1.
    times: Vec<f32>,
    /// `[width * stages, steps]`
    shifts: Array,
}

/// What the flow is to follow.
pub struct Conditions<'a> {
    /// The encoder's output, `[MEL_BINS, frames]`.
    pub rough: &'a Array,
    /// The first frames of the result, which the others continue.
    pub known: &'a [f32],
    pub x_vector: &'a [f32],
}

/// The last stage also reads the first one's output.
pub fn stage_inputs(config: &Config, stage: usize) -> usize {
    match stage {
        0 => INPUT_CHANNELS,
        _ if stage > config.middle_stages => 2 * config.estimator_width,
        _ => config.estimator_width,
    }
}

fn causal(loader: &Loader, inputs: usize, outputs: usize) -> Result<Conv1d> {
    Conv1d::load(loader, ConvSpec::new(inputs, outputs, TAPS).padding(TAPS - 1, 0).direct())
}

impl Estimator {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let ((shape, style), width, inner) = (config.estimator(), config.estimator_width, config.estimator_inner());
        let dense =
            |loader: &Loader, name, inputs, outputs| Linear::load_for_sequences(&loader.at(name), inputs, outputs);
        let stage = |loader: &Loader, index| {
            let inputs = stage_inputs(config, index);
            Ok(Stage {
                time: dense(loader, "time", inner, width)?,
                first: Block::load(&loader.at("first"), inputs, width)?,
                second: Block::load(&loader.at("second"), width, width)?,
                shortcut: dense(loader, "shortcut", inputs, width)?,
                transformer: Transformer::load_for_sequences(loader, shape, style)?,
                precision: loader.precision(),
            })
        };
        Ok(Self {
            width,
            speaker: dense(loader, "speaker", X_VECTOR_SIZE, MEL_BINS)?,
            time_hidden: dense(loader, "time.hidden", INPUT_CHANNELS, inner)?,
            time_output: dense(loader, "time.output", inner, inner)?,
            time_mixer: config.is_turbo().then(|| dense(loader, "time.mixer", 2 * inner, inner)).transpose()?,
            stages: loader.each("stages", config.middle_stages + 2, stage)?,
            down: causal(&loader.at("down"), width, width)?,
            up: causal(&loader.at("up"), width, width)?,
            last: Block::load(&loader.at("last"), width, width)?,
            output: dense(loader, "output", width, MEL_BINS)?,
        })
    }

    fn is_mean_flow(&self) -> bool {
        self.time_mixer.is_some()
    }

    pub fn default_steps(&self) -> usize {
        if self.is_mean_flow() { 2 } else { 10 }
    }

    pub async fn schedule(&self, session: &Session, steps: usize) -> Result<Schedule> {
        let shares = (0..=steps).map(|step| step as f32 / steps as f32);
        let times: Vec<f32> =
            shares.map(|share| if self.is_mean_flow() { share } else { 1.0 - (share * FRAC_PI_2).cos() }).collect();
        let waves = Array::from_rows(INPUT_CHANNELS, times.iter().copied().flat_map(waves).collect());
        let [shifts] = session
            .run("estimator", [waves.input()], |_, [waves]| {
                let embedded =
                    self.time_output.apply(self.time_hidden.fused(waves, Fusion::after(Activation::Silu))).end_block();
                let starts = embedded.slice(1, 0..steps);
                let mixed = |mixer: &Linear| mixer.apply(starts.concat(embedded.slice(1, 1..steps + 1), 0));
                let x = self.time_mixer.as_ref().map_or(starts, mixed).activate(Activation::Mish).end_block();
                let shifts = self.stages.iter().map(|stage| stage.time.apply(x).end_block());
                [shifts.reduce(|all, next| all.concat(next, 0)).unwrap_or(x)]
            })
            .await?;
        Ok(Schedule { times, shifts })
    }

    /// From noise to a spectrogram, both `[MEL_BINS, frames]`.
    pub async fn solve(
        &self,
        session: &Session,
        mut mel: Array,
        conditions: &Conditions<'_>,
        schedule: &Schedule,
    ) -> Result<Array> {
        let length = conditions.x_vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-12);
        let direction: Vec<f32> = conditions.x_vector.iter().map(|value| value / length).collect();
        let known = Input::floats(conditions.known, &[MEL_BINS, conditions.known.len() / MEL_BINS]);
        for (step, times) in schedule.times.windows(2).enumerate() {
            let (shifts, interval) = (schedule.shifts.input_rows(step..step + 1), [times[1] - times[0]]);
            let [direction, interval] =
                [&direction[..], &interval].map(|values| Input::floats(values, &[values.len()]));
            let inputs = [mel.input(), conditions.rough.input(), direction, known, shifts, interval];
            [mel] = session
                .repeat(
                    "estimator",
                    schedule.shifts.rows(),
                    &[],
                    inputs,
                    |_, [mel, rough, direction, known, shifts, interval]| {
                        let speaker = self.speaker.apply(direction).repeat(&mel.shape());
                        let known = known.pad(1, 0, mel.len(1).saturating_sub(known.len(1)));
                        let x = [rough, speaker, known].into_iter().fold(mel, |all, next| all.concat(next, 0));
                        if self.is_mean_flow() {
                            return [self.velocity(x, shifts) * interval + mel];
                        }
                        let [with, without] =
                            self.velocity(x.concat(mel.pad(0, 0, INPUT_CHANNELS - MEL_BINS), 2), shifts).split(2);
                        [(with * (1.0 + GUIDANCE) - without * GUIDANCE) * interval + mel]
                    },
                )
                .await?;
        }
        Ok(mel)
    }

    fn velocity<'g>(&self, mut x: Tensor<'g>, shifts: Tensor<'g>) -> Tensor<'g> {
        let mut skipped = x;
        for (index, stage) in self.stages.iter().enumerate() {
            if index + 1 == self.stages.len() {
                x = x.concat(skipped, 0);
            }
            x = stage.apply(x, shifts.slice(0, index * self.width..(index + 1) * self.width));
            if index == 0 {
                (skipped, x) = (x, self.down.apply(x).end_block());
            }
        }
        self.output.apply(self.last.apply(self.up.apply(x).end_block()))
    }
}

/// Sines, then cosines. Angles reach 1000, so they are rounded to `f32` as the makers' are.
fn waves(time: f32) -> impl Iterator<Item = f32> {
    let half = INPUT_CHANNELS / 2;
    let decay = (10_000_f64.ln() / (half - 1) as f64) as f32;
    let angles = (0..half).map(move |index| 1000.0 * time * (index as f32 * -decay).exp());
    angles.clone().map(f32::sin).chain(angles.map(f32::cos))
}

impl Stage {
    fn apply<'g>(&self, x: Tensor<'g>, shift: Tensor<'g>) -> Tensor<'g> {
        let x = self.shortcut.fused(x, Fusion::residual(self.second.apply(self.first.apply(x) + shift))).end_block();
        self.transformer.apply(x, |_, heads| {
            x.graph().end_block();
            attend(heads, AttentionOptions { precision: self.precision, ..Default::default() }).end_block()
        })
    }
}

impl Block {
    fn load(loader: &Loader, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self {
            filter: causal(&loader.at("filter"), inputs, outputs)?,
            norm: LayerNorm::load(&loader.at("norm"), outputs, EPSILON)?,
        })
    }

    fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.norm.activated(self.filter.apply(x), Activation::Mish).end_block()
    }
}
