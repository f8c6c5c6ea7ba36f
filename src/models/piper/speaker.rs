//! One utterance: phonemes to durations, then the flow and the decoder in windows.

use std::ops::{Range, RangeInclusive};

use async_trait::async_trait;
use breeze_error::{Result, error};
use breeze_nn::{Noise, Window, widen};
use breeze_runtime::{Array, Input, Session};
use breeze_text::Piece;

use super::{
    model::PiperModel,
    reader::{MOST_PHONEMES, PiperReader},
};
use crate::{
    Context, Model, ModelInfo, Output, Reader, Speaker, SpeechOptions,
    contract::{
        options::abridged,
        phonemic,
        phonemic::{Pace, Run},
    },
};

/// Nearly twelve seconds, which only a broken model asks for.
const MOST_FRAMES_PER_TOKEN: f32 = 1000.0;
/// Spelling out can make far more phonemes of a piece than prose has. It is cut at this many, which memory is planned for.
const MOST_TRANSCRIBED: usize = 600;
/// Of a token.
const TYPICAL_FRAMES: f32 = 2.0;
/// Frames of a blank that count towards the word after it.
const LONGEST_PASSAGE: f64 = 1.5;
/// Faster, most tokens are down to one frame, and stretched speech is better understood.
const SPEEDS: RangeInclusive<f32> = 0.5..=1.2;
/// In LUFS, by the name of the voice's data set, from `npm run levels -- --usual`. The first is 0.2 lower
/// than measured, for what the limiter takes of that voice's high peaks.
const LOUDNESS: [(&str, f64); 3] = [("ljspeech", -24.7), ("john", -27.7), ("cori", -25.6)];

/// In frames. Windows start short, for early audio, and grow.
struct Windows {
    first: usize,
    growth: usize,
    longest: usize,
    /// After the first window the flow runs this far ahead, because its margin is wide.
    flow: usize,
}

/// The longest keeps the activations in the last-level cache.
const CPU_WINDOWS: Windows = Windows { first: 24, growth: 2, longest: 96, flow: 256 };
const GPU_WINDOWS: Windows = Windows { longest: 384, ..CPU_WINDOWS };
/// A long one takes it little longer than a short one, and its convolutions need no copy of their input for each tap.
const CUDA_WINDOWS: Windows = Windows { first: 128, growth: 8, longest: 1024, flow: 1024 };

pub struct PiperSpeaker<'a> {
    model: &'a PiperModel,
    session: &'a Session,
    /// The speaker's embedding; a placeholder in a file with one speaker.
    embedding: Array,
    temperature: f32,
    noise: Noise,
    longest_run: usize,
    shortens_pauses: bool,
    is_verbatim: bool,
    runs_spoken: usize,
}

/// The prior of each token, spread over the token's frames.
struct Alignment {
    /// `[2 * latent, tokens]`: means, then deviations.
    prior: Array,
    /// The first frame of each token, and the total.
    starts: Vec<usize>,
    noise: Noise,
}

impl<'a> PiperSpeaker<'a> {
    pub fn new(model: &'a PiperModel, options: &SpeechOptions, session: &'a Session) -> Result<Self> {
        let config = &model.config;
        let voice = options.voice_name()?.map_or(Ok(config.default_voice), |name| {
            let by_number = || name.parse().ok().filter(|&id| id < config.voices.len());
            config.voices.iter().position(|voice| voice == name).or_else(by_number).ok_or_else(|| {
                let voices = abridged(&config.voices);
                error!(InvalidOption, "Unknown voice '{name}'. This file has: {voices}. Other Piper voices are models, such as piper/en_GB-cori-high")
            })
        })?;
        let embedding = model.speakers.as_ref().map_or(Ok(vec![0.0]), |speakers| speakers.rows([voice]))?;
        Ok(Self {
            model,
            session,
            embedding: Array::from_rows(embedding.len(), embedding),
            temperature: options.temperature.unwrap_or(1.0),
            noise: Noise::new(options.seed),
            longest_run: if options.phonemes { MOST_PHONEMES } else { MOST_TRANSCRIBED },
            shortens_pauses: options.pauses().is_some(),
            is_verbatim: options.is_verbatim(),
            runs_spoken: 0,
        })
    }

