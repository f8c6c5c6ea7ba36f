//! Turns a model's output into the caller's chunks: with their pauses and level, text, times, warnings and timings.

mod chain;
mod timeline;

use std::{collections::HashMap, ops::Range};

use breeze_audio::Leveller;
use breeze_error::{Result, ensure};
use breeze_models::{Output, Setting, SpeechOptions};
use breeze_runtime::Session;
use breeze_text::Piece;
use chain::{Chain, Sound};
use serde::Deserialize;
use timeline::Timeline;

use crate::{
    gaps::Gaps,
    scheduling::mailbox::{Chunk, Mailbox},
};

/// In LUFS: the usual level of speech in one channel, which is -16 when it is played on two.
const USUAL_LOUDNESS: f64 = -19.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    sample_rate: Option<u32>,
    loudness: Option<Setting<f64>>,
}

pub struct Delivery<'a> {
    session: &'a Session,
    mailbox: &'a Mailbox,
    sound: Sound,
    is_streaming: bool,
    gaps: Gaps,
    /// By the name that `<voice>` gave, for the voices that are not speaking.
    levellers: HashMap<Option<String>, Box<Leveller>>,
    /// The voice that spoke last.
    voice: Option<(Option<String>, Box<Leveller>)>,
    /// Only during a piece that is spoken.
    chain: Option<Box<Chain>>,
    timeline: Timeline,
    /// What the model has made of the piece so far.
    model_seconds: f64,
    /// At the end of what was delivered. They count towards the next pause.
    quiet_seconds: f64,
    /// What has been gathered for the next chunk.
    next: Chunk,
    delivered_samples: usize,
}

impl<'a> Delivery<'a> {
    pub fn new(session: &'a Session, mailbox: &'a Mailbox, model_rate: u32, options: &SpeechOptions) -> Result<Self> {
        let Options { sample_rate, loudness } = options.read()?;
        let (output_rate, loudness) = (sample_rate.unwrap_or(model_rate), options.setting(loudness, USUAL_LOUDNESS));
        Ok(Self {
            session,
            mailbox,
            sound: Sound { model_rate, output_rate, trims: options.pauses().is_some(), loudness },
            is_streaming: options.streaming,
            gaps: Gaps::new(options),
            levellers: HashMap::new(),
            voice: None,
            chain: None,
            timeline: Timeline::default(),
            model_seconds: 0.0,
            quiet_seconds: 0.0,
            next: Chunk::default(),
            delivered_samples: 0,
        })
    }

    /// The pause goes out before the piece is worked on, so that a player has it to play meanwhile.
    pub async fn pause_before(&mut self, piece: &Piece) -> Result<()> {
        let seconds = self.gaps.before(piece);
        self.gaps.pass(piece);
        self.silence(seconds, true).await
    }

    /// `usual_loudness` is that of the piece's voice.
    pub fn begin(&mut self, piece: &Piece, usual_loudness: Option<f64>) {
        self.next.text.push_str(&piece.source);
        self.next.warnings.extend_from_slice(&piece.warnings);
        (self.timeline, self.model_seconds) = (Timeline::new(piece, self.delivered_seconds()), 0.0);
        if !piece.is_silent() {
            self.levellers.extend(self.voice.take());
            let known = self.levellers.remove(&piece.style.voice);
            let mut leveller = known.unwrap_or_else(|| Box::new(Leveller::new(self.sound.model_rate, usual_loudness)));
            leveller.begin();
            self.chain =
                Some(Box::new(Chain::new(self.sound, &leveller, piece.style.volume, self.delivered_samples == 0)));
            self.voice = Some((piece.style.voice.clone(), leveller));
        }
    }

