//! HiFT, the vocoder. Each step upsamples, adds the filtered spectrum of a harmonic source, and averages residual
//! blocks of different filter lengths; an inverse STFT gives the samples. All of it is local, so it runs in windows
//! that give the samples of one pass.

use std::ops::Range;

use breeze_error::Result;
use breeze_nn::{
    Activation, Conv1d, ConvSpec, ConvTranspose1d, Fusion, HarmonicSource, InverseStft, Noise, PitchSpan, Pointwise,
    Stft, Window, apply_block, average_blocks, widen,
};
use breeze_runtime::{Array, Session, Tensor, Weight};
use breeze_weights::Loader;

use super::{
    config::{BLOCK_TAPS, Config, DILATIONS, MEL_BINS, SAMPLE_RATE},
    pitch,
    pitch::PitchPredictor,
};

pub const SAMPLES_PER_FRAME: usize = 480;
pub const HARMONICS: usize = 9;
pub const OUTER_TAPS: usize = 7;
pub const STEPS: [StepSpec; 3] = [
    StepSpec { stride: 8, taps: 16, source_stride: 15, source_block_taps: 7 },
    StepSpec { stride: 5, taps: 11, source_stride: 3, source_block_taps: 7 },
    StepSpec { stride: 3, taps: 7, source_stride: 1, source_block_taps: 11 },
];
const FFT_SIZE: usize = 16;
const HOP: usize = 4;
/// Two values for each bin.
pub const SPECTRUM_WIDTH: usize = FFT_SIZE + 2;
const ROWS_PER_FRAME: usize = SAMPLES_PER_FRAME / HOP;
/// Rows of a spectrum on either side of a sample that hold it.
const SPECTRUM_MARGIN: usize = FFT_SIZE / HOP / 2;
const SNAKE_EPSILON: f32 = 1e-9;
const LARGEST_MAGNITUDE: f32 = 100.0;
const LARGEST_SAMPLE: f32 = 0.99;
/// In frames. Keeps the activations small.
const LONGEST_WINDOW: usize = 192;

#[derive(Clone, Copy)]
pub struct StepSpec {
    stride: usize,
    pub taps: usize,
    /// Rows of the source's spectrum for one row of this step's output.
    source_stride: usize,
    pub source_block_taps: usize,
}

impl StepSpec {
    pub fn source_filter_taps(&self) -> usize {
        if self.is_last() { 1 } else { 2 * self.source_stride }
    }

    /// A spectrum has a row at both ends, so the last step makes up one more by reflection.
    fn is_last(&self) -> bool {
        self.source_stride == 1
    }

    /// Rows that the upsampling spills over each end.
    fn trim(&self) -> usize {
        (self.taps - self.stride) / 2
    }
}

pub struct Vocoder {
    pitch: PitchPredictor,
    pub source: HarmonicSource,
    stft: Stft,
    input: Conv1d,
    steps: Vec<Step>,
    output: Conv1d,
    inverse: InverseStft,
}

struct Step {
    spec: StepSpec,
    upsample: ConvTranspose1d,
    source_filter: Conv1d,
    source_block: Vec<Branch>,
    blocks: Vec<Vec<Branch>>,
}

/// A dilated layer and a plain one.
struct Branch([Layer; 2]);

struct Layer {
    /// Snake's frequency and gain.
    snake: [Weight; 2],
    filter: Conv1d,
}

/// The rows that one window of output needs at each point.
struct Reach {
    mel: Range<usize>,
    spectrum: Range<usize>,
    steps: Vec<StepReach>,
    into_output: Range<usize>,
    into_inverse: Range<usize>,
}

struct StepReach {
    into_upsample: Range<usize>,
    into_blocks: Range<usize>,
    into_source_block: Range<usize>,
    /// What the source's filter reads, and the zeros that it reads beyond the spectrum's ends.
    spectrum: Range<usize>,
    padding: [usize; 2],
}

