//! The vector estimator: the velocity that carries noise to a latent, given the text, the voice and the time.
//!
//! Version 3 guides the velocity away from that of an unconditional branch. The branches are the batch axis, and they
//! part only at the first text attention, since nothing before it sees a condition.

use std::ops::Range;

use breeze_error::{Result, ensure};
use breeze_nn::{Activation, Fusion, LayerNorm, Linear};
use breeze_runtime::{Array, Input, Session, Tensor, Weight};
use breeze_weights::Loader;

use super::{
    blocks::{ConvNext, CrossAttention, load_dense, load_norm},
    config::Config,
    style::{Style, StyleAttention, Styles},
};

pub struct Estimator {
    width: usize,
    input: Linear,
    time: TimeEncoder,
    /// These three serve all groups at once.
    text_keys: Linear,
    text_values: Linear,
    style_values: Linear,
    /// The angle of each pair of a head's channels at the end of a sequence.
    full_angles: Vec<f32>,
    groups: Vec<Group>,
    last: Vec<ConvNext>,
    output: Linear,
    guidance: Option<Guidance>,
}

struct TimeEncoder {
    features: usize,
    hidden: Linear,
    output: Linear,
    /// For all groups.
    shifts: Linear,
}

struct Group {
    before_time: Vec<ConvNext>,
    before_text: Vec<ConvNext>,
    text: CrossAttention,
    /// What text attention gives in the unconditional branch, where every character has the same value.
    without_text: Option<Weight>,
    text_norm: LayerNorm,
    before_style: Vec<ConvNext>,
    style: StyleAttention,
    style_norm: LayerNorm,
}

struct Guidance {
    /// Of the conditional and the unconditional velocity.
    scales: [f32; 2],
    /// The unconditional branch's, for all groups.
    style_values: Weight,
}

/// What stays the same throughout an utterance.
#[derive(PartialEq)]
pub struct Schedule {
    /// `[inner * groups, tokens, branches]`
    style_values: Array,
    /// `[width * groups, steps]`
    shifts: Array,
}

/// What stays the same throughout a piece.
pub struct Prompt {
    text: Text,
    frames: Positions,
}

enum Text {
    /// Keys and values, both `[inner * groups, characters]`.
    Projected([Array; 2]),
    /// CUDA projects it again for each graph in less time than those take to send.
    Encoded(Array, Positions),
}

/// Rotary positions that count as fractions of their sequence, which roughly aligns frames with characters.
struct Positions {
    indices: Vec<i32>,
    divisors: Vec<f32>,
}

impl Positions {
    fn new(len: usize, full_angles: &[f32]) -> Self {
        Self {
            indices: (0..len as i32).collect(),
            divisors: full_angles.iter().map(|angle| len as f32 / angle).collect(),
        }
    }

    fn inputs(&self) -> [Input<'_>; 2] {
        [Input::indices(&self.indices, &[self.indices.len()]), Input::floats(&self.divisors, &[self.divisors.len()])]
    }
}

