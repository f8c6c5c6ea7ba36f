//! One utterance: its voice and settings, the prompt of each piece, and the loop over frames.

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use breeze_audio::Excerpt;
use breeze_error::{Result, ensure, error};
use breeze_nn::{Continuation, Noise, ShelvedCache, sampling::Sampling};
use breeze_runtime::{Array, Seat, Session};
use breeze_text::{Language, Piece, PieceLimit};
use parking_lot::Mutex;

use super::{
    config::LONGEST_CLIP_SECONDS,
    conversion::{ConversionOptions, filler},
    frames::{Frames, Settings},
    model::BreezeModel,
    options::Options,
    vocoder::{LONGEST_CHUNK, VocoderStream},
    voice::Voice,
};
use crate::{
    Context, Conversion, Model, ModelInfo, Output, Reader, Reference, Speaker, SpeechOptions, TextRules, VoiceSource,
    contract::options::option_names,
};

/// About 35 seconds. The model loses its place after a minute.
const PIECE_LIMIT: PieceLimit = PieceLimit::new(600, 3);
const VOCAL_EVENTS: &[&str] =
    &["(laugh)", "(sigh)", "(cough)", "(clears throat)", "[笑]", "[叹气]", "[咳嗽]", "[清嗓子]"];
/// Of a prompt and its frames, which bounds the cache. Twice what the makers' own tool allows.
const MOST_POSITIONS: usize = 4096;
/// With no voice given, the first pieces become the voice, until they are this long.
const OWN_VOICE_SECONDS: f64 = 4.0;
/// References of about half a minute make the model skip sentences.
const LONG_VOICE_SECONDS: f64 = 25.0;
/// Keeps the vocoder's blocks short and its activations small.
const LONGEST_CPU_CHUNK: usize = 8;

pub struct BreezeSpeaker<'a> {
    model: &'a BreezeModel,
    session: &'a Session,
    options: &'a SpeechOptions,
    instruction: Option<String>,
    settings: Settings,
    max_frames: usize,
    noise: Noise,
    pieces_spoken: usize,
    voice: Option<Voice>,
    is_own_voice: bool,
    /// The caches of finished pieces, its forks' too, and how many rows at the start of each slot are the voice's. Those
    /// need no second reading.
    kept: Arc<Mutex<Vec<(ShelvedCache, usize)>>>,
}

impl<'a> BreezeSpeaker<'a> {
    pub async fn new(model: &'a BreezeModel, options: &'a SpeechOptions, context: &'a Context) -> Result<Self> {
        let (config, own) = (&model.config, options.read::<Options>()?);
        let instruction = own.instruction.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(String::from);
        let guidance = own.guidance.unwrap_or(1.0);
        let can_guide = guidance == 1.0 || instruction.is_some();
        ensure!(can_guide, InvalidOption, "guidance strengthens an instruction. Give one, or leave guidance out");
        let chosen = |defaults: Sampling| Sampling {
            temperature: options.temperature.unwrap_or(defaults.temperature),
            top_k: own.top_k.unwrap_or(defaults.top_k),
            top_p: own.top_p.unwrap_or(defaults.top_p),
        };
        let depth = chosen(config.depth_sampling);
        let depth = Sampling {
            temperature: own.depth_temperature.unwrap_or(depth.temperature),
            top_k: own.depth_top_k.unwrap_or(depth.top_k),
            top_p: own.depth_top_p.unwrap_or(depth.top_p),
        };
        let voice = choose_voice(model, options, context).await?;
        Ok(Self {
            model,
            session: &context.session,
            options,
            instruction,
            settings: Settings {
                sampling: [chosen(config.sampling), depth],
                guidance,
                repetition_penalty: own.repetition_penalty.unwrap_or(config.repetition_penalty),
            },
            max_frames: own.max_frames.unwrap_or(config.max_frames),
            noise: Noise::new(options.seed),
            pieces_spoken: 0,
            is_own_voice: voice.is_none(),
            voice,
            kept: Arc::default(),
        })
    }