impl Vocoder {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let (stft, channels) = (Stft::new(FFT_SIZE, HOP)?, config.vocoder_channels);
        // The pitch must not be rounded, as the source sums it into a phase.
        let (pitch, loader) = (PitchPredictor::load(&loader.at("pitch"), config)?, &loader.only_heard());
        let outer =
            |name, inputs, outputs| Conv1d::load(&loader.at(name), ConvSpec::new(inputs, outputs, OUTER_TAPS).direct());
        Ok(Self {
            pitch,
            source: HarmonicSource::load(&loader.at("source"), SAMPLE_RATE, SAMPLES_PER_FRAME, PitchSpan::OwnFrame)?,
            input: outer("input", MEL_BINS, channels)?,
            steps: loader.each("steps", STEPS.len(), |loader, index| Step::load(loader, config, index))?,
            output: outer("output", channels >> STEPS.len(), SPECTRUM_WIDTH)?,
            inverse: stft.inverse(loader)?,
            stft,
        })
    }

    /// `temperature` scales the source's noise.
    pub fn stream<'a>(&'a self, session: &'a Session, noise: Noise, temperature: f32) -> VocoderStream<'a> {
        let mel = Array::from_rows(MEL_BINS, Vec::new());
        VocoderStream {
            vocoder: self,
            session,
            noise,
            temperature,
            mel,
            pitch: Vec::new(),
            source: Vec::new(),
            frames: 0..0,
        }
    }

    /// Frames of pitch that a window needs beyond its end.
    fn look_ahead(&self) -> usize {
        let reach = self.reach(&(0..1), LONGEST_WINDOW);
        reach.mel.end.max((reach.spectrum.end + SPECTRUM_MARGIN).div_ceil(ROWS_PER_FRAME)) - 1
    }

    /// Works backwards from the samples of `frames`, out of `total`.
    fn reach(&self, frames: &Range<usize>, total: usize) -> Reach {
        let spectrum_rows = total * ROWS_PER_FRAME + 1;
        let into_inverse =
            widen(&(frames.start * ROWS_PER_FRAME..frames.end * ROWS_PER_FRAME + 1), SPECTRUM_MARGIN, spectrum_rows);
        let into_output = widen(&into_inverse, self.output.margin(), spectrum_rows);
        let (mut rows, mut steps) = (into_output.clone(), Vec::new());
        for step in self.steps.iter().rev() {
            steps.insert(0, step.reach(&rows, total));
            rows = steps[0].into_upsample.clone();
        }
        let spectrum = steps
            .iter()
            .fold(into_output.clone(), |all, step| all.start.min(step.spectrum.start)..all.end.max(step.spectrum.end));
        Reach { mel: widen(&rows, self.input.margin(), total), spectrum, steps, into_output, into_inverse }
    }

    /// The samples of some frames of `mel`, given the source's samples.
    pub async fn render(
        &self,
        session: &Session,
        mel: &Array,
        source: &[f32],
        frames: Range<usize>,
    ) -> Result<Vec<f32>> {
        let reach = self.reach(&frames, mel.rows());
        let mut spectrum = Vec::with_capacity(SPECTRUM_WIDTH * reach.spectrum.len());
        session.timed("source", || {
            self.stft.analyze(source, reach.spectrum.clone(), |bins| {
                spectrum.extend(bins.iter().map(|bin| bin.re));
                spectrum.extend(bins.iter().map(|bin| bin.im));
            })
        })?;
        let spectrum = Array::from_rows(SPECTRUM_WIDTH, spectrum);
        let [sums] = session
            .run("vocoder", [mel.input_rows(reach.mel.clone()), spectrum.input()], |_, [mel, spectrum]| {
                let spectrum = Window { tensor: spectrum, start: reach.spectrum.start };
                let x = Window { tensor: self.input.apply(mel).end_block(), start: reach.mel.start };
                let x = self.steps.iter().zip(&reach.steps).fold(x, |x, (step, reach)| step.apply(x, spectrum, reach));
                let x = x
                    .crop(&reach.into_output)
                    .map(|x| self.output.fused(x, Fusion::before(Activation::LeakyRelu(0.01))));
                let [log_magnitude, phase] = x.crop(&reach.into_inverse).tensor.end_block().split(0);
                [self.inverse.overlap_add(log_magnitude.exp().clamp(0.0, LARGEST_MAGNITUDE), phase.sin().end_block())]
            })
            .await?;
        let (wanted, rows) =
            (frames.start * SAMPLES_PER_FRAME..frames.end * SAMPLES_PER_FRAME, mel.rows() * ROWS_PER_FRAME + 1);
        let sums = sums.values.into_iter().skip(wanted.start - reach.into_inverse.start * HOP);
        let finish =
            |(at, sum): (usize, f32)| (sum / self.stft.overlap(at, rows)).clamp(-LARGEST_SAMPLE, LARGEST_SAMPLE);
        Ok(session.timed("vocoder", || wanted.zip(sums).map(finish).collect()))
    }
}

/// One piece of speech on its way through the vocoder.
pub struct VocoderStream<'a> {
    vocoder: &'a Vocoder,
    session: &'a Session,
    noise: Noise,
    temperature: f32,
    /// All frames so far.
    pub mel: Array,
    pub pitch: Vec<f32>,
    pub source: Vec<f32>,
    /// Those whose samples can be made, and have not been.
    frames: Range<usize>,
}

impl VocoderStream<'_> {
    pub async fn push(&mut self, mel: &[f32], is_last: bool) -> Result<()> {
        let Self { vocoder, session, noise, temperature, .. } = *self;
        self.mel = Array::from_rows(MEL_BINS, [&self.mel.values, mel].concat());
        let [pitch_margin, look_ahead] = if is_last { [0, 0] } else { [pitch::MARGIN, vocoder.look_ahead()] };
        let settled = self.pitch.len()..self.mel.rows().saturating_sub(pitch_margin);
        if !settled.is_empty() {
            self.pitch.extend(vocoder.pitch.predict(session, &self.mel, settled).await?);
            vocoder.source.extend(session, &mut self.source, &self.pitch, noise, temperature).await?;
        }
        self.frames.end = self.pitch.len().saturating_sub(look_ahead);
        Ok(())
    }

    /// `None` until more frames are pushed.
    pub async fn next_window(&mut self) -> Result<Option<Vec<f32>>> {
        if self.frames.is_empty() {
            return Ok(None);
        }
        let start = self.frames.start;
        self.frames.start += self.frames.len().div_ceil(self.frames.len().div_ceil(LONGEST_WINDOW));
        self.vocoder.render(self.session, &self.mel, &self.source, start..self.frames.start).await.map(Some)
    }
}

