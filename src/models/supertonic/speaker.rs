//! One utterance: for each piece a length, a latent in a few steps, then samples in windows.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use breeze_error::{Result, ensure, error};
use breeze_runtime::{Array, Session, Shared};
use breeze_text::Piece;

use super::{
    config::MOST_STEPS, estimator::Schedule, model::SupertonicModel, noise::NumpyNoise, options::Options,
    reader::SupertonicReader, style::Style, text,
};
use crate::{Context, Model, ModelInfo, Output, Reader, Speaker, SpeechOptions};

/// Of a character.
const TYPICAL_SECONDS: f32 = 0.075;
/// As its makers advise.
const SPEEDS: RangeInclusive<f32> = 0.7..=2.0;
/// The makers' graphs have positions for this many characters, and as many frames.
const MOST_POSITIONS: usize = 1000;

/// In the vocoder's rows. The first is short for early audio; the others keep a CPU's activations in its cache, and a
/// GPU busy.
const FIRST_WINDOW: usize = 48;
const CPU_WINDOW: usize = 288;
const GPU_WINDOW: usize = 1536;

/// In one graph. Each run sends the prompt again, and each step in the graph takes time to record.
const CUDA_STEPS: usize = 2;

pub struct SupertonicSpeaker<'a> {
    model: &'a SupertonicModel,
    session: &'a Session,
    voice: Shared<Voice>,
    temperature: f32,
    /// Runs on from piece to piece, as in the makers' code.
    noise: NumpyNoise,
    /// For a fork: those of its piece, which had to be known to move the noise on.
    known_passes: Option<Passes>,
}

/// The characters and the number of samples of each pass.
type Passes = Vec<(Vec<usize>, usize)>;

/// A style, and what the stages make of it once.
#[derive(PartialEq)]
struct Voice {
    style: Style,
    encoder_style: Array,
    schedule: Schedule,
}

impl<'a> SupertonicSpeaker<'a> {
    pub async fn new(model: &'a SupertonicModel, options: &SpeechOptions, context: &'a Context) -> Result<Self> {
        let (config, session) = (&model.config, &context.session);
        let steps = options.read::<Options>()?.steps.unwrap_or(config.steps);
        ensure!((1..=MOST_STEPS).contains(&steps), InvalidOption, "steps must be from 1 to {MOST_STEPS}, not {steps}");
        let style = model.styles.find(options.voice_name()?, context).await?;
        let encoder_style = model.encoder.prepare(session, &style).await?;
        let schedule = model.estimator.schedule(session, &style, steps).await?;
        let arrays = [&style.timbre, &encoder_style].into_iter().chain(schedule.arrays());
        let bytes = arrays.map(|array| size_of_val(&*array.values)).sum();
        Ok(Self {
            model,
            session,
            voice: session.compute().share(Voice { style, encoder_style, schedule }, bytes)?,
            temperature: options.temperature.unwrap_or(1.0),
            noise: NumpyNoise::new(options.seed),
            known_passes: None,
        })
    }

    /// A piece is one pass, unless preprocessing has stretched it or it is spoken very slowly.
    async fn passes(&self, piece: &Piece) -> Result<Passes> {
        let (config, text) = (&self.model.config, piece.reading());
        let (mut waiting, mut passes) = (vec![text.as_str()], Vec::new());
        while let Some(text) = waiting.pop() {
            let ids = text::ids(text, &piece.style.language.tag, config);
            if let Some(samples) = self.count_samples(&ids, piece.style.speed_or(config.speed)).await? {
                passes.push((ids, samples));
            } else {
                let too_long =
                    || error!(Limit, "'{text:.20}' would take longer than this model can speak. Raise speed");
                waiting.extend(text::halve(text).ok_or_else(too_long)?.into_iter().rev());
            }
        }
        Ok(passes)
    }

    fn frames_for(&self, samples: usize) -> usize {
        samples.div_ceil(self.model.vocoder.samples_per_frame())
    }