    /// Speaks one piece, and gives its codes.
    pub async fn say(&mut self, text: &str, output: &mut dyn Output) -> Result<Vec<usize>> {
        let (frames, voice_rows) = self.start_piece(text).await?;
        let most_frames = frames.most_frames;
        let (codes, has_stopped) = self.finish_piece(frames, voice_rows, output).await?;
        if !has_stopped {
            output.warn(format!("The speech was cut off at the limit of {most_frames} frames (maxFrames)"));
        } else if codes.is_empty() {
            output.warn("The model ended a piece before saying anything".into());
        } else {
            self.extend_own_voice(text, &codes);
        }
        Ok(codes)
    }

    /// Speaks an excerpt of a recording, and gives its codes.
    pub async fn say_again(&mut self, excerpt: &Excerpt, words: &str, output: &mut dyn Output) -> Result<Vec<usize>> {
        ensure!(!self.is_own_voice, InvalidOption, "Give the voice to convert to, as a voice or a reference");
        let codes = self.model.codec_encoder.encode(self.session, &excerpt.samples).await?;
        let starts = self.options.read::<ConversionOptions>()?.starts(&codes, self.model.config.codebooks);
        let [_, depth] = &mut self.settings.sampling;
        depth.temperature = self.options.temperature.unwrap_or(0.0);
        self.max_frames = starts.len();

        let filler = filler(excerpt.seconds.end - excerpt.seconds.start);
        let (frames, voice_rows) = self.start_piece(if words.is_empty() { &filler } else { words }).await?;
        ensure!(frames.most_frames == starts.len(), Limit, "The voice and the text leave no room for the recording");
        self.finish_piece(frames.following(starts), voice_rows, output).await.map(|(codes, _)| codes)
    }

    /// Gives the codes of the frames, and whether the model ended them.
    async fn finish_piece(
        &mut self,
        frames: Frames,
        voice_rows: usize,
        output: &mut dyn Output,
    ) -> Result<(Vec<usize>, bool)> {
        let (model, session) = (self.model, self.session);
        if self.pieces_spoken == 1 && self.voice_seconds() > LONG_VOICE_SECONDS {
            output.warn(format!("A reference over {LONG_VOICE_SECONDS} s long can make the model skip words"));
        }
        let seat = Seat::take(session, frames);
        let mut chunks = Chunks::new(model, session)?;
        while let Some(frame) = seat.next(model, session).await? {
            match (chunks.push(&frame), chunks.codes_sent) {
                (false, _) => {}
                // The first audio must not wait for the end of a step.
                (true, 0) => chunks.flush(output).await?,
                (true, _) => seat.during(model, session, chunks.flush(output)).await?,
            }
        }
        chunks.flush(output).await?;
        let Frames { backbone, has_stopped, .. } = seat.leave()?;
        self.kept.lock().push((backbone.cache.shelve(), voice_rows));
        Ok((chunks.codes, has_stopped))
    }

    fn voice_seconds(&self) -> f64 {
        self.voice.as_ref().map_or(0.0, |voice| self.model.seconds(voice))
    }

    /// Only a piece that ended by itself will do: a transcript must match its sound.
    fn extend_own_voice(&mut self, text: &str, codes: &[usize]) {
        if !self.is_own_voice || self.voice_seconds() >= OWN_VOICE_SECONDS {
            return;
        }
        let (transcript, codes) = match self.voice.take() {
            Some(earlier) => (format!("{} {}", earlier.transcript, text.trim()), [&earlier.codes, codes].concat()),
            None => (text.trim().into(), codes.into()),
        };
        self.voice = Some(self.model.voice(transcript, codes));
        self.kept.lock().clear();
    }

