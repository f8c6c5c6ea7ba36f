//! One utterance: its voice and settings, and the way of each piece from text to samples.
//!
//! The flow attends in both directions, so early audio costs a pass of its own over the tokens so far. Each later
//! pass takes the last frames that were made as part of its prompt, and continues them as it would a voice. The vocoder
//! then sees one unbroken spectrogram, and there is no join in the samples.

use std::{f32::consts::PI, sync::Arc};

use async_trait::async_trait;
use breeze_audio::Excerpt;
use breeze_error::{Result, error};
use breeze_nn::Noise;
use breeze_runtime::{Array, Seat, Session, Shared};
use breeze_text::Piece;

use super::{
    Variant, cloning,
    config::MEL_BINS,
    encoder::{FRAMES_PER_TOKEN, LOOK_AHEAD},
    estimator::{Conditions, Schedule},
    generation::{Bounds, Generation, Settings, sampler},
    model::ChatterboxModel,
    options::Options,
    t3::VoiceRows,
    text::Encoded,
    vocoder::{SAMPLES_PER_FRAME, VocoderStream},
    voice,
    voice::{SPEAKER_SIZE, Voice, X_VECTOR_SIZE},
    watermark::WatermarkStream,
};
use crate::{Context, Conversion, Model, ModelInfo, Output, Reader, Reference, Speaker, SpeechOptions};

const DEFAULT_GUIDANCE: f32 = 0.5;
const DEFAULT_EXAGGERATION: f32 = 0.5;
/// What Turbo's makers put after the speech.
const CLOSING_SILENCE: [usize; 3] = [4299; 3];
const SAMPLES_PER_TOKEN: usize = FRAMES_PER_TOKEN * SAMPLES_PER_FRAME;
/// New tokens in each of a stream's passes, with the last for all later ones. They grow, because every pass pays for the
/// whole voice again. The look-ahead holds back about 19 of the first.
const GPU_PASS_TOKENS: &[usize] = &[30, 60, 120, 240];
/// On two fast cores, Turbo makes each of these while the one before is heard.
const CPU_PASS_TOKENS: &[usize] = &[60, 40, 64, 120, 240];
/// Of speech already made, for a pass to continue.
const HISTORY_TOKENS: usize = 50;

pub struct ChatterboxSpeaker<'a> {
    model: &'a ChatterboxModel,
    session: &'a Session,
    options: &'a SpeechOptions,
    own: Options,
    voice: Shared<Voice>,
    watermark: WatermarkStream<'a>,
    pieces_spoken: usize,
    /// New tokens that start each coming pass, unless the piece ends first.
    pass_tokens: &'static [usize],
}

/// S3Gen in the middle of a piece.
pub struct Sound<'a> {
    schedule: Arc<Schedule>,
    noise: Noise,
    /// 1, or 0 for no noise at all.
    deviation: f32,
    pub vocoder: VocoderStream<'a>,
    samples_sent: usize,
    /// Multilingual's T3 ends with a token of noise, which its makers cut off.
    cuts_last_token: bool,
}

impl<'a> ChatterboxSpeaker<'a> {
    pub async fn new(model: &'a ChatterboxModel, options: &'a SpeechOptions, context: &'a Context) -> Result<Self> {
        let (session, own) = (&context.session, options.read::<Options>()?);
        let watermark = model.watermarker.stream(own.watermark.as_ref(), context).await?;
        let chosen = voice::choice::chosen(options, context).await?;
        let voice = chosen.or_else(|| session.is_dry_run().then(longest_voice)).or_else(|| model.voice.clone());
        let voice = voice.ok_or_else(|| {
            error!(
                InvalidOption,
                "This model has no built-in voice, as its checkpoint had no conds.pt. Give a voice or a reference"
            )
        })?;
        let bytes = size_of_val(&*voice.mel) + size_of_val(&*voice.t3_tokens) + size_of_val(&*voice.flow_tokens);
        let voice = session.compute().share(voice, bytes)?;
        let pass_tokens = match (options.streaming, session.device().is_cpu()) {
            (false, _) => &[usize::MAX],
            (true, true) => CPU_PASS_TOKENS,
            (true, false) => GPU_PASS_TOKENS,
        };
        Ok(Self { model, session, options, own, voice, watermark, pieces_spoken: 0, pass_tokens })
    }

