//! The vocoder. Each step upsamples, adds the filtered spectrum of a harmonic source, and averages residual blocks of
//! different filter lengths; an inverse STFT gives the samples. Its norms span the whole piece, so it has no windows.

use breeze_error::{Result, ensure};
use breeze_nn::{
    Activation, AdaptiveNorm, Conv1d, ConvSpec, ConvTranspose1d, Fusion, HarmonicSource, InverseStft, Noise, PitchSpan,
    Pointwise, Stft, apply_block, average_blocks, phase,
};
use breeze_runtime::{Array, Input, Session, Tensor, Weight};
use breeze_weights::Loader;

use super::config::{Config, SAMPLE_RATE};

const MOST_SAMPLES_PER_ROW: usize = 1024;
const FRAMES_BETWEEN_CHECKPOINTS: usize = 4096;

pub struct Vocoder {
    source: HarmonicSource,
    stft: Stft,
    /// Its window, on a device that makes the source's spectrum itself.
    window: Option<Weight>,
    steps: Vec<Step>,
    output: Conv1d,
    inverse: InverseStft,
    samples_per_row: usize,
}

struct Step {
    source_filter: Conv1d,
    source_block: Vec<Branch>,
    upsample: ConvTranspose1d,
    blocks: Vec<Vec<Branch>>,
}

/// A dilated layer and a plain one.
struct Branch([Layer; 2]);

/// AdaIN, Snake and a convolution, as one pass over the signal after its statistics.
struct Layer {
    norm: AdaptiveNorm,
    /// Snake's frequency, and its reciprocal.
    snake: [Weight; 2],
    filter: Conv1d,
}

impl Vocoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let (strides, hop) = (loader.sizes("kokoro.vocoder.strides")?, loader.size("kokoro.vocoder.hop")?);
        let samples_per_row = strides.iter().fold(hop, |product, &stride| stride.saturating_mul(product));
        ensure!(samples_per_row <= MOST_SAMPLES_PER_ROW, ModelInvalid, "its vocoder upsamples too much");
        let stft = Stft::new(loader.size("kokoro.vocoder.fft_size")?, hop)?;
        let step = |loader: &Loader, index: usize| {
            let later = strides[index + 1..].iter().product();
            Step::load(loader, config, 2 * stft.bins(), [strides[index], later])
        };
        let [taps, channels, ..] = loader.shape("output.weight")?;
        let (stage, window) = (loader.current_stage(), stft.window().to_vec());
        let has_kernel = stage.device().has_source_spectrum(window.len(), hop);
        let window = has_kernel.then(|| stage.computed(&[window.len()], move |values| values.copy_from_slice(&window)));
        Ok(Self {
            window: window.transpose()?,
            source: HarmonicSource::load(&loader.at("source"), SAMPLE_RATE, samples_per_row, PitchSpan::UpToCentre)?,
            steps: loader.each("steps", strides.len(), step)?,
            output: Conv1d::load(&loader.at("output"), ConvSpec::new(channels, 2 * stft.bins(), taps))?,
            // As in the published graph, which does not divide by the windows' overlap.
            inverse: stft.inverse(loader)?,
            stft,
            samples_per_row,
        })
    }

    /// For one row of the decoder's output, or one value of the pitch.
    pub fn samples_per_row(&self) -> usize {
        self.samples_per_row
    }

    /// [`Self::excite`] and [`Self::render`].
    pub async fn speak(
        &self,
        session: &Session,
        decoded: &Array,
        pitch: &[f32],
        (noise, temperature): (Noise, f32),
        style: Input<'_>,
    ) -> Result<Vec<f32>> {
        // Without noise many bins are zero, and their phases only rounding. That must be the same on every device.
        let Some(window) = self.window.as_ref().filter(|_| temperature > 0.0) else {
            return self.render(session, decoded, &self.excite(session, pitch, noise, temperature).await?, style).await;
        };
        let [tones, noise] = session.timed("source", || self.source.parts(pitch, noise, temperature));
        let inputs = [decoded.input(), tones.input(), noise.input(), style];
        let [samples] = session
            .run("vocoder", inputs, |graph, [decoded, tones, noise, style]| {
                let source =
                    tones.source_spectrum_on_cuda(noise, graph.weight(window), self.stft.hop(), self.source.lead());
                [self.apply(decoded, source, style)]
            })
            .await?;
        Ok(samples.values)
    }

    /// The spectrum of the harmonic source, `[2 * bins, frames]`: magnitudes, then phases.
    pub async fn excite(&self, session: &Session, pitch: &[f32], noise: Noise, temperature: f32) -> Result<Array> {
        let source = self.source.render(session, pitch, noise, temperature).await?;
        let (width, frames) = (2 * self.stft.bins(), self.stft.frames(source.len()));
        let mut spectrum = Vec::with_capacity(width * frames);
        for first in (0..frames).step_by(FRAMES_BETWEEN_CHECKPOINTS) {
            session.timed("source", || {
                self.stft.analyze(&source, first..first + FRAMES_BETWEEN_CHECKPOINTS, |bins| {
                    spectrum.extend(bins.iter().map(|bin| bin.norm_sqr().sqrt()));
                    spectrum.extend(bins.iter().copied().map(phase));
                })
            })?;
            session.checkpoint().await?;
        }
        Ok(Array::from_rows(width, spectrum))
    }

    pub async fn render(
        &self,
        session: &Session,
        decoded: &Array,
        source: &Array,
        style: Input<'_>,
    ) -> Result<Vec<f32>> {
        let inputs = [decoded.input(), source.input(), style];
        let [samples] =
            session.run("vocoder", inputs, |_, [decoded, source, style]| [self.apply(decoded, source, style)]).await?;
        Ok(samples.values)
    }

    fn apply<'g>(&self, decoded: Tensor<'g>, source: Tensor<'g>, style: Tensor<'g>) -> Tensor<'g> {
        let x = self.steps.iter().fold(decoded, |x, step| step.apply(x, source, style));
        let [log_magnitude, angle] =
            self.output.fused(x, Fusion::before(Activation::LeakyRelu(0.01))).end_block().split(0);
        self.inverse.overlap_add(log_magnitude.exp(), angle.sin().end_block())
    }
}

