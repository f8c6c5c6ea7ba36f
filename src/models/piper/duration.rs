//! The stochastic duration predictor: noise runs backwards through spline couplings that the text conditions.

use breeze_error::{Result, ensure};
use breeze_nn::{Activation, ConvSpec, DepthwiseConv1d, Fusion, LayerNorm, Linear};
use breeze_runtime::{Array, Input, Session, Tensor};
use breeze_weights::Loader;

use super::{
    config::{Conditioning, Config},
    encoder::NORM_EPSILON,
};

/// The splines map this interval, either side of zero, onto itself, and leave other values alone.
const TAIL_BOUND: f64 = 5.0;
/// The least width, height and slope of a spline's bins.
const FLOOR: f64 = 1e-3;

pub struct DurationPredictor {
    text: Network,
    speaker: Conditioning,
    couplings: Vec<Network>,
    /// The last step: `(x - shift) * scale`.
    shift: f32,
    scale: f32,
    width: usize,
}

/// A projection, dilated depthwise-separable convolutions, and another projection.
struct Network {
    input: Linear,
    layers: Vec<Separable>,
    output: Linear,
}

struct Separable {
    depthwise: DepthwiseConv1d,
    pointwise: Linear,
    norms: [LayerNorm; 2],
}

impl DurationPredictor {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let size = |key: &str| loader.size(&format!("piper.durations.{key}"));
        let (width, taps, depth, bins) =
            (size("hidden_size")?, size("taps")?, size("block_count")?, size("bin_count")?);
        let separable = |loader: &Loader, index: usize| {
            let spec = ConvSpec::new(width, width, taps).dilation(taps.saturating_pow(index as u32));
            let norm = |name| LayerNorm::load(&loader.at(name), width, NORM_EPSILON);
            Ok(Separable {
                depthwise: DepthwiseConv1d::load(&loader.at("depthwise"), spec)?,
                pointwise: Linear::load(&loader.at("pointwise"), width, width)?,
                norms: [norm("depthwise_norm")?, norm("pointwise_norm")?],
            })
        };
        let network = |loader: &Loader, inputs, outputs| {
            Ok(Network {
                input: Linear::load(&loader.at("input"), inputs, width)?,
                layers: loader.each("layers", depth, separable)?,
                output: Linear::load(&loader.at("output"), width, outputs)?,
            })
        };
        Ok(Self {
            text: network(&loader.at("text"), config.hidden, width)?,
            speaker: config.load_conditioning(loader, width)?,
            couplings: loader
                .each("couplings", size("coupling_count")?, |loader, _| network(loader, 1, 3 * bins - 1))?,
            shift: loader.tensor("shift", &[2])?.to_vec()[0],
            scale: loader.tensor("scale", &[2])?.to_vec()[0],
            width,
        })
    }

    /// The frames of each token, before rounding. `noise` has two values a token.
    pub async fn predict(
        &self,
        session: &Session,
        hidden: &Array,
        speaker: &Array,
        noise: [Vec<f32>; 2],
    ) -> Result<Vec<f32>> {
        let [text] = session
            .run("durations", [hidden.input(), speaker.input()], |_, [hidden, speaker]| {
                [self.text.finish(self.speaker.add_to(self.text.input.apply(hidden), speaker))]
            })
            .await?;
        let mut halves = noise;
        for coupling in &self.couplings {
            halves.reverse();
            let [given, changed] = &mut halves;
            let [splines] = session
                .run("durations", [Input::floats(given, &[1, given.len()]), text.input()], |_, [given, text]| {
                    [coupling.finish(coupling.input.fused(given, Fusion::residual(text)))]
                })
                .await?;
            let sharpness = (self.width as f64).sqrt().recip();
            for (token, value) in changed.iter_mut().enumerate() {
                *value = invert_spline(splines.row(token), sharpness, f64::from(*value)) as f32;
            }
        }
        let frames: Vec<f32> = halves[1].iter().map(|value| ((value - self.shift) * self.scale).exp()).collect();
        ensure!(frames.iter().all(|frames| frames.is_finite()), ModelInvalid, "The model's durations are not numbers");
        Ok(frames)
    }
}

impl Network {
    /// Everything after the first projection.
    fn finish<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let x = self.layers.iter().fold(x, |x, layer| {
            let y = layer.norms[0].activated(layer.depthwise.apply(x), Activation::Gelu);
            x + layer.norms[1].activated(layer.pointwise.apply(y), Activation::Gelu)
        });
        self.output.apply(x)
    }
}

/// The `x` that a monotonic rational-quadratic spline (Durkan et al., 2019) maps to `y`. The parameters are the logits
/// of the bins' widths, those of their heights, and the raw slopes at the knots between them.
fn invert_spline(parameters: &[f32], sharpness: f64, y: f64) -> f64 {
    if y.abs() > TAIL_BOUND {
        return y;
    }
    let bins = parameters.len().div_ceil(3);
    let [xs, ys] = [0, bins].map(|start| knots(&parameters[start..start + bins], sharpness));
    let bin = ys[1..bins].partition_point(|&knot| knot <= y);
    let slope_at = |knot: usize| match knot.checked_sub(1).and_then(|inner| parameters.get(2 * bins + inner)) {
        Some(&raw) => FLOOR + f64::from(raw).exp().ln_1p(),
        None => 1.0,
    };
    let (width, height, rise) = (xs[bin + 1] - xs[bin], ys[bin + 1] - ys[bin], y - ys[bin]);
    let (secant, left) = (height / width, slope_at(bin));
    let bend = rise * (left + slope_at(bin + 1) - 2.0 * secant);
    let (a, b, c) = (bend + height * (secant - left), height * left - bend, -secant * rise);
    xs[bin] + width * 2.0 * c / (-b - (b * b - 4.0 * a * c).max(0.0).sqrt())
}

/// The edges of the bins, from one bound to the other.
fn knots(logits: &[f32], sharpness: f64) -> Vec<f64> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let mut edges = vec![-TAIL_BOUND; logits.len() + 1];
    // Each holds its bin's weight first.
    edges[1..].iter_mut().zip(logits).for_each(|(edge, logit)| *edge = (f64::from(logit - highest) * sharpness).exp());
    let share = (1.0 - FLOOR * logits.len() as f64) / edges[1..].iter().sum::<f64>();
    for bin in 1..edges.len() {
        edges[bin] = edges[bin - 1] + 2.0 * TAIL_BOUND * (FLOOR + share * edges[bin]);
    }
    edges
}
