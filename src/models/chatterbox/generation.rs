//! The speech tokens of one piece, one after another, within bounds that its text sets. Requests can share the steps.

use breeze_error::{Result, error};
use breeze_nn::{Continuation, Noise, sampling::Sampler};
use breeze_runtime::{Sequence, Session};

use super::{
    Variant,
    options::Options,
    t3::{SPEECH_TOKENS, START, STOP, T3, VoiceRows},
    text::PIECE_LIMIT,
};
use crate::SpeechOptions;

/// The makers' limit: 40 seconds.
const MOST_TOKENS: usize = 1000;
/// Ordinary speech takes under two tokens a character. Past these, the model has run on.
const SPARE_TOKENS: usize = 40;
const MOST_TOKENS_PER_CHARACTER: usize = 4;
/// 50 letters a second, which is twice as fast as anyone speaks.
const MOST_LETTERS_PER_TOKEN: usize = 2;

/// How many tokens a piece may have.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub fewest: usize,
    pub most: usize,
    is_from_text: bool,
}

impl Bounds {
    /// For a text of which so many `letters` can be said. `max_frames` takes the place of the upper bound that it sets.
    pub fn new(text: &str, letters: usize, max_frames: Option<usize>) -> Self {
        let most = max_frames.unwrap_or(SPARE_TOKENS + MOST_TOKENS_PER_CHARACTER * PIECE_LIMIT.weigh(text));
        let fewest = (letters / MOST_LETTERS_PER_TOKEN).max(1);
        Self { fewest, most, is_from_text: max_frames.is_none() }.at_most(MOST_TOKENS)
    }

    fn at_most(self, most: usize) -> Self {
        if most < self.most { Self { most, is_from_text: false, ..self } } else { self }
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub sampler: Sampler,
    /// Above 0, a second slot reads the prompt without its text, and the logits move this far away from that slot's.
    pub guidance: f32,
    pub noise: Noise,
    pub bounds: Bounds,
}

pub struct Generation {
    settings: Settings,
    sequence: Continuation,
    made: usize,
    is_repeat: Vec<bool>,
    has_stopped: bool,
    stopped_early: bool,
}

impl Generation {
    pub async fn start(
        t3: &T3,
        session: &Session,
        voice: &VoiceRows,
        text: &[usize],
        mut settings: Settings,
    ) -> Result<Self> {
        let slots = 1 + usize::from(settings.guidance > 0.0);
        let prompts = (0..slots).map(|slot| t3.text_rows(voice, text, slot > 0)).collect::<Result<Vec<_>>>()?;
        let position = voice.rows + prompts[0].rows();
        settings.bounds = settings.bounds.at_most(t3.room_after(position));
        let cache = t3.start_cache(session, voice, prompts[0].rows() + settings.bounds.most, slots).await?;
        let mut first_logits = Vec::new();
        for (slot, rows) in prompts.iter().enumerate() {
            first_logits.extend(t3.decoder.read(session, &cache, slot, voice.rows, rows).await?);
        }
        Ok(Self {
            settings,
            sequence: Continuation::new(cache, vec![position as i32; slots], first_logits),
            made: 0,
            is_repeat: vec![false; SPEECH_TOKENS],
            has_stopped: false,
            stopped_early: false,
        })
    }

    /// Takes the logits of each slot. Gives the next token, unless the model stops.
    pub fn advance(&mut self, t3: &T3, session: &Session, logits: &[f32]) -> Result<Option<usize>> {
        // A dry run has to reach the longest piece.
        let token = if session.is_dry_run() { 0 } else { self.choose(logits)? };
        self.has_stopped = token == STOP;
        if self.has_stopped {
            return Ok(None);
        }
        self.sequence.push(&t3.speech_row(token, self.made + 1, self.sequence.next_position())?);
        self.is_repeat[token] = true;
        self.made += 1;
        Ok(Some(token))
    }

    fn choose(&mut self, logits: &[f32]) -> Result<usize> {
        let Settings { sampler, guidance, noise, bounds } = self.settings;
        let pairs = logits.iter().zip(&logits[logits.len() - SPEECH_TOKENS..]);
        let mut logits: Vec<f32> = pairs.map(|(with, without)| with + guidance * (with - without)).collect();
        logits[START] = f32::NEG_INFINITY;
        for draw in noise.at(self.made).uniform() {
            match sampler.choose(&logits, &self.is_repeat, draw) {
                Some(STOP) if self.made < bounds.fewest => {
                    (logits[STOP], self.stopped_early) = (f32::NEG_INFINITY, true)
                }
                Some(token) => return Ok(token),
                None => break,
            }
        }
        Err(error!(ModelInvalid, "The model's logits are not numbers"))
    }

    /// For the caller, once it has ended.
    pub fn warnings(&self) -> impl Iterator<Item = String> + use<> {
        let Bounds { most, is_from_text, .. } = self.settings.bounds;
        let early = "The model tried to stop long before the end of the text, and was made to go on. Words may be missing: try another seed or voice";
        let cut = match is_from_text {
            true => format!(
                "The model ran on far longer than the text needs, and was cut off after {most} frames. Try another seed, or set maxFrames"
            ),
            false => format!(
                "The speech was cut off at the limit of {most} frames (maxFrames, or the most that the model can make)"
            ),
        };
        self.stopped_early.then(|| early.into()).into_iter().chain((!self.has_stopped).then_some(cut))
    }
}

impl Sequence for Generation {
    type Model = T3;
    /// A member's fault is its own, and must not fail the request that happens to run the step.
    type Item = Result<usize>;

    fn slots(&self) -> usize {
        self.sequence.cache.slots()
    }

    fn has_ended(&self) -> bool {
        self.has_stopped || self.made >= self.settings.bounds.most
    }

    async fn step(t3: &T3, session: &Session, batch: &mut [Self]) -> Result<Vec<Option<Self::Item>>> {
        let members: Vec<_> = batch.iter().map(|member| &member.sequence).collect();
        let logits = t3.decoder.advance(session, "t3", &members).await?;
        let advance = |(member, logits): (&mut Self, Vec<f32>)| member.advance(t3, session, &logits).transpose();
        Ok(session.timed("t3", || batch.iter_mut().zip(logits).map(advance).collect()))
    }
}

/// With the makers' defaults.
pub fn sampler(variant: Variant, options: &SpeechOptions) -> Result<Sampler> {
    let (own, is_turbo) = (options.read::<Options>()?, variant == Variant::Turbo);
    let (top_k, top_p, min_p) = if is_turbo { (1000, 0.95, 0.0) } else { (0, 1.0, 0.05) };
    Ok(Sampler {
        temperature: options.temperature.unwrap_or(0.8),
        top_k: own.top_k.unwrap_or(top_k),
        top_p: own.top_p.unwrap_or(top_p),
        min_p: own.min_p.unwrap_or(min_p),
        repetition_penalty: own.repetition_penalty.unwrap_or(1.2),
        penalizes_last: is_turbo,
    })
}