impl Step {
    /// `later` is the product of the strides that follow, by which the source's spectrum is too fast here.
    fn load(loader: &Loader, config: &Config, spectrum: usize, [stride, later]: [usize; 2]) -> Result<Self> {
        let [taps, channels, inputs, _] = loader.shape("upsample.weight")?;
        ensure!(taps >= stride, ModelInvalid, "its vocoder upsamples by {stride} with {taps} taps");
        let source_taps = loader.shape("source_filter.weight")?[0];
        let padding = source_taps.saturating_sub(later).div_ceil(2);
        let source_spec = ConvSpec::new(spectrum, channels, source_taps).stride(later).padding(padding, padding);
        let block = |loader: &Loader, _| Branch::load_block(loader, config, channels);
        Ok(Self {
            source_filter: Conv1d::load(&loader.at("source_filter"), source_spec)?,
            source_block: block(&loader.at("source_block"), 0)?,
            upsample: ConvTranspose1d::load(
                &loader.at("upsample"),
                ConvSpec::new(inputs, channels, taps).stride(stride),
            )?,
            blocks: loader.each("blocks", loader.size("kokoro.vocoder.block_count")?, block)?,
        })
    }

    fn apply<'g>(&self, x: Tensor<'g>, source: Tensor<'g>, style: Tensor<'g>) -> Tensor<'g> {
        let trim = (self.upsample.taps() - self.upsample.stride()) / 2;
        let mut x = self.upsample.apply(x, [trim; 2], Fusion::before(Activation::LeakyRelu(0.1))).end_block();
        // The spectrum has a frame at both ends, so the last step makes up one row by reflection.
        if x.len(1) + 1 == source.len(1) {
            x = x.slice(1, 1..2).concat(x, 1).end_block();
        }
        let apply = |branch: &Branch, x, fusion| branch.apply(x, style, fusion);
        let input = apply_block(&self.source_block, self.source_filter.apply(source).end_block(), Some(x), apply);
        average_blocks(&self.blocks, input, apply)
    }
}

impl Branch {
    fn load_block(loader: &Loader, config: &Config, channels: usize) -> Result<Vec<Self>> {
        let layer = |loader: Loader, dilation| -> Result<Layer> {
            let spec = ConvSpec::new(channels, channels, loader.shape("filter.weight")?[0]).dilation(dilation);
            Ok(Layer {
                norm: config.load_norm(&loader.at("norm"), channels)?,
                snake: [loader.floats("snake", &[channels])?, loader.transformed("snake", &[channels], f32::recip)?],
                filter: Conv1d::load(&loader.at("filter"), spec)?,
            })
        };
        let dilations = loader.sizes("kokoro.vocoder.dilations")?;
        loader.each("branches", dilations.len(), |loader, index| {
            Ok(Self([layer(loader.at(0), dilations[index])?, layer(loader.at(1), 1)?]))
        })
    }

    fn apply<'g>(&self, x: Tensor<'g>, style: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        let [dilated, plain] = &self.0;
        plain.apply(dilated.apply(x, style, Fusion::default()), style, fusion)
    }
}

impl Layer {
    fn apply<'g>(&self, x: Tensor<'g>, style: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        let snake = Some(self.snake.each_ref().map(|weight| x.graph().weight(weight)));
        let before = Pointwise { snake, ..self.norm.over_time(x, style) };
        self.filter.fused(x, Fusion { before, ..fusion }).end_block()
    }
}
