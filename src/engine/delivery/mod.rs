//! Turns a model's output into the caller's chunks: with their pauses and level, text, times, warnings and timings.

mod finish;
mod shape;
mod timeline;

use std::{collections::HashMap, ops::Range, time::Instant};

use breeze_audio::{Leveller, Stretcher, Trimmer};
use breeze_error::{Result, ensure};
use breeze_models::{Output, Setting, Speaker, SpeechOptions};
use breeze_runtime::Session;
use breeze_text::{Language, Piece, Style, WIDEST_PITCH};
use finish::{Finish, Sound};
use serde::Deserialize;
use shape::Shape;
use timeline::Timeline;

use crate::{
    gaps::Gaps,
    scheduling::mailbox::{Caption, Chunk, Mailbox},
};

/// In LUFS: the usual level of speech in one channel, which is -16 when it is played on two.
const USUAL_LOUDNESS: f64 = -19.0;
/// In times real time.
const EAGER_SPEED: f64 = 2.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    sample_rate: Option<u32>,
    loudness: Option<Setting<f64>>,
    #[serde(default)]
    volume: f32,
    #[serde(default)]
    pitch: f32,
}

pub struct Delivery<'a> {
    session: &'a Session,
    mailbox: &'a Mailbox,
    sound: Sound,
    /// In decibels and semitones. Those of `<prosody>` come on top.
    volume: f32,
    pitch: f32,
    is_verbatim: bool,
    is_streaming: bool,
    gaps: Gaps,
    /// By the name that `<voice>` gave, for the voices that are not speaking.
    levellers: HashMap<Option<String>, Box<Leveller>>,
    /// The voice that spoke last.
    voice: Option<(Option<String>, Box<Leveller>)>,
    /// What every family's samples go through, during a piece that is spoken. Each piece goes through on its own, so
    /// that its end never waits for text that has not come.
    chain: Option<Box<(Shape, Finish)>>,
    timeline: Timeline,
    /// What the model has made of the piece so far.
    model_seconds: f64,
    /// At the end of what was delivered. They count towards the next pause.
    quiet_seconds: f64,
    /// What has been gathered for the next chunk.
    next: Chunk,
    delivered_samples: usize,
    began: Instant,
}

impl<'a> Delivery<'a> {
    pub fn new(session: &'a Session, mailbox: &'a Mailbox, model_rate: u32, options: &SpeechOptions) -> Result<Self> {
        let Options { sample_rate, loudness, volume, pitch } = options.read()?;
        let (output_rate, loudness) = (sample_rate.unwrap_or(model_rate), options.setting(loudness, USUAL_LOUDNESS));
        Ok(Self {
            session,
            mailbox,
            sound: Sound { model_rate, output_rate, trims: options.pauses().is_some(), loudness },
            volume,
            pitch,
            is_verbatim: options.is_verbatim(),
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
            began: Instant::now(),
        })
    }

    /// The pause goes out before the piece is worked on, so that a player has it to play meanwhile.
    pub async fn pause_before(&mut self, piece: &Piece) -> Result<()> {
        let seconds = self.gaps.before(piece);
        self.gaps.pass(piece);
        self.silence(seconds, true).await
    }

    pub fn begin(&mut self, piece: &Piece, speaker: &dyn Speaker) -> Result<()> {
        self.next.text.push_str(&piece.source);
        self.next.warnings.extend_from_slice(&piece.warnings);
        let (start, tempo) = (self.delivered_seconds(), self.tempo(piece, speaker));
        (self.timeline, self.model_seconds) = (Timeline::new(piece, start, tempo.into()), 0.0);
        if piece.is_silent() {
            return Ok(());
        }
        self.next.captions.push(Caption { text: piece.caption.clone(), start });
        self.open_chain(&piece.style, tempo, speaker)
    }

    /// The piece with only that part of its speed which the speaker is to give it.
    pub fn as_spoken(&self, piece: &Piece, speaker: &dyn Speaker) -> Piece {
        let mut spoken = piece.clone();
        spoken.style.rate /= self.tempo(piece, speaker);
        spoken
    }

    /// Whether the caller waits for the whole, or has so far taken its audio far faster than anyone could listen to it.
    /// On the CPU no stream counts: pieces that share it come late, and a listener could run out of audio.
    pub fn has_eager_reader(&self) -> bool {
        let is_fast = || self.delivered_seconds() > EAGER_SPEED * self.began.elapsed().as_secs_f64();
        !self.is_streaming || !self.session.device().is_cpu() && is_fast()
    }