    /// The first slot gets the whole prompt. With guidance, a second gets it without the instruction.
    /// Also gives the number of rows in the cache that are the voice's.
    pub(super) async fn start_piece(&mut self, text: &str) -> Result<(Frames, usize)> {
        let (model, session, noise) = (self.model, self.session, self.noise.at(self.pieces_spoken));
        self.pieces_spoken += 1;
        let mut segments = Vec::new();
        if let Some(instruction) = &self.instruction {
            let directed = format!("<ins_bos>{instruction}<ins_eos>{text}");
            segments.push(self.encode(&directed).await.map_err(|error| error.within("The instruction with its text"))?);
        }
        if self.instruction.is_none() || self.settings.guidance != 1.0 {
            segments.push(self.encode(text).await?);
        }
        let longest = segments.iter().map(Array::rows).max().unwrap_or(0);
        let max_frames = self.max_frames;
        let end = |voice_rows: usize| (voice_rows + longest).saturating_add(max_frames).min(MOST_POSITIONS);
        let kept =
            std::iter::from_fn(|| self.kept.lock().pop()).find_map(|(cache, rows)| Some((cache.take_back()?, rows)));
        let (cache, voice_rows) = match kept.filter(|(cache, rows)| end(*rows) <= cache.capacity()) {
            Some(kept) => kept,
            None => {
                let voice = self.voice_rows().await?;
                ensure!(
                    voice.rows() < MOST_POSITIONS,
                    Limit,
                    "The voice is too long for this model. Make a shorter one"
                );
                let cache = model.backbone.lease_cache(session, end(voice.rows()), segments.len())?;
                model.backbone.decoder.read(session, &cache, 0, 0, &voice).await?;
                if voice.rows() > 0 && cache.slots() > 1 {
                    cache.copy_slot(session, "prompt", 0, 1).await?;
                }
                (cache, voice.rows())
            }
        };
        let most_frames = end(voice_rows).saturating_sub(voice_rows + longest);
        ensure!(
            most_frames > 0,
            Limit,
            "The prompt leaves no room for speech. Shorten the reference or the instruction"
        );
        let mut hidden = Vec::new();
        for (slot, rows) in segments.iter().enumerate() {
            hidden.extend(model.backbone.decoder.read(session, &cache, slot, voice_rows, rows).await?);
        }
        let positions = segments.iter().map(|rows| (voice_rows + rows.rows()) as i32).collect();
        let backbone = Continuation::new(cache, positions, hidden);
        Ok((Frames::new(model, session, backbone, most_frames, self.settings, noise)?, voice_rows))
    }

    /// The transcript, the clip's frames and a closing frame; with no voice, no rows.
    async fn voice_rows(&self) -> Result<Array> {
        let (config, mut values) = (&self.model.config, Vec::new());
        if let Some(voice) = &self.voice {
            values =
                self.encode(&voice.transcript).await.map_err(|error| error.within("The voice's transcript"))?.values;
            let closing = vec![config.closing_code; config.codebooks];
            for frame in voice.codes.chunks_exact(config.codebooks).chain([closing.as_slice()]) {
                values.extend(self.model.backbone.embed(frame)?);
                self.session.checkpoint().await?;
            }
        }
        Ok(Array::from_rows(config.backbone.shape.width, values))
    }

    async fn encode(&self, text: &str) -> Result<Array> {
        let ids = self.session.timed("text", || self.model.tokenizer.encode(&format!("[S0]{text}")))?;
        self.model.text_encoder.encode(self.session, &ids).await
    }
}

#[async_trait]
impl Model for BreezeModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn has_steps(&self) -> bool {
        true
    }

    async fn reader<'a>(&'a self, options: &'a SpeechOptions, _: &'a Context) -> Result<Box<dyn Reader + 'a>> {
        let language = options.language_among(&self.info.languages)?.map_or_else(Language::undetermined, Language::of);
        let rules =
            TextRules::new(language, PIECE_LIMIT).among(self.info.languages.iter().map(|tag| Language::of(tag)));
        Ok(Box::new(TextRules { tags: VOCAL_EVENTS, ..rules }))
    }

    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>> {
        Ok(Box::new(BreezeSpeaker::new(self, options, context).await?))
    }

    async fn create_voice(&self, reference: &Reference, context: &Context) -> Result<Vec<u8>> {
        Ok(self.clone_voice(reference, &context.session).await?.to_bytes())
    }

    fn conversion(&self) -> Option<Conversion> {
        Some(Conversion { sample_rate: self.config.sample_rate, options: option_names::<ConversionOptions>() })
    }
}