    /// Speaks a piece, and gives its speech tokens.
    pub async fn say(&mut self, piece: &Piece, output: &mut dyn Output) -> Result<Vec<usize>> {
        let Encoded { ids, letters } = self.model.frontend.encode(piece)?;
        let bounds = Bounds::new(&piece.spoken, letters, self.own.max_frames);
        let (model, options, variant) = (self.model, self.options, self.model.variant);
        let noise = Noise::new(options.seed).at(self.pieces_spoken);
        self.pieces_spoken += 1;
        let guidance = if variant == Variant::Turbo { 0.0 } else { self.own.guidance.unwrap_or(DEFAULT_GUIDANCE) };
        let settings = Settings { sampler: sampler(variant, options)?, guidance, noise: noise.at(0), bounds };
        let generation = Generation::start(&model.t3, self.session, &*self.voice_rows().await?, &ids, settings).await?;
        let mut sound = self.start_sound(noise.at(1)).await?;
        let (seat, mut tokens, mut tokens_passed) = (Seat::take(self.session, generation), Vec::new(), 0);
        while let Some(token) = seat.next(&model.t3, self.session).await?.transpose()? {
            // Only now is it known that the tokens so far are not the last, which need no pass of their own.
            if tokens.len() - tokens_passed >= self.pass_tokens[0] {
                tokens_passed = tokens.len();
                self.pass_tokens = &self.pass_tokens[usize::from(self.pass_tokens.len() > 1)..];
                seat.during(&model.t3, self.session, self.pass(&mut sound, &tokens, false, output)).await?;
            }
            tokens.push(token);
        }
        let warnings = seat.leave()?.warnings();
        if variant == Variant::Turbo {
            tokens.extend(CLOSING_SILENCE);
        }
        self.pass(&mut sound, &tokens, true, output).await?;
        warnings.for_each(|warning| output.warn(warning));
        Ok(tokens)
    }

    async fn voice_rows(&self) -> Result<Arc<VoiceRows>> {
        let exaggeration = self.own.exaggeration.unwrap_or(DEFAULT_EXAGGERATION);
        let Voice { speaker, t3_tokens, .. } = &*self.voice;
        let key =
            [&exaggeration.to_ne_bytes(), bytemuck::cast_slice(speaker), bytemuck::cast_slice(t3_tokens)].concat();
        self.session.cached(key, self.model.t3.read_voice(self.session, &self.voice, exaggeration)).await
    }

    pub async fn start_sound(&self, noise: Noise) -> Result<Sound<'a>> {
        let (model, session) = (self.model, self.session);
        let steps = self.own.steps.unwrap_or(model.estimator.default_steps());
        let deviation = if self.options.temperature == Some(0.0) { 0.0 } else { 1.0 };
        Ok(Sound {
            schedule: session.cached(steps.to_ne_bytes().into(), model.estimator.schedule(session, steps)).await?,
            noise: noise.at(0),
            deviation,
            vocoder: model.vocoder.stream(session, noise.at(1), deviation),
            samples_sent: 0,
            cuts_last_token: model.variant == Variant::Multilingual,
        })
    }

    /// Sends all the samples that the tokens so far settle.
    pub async fn pass(
        &mut self,
        sound: &mut Sound<'_>,
        tokens: &[usize],
        is_last: bool,
        output: &mut dyn Output,
    ) -> Result<()> {
        let mel = self.new_frames(sound, tokens, if is_last { 0 } else { FRAMES_PER_TOKEN * LOOK_AHEAD }).await?;
        sound.vocoder.push(&mel, is_last).await?;
        let is_cut = is_last && sound.cuts_last_token && tokens.len() > 1;
        let most_samples = (tokens.len() - usize::from(is_cut)) * SAMPLES_PER_TOKEN;
        while let Some(mut samples) = sound.vocoder.next_window().await? {
            samples.truncate(most_samples - sound.samples_sent);
            fade_in(&mut samples, sound.samples_sent);
            sound.samples_sent += samples.len();
            self.pass_on(samples, false, output).await?;
        }
        if is_last { self.pass_on(Vec::new(), true, output).await } else { Ok(()) }
    }

    /// The frames that follow those that the vocoder has, but for the last `held_back`.
    async fn new_frames(&self, sound: &Sound<'_>, tokens: &[usize], held_back: usize) -> Result<Vec<f32>> {
        let (model, session, voice, made) = (self.model, self.session, &*self.voice, &sound.vocoder.mel);
        let skipped_tokens = (made.rows() / FRAMES_PER_TOKEN).saturating_sub(HISTORY_TOKENS);
        let (skipped, voice_frames) = (FRAMES_PER_TOKEN * skipped_tokens, voice.mel.len() / MEL_BINS);
        let rough = model.encoder.encode(session, &[&voice.flow_tokens, &tokens[skipped_tokens..]].concat()).await?;
        let known = [&voice.mel, &made.values[skipped * MEL_BINS..]].concat();
        // A frame has the same noise in every pass.
        let frames = (0..voice_frames).chain(voice_frames + skipped..).take(rough.rows());
        let noise =
            frames.flat_map(|frame| sound.noise.at(frame).normal().take(MEL_BINS)).map(|draw| draw * sound.deviation);
        let (noise, conditions) = (
            Array::from_rows(MEL_BINS, noise.collect()),
            Conditions { rough: &rough, known: &known, x_vector: &voice.x_vector },
        );
        let mel = model.estimator.solve(session, noise, &conditions, &sound.schedule).await?;
        Ok(mel.values.get(known.len()..mel.values.len() - held_back * MEL_BINS).unwrap_or_default().into())
    }
}

