//! One utterance: each run of phonemes goes through every stage whole, and comes out as one chunk.

use std::ops::{Range, RangeInclusive};

use async_trait::async_trait;
use breeze_error::{Result, ensure};
use breeze_nn::Noise;
use breeze_runtime::{Array, Input, Session, Shared};
use breeze_text::Piece;

use super::{
    config::SAMPLE_RATE,
    model::KokoroModel,
    prosody::Durations,
    reader::{KokoroReader, SPEEDS},
    voices::{Blend, ROWS, Voice},
};
use crate::{
    Context, Model, ModelInfo, Output, Reader, Speaker, SpeechOptions,
    contract::{
        phonemic,
        phonemic::{Pace, Run},
    },
};

/// What the longest run of phonemes takes at a quarter of the normal speed.
const MOST_SECONDS: f64 = 150.0;
/// Seconds by which a symbol is heard before its frames start, at the normal speed.
const SOUND_LEAD: f64 = 0.075;
/// Of tokens in turn.
const TYPICAL_FRAMES: [f32; 2] = [2.0, 3.0];
/// Marks both ends of a run.
const BOUNDARY: i32 = 0;

pub struct KokoroSpeaker<'a> {
    model: &'a KokoroModel,
    session: &'a Session,
    voice: Shared<Voice>,
    temperature: f32,
    noise: Noise,
    shortens_pauses: bool,
    is_verbatim: bool,
    runs_spoken: usize,
}

/// What the stages before the vocoder make of a run.
pub struct Decoded {
    /// The first frame of each token, and the total.
    pub starts: Vec<usize>,
    /// Pitch and energy.
    pub curves: [Array; 2],
    pub features: Array,
}

impl KokoroModel {
    /// `pauses` are ranges of tokens that are to be kept short.
    pub(super) async fn decode(
        &self,
        session: &Session,
        ids: &[i32],
        styles: [&[f32]; 2],
        pace: &Pace,
        pauses: &[Range<usize>],
    ) -> Result<Decoded> {
        let (tokens, [sound, prosody]) = (Input::indices(ids, &[ids.len()]), styles.map(vector));
        let [context] = session.run("albert", [tokens], |_, [tokens]| [self.albert.apply(tokens)]).await?;
        let Durations { features, frames } = self.durations.predict(session, context, prosody).await?;
        let frames = session.predicted_or(frames, || TYPICAL_FRAMES.into_iter().cycle().take(ids.len()).collect());
        let starts = pace.starts(|control, speed| {
            let mut starts = vec![0_usize];
            for frames in frames.iter().map(|frames| (frames / control).round_ties_even().max(1.0)) {
                starts.push(starts[starts.len() - 1] + usize::from(frames as u16));
            }
            let most = (phonemic::LONGEST_INNER_PAUSE + 2.0 * SOUND_LEAD) / self.frame_seconds() / f64::from(speed);
            pauses.iter().for_each(|tokens| phonemic::shorten(&mut starts, tokens.clone(), most as usize));
            starts
        });
        let seconds = starts[starts.len() - 1] as f64 * self.frame_seconds();
        ensure!(
            seconds <= MOST_SECONDS,
            Limit,
            "A piece would last {seconds:.0} s, and Kokoro speaks {MOST_SECONDS} s at once. Raise the speed or split the text"
        );
        let mut alignment = Vec::new();
        (0..).zip(&starts[1..]).for_each(|(token, &end)| alignment.resize(end, token));
        let alignment = Input::indices(&alignment, &[alignment.len()]);
        let curves = self.curves.predict(session, &features, alignment, prosody).await?;
        let phonemes = self.encoder.encode(session, ids).await?;
        let inputs = [phonemes.input(), alignment, curves[0].input(), curves[1].input(), sound];
        let [features] = session
            .run("decoder", inputs, |_, [phonemes, alignment, pitch, energy, style]| {
                [self.decoder.apply(phonemes.rows_at(alignment), [pitch, energy], style)]
            })
            .await?;
        Ok(Decoded { starts, curves, features })
    }

    fn voice_names<'a>(&'a self, context: &'a Context) -> &'a [String] {
        context.voices.as_ref().map_or(&self.info.voices, |published| &published.names)
    }

    fn blend<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Blend<'a>> {
        Blend::new(options.voice.as_ref(), options.language_among(&self.info.languages)?, self.voice_names(context))
    }

    /// A frame is two rows of the vocoder's input.
    fn frame_seconds(&self) -> f64 {
        2.0 * self.vocoder.samples_per_row() as f64 / f64::from(SAMPLE_RATE)
    }
}