impl Estimator {
    pub fn load(loader: &Loader, config: &Config, styles: &Styles, text_width: usize) -> Result<Self> {
        let (input, width) = load_dense(loader, "input", config.latent)?;
        let scales = loader.metadata().optional::<Vec<f32>>("supertonic.estimator.guidance")?;
        let guided = scales.is_some();
        let group = |loader: &Loader, _| {
            let stack = |name: &str| ConvNext::load_stack(loader, name, &format!("estimator.{name}"), width);
            Ok(Group {
                before_time: stack("before_time")?,
                before_text: stack("before_text")?,
                text: CrossAttention::load(&loader.at("text"), width, text_width)?,
                without_text: guided.then(|| loader.floats("text.unconditional", &[width])).transpose()?,
                text_norm: load_norm(&loader.at("text"), width)?,
                before_style: stack("before_style")?,
                style: StyleAttention::load(&loader.at("style"), width, styles, 1 + usize::from(guided))?,
                style_norm: load_norm(&loader.at("style"), width)?,
            })
        };
        let (style_values, all_styles) = load_dense(loader, "style_values", styles.timbre.width)?;
        let guidance = scales.map(|scales| {
            Ok(Guidance {
                scales: scales
                    .try_into()
                    .map_err(|_| breeze_error::error!(ModelInvalid, "its guidance is not two scales"))?,
                style_values: loader.floats("unconditional_style_values", &[all_styles, styles.timbre.tokens])?,
            })
        });
        let full_angles: Vec<f32> = loader.metadata().get("supertonic.estimator.rotary_angles")?;
        ensure!(!full_angles.is_empty(), ModelInvalid, "it has no rotary angles");
        Ok(Self {
            width,
            input,
            time: TimeEncoder::load(&loader.at("time"))?,
            text_keys: load_dense(loader, "text_keys", text_width)?.0,
            text_values: load_dense(loader, "text_values", text_width)?.0,
            style_values,
            full_angles,
            groups: loader.each("groups", loader.size("supertonic.estimator.block_count")?, group)?,
            last: ConvNext::load_stack(loader, "last", "estimator.last", width)?,
            output: Linear::load(&loader.at("output"), width, config.latent)?,
            guidance: guidance.transpose()?,
        })
    }

    pub async fn schedule(&self, session: &Session, style: &Style, steps: usize) -> Result<Schedule> {
        let times = self.time.waves(steps);
        let [style_values, shifts] = session
            .run("voice", [style.timbre.input(), times.input()], |graph, [timbre, times]| {
                let values = self.style_values.apply(timbre);
                let unconditional = self.guidance.as_ref().map(|guidance| graph.weight(&guidance.style_values));
                [unconditional.map_or(values, |other| values.concat(other, 2)), self.time.apply(times)]
            })
            .await?;
        Ok(Schedule { style_values, shifts })
    }

    pub async fn prompt(&self, session: &Session, text: Array, frames: usize) -> Result<Prompt> {
        let [characters, frames] = [text.rows(), frames].map(|len| Positions::new(len, &self.full_angles));
        if session.device().is_cuda() {
            return Ok(Prompt { text: Text::Encoded(text, characters), frames });
        }
        let [indices, divisors] = characters.inputs();
        let projected = session.run("estimator", [text.input(), indices, divisors], |_, text| self.project(text));
        Ok(Prompt { text: Text::Projected(projected.await?), frames })
    }

    /// Some of the Euler steps on `[latent channels, frames]`, in one graph.
    pub async fn advance(
        &self,
        session: &Session,
        latent: &Array,
        prompt: &Prompt,
        schedule: &Schedule,
        steps: Range<usize>,
    ) -> Result<Array> {
        let (all_steps, times) = (schedule.steps(), schedule.steps() / steps.len());
        let ([indices, divisors], variant) = (prompt.frames.inputs(), [all_steps]);
        let (latent, shifts, style) =
            (latent.input(), schedule.shifts.input_rows(steps), schedule.style_values.input());
        let [next] = match &prompt.text {
            Text::Projected([keys, values]) => {
                let inputs = [latent, shifts, indices, divisors, style, keys.input(), values.input()];
                let steps = session.repeat("estimator", times, &variant, inputs, |_, [rest @ .., keys, values]| {
                    [self.steps(rest, [keys, values], all_steps)]
                });
                steps.await?
            }
            Text::Encoded(text, characters) => {
                let [places, scales] = characters.inputs();
                let inputs = [latent, shifts, indices, divisors, style, text.input(), places, scales];
                let steps =
                    session.repeat("estimator", times, &variant, inputs, |_, [rest @ .., text, places, scales]| {
                        [self.steps(rest, self.project([text, places, scales]), all_steps)]
                    });
                steps.await?
            }
        };
        Ok(next)
    }