#[async_trait]
impl Model for ChatterboxModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn has_steps(&self) -> bool {
        true
    }

    async fn reader<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Reader + 'a>> {
        Ok(Box::new(self.frontend.reader(options, context).await?))
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        Ok(Box::new(ChatterboxSpeaker::new(self, options, context).await?))
    }

    async fn create_voice(&self, reference: &Reference, context: &Context) -> Result<Vec<u8>> {
        Ok(self.cloner.voice_of(&reference.clip, &context.session).await?.to_bytes())
    }

    fn conversion(&self) -> Option<Conversion> {
        Some(Conversion { sample_rate: cloning::features::RATE, options: &["steps", "watermark"] })
    }
}

#[async_trait]
impl Speaker for ChatterboxSpeaker<'_> {
    async fn speak(&mut self, piece: &Piece, output: &mut dyn Output) -> Result<()> {
        self.say(piece, output).await.map(drop)
    }

    async fn fork<'f>(&mut self, _: &Piece, session: &'f Session) -> Result<Option<Box<dyn Speaker + 'f>>>
    where
        Self: 'f,
    {
        // Until then, a piece's passes depend on the lengths of those before it.
        if self.pass_tokens.len() > 1 {
            return Ok(None);
        }
        let (own, voice, watermark) = (self.options.read()?, self.voice.clone(), WatermarkStream::default());
        let fork = ChatterboxSpeaker { session, own, voice, watermark, ..*self };
        self.pieces_spoken += 1;
        Ok(Some(Box::new(fork)))
    }

    async fn pass_on(&mut self, samples: Vec<f32>, is_last: bool, output: &mut dyn Output) -> Result<()> {
        let shaped = output.shape(samples, is_last)?;
        if !shaped.is_empty() {
            output.shaped_audio(self.watermark.push(shaped).await?)?;
        }
        if is_last { output.shaped_audio(self.watermark.finish().await?) } else { Ok(()) }
    }

    /// The recording's own speech tokens take the place of T3's.
    async fn convert(&mut self, excerpt: Excerpt, _: &str, output: &mut dyn Output) -> Result<()> {
        let tokens = self.model.cloner.tokens_of(excerpt.samples, self.session).await?;
        let noise = Noise::new(self.options.seed).at(self.pieces_spoken);
        self.pieces_spoken += 1;
        let mut sound = Sound { cuts_last_token: false, ..self.start_sound(noise).await? };
        self.pass(&mut sound, &tokens, true, output).await?;
        // A voice with an odd number of frames takes one of the excerpt's, and over many the timing would drift.
        output.shaped_audio(vec![0.0; tokens.len() * SAMPLES_PER_TOKEN - sound.samples_sent])
    }
}

/// The makers silence a piece's first frame and fade in the second, where the voice's prompt can spill over.
fn fade_in(samples: &mut [f32], start: usize) {
    for (sample, at) in samples.iter_mut().zip(start..2 * SAMPLES_PER_FRAME) {
        let share = at.saturating_sub(SAMPLES_PER_FRAME) as f32 / (SAMPLES_PER_FRAME - 1) as f32;
        *sample *= 0.5 - 0.5 * (PI * share).cos();
    }
}

/// What a dry run plans for, since a cloned voice can be longer than the built-in one.
fn longest_voice() -> Voice {
    let [t3_tokens, flow_tokens] = [375, 250].map(|count| vec![0; count]);
    let mel = vec![0.0; flow_tokens.len() * FRAMES_PER_TOKEN * MEL_BINS];
    Voice { speaker: vec![0.0; SPEAKER_SIZE], t3_tokens, flow_tokens, mel, x_vector: vec![0.0; X_VECTOR_SIZE] }
}