#[async_trait]
impl Speaker for BreezeSpeaker<'_> {
    async fn speak(&mut self, piece: &Piece, output: &mut dyn Output) -> Result<()> {
        self.say(&piece.reading(), output).await.map(drop)
    }

    async fn fork<'f>(&mut self, _: &Piece, session: &'f Session) -> Result<Option<Box<dyn Speaker + 'f>>>
    where
        Self: 'f,
    {
        if self.is_own_voice && self.voice_seconds() < OWN_VOICE_SECONDS {
            return Ok(None);
        }
        let (instruction, voice) = (self.instruction.clone(), self.voice.clone());
        let fork = BreezeSpeaker { session, instruction, voice, kept: self.kept.clone(), ..*self };
        self.pieces_spoken += 1;
        Ok(Some(Box::new(fork)))
    }

    async fn convert(&mut self, excerpt: Excerpt, words: &str, output: &mut dyn Output) -> Result<()> {
        self.say_again(&excerpt, words, output).await.map(drop)
    }
}

async fn choose_voice(model: &BreezeModel, options: &SpeechOptions, context: &Context) -> Result<Option<Voice>> {
    let voice = match options.voice_source()? {
        VoiceSource::Unspecified => return Ok(None),
        VoiceSource::Saved(bytes) => Voice::parse(bytes)?,
        VoiceSource::Named(name) => {
            let found = context.open_voice(name, Some("breeze"), Path::is_file, Voice::open).await?;
            found.ok_or_else(|| {
                error!(InvalidOption, "Unknown voice '{name}'. This model has none built in: give the path of a .breeze file, an instruction or a reference")
            })?
        }
    };
    let config = &model.config;
    let fits = (voice.sample_rate, voice.codebooks) == (config.sample_rate, config.codebooks)
        && voice.codes.iter().all(|&code| code < config.codebook_size);
    ensure!(fits, InvalidOption, "The voice is damaged, or was made for another model. Create it again");
    let seconds = model.seconds(&voice);
    ensure!(
        seconds <= LONGEST_CLIP_SECONDS + 1.0,
        Limit,
        "The voice is {seconds:.0} s long. Make one of {LONGEST_CLIP_SECONDS} s or less"
    );
    Ok(Some(voice))
}

/// Sends frames through the vocoder: the first alone, for early audio, then in chunks that grow slowly enough for
/// playback to keep going. On a GPU, where each chunk costs more than its frames, that takes twice real time.
struct Chunks<'a> {
    stream: VocoderStream<'a>,
    codes: Vec<usize>,
    codes_sent: usize,
    frames_wanted: usize,
    is_on_cpu: bool,
}

impl<'a> Chunks<'a> {
    fn new(model: &'a BreezeModel, session: &'a Session) -> Result<Self> {
        let is_on_cpu = session.device().is_cpu();
        Ok(Self {
            stream: model.vocoder.stream(session)?,
            codes: Vec::new(),
            codes_sent: 0,
            frames_wanted: 1,
            is_on_cpu,
        })
    }

    /// Whether a chunk is due.
    fn push(&mut self, frame: &[usize]) -> bool {
        self.codes.extend(frame);
        if self.codes.len() - self.codes_sent < self.frames_wanted * frame.len() {
            return false;
        }
        self.frames_wanted = match self.is_on_cpu {
            true => (self.frames_wanted + self.frames_wanted / 3 + 1).min(LONGEST_CPU_CHUNK),
            false => (2 * self.frames_wanted).min(LONGEST_CHUNK),
        };
        true
    }

    async fn flush(&mut self, output: &mut dyn Output) -> Result<()> {
        let start = std::mem::replace(&mut self.codes_sent, self.codes.len());
        if start == self.codes.len() {
            return Ok(());
        }
        output.audio(self.stream.decode(&self.codes[start..]).await?)
    }
}