    /// The keys and values of the text, from it and its positions.
    fn project<'g>(&self, [text, indices, divisors]: [Tensor<'g>; 3]) -> [Tensor<'g>; 2] {
        let keys = self.text_keys.apply(text);
        let rotated = keys.split_heads(self.heads(keys.len(0))).rotate(indices, 1.0, Some(divisors));
        [rotated.reshape(&keys.shape()), self.text_values.apply(text)]
    }

    /// A step for each row of `shifts`.
    fn steps<'g>(
        &self,
        [latent, shifts, indices, divisors, style]: [Tensor<'g>; 5],
        text: [Tensor<'g>; 2],
        all_steps: usize,
    ) -> Tensor<'g> {
        (0..shifts.len(1)).fold(latent, |latent, step| {
            let x = self.hidden(latent, shifts.slice(1, step..step + 1), text, [indices, divisors], style);
            self.output.fused(self.guide(x, (all_steps as f32).recip()), Fusion::residual(latent))
        })
    }

    /// What the velocity of each branch is projected from.
    fn hidden<'g>(
        &self,
        latent: Tensor<'g>,
        shifts: Tensor<'g>,
        text: [Tensor<'g>; 2],
        [indices, divisors]: [Tensor<'g>; 2],
        style: Tensor<'g>,
    ) -> Tensor<'g> {
        let mut x = self.input.apply(latent);
        for (index, group) in self.groups.iter().enumerate() {
            let shift = shifts.slice(0, index * self.width..(index + 1) * self.width);
            x = ConvNext::apply_stack(&group.before_text, ConvNext::apply_stack(&group.before_time, x) + shift);

            let (conditional, unconditional) = (x.slice(2, 0..1), x.slice(2, x.len(2) - 1..x.len(2)));
            let queries = group.text.queries(conditional, self.heads(group.text.inner));
            let keys_values = text.map(|merged| group.text.share(merged, index));
            x = group.text.apply(queries.rotate(indices, 1.0, Some(divisors)), keys_values, conditional);
            if let Some(constant) = &group.without_text {
                x = x.concat(unconditional + x.graph().weight(constant), 2);
            }

            x = ConvNext::apply_stack(&group.before_style, group.text_norm.apply(x).end_block());
            x = group.style_norm.apply(group.style.apply(x, style, index, x)).end_block();
        }
        ConvNext::apply_stack(&self.last, x)
    }

    /// The output layer has no bias, so the branches can be mixed before it.
    fn guide<'g>(&self, x: Tensor<'g>, interval: f32) -> Tensor<'g> {
        let Some(Guidance { scales, .. }) = &self.guidance else { return x * interval };
        let [conditional, unconditional] = x.split(2);
        conditional * (scales[0] * interval) - unconditional * (scales[1] * interval)
    }

    fn heads(&self, channels: usize) -> usize {
        channels / (2 * self.full_angles.len())
    }
}

impl Schedule {
    pub fn arrays(&self) -> [&Array; 2] {
        [&self.style_values, &self.shifts]
    }

    pub fn steps(&self) -> usize {
        self.shifts.rows()
    }
}

impl TimeEncoder {
    fn load(loader: &Loader) -> Result<Self> {
        let features = loader.shape("hidden.weight")?[0];
        ensure!((4..=4096).contains(&features), ModelInvalid, "its time encoder has {features} inputs");
        let (hidden, inner) = load_dense(loader, "hidden", features)?;
        let (output, encoded) = load_dense(loader, "output", inner)?;
        Ok(Self { features, hidden, output, shifts: load_dense(loader, "shifts", encoded)?.0 })
    }

    /// `[features, steps]`: sines, then cosines. Angles reach 1000, so they are rounded to `f32` as the makers' are.
    fn waves(&self, steps: usize) -> Array {
        let half = self.features / 2;
        let row = |step: usize| {
            let angles = (0..half).map(move |index| {
                step as f32 / steps as f32 * 1000.0 * 10_000_f32.powf(-(index as f32) / (half - 1) as f32)
            });
            angles.clone().map(f32::sin).chain(angles.map(f32::cos))
        };
        Array::from_rows(2 * half, (0..steps).flat_map(row).collect())
    }

    fn apply<'g>(&self, waves: Tensor<'g>) -> Tensor<'g> {
        self.shifts.apply(self.output.apply(self.hidden.fused(waves, Fusion::after(Activation::Mish))))
    }
}