    /// `None` if the text or its speech is too long for one pass.
    async fn count_samples(&self, ids: &[usize], speed: f32) -> Result<Option<usize>> {
        if ids.len() > MOST_POSITIONS {
            return Ok(None);
        }
        let seconds = self.model.duration.seconds(self.session, ids, &self.voice.style).await?;
        let seconds = self.session.predicted_or(seconds, || ids.len() as f32 * TYPICAL_SECONDS) / speed;
        ensure!(seconds.is_finite(), ModelInvalid, "The model predicts no length. It or the voice is damaged");
        let samples = ((seconds * self.model.config.sample_rate as f32) as usize).max(1);
        Ok((samples <= MOST_POSITIONS * self.model.vocoder.samples_per_frame()).then_some(samples))
    }

    async fn latent(&mut self, ids: &[usize], frames: usize) -> Result<Array> {
        let (SupertonicModel { config, encoder, estimator, .. }, session) = (self.model, self.session);
        let text = encoder.encode(session, ids, &self.voice.encoder_style).await?;
        let prompt = estimator.prompt(session, text, frames).await?;
        let mut latent = session.timed("estimator", || self.noise.latent(config.latent, frames, self.temperature));
        let (schedule, at_once) = (&self.voice.schedule, if session.device().is_cuda() { CUDA_STEPS } else { 1 });
        for first in (0..schedule.steps()).step_by(at_once) {
            latent = estimator
                .advance(session, &latent, &prompt, schedule, first..schedule.steps().min(first + at_once))
                .await?;
        }
        Ok(latent)
    }

    async fn render(&self, latent: &Array, samples: usize, output: &mut dyn Output) -> Result<()> {
        let vocoder = &self.model.vocoder;
        let (rows, history) = (vocoder.rows(latent), vocoder.history(self.session)?);
        let total = samples.div_ceil(vocoder.samples_per_row());
        let longest = if self.session.device().is_cpu() { CPU_WINDOW } else { GPU_WINDOW };
        // On CUDA a short one would bring the first audio only a millisecond sooner.
        let first = if self.session.device().is_cuda() { longest } else { FIRST_WINDOW };
        let (mut start, mut end) = (0, first.min(total));
        while start < total {
            let mut audio = vocoder.decode(self.session, &rows, start..end, &history).await?;
            audio.truncate(samples - start * vocoder.samples_per_row());
            output.audio(audio)?;
            // Equal windows, so that none is too short to be worth reading the weights for.
            let left = total - end;
            (start, end) = (end, end + left.div_ceil(left.div_ceil(longest).max(1)));
        }
        Ok(())
    }
}

#[async_trait]
impl Model for SupertonicModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reader<'a>(&'a self, options: &'a SpeechOptions, _: &'a Context) -> Result<Box<dyn Reader + 'a>> {
        Ok(Box::new(SupertonicReader::new(&self.config, options)?))
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        Ok(Box::new(SupertonicSpeaker::new(self, options, context).await?))
    }
}

#[async_trait]
impl Speaker for SupertonicSpeaker<'_> {
    async fn speak(&mut self, piece: &Piece, output: &mut dyn Output) -> Result<()> {
        let passes = match self.known_passes.take() {
            Some(passes) => passes,
            None => self.passes(piece).await?,
        };
        for (ids, samples) in passes {
            let latent = self.latent(&ids, self.frames_for(samples)).await?;
            self.render(&latent, samples, output).await?;
        }
        Ok(())
    }

    async fn fork<'f>(&mut self, piece: &Piece, session: &'f Session) -> Result<Option<Box<dyn Speaker + 'f>>>
    where
        Self: 'f,
    {
        let (passes, noise) = (self.passes(piece).await?, self.noise.clone());
        for &(_, samples) in &passes {
            self.noise.latent(self.model.config.latent, self.frames_for(samples), self.temperature);
        }
        Ok(Some(Box::new(SupertonicSpeaker {
            session,
            voice: self.voice.clone(),
            noise,
            known_passes: Some(passes),
            ..*self
        })))
    }

    fn speeds(&self) -> Option<RangeInclusive<f32>> {
        Some(SPEEDS)
    }
}