pub fn vector(values: &[f32]) -> Input<'_> {
    Input::floats(values, &[values.len()])
}

impl<'a> KokoroSpeaker<'a> {
    pub fn new(model: &'a KokoroModel, voice: Shared<Voice>, options: &SpeechOptions, session: &'a Session) -> Self {
        Self {
            model,
            session,
            voice,
            temperature: options.temperature.unwrap_or(1.0),
            noise: Noise::new(options.seed),
            shortens_pauses: options.pauses().is_some(),
            is_verbatim: options.is_verbatim(),
            runs_spoken: 0,
        }
    }

    fn can_say(&self, run: &Run) -> bool {
        run.symbols.iter().any(|symbol| self.model.config.ids.contains_key(symbol))
    }

    async fn speak_run(&mut self, run: &Run, speed: f32, output: &mut dyn Output) -> Result<()> {
        let (model, session) = (self.model, self.session);
        let (mut ids, mut first_tokens) = (vec![BOUNDARY], vec![1]);
        for symbol in &run.symbols {
            ids.extend(model.config.ids.get(symbol));
            first_tokens.push(ids.len());
        }
        let (styles, noise) = (self.voice.styles_for(ids.len() - 1), self.noise.at(self.runs_spoken));
        self.runs_spoken += 1;
        ids.push(BOUNDARY);

        // Much of a pause is in the duration of the symbol before it.
        let pauses = run.inner_pauses().filter(|_| self.shortens_pauses);
        let pauses: Vec<_> = pauses.map(|symbols| first_tokens[symbols.start - 1]..first_tokens[symbols.end]).collect();
        let sounds = run.sounds();
        let measured = (!self.is_verbatim).then(|| first_tokens[sounds.start]..first_tokens[sounds.end]);
        let Decoded { starts, curves: [pitch, _], features } =
            model.decode(session, &ids, styles, &Pace { speed, measured }, &pauses).await?;
        let samples = model
            .vocoder
            .speak(session, &features, &pitch.values, (noise, self.temperature), vector(styles[0]))
            .await?;
        let start_of = |symbol: usize| starts[first_tokens[symbol]] as f64 * model.frame_seconds();
        let lead = SOUND_LEAD / f64::from(speed);
        let seconds = |symbols: &Range<usize>| {
            // A word goes on sounding through a space, and the duration of its last symbol takes in any pause after it.
            let next = symbols.end + usize::from(run.symbols.get(symbols.end) == Some(&' '));
            let end = start_of(next).min(start_of(symbols.end - 1) + 2.0 * lead);
            (start_of(symbols.start) - lead).max(0.0)..(end - lead).max(0.0)
        };
        run.report_times(seconds, output);
        if samples.len() <= output.most_at_once() {
            return output.audio(samples);
        }
        for part in samples.chunks(output.most_at_once()) {
            output.audio(part.into())?;
            session.checkpoint().await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Model for KokoroModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reader<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Reader + 'a>> {
        Ok(Box::new(KokoroReader::new(
            &self.config,
            &self.blend(options, context)?,
            self.voice_names(context),
            options,
        )?))
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        let voice = self.voices.mix(&self.blend(options, context)?, context).await?;
        Ok(Box::new(KokoroSpeaker::new(self, voice, options, &context.session)))
    }
}

#[async_trait]
impl Speaker for KokoroSpeaker<'_> {
    async fn speak(&mut self, piece: &Piece, output: &mut dyn Output) -> Result<()> {
        for run in phonemic::runs(piece, ROWS) {
            if self.can_say(&run) {
                self.speak_run(&run, piece.style.speed_or(1.0), output).await?;
            }
        }
        Ok(())
    }

    async fn fork<'f>(&mut self, piece: &Piece, session: &'f Session) -> Result<Option<Box<dyn Speaker + 'f>>>
    where
        Self: 'f,
    {
        let fork = KokoroSpeaker { session, voice: self.voice.clone(), ..*self };
        self.runs_spoken += phonemic::runs(piece, ROWS).into_iter().filter(|run| self.can_say(run)).count();
        Ok(Some(Box::new(fork)))
    }

    fn speeds(&self) -> Option<RangeInclusive<f32>> {
        Some(SPEEDS)
    }

    fn usual_loudness(&self) -> Option<f64> {
        self.voice.loudness
    }
}
