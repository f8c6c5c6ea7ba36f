//! The flow from the prior to the decoder's latent: couplings in which a WaveNet on one half of the channels shifts
//! the other half. The converter has folded the flips between them into the weights.

use std::ops::Range;

use breeze_error::{Result, ensure};
use breeze_nn::{Activation, Conv1d, ConvSpec, Fusion, Linear, Window, widen};
use breeze_runtime::Tensor;
use breeze_weights::Loader;

use super::config::{Conditioning, Config};

pub struct Flow {
    couplings: Vec<Coupling>,
}

struct Coupling {
    input: Linear,
    layers: Vec<Layer>,
    output: Linear,
}

struct Layer {
    filter: Conv1d,
    speaker: Conditioning,
    /// The last layer has none.
    residual: Option<Linear>,
    skip: Linear,
}

impl Flow {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let (hidden, half) = (config.hidden, config.latent / 2);
        let (taps, dilations) = (loader.size("piper.flow.taps")?, loader.sizes("piper.flow.dilations")?);
        let count = loader.size("piper.flow.coupling_count")?;
        ensure!(count.is_multiple_of(2), ModelInvalid, "its flow has an odd number of couplings");
        let layer = |loader: &Loader, index: usize| {
            let dense = |name| Linear::load(&loader.at(name), hidden, hidden);
            Ok(Layer {
                filter: Conv1d::load(
                    &loader.at("filter"),
                    ConvSpec::new(hidden, 2 * hidden, taps).dilation(dilations[index]),
                )?,
                speaker: config.load_conditioning(loader, 2 * hidden)?,
                residual: (index + 1 < dilations.len()).then(|| dense("residual")).transpose()?,
                skip: dense("skip")?,
            })
        };
        let coupling = |loader: &Loader, _| {
            Ok(Coupling {
                input: Linear::load(&loader.at("input"), half, hidden)?,
                layers: loader.each("layers", dilations.len(), layer)?,
                output: Linear::load(&loader.at("output"), hidden, half)?,
            })
        };
        Ok(Self { couplings: loader.each("couplings", count, coupling)? })
    }

    /// Frames of prior on either side that a frame of latent depends on.
    pub fn margin(&self) -> usize {
        self.couplings.iter().map(Coupling::margin).sum()
    }

    /// The latent's `frames`, out of `total`, from a window of the prior with the margin.
    pub fn apply<'g>(&self, prior: Window<'g>, speaker: Tensor<'g>, frames: &Range<usize>, total: usize) -> Tensor<'g> {
        let [mut changed, mut given] = prior.tensor.split(0).map(|half| prior.map(|_| half.contiguous()));
        let mut margin = self.margin();
        for coupling in &self.couplings {
            margin -= coupling.margin();
            let kept = widen(frames, margin, total);
            let features = coupling.features(given, speaker, &kept, total);
            let shifted = changed.crop(&kept).map(|changed| coupling.output.fused(features, Fusion::residual(changed)));
            (changed, given) = (given.crop(&kept), shifted);
        }
        changed.tensor.concat(given.tensor, 0)
    }
}

impl Coupling {
    fn margin(&self) -> usize {
        self.layers.iter().map(|layer| layer.filter.margin()).sum()
    }

    /// The WaveNet's summed skip connections, for the `kept` frames.
    fn features<'g>(&self, given: Window<'g>, speaker: Tensor<'g>, kept: &Range<usize>, total: usize) -> Tensor<'g> {
        let (mut x, mut margin, mut skips) = (given.map(|given| self.input.apply(given)), self.margin(), None);
        for layer in &self.layers {
            margin -= layer.filter.margin();
            let rows = widen(kept, margin, total);
            let filtered = x.map(|x| layer.speaker.add_to(layer.filter.apply(x), speaker)).crop(&rows);
            let gated = filtered.map(|filtered| filtered.gate([Activation::Tanh, Activation::Sigmoid]));
            skips = Some(
                layer.skip.fused(gated.crop(kept).tensor, Fusion { residuals: [skips, None], ..Fusion::default() }),
            );
            if let Some(residual) = &layer.residual {
                x = x.crop(&rows).map(|x| residual.fused(gated.tensor, Fusion::residual(x)));
            }
            speaker.graph().end_block();
        }
        skips.unwrap_or(x.tensor)
    }
}
