//! Turns a model's output into the caller's chunks: resampled, with their text, word times, warnings and timings.

use std::ops::Range;

use breeze_audio::Resampler;
use breeze_error::{Result, ensure};
use breeze_models::{Output, SpeechOptions};
use breeze_runtime::Session;
use breeze_text::{Piece, Word};
use serde::Deserialize;

use crate::scheduling::mailbox::{Chunk, Mailbox, TimedWord};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    sample_rate: Option<u32>,
}

pub struct Delivery<'a> {
    session: &'a Session,
    mailbox: &'a Mailbox,
    model_rate: u32,
    output_rate: u32,
    is_streaming: bool,
    /// Only during a piece: its table is too large for every waiting request to keep.
    resampler: Option<Resampler>,
    /// What has been gathered for the next chunk.
    next: Chunk,
    /// Of the piece being spoken.
    words: Vec<Word>,
    delivered_samples: usize,
    /// Where the model's next sample falls. The resampler holds a few back, so this can be past what was delivered.
    seconds: f64,
}

impl<'a> Delivery<'a> {
    pub fn new(session: &'a Session, mailbox: &'a Mailbox, model_rate: u32, options: &SpeechOptions) -> Result<Self> {
        let output_rate = options.read::<Options>()?.sample_rate.unwrap_or(model_rate);
        Ok(Self {
            session,
            mailbox,
            model_rate,
            output_rate,
            is_streaming: options.streaming,
            resampler: None,
            next: Chunk::default(),
            words: Vec::new(),
            delivered_samples: 0,
            seconds: 0.0,
        })
    }

    pub fn begin(&mut self, piece: &Piece) {
        self.next.text.push_str(&piece.source);
        self.next.warnings.extend_from_slice(&piece.warnings);
        self.words.clone_from(&piece.words);
    }

    /// Each piece is resampled on its own, so that its end never waits for text that has not come.
    pub fn end(&mut self) -> Result<()> {
        let tail = self.resampler.take().map_or(Ok(Vec::new()), |mut resampler| resampler.flush())?;
        self.delivered_samples += tail.len();
        self.seconds = self.delivered_seconds();
        let mut unread = self.mailbox.chunks.lock();
        match unread.back_mut() {
            Some(last) => last.samples.extend(tail),
            None if tail.is_empty() => {}
            None => unread.push_back(Chunk { samples: tail, sample_rate: self.output_rate, ..Chunk::default() }),
        }
        Ok(())
    }

    /// Sends what no audio has carried: warnings at once, and unspoken text before it piles up.
    pub fn send_remarks(&mut self) {
        if !self.next.warnings.is_empty() || self.next.text.len() > 4096 {
            self.send(Vec::new(), 0);
        }
    }

    pub async fn silence(&mut self, seconds: f32) -> Result<()> {
        let mut left = (f64::from(seconds) * f64::from(self.output_rate)).round() as usize;
        while left > 0 {
            let len = if self.is_streaming { left.min(self.output_rate as usize) } else { left };
            self.send(Vec::new(), len);
            left -= len;
            self.session.checkpoint().await?;
        }
        self.seconds = self.delivered_seconds();
        Ok(())
    }

    fn delivered_seconds(&self) -> f64 {
        self.delivered_samples as f64 / f64::from(self.output_rate)
    }

    fn send(&mut self, samples: Vec<f32>, silence: usize) {
        self.delivered_samples += samples.len() + silence;
        let timings =
            self.session.take_timings().into_iter().map(|(stage, time)| (stage, time.as_secs_f64() * 1e3)).collect();
        let chunk =
            Chunk { samples, silence, sample_rate: self.output_rate, timings, ..std::mem::take(&mut self.next) };
        self.mailbox.chunks.lock().push_back(chunk);
        self.session.pacer().hurry();
    }
}

impl Output for Delivery<'_> {
    fn audio(&mut self, samples: Vec<f32>) -> Result<()> {
        ensure!(samples.iter().all(|sample| sample.is_finite()), ModelInvalid, "The model's samples are not numbers");
        self.seconds += samples.len() as f64 / f64::from(self.model_rate);
        let samples = if self.model_rate == self.output_rate {
            samples
        } else {
            self.session.timed("resample", || match &mut self.resampler {
                Some(resampler) => resampler.push(&samples),
                None => self.resampler.insert(Resampler::new(self.model_rate, self.output_rate)?).push(&samples),
            })?
        };
        if !samples.is_empty() {
            self.send(samples, 0);
        }
        Ok(())
    }

    fn timing(&mut self, word: usize, seconds: Range<f64>) {
        let Some(Word { text, source, .. }) = self.words.get(word) else { return };
        let (start, end, from, to) =
            (self.seconds + seconds.start, self.seconds + seconds.end, source.start, source.end);
        // A word that was cut between two runs of the model is reported by both.
        match self.next.words.last_mut().filter(|last| (last.from, last.to) == (from, to)) {
            Some(last) => last.end = end,
            None => self.next.words.push(TimedWord { text: text.clone(), start, end, from, to }),
        }
    }

    fn warn(&mut self, warning: String) {
        self.next.warnings.push(warning);
    }
}
