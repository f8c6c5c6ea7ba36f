//! Rotary positions, of the kind that pairs the two halves of a head.

use std::f64::consts::TAU;

use breeze_error::Result;
use breeze_runtime::{Graph, Tensor, Weight};
use breeze_weights::Loader;

/// How the frequencies of a model were lowered to lengthen its context.
#[derive(Clone, Copy, Debug)]
pub enum RotaryScaling {
    None,
    /// All are divided by this.
    Linear(f32),
    /// Those with under `low` turns in the original context are divided by `factor`, those with over `high` are kept,
    /// and the others are blended.
    Llama3 {
        factor: f32,
        low: f32,
        high: f32,
        context: usize,
    },
}

pub struct Rotary {
    base: f32,
    /// `[head size / 2]`
    divisors: Option<Weight>,
}

impl Rotary {
    pub fn new(loader: &Loader, head_size: usize, base: f32, scaling: RotaryScaling) -> Result<Self> {
        let fill = move |divisors: &mut [f32]| {
            for (pair, divisor) in divisors.iter_mut().enumerate() {
                *divisor = scaling.divisor(f64::from(base).powf(-2.0 * pair as f64 / head_size as f64));
            }
        };
        let is_scaled = !matches!(scaling, RotaryScaling::None);
        let divisors = is_scaled.then(|| loader.current_stage().computed(&[head_size / 2], fill)).transpose()?;
        Ok(Self { base, divisors })
    }

    /// Turns the queries and keys, `[head size, heads, tokens]`, by the indices `[tokens]`.
    pub fn apply<'g>(&self, [queries, keys, values]: [Tensor<'g>; 3], positions: Tensor<'g>) -> [Tensor<'g>; 3] {
        let (base, divisors) = self.in_graph(positions.graph());
        [queries.rotate(positions, base, divisors), keys.rotate(positions, base, divisors), values]
    }

    pub(super) fn in_graph<'g>(&self, graph: &'g Graph) -> (f32, Option<Tensor<'g>>) {
        (self.base, self.divisors.as_ref().map(|divisors| graph.weight(divisors)))
    }
}

impl RotaryScaling {
    /// For a frequency in radians per position.
    fn divisor(self, frequency: f64) -> f32 {
        match self {
            Self::None => 1.0,
            Self::Linear(factor) => factor,
            Self::Llama3 { factor, low, high, context } => {
                let turns = (context as f64 * frequency / TAU) as f32;
                let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                (kept + (1.0 - kept) / factor).recip()
            }
        }
    }
}
