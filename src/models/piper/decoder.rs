//! The HiFi-GAN decoder: each step upsamples, then averages residual blocks of different filter lengths.

use std::ops::Range;

use breeze_error::{Result, ensure};
use breeze_nn::{Activation, Conv1d, ConvSpec, ConvTranspose1d, Fusion, Window, average_blocks, widen};
use breeze_runtime::Tensor;
use breeze_weights::Loader;

use super::config::{Conditioning, Config};

const LEAKY: Activation = Activation::LeakyRelu(0.1);
const MOST_SAMPLES_PER_FRAME: usize = 4096;

pub struct Decoder {
    input: Conv1d,
    speaker: Conditioning,
    steps: Vec<Step>,
    output: Conv1d,
}

struct Step {
    upsample: ConvTranspose1d,
    /// Each block is a chain of residual branches.
    blocks: Vec<Vec<Branch>>,
}

/// High-quality voices put an undilated convolution after each dilated one.
struct Branch {
    dilated: Conv1d,
    plain: Option<Conv1d>,
}

/// The rows that one window of output needs at each point of the decoder.
pub struct Reach {
    /// Frames of latent.
    pub latent: Range<usize>,
    /// For each step, the rows that go into its upsampling and into its blocks.
    steps: Vec<[Range<usize>; 2]>,
    last: Range<usize>,
    samples: Range<usize>,
}

impl Decoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let (strides, block_count) =
            (loader.sizes("piper.decoder.strides")?, loader.size("piper.decoder.block_count")?);
        let samples_per_frame = strides.iter().fold(1, |product, &stride| stride.saturating_mul(product));
        ensure!(samples_per_frame <= MOST_SAMPLES_PER_FRAME, ModelInvalid, "its decoder upsamples too much");
        let convolution = |loader: &Loader, dilation| {
            let [taps, inputs, outputs, _] = loader.shape("weight")?;
            Conv1d::load(loader, ConvSpec::new(inputs, outputs, taps).dilation(dilation))
        };
        let block = |loader: &Loader, index, is_first_step| {
            let dilations = loader.sizes(&format!("piper.decoder.dilations.{index}"))?;
            loader.each("branches", dilations.len(), |loader, index| {
                let plain = loader.has("plain.weight").then(|| convolution(&loader.at("plain"), 1)).transpose()?;
                // The many layers of a high-quality voice magnify the rounding of its first ones.
                let is_sensitive = is_first_step && plain.is_some();
                let dilated = if is_sensitive { loader.only_heard_but_sensitive() } else { loader.clone() };
                Ok(Branch { dilated: convolution(&dilated.at("dilated"), dilations[index])?, plain })
            })
        };
        let step = |loader: &Loader, index: usize| {
            let [taps, outputs, inputs, _] = loader.shape("upsample.weight")?;
            let even_overhang = taps.checked_sub(strides[index]).is_some_and(|overhang| overhang.is_multiple_of(2));
            ensure!(even_overhang, ModelInvalid, "its decoder upsamples by {} with {taps} taps", strides[index]);
            let spec = ConvSpec::new(inputs, outputs, taps).stride(strides[index]);
            let upsample = if index == 0 { loader.only_heard_but_sensitive() } else { loader.clone() }.at("upsample");
            Ok(Step {
                upsample: ConvTranspose1d::load(&upsample, spec)?,
                blocks: loader.each("blocks", block_count, |loader, at| block(loader, at, index == 0))?,
            })
        };
        // This and the first upsampling have little of the work, and would cause most of the error.
        let input = convolution(&loader.only_heard_but_sensitive().at("input"), 1)?;
        let output = convolution(&loader.at("output"), 1)?;
        ensure!(output.shape().outputs == 1, ModelInvalid, "its decoder has several output channels");
        Ok(Self {
            speaker: config.load_conditioning(loader, input.shape().outputs)?,
            input,
            steps: loader.each("steps", strides.len(), step)?,
            output,
        })
    }

    pub fn samples_per_frame(&self) -> usize {
        self.steps.iter().map(|step| step.upsample.stride()).product()
    }

    /// Works backwards from the samples of `frames`, out of `total`.
    pub fn reach(&self, frames: &Range<usize>, total: usize) -> Reach {
        let mut rate = self.samples_per_frame();
        let samples = frames.start * rate..frames.end * rate;
        let last = widen(&samples, self.output.margin(), total * rate);
        let (mut rows, mut steps) = (last.clone(), Vec::new());
        for step in self.steps.iter().rev() {
            let into_blocks = widen(&rows, step.margin(), total * rate);
            let touched = widen(&into_blocks, step.trim(), total * rate);
            let stride = step.upsample.stride();
            (rows, rate) = (touched.start / stride..touched.end.div_ceil(stride), rate / stride);
            steps.insert(0, [rows.clone(), into_blocks]);
        }
        Reach { latent: widen(&rows, self.input.margin(), total), steps, last, samples }
    }

    /// From the frames `reach.latent` to the window's samples.
    pub fn apply<'g>(&self, latent: Tensor<'g>, speaker: Tensor<'g>, reach: &Reach) -> Tensor<'g> {
        let mut x =
            Window { tensor: self.speaker.add_to(self.input.apply(latent), speaker), start: reach.latent.start };
        for (step, [into_upsample, into_blocks]) in self.steps.iter().zip(&reach.steps) {
            let tensor = step.upsample.apply(x.crop(into_upsample).tensor, [step.trim(); 2], Fusion::before(LEAKY));
            let upsampled = Window { tensor: tensor.end_block(), start: into_upsample.start * step.upsample.stride() };
            x = upsampled.crop(into_blocks).map(|x| average_blocks(&step.blocks, x, Branch::apply));
        }
        let fusion = Fusion { after: Activation::Tanh, ..Fusion::before(Activation::LeakyRelu(0.01)) };
        x.crop(&reach.last).map(|x| self.output.fused(x, fusion)).crop(&reach.samples).tensor
    }
}

impl Step {
    /// Rows that the upsampling spills over each end.
    fn trim(&self) -> usize {
        (self.upsample.taps() - self.upsample.stride()) / 2
    }

    fn margin(&self) -> usize {
        let branch_margin = |branch: &Branch| branch.dilated.margin() + branch.plain.as_ref().map_or(0, Conv1d::margin);
        self.blocks.iter().map(|branches| branches.iter().map(branch_margin).sum()).max().unwrap_or(0)
    }
}

impl Branch {
    fn apply<'g>(&self, x: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        let fusion = Fusion { before: LEAKY.into(), ..fusion };
        match &self.plain {
            Some(plain) => plain.fused(self.dilated.fused(x, Fusion::before(LEAKY)), fusion),
            None => self.dilated.fused(x, fusion),
        }
        .end_block()
    }
}
