//! The decoder: from the encoded phoneme, the pitch and the energy of each frame to the vocoder's input.

use breeze_error::Result;
use breeze_nn::{Conv1d, ConvSpec, Linear};
use breeze_runtime::Tensor;
use breeze_weights::Loader;

use super::{config::Config, residual::ResidualBlock};

pub struct Decoder {
    /// These halve the curves' rate.
    pitch: Conv1d,
    energy: Conv1d,
    /// A narrow copy of the phonemes, for every block after the first.
    reminder: Linear,
    blocks: Vec<ResidualBlock>,
}

impl Decoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let halve = |name| Conv1d::load(&loader.at(name), ConvSpec::new(1, 1, 3).stride(2));
        Ok(Self {
            pitch: halve("pitch")?,
            energy: halve("energy")?,
            reminder: Linear::load(&loader.at("reminder"), config.hidden, loader.shape("reminder.weight")?[1])?,
            blocks: ResidualBlock::load_all(loader, config)?,
        })
    }

    /// From `[hidden, frames]` and two of `[1, 2 * frames]` to `[channels, 2 * frames]`.
    pub fn apply<'g>(&self, phonemes: Tensor<'g>, [pitch, energy]: [Tensor<'g>; 2], style: Tensor<'g>) -> Tensor<'g> {
        let curves = self.pitch.apply(pitch).concat(self.energy.apply(energy), 0);
        let with_reminder = self.reminder.apply(phonemes).concat(curves, 0);
        self.blocks.iter().enumerate().fold(phonemes, |x, (index, block)| {
            block.apply(x.concat(if index == 0 { curves } else { with_reminder }, 0), style)
        })
    }
}