impl Step {
    fn load(loader: &Loader, config: &Config, index: usize) -> Result<Self> {
        let (spec, channels) = (STEPS[index], config.vocoder_channels >> (index + 1));
        let upsampling = ConvSpec::new(2 * channels, channels, spec.taps).stride(spec.stride).direct();
        let filtering = ConvSpec::new(SPECTRUM_WIDTH, channels, spec.source_filter_taps()).stride(spec.source_stride);
        let block = |loader: &Loader, taps| Branch::load_block(loader, config.vocoder_branches, channels, taps);
        Ok(Self {
            spec,
            upsample: ConvTranspose1d::load(&loader.at("upsample"), upsampling)?,
            source_filter: Conv1d::load(&loader.at("source_filter"), filtering)?,
            source_block: block(&loader.at("source_block"), spec.source_block_taps)?,
            blocks: loader.each("blocks", config.vocoder_blocks, |loader, index| block(loader, BLOCK_TAPS[index]))?,
        })
    }

    /// For `rows` of its output, in a piece of so many frames.
    fn reach(&self, rows: &Range<usize>, frames: usize) -> StepReach {
        let (StepSpec { stride, source_stride, .. }, reflected) = (self.spec, usize::from(self.spec.is_last()));
        let upsampled_rows = frames * ROWS_PER_FRAME / source_stride;
        let margin = |block: &Vec<Branch>| block.iter().map(Branch::margin).sum::<usize>();
        let into_blocks = widen(rows, self.blocks.iter().map(margin).max().unwrap_or(0), upsampled_rows + reflected);
        let into_source_block = widen(&into_blocks, margin(&self.source_block), upsampled_rows + reflected);
        let touched = widen(&into_blocks, self.spec.trim() + reflected, upsampled_rows);
        // Counted from the start of the padding.
        let (before, first) = (source_stride / 2, into_source_block.start * source_stride);
        let end = (into_source_block.end - 1) * source_stride + self.spec.source_filter_taps();
        let spectrum = first.saturating_sub(before)..(end - before).min(frames * ROWS_PER_FRAME + 1);
        StepReach {
            into_upsample: touched.start / stride..touched.end.div_ceil(stride),
            into_blocks,
            into_source_block,
            padding: [before.saturating_sub(first), end - before - spectrum.end],
            spectrum,
        }
    }

    fn apply<'g>(&self, x: Window<'g>, spectrum: Window<'g>, reach: &StepReach) -> Window<'g> {
        let leaky = Fusion::before(Activation::LeakyRelu(0.1));
        let tensor = self.upsample.apply(x.crop(&reach.into_upsample).tensor, [self.spec.trim(); 2], leaky).end_block();
        let upsampled = match reach.into_upsample.start * self.spec.stride {
            0 if self.spec.is_last() => Window { tensor: tensor.slice(1, 1..2).concat(tensor, 1), start: 0 },
            start => Window { tensor, start: start + usize::from(self.spec.is_last()) },
        };
        let filtered =
            self.source_filter.padded(spectrum.crop(&reach.spectrum).tensor, reach.padding, Fusion::default());
        let source = Window {
            tensor: apply_block(&self.source_block, filtered.end_block(), None, Branch::apply),
            start: reach.into_source_block.start,
        };
        let average = |x| average_blocks(&self.blocks, x + source.crop(&reach.into_blocks).tensor, Branch::apply);
        upsampled.crop(&reach.into_blocks).map(average)
    }
}

impl Branch {
    fn load_block(loader: &Loader, branches: usize, channels: usize, taps: usize) -> Result<Vec<Self>> {
        let layer = |loader: Loader, dilation| -> Result<Layer> {
            let gain = loader.transformed("snake", &[channels], |frequency| (frequency + SNAKE_EPSILON).recip())?;
            let filter =
                Conv1d::load(&loader.at("filter"), ConvSpec::new(channels, channels, taps).dilation(dilation))?;
            Ok(Layer { snake: [loader.floats("snake", &[channels])?, gain], filter })
        };
        loader.each("branches", branches, |loader, index| {
            Ok(Self([layer(loader.at(0), DILATIONS[index])?, layer(loader.at(1), 1)?]))
        })
    }

    fn margin(&self) -> usize {
        self.0.iter().map(|layer| layer.filter.margin()).sum()
    }

    fn apply<'g>(&self, x: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        let [dilated, plain] = &self.0;
        plain.apply(dilated.apply(x, Fusion::default()), fusion)
    }
}

impl Layer {
    fn apply<'g>(&self, x: Tensor<'g>, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        let [frequency, gain] = self.snake.each_ref().map(|weight| x.graph().weight(weight));
        self.filter.fused(x, Fusion { before: Pointwise::snake(frequency, gain), ..fusion }).end_block()
    }
}