    fn can_say(&self, run: &Run) -> bool {
        self.model.config.ids_of(&run.symbols).iter().any(Option::is_some)
    }

    async fn speak_run(&mut self, run: &Run, speed: f32, output: &mut dyn Output) -> Result<()> {
        let (table, symbols) = (&self.model.config.ids, self.model.config.ids_of(&run.symbols));
        let mut ids = [table[&'^'].as_slice(), &table[&'_']].concat();
        let mut first_tokens = Vec::new();
        for symbol in symbols {
            first_tokens.push(ids.len());
            ids.extend(symbol.into_iter().flat_map(|symbol| symbol.iter().chain(&table[&'_'])));
        }
        first_tokens.push(ids.len());
        if self.session.is_dry_run() {
            // Each phoneme is followed by a blank.
            ids.resize(ids.len().max(2 * (MOST_TRANSCRIBED + 1)), 0);
        }
        ids.extend(&table[&'$']);

        let (prior, durations, noise) = self.predict(&ids).await?;
        let frame_seconds = self.model.decoder.samples_per_frame() as f64 / f64::from(self.model.config.sample_rate);
        let tokens_of =
            |symbols: Range<usize>| first_tokens[symbols.start] - table[&'_'].len()..first_tokens[symbols.end];
        let pauses: Vec<_> = run.inner_pauses().filter(|_| self.shortens_pauses).map(tokens_of).collect();
        let starts =
            Pace { speed, measured: (!self.is_verbatim).then(|| tokens_of(run.sounds())) }.starts(|control, speed| {
                let (mut starts, scale) = (vec![0], self.model.config.length_scale / control);
                for frames in &durations {
                    starts.push(starts[starts.len() - 1] + (frames * scale).ceil().min(MOST_FRAMES_PER_TOKEN) as usize);
                }
                let most = phonemic::LONGEST_INNER_PAUSE / frame_seconds / f64::from(speed);
                pauses.iter().for_each(|tokens| phonemic::shorten(&mut starts, tokens.clone(), most as usize));
                starts
            });
        let alignment = Alignment { prior, starts, noise };
        // The blank before a symbol holds the passage into its sound, of which the second half is heard as the word.
        // A long one is a pause, which belongs to no word.
        let seconds = |symbols: &Range<usize>| {
            let blank_before = |symbol: usize| {
                [first_tokens[symbol] - table[&'_'].len(), first_tokens[symbol]]
                    .map(|token| alignment.starts[token] as f64)
            };
            let ([blank, start], [end, _]) = (blank_before(symbols.start), blank_before(symbols.end));
            (start - ((start - blank) / 2.0).min(LONGEST_PASSAGE)) * frame_seconds..end * frame_seconds
        };
        run.report_times(seconds, output);
        self.render(&alignment, output).await
    }

    /// Each token's prior and frames, and the noise for sampling them.
    async fn predict(&mut self, ids: &[i32]) -> Result<(Array, Vec<f32>, Noise)> {
        let (model, noise) = (self.model, self.noise.at(self.runs_spoken));
        self.runs_spoken += 1;
        let ids = Input::indices(ids, &[ids.len()]);
        let [hidden, mut prior] = self.session.run("encoder", [ids], |_, [ids]| model.encoder.apply(ids)).await?;
        let width = model.config.latent;
        let logarithms = prior.values.chunks_exact_mut(2 * width).flat_map(|row| &mut row[width..]);
        self.session.timed("encoder", || logarithms.for_each(|value| *value = value.exp()));
        let spread = model.config.duration_noise_scale * self.temperature;
        let draws = [0, 1].map(|half| noise.at(half).normal().take(hidden.rows()).map(|draw| draw * spread).collect());
        let durations = model.durations.predict(self.session, &hidden, &self.embedding, draws).await?;
        let durations = self.session.predicted_or(durations, || vec![TYPICAL_FRAMES; hidden.rows()]);
        Ok((prior, durations, noise.at(2)))
    }