    pub fn end(&mut self) -> Result<()> {
        let (mut tail, removed) = (Vec::new(), self.removed_seconds());
        if let Some((chain, (_, leveller))) = self.chain.take().zip(self.voice.as_mut()) {
            (tail, self.quiet_seconds) = chain.finish(leveller, self.session)?;
        }
        self.timeline.fill(&mut self.next, removed);
        let end = self.delivered_seconds() + tail.len() as f64 / f64::from(self.sound.output_rate);
        std::mem::take(&mut self.timeline).finish(&mut self.next, end);
        if tail.is_empty() {
            return Ok(());
        }
        // A few milliseconds are not worth a chunk of their own, unless no other has carried the piece's text.
        if let Some(last) =
            self.mailbox.chunks.lock().back_mut().filter(|last| last.silence == 0 && self.next.text.is_empty())
        {
            self.delivered_samples += tail.len();
            last.samples.extend(tail);
            last.marks.append(&mut self.next.marks);
            return Ok(());
        }
        self.send(tail, 0);
        Ok(())
    }

    /// Sends what no audio has carried: warnings and marks at once, and unspoken text before it piles up.
    pub fn send_remarks(&mut self) {
        if !self.next.warnings.is_empty() || !self.next.marks.is_empty() || self.next.text.len() > 4096 {
            self.send(Vec::new(), 0);
        }
    }

    /// Makes the silence after the last sound longer by `seconds`. `is_pause` unless the text asked for it.
    pub async fn silence(&mut self, seconds: f64, is_pause: bool) -> Result<()> {
        let (rate, counted) = (self.sound.output_rate, self.quiet_seconds.min(seconds));
        self.quiet_seconds -= counted;
        if let Some((_, leveller)) = &mut self.voice {
            leveller.pause(seconds - counted);
        }
        let mut left = ((seconds - counted) * f64::from(rate)).round() as usize;
        while left > 0 {
            let len = if self.is_streaming && !is_pause { left.min(rate as usize) } else { left };
            self.next.is_pause = is_pause;
            self.send(Vec::new(), len);
            left -= len;
            self.session.checkpoint().await?;
        }
        Ok(())
    }

    fn delivered_seconds(&self) -> f64 {
        self.delivered_samples as f64 / f64::from(self.sound.output_rate)
    }

    fn removed_seconds(&self) -> f64 {
        self.chain.as_ref().and_then(|chain| chain.trimmer.as_ref()).map_or(0.0, |trimmer| trimmer.removed())
    }

    /// A time from the start of the model's next chunk as one in the piece, which is then not trimmed away.
    fn in_piece(&mut self, seconds: Range<f64>) -> Range<f64> {
        let seconds = self.model_seconds + seconds.start..self.model_seconds + seconds.end;
        if let Some(trimmer) = self.chain.as_mut().and_then(|chain| chain.trimmer.as_mut()) {
            trimmer.keep_until(seconds.end);
        }
        seconds
    }

    fn send(&mut self, samples: Vec<f32>, silence: usize) {
        self.delivered_samples += samples.len() + silence;
        let timings =
            self.session.take_timings().into_iter().map(|(stage, time)| (stage, time.as_secs_f64() * 1e3)).collect();
        let sample_rate = self.sound.output_rate;
        self.mailbox.chunks.lock().push_back(Chunk {
            samples,
            silence,
            sample_rate,
            timings,
            ..std::mem::take(&mut self.next)
        });
        self.session.pacer().hurry();
    }
}

impl Output for Delivery<'_> {
    fn audio(&mut self, samples: Vec<f32>) -> Result<()> {
        ensure!(samples.iter().all(|sample| sample.is_finite()), ModelInvalid, "The model's samples are not numbers");
        self.model_seconds += samples.len() as f64 / f64::from(self.sound.model_rate);
        let Some((chain, (_, leveller))) = self.chain.as_mut().zip(self.voice.as_mut()) else { return Ok(()) };
        let samples = chain.push(samples, leveller, self.session)?;
        if !samples.is_empty() {
            let removed = self.removed_seconds();
            self.timeline.fill(&mut self.next, removed);
            self.send(samples, 0);
        }
        Ok(())
    }

    fn timing(&mut self, word: usize, seconds: Range<f64>) {
        let seconds = self.in_piece(seconds);
        self.timeline.add_word(word, seconds);
    }

    fn phoneme(&mut self, symbol: char, seconds: Range<f64>) {
        let seconds = self.in_piece(seconds);
        self.timeline.add_phoneme(symbol, seconds);
    }

    fn warn(&mut self, warning: String) {
        self.next.warnings.push(warning);
    }
}