    /// For a part of a recording, which keeps its own pauses and pace.
    pub fn begin_excerpt(&mut self, speaker: &dyn Speaker) -> Result<()> {
        self.sound.trims = false;
        self.open_chain(&Style::plain(Language::undetermined()), 1.0, speaker)
    }

    fn open_chain(&mut self, style: &Style, tempo: f32, speaker: &dyn Speaker) -> Result<()> {
        let Sound { model_rate, trims, .. } = self.sound;
        self.levellers.extend(self.voice.take());
        let known = self.levellers.remove(&style.voice);
        let mut leveller = known.unwrap_or_else(|| Box::new(Leveller::new(model_rate, speaker.usual_loudness())));
        leveller.begin();

        let trimmer = trims.then(|| Trimmer::new(model_rate, leveller.loudness(), self.delivered_samples == 0));
        let pitch = (self.pitch + style.pitch).clamp(-WIDEST_PITCH, WIDEST_PITCH);
        let stretcher = (tempo != 1.0 || pitch != 0.0).then(|| Stretcher::new(model_rate, tempo.into(), pitch.into()));
        let shape = Shape::new(trimmer, stretcher.transpose()?, tempo.into());
        self.chain = Some(Box::new((shape, Finish::new(self.sound, self.volume + style.volume))));
        self.voice = Some((style.voice.clone(), leveller));
        Ok(())
    }

    /// The factor of the piece's speed that is beyond the model's own durations.
    fn tempo(&self, piece: &Piece, speaker: &dyn Speaker) -> f32 {
        let speed = piece.style.speed_or(1.0);
        match speaker.speeds() {
            Some(_) if self.is_verbatim => 1.0,
            Some(own) => speed / speed.clamp(*own.start(), *own.end()),
            None => speed,
        }
    }

    pub fn end(&mut self) -> Result<()> {
        let mut tail = self.shape(Vec::new(), true)?;
        let removed = self.removed_seconds();
        if let Some(((shape, finish), (_, leveller))) = self.chain.take().map(|chain| *chain).zip(self.voice.as_mut()) {
            (tail, self.quiet_seconds) = (finish.finish(tail, leveller, self.session)?, shape.quiet_seconds);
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
        self.chain.as_ref().map_or(0.0, |chain| chain.0.removed_seconds)
    }

    /// A time from the start of the model's next chunk as one in the piece, which is then not trimmed away.
    fn in_piece(&mut self, seconds: Range<f64>) -> Range<f64> {
        let seconds = self.model_seconds + seconds.start..self.model_seconds + seconds.end;
        if let Some((shape, _)) = self.chain.as_deref_mut() {
            shape.keep_until(seconds.end);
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
        if self.is_streaming {
            self.session.pacer().hurry();
        }
    }
}

impl Output for Delivery<'_> {
    fn audio(&mut self, samples: Vec<f32>) -> Result<()> {
        let shaped = self.shape(samples, false)?;
        self.shaped_audio(shaped)
    }

    fn most_at_once(&self) -> usize {
        let stretches = self.chain.as_ref().is_some_and(|chain| chain.0.stretches());
        if stretches { self.sound.model_rate as usize } else { usize::MAX }
    }

    fn shape(&mut self, samples: Vec<f32>, is_last: bool) -> Result<Vec<f32>> {
        check_numbers(&samples)?;
        self.model_seconds += samples.len() as f64 / f64::from(self.sound.model_rate);
        self.chain.as_deref_mut().map_or(Ok(Vec::new()), |(shape, _)| shape.push(samples, is_last, self.session))
    }

    fn shaped_audio(&mut self, samples: Vec<f32>) -> Result<()> {
        check_numbers(&samples)?;
        let Some(((_, finish), (_, leveller))) = self.chain.as_deref_mut().zip(self.voice.as_mut()) else {
            return Ok(());
        };
        let samples = finish.push(samples, leveller, self.session)?;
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

fn check_numbers(samples: &[f32]) -> Result<()> {
    // With no early exit, it is vectorized.
    let are_finite = samples.iter().fold(true, |so_far, sample| so_far & sample.is_finite());
    ensure!(are_finite, ModelInvalid, "The model's samples are not numbers");
    Ok(())
}