    async fn render(&self, alignment: &Alignment, output: &mut dyn Output) -> Result<()> {
        let (decoder, total) = (&self.model.decoder, alignment.frames());
        let Windows { first, growth, longest, flow } = match self.session.device() {
            device if device.is_cpu() => CPU_WINDOWS,
            device if device.is_cuda() => CUDA_WINDOWS,
            _ => GPU_WINDOWS,
        };
        let width = self.model.config.latent;
        // Only the frames `held` of the latent are kept, so memory does not grow with the sentence.
        let (mut latent, mut held) = (Vec::new(), 0..0);
        let (mut start, mut len) = (0, first);
        while start < total {
            let frames = start..end_without_a_sliver(start, len, longest, total);
            let reach = decoder.reach(&frames, total);
            if held.end < reach.latent.end {
                let wanted = (reach.latent.end - held.end).max(if start == 0 { 0 } else { flow });
                let fresh = held.end..end_without_a_sliver(held.end, wanted, flow + flow / 4, total);
                latent.extend(self.latent(alignment, &fresh).await?.values);
                held.end = fresh.end;
            }
            latent.drain(..(reach.latent.start - held.start) * width);
            held.start = reach.latent.start;
            let window = Input::floats(&latent[..reach.latent.len() * width], &[width, reach.latent.len()]);
            let [samples] = self
                .session
                .run("decoder", [window, self.embedding.input()], |_, [latent, speaker]| {
                    [decoder.apply(latent, speaker, &reach)]
                })
                .await?;
            output.audio(samples.values)?;
            (start, len) = (frames.end, (growth * len).min(longest));
        }
        Ok(())
    }

    async fn latent(&self, alignment: &Alignment, frames: &Range<usize>) -> Result<Array> {
        let (flow, total) = (&self.model.flow, alignment.frames());
        let read = widen(frames, flow.margin(), total);
        let prior = self
            .session
            .timed("flow", || alignment.sample(read.clone(), self.model.config.noise_scale * self.temperature));
        let [latent] = self
            .session
            .run("flow", [prior.input(), self.embedding.input()], |_, [tensor, speaker]| {
                [flow.apply(Window { tensor, start: read.start }, speaker, frames, total)]
            })
            .await?;
        Ok(latent)
    }
}

/// `start + len`, or the total if that would leave less than a quarter of a window. No window grows beyond `longest`,
/// which is what memory is planned for.
fn end_without_a_sliver(start: usize, len: usize, longest: usize, total: usize) -> usize {
    if start + (len + len / 4).min(longest.max(len)) < total { start + len } else { total }
}

impl Alignment {
    fn frames(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    fn sample(&self, frames: Range<usize>, spread: f32) -> Array {
        let width = self.prior.shape[0] / 2;
        let mut values = vec![0.0; width * frames.len()];
        for (frame, row) in frames.zip(values.chunks_exact_mut(width)) {
            let token = self.starts.partition_point(|&start| start <= frame) - 1;
            let (means, deviations) = self.prior.row(token).split_at(width);
            row.iter_mut().zip(self.noise.at(frame).normal()).for_each(|(value, draw)| *value = draw);
            for ((value, mean), deviation) in row.iter_mut().zip(means).zip(deviations) {
                *value = mean + deviation * *value * spread;
            }
        }
        Array::from_rows(width, values)
    }
}

#[async_trait]
impl Model for PiperModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reader<'a>(&'a self, options: &'a SpeechOptions, _: &'a Context) -> Result<Box<dyn Reader + 'a>> {
        Ok(Box::new(PiperReader::new(&self.config, options)?))
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        Ok(Box::new(PiperSpeaker::new(self, options, &context.session)?))
    }
}

#[async_trait]
impl Speaker for PiperSpeaker<'_> {
    async fn speak(&mut self, piece: &Piece, output: &mut dyn Output) -> Result<()> {
        for run in phonemic::runs(piece, self.longest_run) {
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
        let fork = PiperSpeaker { session, embedding: self.embedding.clone(), ..*self };
        self.runs_spoken += phonemic::runs(piece, self.longest_run).into_iter().filter(|run| self.can_say(run)).count();
        Ok(Some(Box::new(fork)))
    }

    fn speeds(&self) -> Option<RangeInclusive<f32>> {
        Some(SPEEDS)
    }

    fn usual_loudness(&self) -> Option<f64> {
        LOUDNESS.iter().find(|(name, _)| self.model.config.voices == [*name]).map(|&(_, loudness)| loudness)
    }
}
